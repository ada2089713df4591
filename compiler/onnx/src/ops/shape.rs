//! Operators that ask for a tensor's shape, change it, or reorder its axes.

use eyrie_graph::build::Flag;
use eyrie_graph::{Builder, ElementType, Relation, Result, Size, Value};

use super::axes::{Axes, check_choices};
use super::{Operator, items, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    items("Identity", "", |_, n| Ok(vec![n.item(0)?.clone()])),
    op("Shape", "start end", shape),
    op("Size", "", |b, n| b.tensor_of(ElementType::I64, &[], &[b.ty(n.input(0)?).element_count()])),
    op("Reshape", "allowzero shape", reshape),
    op("Flatten", "axis", flatten),
    op("Squeeze", "axes", squeeze).limited("without `axes`, a symbolic size must not be 1"),
    op("Unsqueeze", "axes", unsqueeze),
    op("Transpose", "perm", transpose),
    op("Expand", "", expand),
    op("Tile", "", tile),
    op("DepthToSpace", "blocksize mode", depth_to_space),
    op("SpaceToDepth", "blocksize mode", space_to_depth),
];

fn shape(b: &mut Builder, n: &Node) -> Result<Value> {
    let shape = b.shape(n.input(0)?);
    let rank = shape.len() as i64;
    let place = |axis: i64| (if axis < 0 { axis + rank } else { axis }).clamp(0, rank) as usize;
    let (start, end) = (place(n.int("start").unwrap_or(0)), place(n.int("end").unwrap_or(rank)));
    let sizes = &shape[start..end.max(start)];
    b.tensor_of(ElementType::I64, &[sizes.len()], sizes)
}

/// A 0 copies the input's size, unless `allowzero`; a -1 stands for whatever is left.
fn reshape(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let asked = n.list(b, 1, "shape")?.ok_or_else(|| n.missing("shape"))?;
    let old = b.shape(x);
    let mut stated = Vec::new();
    for (axis, size) in asked.iter().enumerate() {
        b.check(&Size::from(-1), Relation::AtMost, size, "a size must be at least -1")?;
        let copied = old.get(axis).filter(|_| !n.flag("allowzero", false));
        stated.push(match copied {
            Some(copied) if *size == 0 => copied.clone(),
            Some(copied) if !size.is_nonnegative() => {
                size.at_least(Flag::equal(size, 0).select(copied, 0))
            }
            // A computed size is taken as it stands: it is 0 when the tensor is empty.
            _ => size.at_least(0),
        });
    }
    let open: Vec<_> = asked.iter().map(|size| Flag::less(size, 0)).collect();
    check_choices(n, open.iter().filter(|open| open.known().is_none()).count())?;
    let open_count = open.iter().cloned().map(Size::from).sum();
    b.check(&open_count, Relation::AtMost, &Size::ONE, "only one size may be -1")?;
    let unless_open = |value: &Size| -> Vec<Size> {
        let size = |(size, open): (&Size, &Flag)| match open.known() {
            Some(_) => open.select(value, size),
            None => size.at_least(open.select(value, 0)),
        };
        stated.iter().zip(&open).map(size).collect()
    };
    let divisor = Size::product(&unless_open(&Size::ONE));
    n.ensure(divisor != 0 || open_count != 1, "a size of -1 is undefined beside one of 0")?;
    b.reshape(x, &unless_open(&Size::product(&old).floor_div(divisor)))
}

fn flatten(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let (shape, rank, axis) = (b.shape(x), b.rank(x), n.int("axis").unwrap_or(1));
    let axis = if axis == rank as i64 { rank } else { n.axis_of(axis, rank)? };
    b.reshape(x, &[Size::product(&shape[..axis]), Size::product(&shape[axis..])])
}

fn squeeze(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let list = n.list(b, 1, "axes")?.filter(|list| !list.is_empty() || n.opset >= 13);
    let mut shape = b.shape(x);
    let Some(list) = list else {
        shape.retain(|size| *size != 1);
        for size in &shape {
            let message =
                "without axes the rank is fixed when compiling, so no other size may be 1";
            b.check(&Flag::equal(size, 1).into(), Relation::Equal, &Size::ZERO, message)?;
        }
        return b.reshape(x, &shape);
    };
    let axes = Axes::new(b, n, &list, shape.len())?;
    for (axis, size) in shape.iter().enumerate() {
        b.equate(&axes.contains(axis).select(size, 1), &Size::ONE, "a squeezed size must be 1")?;
    }
    b.reshape(x, &axes.remove(&shape))
}

fn unsqueeze(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let list = n.list(b, 1, "axes")?.ok_or_else(|| n.missing("axes"))?;
    let axes = Axes::new(b, n, &list, b.rank(x) + list.len())?;
    b.reshape(x, &axes.insert(&b.shape(x)))
}

fn transpose(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let rank = b.rank(x);
    let order: Vec<_> = match n.ints("perm") {
        Some(order) => order.iter().map(|&axis| n.axis_of(axis, rank)).collect::<Result<_>>()?,
        None => (0..rank).rev().collect(),
    };
    b.transpose(x, &order)
}

fn expand(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, shape] = n.first()?;
    let shape = n.extents(b, shape)?;
    let shape = b.broadcast_shapes(&[b.shape(x), shape])?;
    if shape == b.shape(x) {
        return Ok(x);
    }
    b.map(&shape, |e, index| e.load_broadcast(x, index))
}

/// Each axis gains another before it that counts the copies, so that no index needs a division.
fn tile(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, repeats] = n.first()?;
    let (repeats, shape) = (n.extents(b, repeats)?, b.shape(x));
    n.ensure(repeats.len() == shape.len(), "there must be one repeat for each axis")?;
    let pairs = || repeats.iter().zip(&shape);
    let split: Vec<_> = pairs().flat_map(|(count, size)| [count.clone(), size.clone()]).collect();
    let copies =
        b.rearrange(x, &split, |index| index.iter().skip(1).step_by(2).cloned().collect())?;
    b.reshape(copies, &pairs().map(|(count, size)| count * size).collect::<Vec<_>>())
}

/// The side of a block, and whether the position in it varies faster than the channel does.
fn blocks(n: &Node) -> Result<(Size, bool)> {
    Ok((n.count("blocksize", None)?.into(), n.choice("mode", &[("DCR", false), ("CRD", true)])?))
}

fn depth_to_space(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, (side, channel_first)) = (n.input(0)?, blocks(n)?);
    let [batch, depth, height, width] = n.shape(b, x)?;
    let channels = depth.floor_div(&side * &side);
    let (split, order) = match channel_first {
        true => ([&batch, &channels, &side, &side, &height, &width], [0, 1, 4, 2, 5, 3]),
        false => ([&batch, &side, &side, &channels, &height, &width], [0, 3, 4, 1, 5, 2]),
    };
    let split = b.reshape(x, &split.map(Size::clone))?;
    let moved = b.transpose(split, &order)?;
    b.reshape(moved, &[batch, channels, height * &side, width * &side])
}

fn space_to_depth(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, (side, channel_first)) = (n.input(0)?, blocks(n)?);
    let [batch, channels, height, width] = n.shape(b, x)?;
    let (rows, columns) = (height.floor_div(&side), width.floor_div(&side));
    let split =
        b.reshape(x, &[&batch, &channels, &rows, &side, &columns, &side].map(Size::clone))?;
    let order = if channel_first { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    let moved = b.transpose(split, &order)?;
    b.reshape(moved, &[batch, channels * &side * &side, rows, columns])
}
