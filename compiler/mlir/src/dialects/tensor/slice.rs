//! Slices, and padding.

use eyrie_graph::build::Stride;

use super::create::yielded_at;
use super::{checked_shape, element, mixed};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("tensor.extract_slice", EXTRACT, extract_slice),
    Entry::tensor("tensor.insert_slice", INSERT, |n| {
        let target = n.array(1)?;
        insert_slice(n, target)
    }),
    Entry::refused(PARALLEL_INSERT, IN_PARALLEL, "this must be in scf.forall.in_parallel"),
    Entry::tensor("tensor.pad", PAD, pad),
];

pub const PARALLEL_INSERT: &str = "tensor.parallel_insert_slice";

/// A format with the three lists of a slice in it.
macro_rules! sliced {
    ($before:literal, $after:literal) => {
        Format(concat!(
            $before,
            " <mixed:static_offsets> <mixed:static_sizes> <mixed:static_strides> <attrs> : <type> ",
            $after
        ))
    };
}

const EXTRACT: Syntax = sliced!("%", "to <result>");
const INSERT: Syntax = sliced!("% into %", "into <result>");
const IN_PARALLEL: Syntax = sliced!("% into %", "into <type>");
const PAD: Syntax = Format(
    "% [? nofold ?] low <mixed:static_low> high <mixed:static_high> <region> <attrs> \
     : <type> to <result>",
);

/// The slice that the operation names, whose operands start at `next`.
fn strides(n: &mut Node, mut next: usize) -> Result<Vec<Stride>> {
    let starts = mixed(n, "static_offsets", &mut next)?;
    let counts = mixed(n, "static_sizes", &mut next)?;
    let steps = mixed(n, "static_strides", &mut next)?;
    let agree = starts.len() == counts.len() && counts.len() == steps.len();
    n.ensure(agree, "there must be as many offsets, sizes and strides")?;
    let all = starts.into_iter().zip(steps).zip(checked_shape(n, &counts)?);
    Ok(all.map(|((start, step), count)| Stride { start, step, count }).collect())
}

/// Makes sure that each position in `strides` is one in `array`.
fn check_bounds(n: &mut Node, array: Array, strides: &[Stride]) -> Result<()> {
    const OUTSIDE: &str = "the elements must lie within the tensor";
    let shape = n.shape(array);
    n.ensure(strides.len() == shape.len(), "there must be an offset for each axis")?;
    for (Stride { start, step, count }, size) in strides.iter().zip(&shape) {
        let last = start + (count - 1) * step;
        let (least, end) = match step.is_nonnegative() {
            true => (start.clone(), last + 1),
            false => (start.at_most(&last), start.at_least(&last) + 1),
        };
        // An empty slice may be anywhere.
        let unless_empty = |size: Size| size * count.at_most(1);
        if !least.is_nonnegative() {
            n.b.check(&Size::ZERO, Relation::AtMost, &unless_empty(least), OUTSIDE)?;
        }
        if !end.is_at_most(size) {
            n.b.check(&unless_empty(end), Relation::AtMost, size, OUTSIDE)?;
        }
    }
    Ok(())
}

pub fn extract(n: &mut Node, source: Array, strides: &[Stride]) -> Result<Array> {
    check_bounds(n, source, strides)?;
    source.try_map(|part| n.b.slice(part, strides))
}

/// `target`, with `piece` at `strides`.
pub fn insert(n: &mut Node, piece: Array, target: Array, strides: &[Stride]) -> Result<Array> {
    check_bounds(n, target, strides)?;
    let counts = Vec::from_iter(strides.iter().map(|stride| stride.count.clone()));
    n.b.equate_all(&n.shape(piece), &counts, "the slice must have the sizes that are given")?;
    for Stride { step, .. } in strides {
        n.b.check(&Size::ONE, Relation::AtMost, step, "a stride must be positive")?;
    }
    let shape = n.shape(target);
    Array::zip(n.b, &[piece, target], |b, parts| {
        if b.element(parts[0]) != b.element(parts[1]) {
            return Err(b.error("the operands must have one element type"));
        }
        b.map(&shape, |e, index| {
            let (mut inner, mut inside) = (Vec::new(), Vec::new());
            for (i, Stride { start, step, count }) in index.iter().zip(strides) {
                let (steps, rest) = (i - start).div_mod(&step.at_least(1));
                inside.extend([i - start, count - 1 - &steps, -rest]);
                inner.push(steps);
            }
            let old = e.load(parts[1], index);
            e.load_if(parts[0], &inner, inside, old)
        })
    })
}

/// The axes of a slice that a tensor of `ty` has. It may leave out some whose size is fixed at 1.
fn kept_axes(n: &Node, ty: &Type) -> Result<Vec<usize>> {
    let (sizes, mut kept) = (n.get::<Vec<i64>>("static_sizes")?, Vec::new());
    for (axis, &size) in sizes.iter().enumerate() {
        if size != 1
            || ty.shape().get(kept.len()) == Some(&Some(1))
            || sizes.len() == ty.shape().len()
        {
            kept.push(axis);
        }
    }
    Ok(kept)
}

fn extract_slice(n: &mut Node) -> Result<Array> {
    let (source, strides) = (n.array(0)?, strides(n, 1)?);
    let kept = kept_axes(n, n.result_type(0)?)?;
    let shape = Vec::from_iter(kept.into_iter().map(|axis| strides[axis].count.clone()));
    extract(n, source, &strides)?.try_map(|part| n.b.reshape(part, &shape))
}

/// `target`, with operand 0 in the slice that the operation names.
pub fn insert_slice(n: &mut Node, target: Array) -> Result<Array> {
    let (piece, strides) = (n.array(0)?, strides(n, 2)?);
    let (kept, mut shape) = (kept_axes(n, n.operand_type(0)?)?, vec![Size::ONE; strides.len()]);
    n.ensure(kept.len() == n.rank(piece), "the slice must have the sizes that are given")?;
    kept.into_iter().zip(n.shape(piece)).for_each(|(axis, size)| shape[axis] = size);
    let piece = piece.try_map(|part| n.b.reshape(part, &shape))?;
    insert(n, piece, target, &strides)
}

fn pad(n: &mut Node) -> Result<Array> {
    let (source, mut next) = (n.array(0)?, 1);
    let (low, high) = (mixed(n, "static_low", &mut next)?, mixed(n, "static_high", &mut next)?);
    let old = n.shape(source);
    n.ensure(low.len() == old.len() && high.len() == old.len(), "each axis needs its padding")?;
    let shape = Vec::from_iter((0..old.len()).map(|axis| &low[axis] + &old[axis] + &high[axis]));
    let shape = checked_shape(n, &shape)?;
    n.map(&shape, |p, index| {
        let fill = yielded_at(p, index)?;
        let inner = Vec::from_iter(index.iter().zip(&low).map(|(i, low)| (i - low).into()));
        element::read(p, source, &inner, Some(&fill))
    })
}
