//! Operators that choose each element by where it is.

use eyrie_graph::{Builder, ElementType, Literal, Relation, Result, Value, formula};

use super::gather::{checked_lengths, load_along};
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Trilu", "upper", trilu),
    op("EyeLike", "dtype k", eye_like),
    op("OneHot", "axis", one_hot),
    op("ReverseSequence", "batch_axis time_axis", reverse_sequence),
    op("TensorScatter", "axis mode", tensor_scatter),
];

fn trilu(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, diagonal) = (n.input(0)?, n.integer(b, 1)?.unwrap_or_default());
    let (shape, zero) = (n.shape_from(b, x, 2)?, Literal::zero(b.element(x)));
    b.map(&shape, |e, index| {
        let above = &index[index.len() - 1] - &index[index.len() - 2] - diagonal;
        let zero = e.literal(zero);
        e.load_if(x, index, vec![if n.flag("upper", true) { above } else { -above }], zero)
    })
}

fn eye_like(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let ty = n.element_type("dtype")?.unwrap_or(b.element(x));
    b.map(&n.shape::<2>(b, x)?, |e, index| {
        let (above, diagonal) = (e.index(&index[1] - &index[0]), e.index(n.int("k").unwrap_or(0)));
        let is_on = e.eq(above, diagonal);
        e.cast(is_on, ty)
    })
}

fn one_hot(b: &mut Builder, n: &Node) -> Result<Value> {
    let [indices, depth, values] = n.first()?;
    let (depth, values) = (b.cast(depth, ElementType::I64)?, b.reshape(values, &[2.into()])?);
    let depth = b.reshape(depth, &[])?;
    let (depth, mut shape) = (b.extents(depth)?.remove(0), b.shape(indices));
    let axis = n.axis(-1, shape.len() + 1)?;
    shape.insert(axis, depth.clone());
    b.map(&shape, |e, index| {
        let hot = e.load(indices, &[&index[..axis], &index[axis + 1..]].concat());
        let hot = e.cast(hot, ElementType::I64);
        let (forward, backward) = (e.index(&index[axis]), e.index(&index[axis] - depth));
        let [off, on] = [0, 1].map(|position| e.load(values, &[position.into()]));
        formula!(e, select(or(eq(hot, forward), eq(hot, backward)), on, off))
    })
}

fn reverse_sequence(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, lengths] = n.first()?;
    let (batch, time) = match (n.int("batch_axis").unwrap_or(1), n.int("time_axis").unwrap_or(0)) {
        (0, 1) => (0, 1),
        (1, 0) => (1, 0),
        _ => return Err(n.error("the batch and time axes must be the first two")),
    };
    let shape = n.shape_from(b, x, 2)?;
    let lengths = checked_lengths(b, lengths, &shape[batch], &shape[time])?;
    b.map(&shape, |e, index| {
        let (length, step) = (e.load(lengths, &index[batch..=batch]), e.index(&index[time]));
        let step = formula!(e, select(lt(step, length), sub(sub(length, step), 1.0), step));
        load_along(e, x, index, time, step)
    })
}

/// The written positions are consecutive, so each element can work out where it comes from.
fn tensor_scatter(b: &mut Builder, n: &Node) -> Result<Value> {
    let [cache, update] = n.first()?;
    let (shape, circular) =
        (b.shape(cache), n.choice("mode", &[("linear", false), ("circular", true)])?);
    let (axis, mut expected) = (n.axis(-2, shape.len())?, shape.clone());
    n.ensure(axis > 0, "the sequence axis cannot be the batch axis")?;
    let length = n.shape_from(b, update, shape.len())?.swap_remove(axis);
    expected[axis] = length.clone();
    b.equate_all(&b.shape(update), &expected, "the update must match the cache's other axes")?;
    b.check(&length, Relation::AtMost, &shape[axis], "the update must fit in the cache")?;
    let limit = if circular { i64::MAX.into() } else { &shape[axis] - &length };
    let starts =
        n.optional(2)?.map(|starts| checked_lengths(b, starts, &shape[0], &limit)).transpose()?;
    b.map(&shape, |e, index| {
        let (mut step, size, length) =
            (e.index(&index[axis]), e.index(&shape[axis]), e.index(length));
        if let Some(starts) = starts {
            let start = e.load(starts, &index[..1]);
            step = formula!(e, rem(add(sub(step, rem(start, size)), size), size));
        }
        let (new, old) = (load_along(e, update, index, axis, step), e.load(cache, index));
        formula!(e, select(lt(step, length), new, old))
    })
}
