//! Scans, sorts, and the choice of the best elements along an axis.

use eyrie_graph::build::Stride;
use eyrie_graph::{Body, formula};

use super::yielded;
use crate::dialects::linalg;
use crate::dialects::linalg::space::{Space, projection};
use crate::dialects::linalg::syntax::WITH_REGION;
use crate::formulas::element;
use crate::lower::scalar::apply;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("iree_linalg_ext.scan", WITH_REGION, scan),
    Entry::general("iree_linalg_ext.sort", WITH_REGION, sort),
    Entry::general("iree_linalg_ext.topk", WITH_REGION, top_k),
    Entry::general("iree_linalg_ext.topk_v2", WITH_REGION, top_k),
    Entry::general("iree_linalg_ext.arg_compare", WITH_REGION, arg_compare),
];

/// The region, whose arguments are two elements of each of the operands `subjects` in turn, and
/// which must yield scalars of the types `results`.
pub fn region_over_pairs(n: &Node, subjects: &[usize], results: &[ElementType]) -> Result<Body> {
    let types = subjects.iter().flat_map(|&k| [k, k]).map(|k| n.operand_type(k));
    let types = types.collect::<Result<Vec<_>>>()?;
    let body = n.body_over(&types, |p, arguments| p.run(p.region(0)?, &arguments))?;
    let fits = body.results.iter().map(|&result| body.ty(result)).eq(results.iter().copied());
    n.ensure(fits, "the region yields the wrong types").map(|()| body)
}

/// The type of each part of `array`.
pub fn part_types(n: &Node, array: Array) -> Vec<ElementType> {
    array.parts().into_iter().map(|part| n.b.element(part)).collect()
}

/// An inclusive scan starts from its first element, and an exclusive one from the accumulator.
fn scan(n: &mut Node) -> Result<Vec<Item>> {
    let (input, accumulator) = (n.array(0)?, n.array(2)?);
    let (shape, mut types) = (n.shape(input), part_types(n, input));
    let axis = n.axis("dimension", shape.len())?;
    let without_axis = |index: &[Size]| [&index[..axis], &index[axis + 1..]].concat();
    n.b.equate_all(
        &n.shape(accumulator),
        &without_axis(&shape),
        "the accumulator must fit the input",
    )?;
    // The element before `index`, or before the first the accumulator.
    let before =
        |n: &mut Node, array: Array, shape: &[Size], index: &dyn Fn(&[Size]) -> Vec<Size>| {
            Array::zip(n.b, &[array, accumulator], |b, parts| {
                b.map(shape, |e, at| {
                    let mut at = index(at);
                    let start = e.load(parts[1], &without_axis(&at));
                    at[axis] = &at[axis] - 1;
                    e.load_if(parts[0], &at, vec![at[axis].clone()], start)
                })
            })
        };
    n.ensure(part_types(n, accumulator) == types, "the accumulator must fit the input")?;
    let elements =
        if n.get("inclusive")? { input } else { before(n, input, &shape, &<[Size]>::to_vec)? };

    // The region has no known identity, so a flag says whether there is a total yet.
    let (region, flag) = (region_over_pairs(n, &[0], &types)?, types.len());
    types.push(ElementType::Bool);
    let combiner = n.b.binary_body(&types, |e, total, new| {
        let combined = apply(e, &region, &[&total[..flag], &new[..flag]].concat());
        let next =
            combined.iter().zip(new).map(|(&combined, &new)| e.select(total[flag], combined, new));
        next.chain([new[flag]]).collect()
    });
    let begun = n.splat(&shape, Literal::highest(ElementType::Bool))?;
    let reduction = Reduction {
        init: types.into_iter().map(Literal::zero).collect(),
        combiner,
        reorder: false,
    };
    let totals = n.b.scan(&[elements.parts(), vec![begun]].concat(), axis, reduction)?;
    let totals = Array::regroup(&[input], &totals)[0];
    let past_the_end =
        |index: &[Size]| [&index[..axis], &shape[axis..=axis], &index[axis..]].concat();
    Ok(Item::all([totals, before(n, totals, &without_axis(&shape), &past_the_end)?]))
}

fn sort(n: &mut Node) -> Result<Vec<Item>> {
    let subjects = Vec::from_iter(0..n.operand_count());
    let (first, arrays) = (n.array(0)?, n.arrays(0..subjects.len())?);
    let axis = n.axis("dimension", n.rank(first))?;
    let less = region_over_pairs(n, &subjects, &[ElementType::Bool])?;
    let sorted = n.b.sort(&Array::flatten(&arrays), axis, |e, a, b| {
        let (mut a, mut b, mut arguments) = (a.iter(), b.iter(), Vec::new());
        for parts in arrays.iter().map(|array| array.parts().len()) {
            arguments.extend(a.by_ref().take(parts).chain(b.by_ref().take(parts)));
        }
        apply(e, &less, &arguments)[0]
    })?;
    Ok(Item::all(Array::regroup(&arrays, &sorted)))
}

/// The first operand, its positions if there are two results, the outputs, and the axis.
fn candidates(n: &mut Node) -> Result<(Vec<Value>, Vec<Value>, usize)> {
    let (values, count) = (n.real(0)?, n.op.results.len());
    let inputs = n.operand_count().saturating_sub(count);
    n.ensure((1..=count).contains(&inputs) && count <= 2, "the number of operands is wrong")?;
    let outs = (inputs..inputs + count).map(|k| n.real(k)).collect::<Result<Vec<_>>>()?;
    let axis = n.axis("dimension", n.b.rank(values).min(n.b.rank(outs[0])))?;
    let indices = match outs.get(1).map(|&out| n.b.element(out)) {
        None => None,
        Some(_) if inputs == 2 => Some(n.real(1)?),
        Some(ty) => Some(n.b.map(&n.b.shape(values), |e, index| {
            let position = e.index(&index[axis]);
            e.cast(position, ty)
        })?),
    };
    Ok(([values].into_iter().chain(indices).collect(), outs, axis))
}

/// What the outputs hold competes too. Of two equal values, the lower index wins.
fn top_k(n: &mut Node) -> Result<Vec<Item>> {
    let (inputs, outs, axis) = candidates(n)?;
    let precedes = region_over_pairs(n, &[0], &[ElementType::Bool])?;
    let all = outs.iter().zip(inputs).map(|(&out, input)| n.b.concat(&[out, input], axis));
    let all = all.collect::<Result<Vec<_>>>()?;
    let sorted = n.b.sort(&all, axis, |e, a, b| {
        let [first, second] = [[a[0], b[0]], [b[0], a[0]]].map(|x| apply(e, &precedes, &x)[0]);
        match (a, b) {
            (&[_, i], &[_, j]) => formula!(e, select(eq(first, second), lt(i, j), first)),
            _ => first,
        }
    })?;
    let best = Stride::run(0, &n.b.shape(outs[0])[axis]);
    sorted.into_iter().map(|all| Ok(n.b.slice_axis(all, axis, best.clone())?.into())).collect()
}

/// Each element in turn replaces the best so far, if the region prefers it.
fn arg_compare(n: &mut Node) -> Result<Vec<Item>> {
    let has_base = *n.operand_type(n.operand_count().max(1) - 1)? == Type::Index;
    let (arrays, rank) =
        (n.arrays(0..n.operand_count() - usize::from(has_base))?, n.operand_type(0)?.shape().len());
    let (axis, inputs) = (n.axis("dimension", rank)?, arrays.len().saturating_sub(2));
    n.ensure(
        (1..=2).contains(&inputs) && n.op.results.len() == 2,
        "the number of operands is wrong",
    )?;
    let kept = projection(rank, (0..rank).filter(|&other| other != axis));
    let maps = [vec![projection(rank, 0..rank); inputs], vec![kept; 2]].concat();
    let space = Space::new(n, &arrays, &maps)?;
    linalg::lower(n, &space, |p, elements| {
        let (value, best) = (&elements[0], &elements[inputs..]);
        let index = if inputs == 2 {
            elements[1].clone()
        } else {
            let position = p.iteration[axis].clone();
            let (position, base) =
                (p.index(position), if has_base { p.real(arrays.len())? } else { p.index(0) });
            let (index, ty) = (p.add(base, position), p.result_element(1)?);
            p.cast(index, ty).into()
        };
        let is_better = yielded(p, &[value.clone(), best[0].clone()])?;
        Ok(vec![
            element::select(p, is_better, value, &best[0]),
            element::select(p, is_better, &index, &best[1]),
        ])
    })
}
