//! Constants, and the operations that only move elements.

use eyrie_graph::build::Stride;

use super::operands::{any_list, list, zero_point};
use super::{SYNTAX, tensor};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("tosa.const", SYNTAX, |n| Ok(vec![n.constant(&values(n)?)?])),
    Entry::general("tosa.identity", SYNTAX, |n| n.items()),
    tensor("tosa.concat", concat),
    tensor("tosa.pad", pad),
    tensor("tosa.reshape", reshape),
    tensor("tosa.reverse", reverse),
    tensor("tosa.slice", slice),
    tensor("tosa.tile", tile),
    tensor("tosa.transpose", transpose),
];

pub fn values(n: &Node) -> Result<Attribute> {
    n.optional("value")?.map_or_else(|| n.get("values"), Ok)
}

fn concat(n: &mut Node) -> Result<Array> {
    let first = n.real(0)?;
    let parts = (0..n.operand_count()).map(|k| n.real(k)).collect::<Result<Vec<_>>>()?;
    n.b.concat(&parts, n.axis("axis", n.b.rank(first))?).map(Array::Real)
}

fn pad(n: &mut Node) -> Result<Array> {
    let (x, fill) = (n.real(0)?, zero_point(n, 2, "input_zp")?);
    let (mut shape, ty) = (n.b.shape(x), n.b.element(x));
    let pads = list(n, 1, "padding", 2 * shape.len())?;
    pads.iter().try_for_each(|pad| n.b.check_nonnegative(pad, "padding cannot be negative"))?;
    for (size, ends) in shape.iter_mut().zip(pads.chunks(2)) {
        *size = &*size + &ends[0] + &ends[1];
        n.b.check_extent(size)?;
    }
    // Padding with a literal folds into a convolution's loads.
    let known = n.peek_uniform(fill);
    let padded = n.b.map(&shape, |e, index| {
        let source: Vec<_> =
            index.iter().zip(pads.chunks(2)).map(|(i, ends)| i - &ends[0]).collect();
        let fill = match known {
            Some(literal) => e.literal(literal.cast(ty)),
            None => e.load(fill, &[]),
        };
        let fill = e.cast(fill, ty);
        e.load_padded(x, &source, fill)
    });
    padded.map(Array::Real)
}

/// One size may be −1, and is then whatever is left.
fn reshape(n: &mut Node) -> Result<Array> {
    let (x, mut shape) = (n.real(0)?, any_list(n, 1, "new_shape")?);
    if let Some(open) = shape.iter().position(|size| *size == -1) {
        shape[open] = Size::ONE;
        shape.iter().try_for_each(|size| n.b.check_extent(size))?;
        let (count, rest) = (n.b.ty(x).element_count(), Size::product(&shape));
        shape[open] = count.floor_div(rest.at_least(1));
    }
    shape.iter().try_for_each(|size| n.b.check_extent(size))?;
    n.b.reshape(x, &shape).map(Array::Real)
}

fn reverse(n: &mut Node) -> Result<Array> {
    let x = n.real(0)?;
    let axis = n.axis("axis", n.b.rank(x))?;
    let count = n.b.shape(x).remove(axis);
    n.b.slice_axis(x, axis, Stride { start: &count - 1, step: (-1).into(), count }).map(Array::Real)
}

/// A size of −1 runs to the end of its axis.
fn slice(n: &mut Node) -> Result<Array> {
    let x = n.real(0)?;
    let shape = n.b.shape(x);
    let (starts, sizes) = (list(n, 1, "start", shape.len())?, list(n, 2, "size", shape.len())?);
    let mut strides = Vec::new();
    for ((whole, start), size) in shape.iter().zip(starts).zip(sizes) {
        let count = if size == -1 { whole - &start } else { size };
        n.b.check_nonnegative(&start, "a slice cannot start before its axis")?;
        n.b.check_extent(&count)?;
        n.b.check(&(&start + &count), Relation::AtMost, whole, "a slice must lie within its axis")?;
        strides.push(Stride::run(start, count));
    }
    n.b.slice(x, &strides).map(Array::Real)
}

fn tile(n: &mut Node) -> Result<Array> {
    let x = n.real(0)?;
    let shape = n.b.shape(x);
    let multiples = list(n, 1, "multiples", shape.len())?;
    let pairs = || multiples.iter().zip(&shape);
    let split: Vec<_> = pairs().flat_map(|(times, size)| [times.clone(), size.clone()]).collect();
    let merged: Vec<_> = pairs().map(|(times, size)| times * size).collect();
    multiples.iter().chain(&merged).try_for_each(|size| n.b.check_extent(size))?;
    let tiled = n.b.rearrange(x, &split, |at| at.iter().skip(1).step_by(2).cloned().collect())?;
    n.b.reshape(tiled, &merged).map(Array::Real)
}

fn transpose(n: &mut Node) -> Result<Array> {
    let (x, order) = (n.real(0)?, any_list(n, 1, "perms")?);
    let order: Option<Vec<_>> = order.iter().map(Size::as_usize).collect();
    let order = order.ok_or_else(|| n.error("perms must be a constant list of axes"))?;
    n.b.transpose(x, &order).map(Array::Real)
}
