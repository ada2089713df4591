//! Orders each operation's axes, and so lays out its results, to walk memory forwards.
//!
//! A contraction puts its weights' free axis last, and every other operation follows its main
//! operand. That is all it takes to keep a convolutional network channels-last.

use eyrie_graph::size::axes;
use eyrie_graph::{Atom, Body, BodyBuilder, Function, Scalar, Size, Structured, Value};

use crate::copies::placed;
use crate::rewrite::{Rewriter, rewrite};
use crate::views::{Through, as_view};

/// An axis of this extent fills vectors, and repays starting a loop.
pub const LONG: i64 = 16;

pub fn choose_layouts(function: &mut Function) {
    rewrite(function, Through::Views, |rewriter, mut op| {
        // A view that is still there is an output, or is about to be folded away.
        if as_view(&op).is_some() {
            return rewriter.structured(op);
        }
        let shape = op.parallel.clone();
        op = split_axes(rewriter, op);
        let order = axis_order(rewriter, &op);
        let results = reorder(rewriter, op, &order);
        results.into_iter().map(|result| rewriter.reshape(result, &shape)).collect()
    });
}

/// The typical stride along each axis of the operand that `body` mainly reads: of those that
/// move along every one of `required`, the latest to be computed.
pub fn main_strides(
    rewriter: &Rewriter,
    body: &Body,
    extents: &[Size],
    required: &[usize],
) -> Option<Vec<f64>> {
    let strides = body.loads().filter(|load| !rewriter.is_constant(load.tensor)).map(|load| {
        let offset = load.offset(rewriter.values);
        let strides =
            extents.iter().enumerate().map(|(axis, e)| body.typical_stride(&offset, axis, e));
        (rewriter.recency(load.tensor), strides.collect::<Vec<_>>())
    });
    let moving = strides.filter(|(_, strides)| required.iter().all(|&axis| strides[axis] > 0.0));
    Some(moving.max_by_key(|(recency, _)| *recency)?.1)
}

/// Sorts `order` from the longest stride to the shortest. No stride at all counts as longest.
pub fn sort_by_stride(order: &mut [usize], strides: &[f64]) {
    let key = |axis: usize| if strides[axis] > 0.0 { strides[axis] } else { f64::INFINITY };
    order.sort_by(|&a, &b| key(b).total_cmp(&key(a)));
}

/// The old number of each new axis.
fn axis_order(rewriter: &Rewriter, op: &Structured) -> Vec<usize> {
    let extents = op.extents();
    let mut order: Vec<usize> = (0..extents.len()).collect();
    let (mut parallel, reduced) = order.split_at_mut(op.parallel.len());
    let contraction = columns(rewriter, op);
    let strides = match contraction {
        Some((left, columns)) => {
            parallel[columns..].rotate_left(1);
            parallel = &mut parallel[..op.parallel.len() - 1];
            main_strides(rewriter, &op.body.extract(&[left]), &extents, &[])
        }
        None => main_strides(rewriter, &op.body, &extents, parallel),
    };
    if let Some(strides) = strides {
        sort_by_stride(parallel, &strides);
        if op.reduction.as_ref().is_some_and(|reduction| reduction.reorder) {
            sort_by_stride(reduced, &strides);
        }
    }
    // A short inner loop costs a contraction more than transposing its left operand does.
    let is_long = |&axis: &usize| extents[axis].estimate() >= LONG;
    if let Some(long) = reduced.iter().rposition(is_long).filter(|_| contraction.is_some()) {
        reduced[long..].rotate_left(1);
    }
    order
}

/// For a contraction, the axis that is best taken as its columns, and the factor without it.
/// That is an axis of a constant factor alone; or else, if there are rows too, of any factor. Of
/// several, it is the last that is long.
pub fn columns(rewriter: &Rewriter, op: &Structured) -> Option<(Scalar, usize)> {
    let [a, b] = op.factors()?;
    let own_axis = |factor, other| {
        let is_own = |&n: &usize| op.body.uses_axis(factor, n) && !op.body.uses_axis(other, n);
        (0..op.parallel.len()).filter(is_own).max_by_key(|&n| op.parallel[n].estimate().min(LONG))
    };
    let candidates = [(a, b), (b, a)].into_iter().filter_map(|(left, right)| {
        let (axis, constant) =
            (own_axis(right, left)?, rewriter.reads_only_constants(&op.body.extract(&[right])));
        (constant || own_axis(left, right).is_some()).then_some((constant, axis, left))
    });
    candidates.max().map(|(_, axis, left)| (left, axis))
}

/// Adds `op` with its axes in `order`, and returns views of its results in their old layout.
fn reorder(rewriter: &mut Rewriter, op: Structured, order: &[usize]) -> Vec<Value> {
    let (old_extents, rank) = (op.extents(), op.parallel.len());
    let extents: Vec<_> = order.iter().map(|&axis| old_extents[axis].clone()).collect();
    let position = placed(order, &axes(&extents), order.len());
    let results = rewriter.structured(reindex(rewriter, &op, &extents, rank, &position));
    if order[..rank].is_sorted() {
        return results;
    }
    let restore = |result| {
        rewriter.map(&op.parallel, |e, index| {
            e.load(result, &order[..rank].iter().map(|&old| index[old].clone()).collect::<Vec<_>>())
        })
    };
    results.into_iter().map(restore).collect()
}

/// `op` over axes of `extents`, of which `rank` are parallel, and in terms of which its old axes
/// are at `position`.
pub fn reindex(
    rewriter: &Rewriter,
    op: &Structured,
    extents: &[Size],
    rank: usize,
    position: &[Size],
) -> Structured {
    let mut builder = BodyBuilder::new(rewriter.values);
    let results = builder.inline(&op.body, position, &mut BodyBuilder::push);
    let (parallel, reduced) = extents.split_at(rank);
    Structured {
        parallel: parallel.to_vec(),
        reduced: reduced.to_vec(),
        body: builder.finish(&results),
        reduction: op.reduction.clone(),
    }
}

/// `op` with the axes taken apart that a reshape has merged. The reduced ones always are, which
/// takes a division out of the inner loop. The parallel ones are if their pieces are out of order
/// in memory, as a group's channels and pixels are in a channels-last image.
fn split_axes(rewriter: &Rewriter, mut op: Structured) -> Structured {
    while let Some((_, finer)) = split_axis(rewriter, &op, op.parallel.len()) {
        op = finer;
    }
    let (mut finest, mut origins) = (op.clone(), Vec::from_iter(0..op.parallel.len()));
    while let Some((axis, finer)) = split_axis(rewriter, &finest, 0) {
        if let Some(&origin) = origins.get(axis) {
            origins.insert(axis, origin);
        }
        finest = finer;
    }
    let is_reversed = |axis: usize| {
        let strides = || main_strides(rewriter, &finest.body, &finest.extents(), &[axis - 1, axis]);
        origins[axis - 1] == origins[axis] && strides().is_some_and(|s| s[axis - 1] < s[axis])
    };
    if (1..origins.len()).any(is_reversed) { finest } else { op }
}

/// An axis from `first` on that a load divides by a factor of its extent, and `op` with that in two.
fn split_axis(rewriter: &Rewriter, op: &Structured, first: usize) -> Option<(usize, Structured)> {
    let mut found = None;
    for load in op.body.loads() {
        load.offset(rewriter.values).visit(&mut |atom| {
            if let Atom::Div(x, inner) | Atom::Mod(x, inner) = atom
                && let Some(Atom::Axis { number, extent }) = x.as_atom()
                && *number >= first
                && extent.exact_div(inner).is_some_and(|outer| outer != 1)
            {
                found = Some((*number, inner.clone()));
            }
        });
    }
    found.map(|(axis, inner)| (axis, in_runs(rewriter, op, axis, &inner)))
}

/// `op` with `axis` as two: one that counts runs of `inner`, and one that goes along a run.
pub fn in_runs(rewriter: &Rewriter, op: &Structured, axis: usize, inner: &Size) -> Structured {
    let mut extents = op.extents();
    let outer = extents[axis].exact_div(inner).expect("the runs fill the axis");
    extents.splice(axis..=axis, [outer, inner.clone()]);
    let mut position = axes(&extents);
    let within = position.remove(axis + 1);
    position[axis] = &position[axis] * inner + within;
    let rank = op.parallel.len() + usize::from(axis < op.parallel.len());
    reindex(rewriter, op, &extents, rank, &position)
}
