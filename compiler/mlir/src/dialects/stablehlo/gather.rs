//! Reads and writes of boxes whose starts come from data.

use eyrie_graph::formula;

use super::axes::{
    axes, check_axes, common_shape, from_end, numbers, operand_numbers, others, pick, place,
};
use super::combiner::Combiner;
use super::slice::load_index;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("stablehlo.gather", PLAIN, |n| {
        gather(n, |n, rank| numbers(n, "slice_sizes", rank, None))
    }),
    Entry::tensor("stablehlo.dynamic_gather", PLAIN, |n| {
        gather(n, |n, rank| operand_numbers(n, 2, rank))
    }),
    Entry::general("stablehlo.scatter", PLAIN, scatter),
    Entry::tensor("stablehlo.torch_index_select", PLAIN, index_select),
];

/// The attribute with the dimension numbers, and what it calls each list that [`Boxes::of`] reads.
type Names = (&'static str, [&'static str; 5]);

const GATHER: Names = (
    "dimension_numbers",
    [
        "offset_dims",
        "collapsed_slice_dims",
        "operand_batching_dims",
        "start_indices_batching_dims",
        "start_index_map",
    ],
);

const SCATTER: Names = (
    "scatter_dimension_numbers",
    [
        "update_window_dims",
        "inserted_window_dims",
        "input_batching_dims",
        "scatter_indices_batching_dims",
        "scatter_dims_to_operand_dims",
    ],
);

/// How the tensor of all the boxes (a gather's result, a scatter's updates) lies over the operand.
struct Boxes {
    indices: Value,
    /// The axis of the indices that holds each start's coordinates. It may be one past their last.
    vector_axis: usize,
    /// The axes that choose a box, with the sizes that the indices have there.
    choosing: Vec<(usize, Size)>,
    /// For each of the operand's axes.
    axes: Vec<Axis>,
    rank: usize,
}

/// The position on an axis of the operand is the sum of the two.
#[derive(Clone, Copy, Default)]
struct Axis {
    /// The coordinate that says where a box starts.
    coordinate: Option<usize>,
    /// The axis of the boxes that it moves with.
    follows: Option<usize>,
    /// Whether that is an axis within a box, and not one of a batch.
    is_spanned: bool,
}

impl Boxes {
    fn of(n: &mut Node, (attribute, names): Names, shape: &[Size], indices: Value) -> Result<Self> {
        n.ensure(n.b.element(indices).is_integer(), "the indices must be integers")?;
        n.get::<Attribute>(attribute)?;
        let (mut picks, path) = (n.b.shape(indices), |name| format!("{attribute}/{name}"));
        let [within, collapsed, batch, picked_batch, started] = names.map(path);
        let (collapsed, batch) = (axes(n, &collapsed, shape.len())?, axes(n, &batch, shape.len())?);
        let (picked_batch, started) =
            (axes(n, &picked_batch, picks.len())?, axes(n, &started, shape.len())?);
        for (name, list) in [(names[1], &collapsed), (names[4], &started)] {
            let both = format!("{name} and {}", names[2]);
            check_axes(n, &both, &[&list[..], &batch].concat(), shape.len())?;
        }
        let vector_axis = n.get_or(&path("index_vector_dim"), 0)?;
        n.ensure(vector_axis <= picks.len(), "index_vector_dim is beyond the indices' rank")?;
        let length = if vector_axis < picks.len() { picks.remove(vector_axis) } else { Size::ONE };
        let message = format!("each start must have a coordinate for each of {}", names[4]);
        n.b.equate(&length, &started.len().into(), &message)?;

        let spanned = others(shape.len(), &[&collapsed[..], &batch].concat());
        let rank = picks.len() + spanned.len();
        let within = axes(n, &within, rank)?;
        let message = format!("{} must list, in order, an axis for each of a box", names[0]);
        n.ensure(within.len() == spanned.len() && within.is_sorted(), &message)?;
        let choosing = Vec::from_iter(others(rank, &within).into_iter().zip(picks));
        let mut axes = vec![Axis::default(); shape.len()];
        for (axis, follows) in spanned.into_iter().zip(within) {
            axes[axis] = Axis { follows: Some(follows), is_spanned: true, coordinate: None };
        }
        started.into_iter().enumerate().for_each(|(k, axis)| axes[axis].coordinate = Some(k));
        let is_paired = batch.len() == picked_batch.len() && !picked_batch.contains(&vector_axis);
        n.ensure(is_paired, "the batching axes of the operand and the indices must pair up")?;
        for (axis, picked) in batch.into_iter().zip(picked_batch) {
            let (follows, size) = &choosing[picked - usize::from(picked > vector_axis)];
            n.b.equate(&shape[axis], size, "the operand and the indices must have one batch")?;
            axes[axis].follows = Some(*follows);
        }
        Ok(Self { indices, vector_axis, choosing, axes, rank })
    }

    /// A coordinate, as an `i64`, of the start of the box that holds the element at `index`.
    fn start(&self, e: &mut BodyBuilder, index: &[Size], coordinate: usize) -> Scalar {
        let mut at = Vec::from_iter(self.choosing.iter().map(|(axis, _)| index[*axis].clone()));
        if at.len() < e.values()[self.indices].shape.len() {
            at.insert(self.vector_axis, coordinate.into());
        }
        load_index(e, self.indices, &at)
    }
}

impl Axis {
    fn offset(&self, index: &[Size]) -> Size {
        self.follows.map_or(Size::ZERO, |axis| index[axis].clone())
    }
}

/// A box that would reach out of the operand is moved so that it fits.
fn gather(n: &mut Node, sizes: fn(&mut Node, usize) -> Result<Vec<Size>>) -> Result<Array> {
    let (x, indices) = (n.array(0)?, n.real(1)?);
    let (whole, mut sizes) = (n.shape(x), sizes(n, n.rank(x))?);
    let boxes = Boxes::of(n, GATHER, &whole, indices)?;
    let mut shape = vec![Size::ZERO; boxes.rank];
    boxes.choosing.iter().for_each(|(axis, size)| shape[*axis] = size.clone());
    for ((axis, size), whole) in boxes.axes.iter().zip(&mut sizes).zip(&whole) {
        n.b.check_extent(size)?;
        match axis.follows.filter(|_| axis.is_spanned) {
            Some(follows) => {
                n.b.check(size, Relation::AtMost, whole, "a slice must fit in the operand")?;
                shape[follows] = size.clone();
            }
            None => {
                n.b.check(size, Relation::AtMost, &Size::ONE, "a collapsed size is at most 1")?;
                *size = Size::ONE;
            }
        }
    }
    // A collapsed axis may be empty, and then there is nothing to read.
    let collapsed = boxes.axes.iter().zip(&whole).filter(|(axis, _)| axis.follows.is_none());
    let exists = Vec::from_iter(collapsed.map(|(_, size)| size - 1));
    x.try_map(|part| {
        n.b.map(&shape, |e, index| {
            let mut source = Vec::from_iter(boxes.axes.iter().map(|axis| axis.offset(index)));
            for (k, axis) in boxes.axes.iter().enumerate() {
                if let Some(coordinate) = axis.coordinate {
                    let start = boxes.start(e, index, coordinate);
                    source[k] = &source[k] + e.clamped_index(start, &(&whole[k] - &sizes[k] + 1));
                }
            }
            let zero = e.literal(Literal::zero(e.values()[part].element));
            e.load_if(part, &source, exists.clone(), zero)
        })
    })
}

/// Updates are applied in row-major order, and one that falls outside is skipped. Of the operand's
/// axes that they span whole, the trailing ones make a row and the leading ones a batch.
fn scatter(n: &mut Node) -> Result<Vec<Item>> {
    let count = n.operand_count() / 2;
    n.ensure(n.operand_count() % 2 == 1, "each input must have its updates")?;
    let (inputs, combiner) = (n.arrays(0..count)?, Combiner::of(n, n.region(0)?)?);
    let bases = combiner.promote(n, 0..count)?;
    let updates = combiner.promote(n, count + 1..2 * count + 1)?;
    let (whole, shape, indices) =
        (common_shape(n, &bases)?, common_shape(n, &updates)?, n.real(count)?);
    let boxes = Boxes::of(n, SCATTER, &whole, indices)?;
    n.ensure(shape.len() == boxes.rank, "the updates' rank must match the dimension numbers")?;
    for (axis, size) in &boxes.choosing {
        n.b.equate(&shape[*axis], size, "there must be a window of updates for each start")?;
    }
    let (whole, shape) = (n.b.resolve_all(&whole), n.b.resolve_all(&shape));
    let spanning = |(axis, size): (&Axis, &Size)| {
        axis.follows.filter(|&follows| axis.coordinate.is_none() && shape[follows] == *size)
    };
    let spanning = Vec::from_iter(boxes.axes.iter().zip(&whole).map(spanning));
    // A row has one start, so a batching axis cannot be part of it.
    let is_in_row = |axis: usize| spanning[axis].is_some() && boxes.axes[axis].is_spanned;
    let last = (0..whole.len()).rfind(|&axis| !is_in_row(axis)).map_or(0, |axis| axis + 1);
    let first = spanning[..last].iter().position(Option::is_none).unwrap_or(last);
    let [batch, row] = [&spanning[..first], &spanning[last..]]
        .map(|axes| Vec::from_iter(axes.iter().flatten().copied()));
    let between = others(shape.len(), &[&batch[..], &row].concat());
    let order = [&batch[..], &between, &row].concat();

    let rows = n.b.map(&pick(&shape, &order[..order.len() - row.len()]), |e, index| {
        let index = place(&order, index);
        let (mut row, mut inside) =
            (e.index(0), e.literal(Literal::from_int(ElementType::Bool, 1)));
        for (axis, size) in boxes.axes[first..last].iter().zip(&whole[first..]) {
            let (mut at, size) = (e.index(axis.offset(&index)), e.index(size));
            if let Some(coordinate) = axis.coordinate {
                let start = boxes.start(e, &index, coordinate);
                at = e.add(at, start);
            }
            inside = formula!(e, and(inside, and(le(0.0, at), lt(at, size))));
            row = formula!(e, add(mul(row, size), at));
        }
        formula!(e, select(inside, row, { -1.0 }))
    })?;
    let [outer, height, width] =
        [&whole[..first], &whole[first..last], &whole[last..]].map(Size::product);
    let steps = Size::product(&pick(&shape, &between));
    let rows = n.b.reshape(rows, &[outer.clone(), steps.clone()])?;
    let (mut bases, mut updates) = (combiner.supply(n.b, &bases)?, combiner.supply(n.b, &updates)?);
    for (base, update) in bases.iter_mut().zip(&mut updates) {
        *base = n.b.reshape(*base, &[outer.clone(), height.clone(), width.clone()])?;
        *update = n.b.transpose(*update, &order)?;
        *update = n.b.reshape(*update, &[outer.clone(), steps.clone(), width.clone()])?;
    }
    let results = n.b.scatter(&bases, rows, &updates, |e, old, new| combiner.apply(e, old, new))?;
    let restore = |array: Array| array.try_map(|part| n.b.reshape(part, &whole)).map(Item::Array);
    Array::regroup(&inputs, &results).into_iter().map(restore).collect()
}

/// Replaces the axis `dim` by those of the indices, after the `batch_dims` that the two share.
fn index_select(n: &mut Node) -> Result<Array> {
    let (x, indices) = (n.array(0)?, n.real(1)?);
    n.ensure(n.b.element(indices).is_integer(), "the indices must be integers")?;
    let (whole, picks) = (n.shape(x), n.b.shape(indices));
    let (axis, batch) = (from_end(n, n.get("dim")?, whole.len())?, n.get::<i64>("batch_dims")?);
    let batch = from_end(n, batch, picks.len() + usize::from(batch >= 0))?;
    n.ensure(batch <= axis, "batch_dims cannot exceed dim")?;
    n.b.equate_all(&whole[..batch], &picks[..batch], "the operands must have one batch")?;
    let shape = [&whole[..axis], &picks[batch..], &whole[axis + 1..]].concat();
    n.map(&shape, |p, index| {
        let (picked, after) = index[axis..].split_at(picks.len() - batch);
        let position = load_index(p, indices, &[&index[..batch], picked].concat());
        let position = p.clamped_index(position, &whole[axis]);
        Ok(p.read(x, &[&index[..axis], &[position], after].concat()))
    })
}
