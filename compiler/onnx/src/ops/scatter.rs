//! Writes at positions that come from data. Updates that meet are applied in row-major order.

use eyrie_graph::build::accumulator;
use eyrie_graph::size::linearize;
use eyrie_graph::{Builder, ElementType, Literal, Result, ScalarOp, Size, Value, formula};

use super::gather::{check_within, checked_index, data_and_indices};
use super::window::{Slide, per_axis};
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Scatter", "axis", scatter_elements),
    op("ScatterElements", "axis reduction", scatter_elements),
    op("ScatterND", "reduction", scatter_nd),
    op("MaxUnpool", "kernel_shape pads strides", max_unpool),
];

/// What becomes of an element and its updates.
#[derive(Clone, Copy)]
pub enum Mode {
    Replace,
    Combine(ScalarOp),
    Mean,
}

impl Mode {
    fn of(n: &Node) -> Result<Self> {
        use {Mode::*, ScalarOp::*};
        let modes = [
            ("none", Replace),
            ("mean", Mean),
            ("add", Combine(Add)),
            ("mul", Combine(Mul)),
            ("max", Combine(Max)),
            ("min", Combine(Min)),
        ];
        n.choice("reduction", &modes)
    }
}

/// `data`, seen as `[batch, height, width]`, with a row of `updates` applied at each of `rows`.
pub fn scatter(
    b: &mut Builder,
    mode: Mode,
    (data, [batch, height, width]): (Value, [Size; 3]),
    (rows, count): (Value, Size),
    updates: Value,
) -> Result<Value> {
    use ScalarOp::{Add, Max, Min, Mul};
    let (shape, ty) = (b.shape(data), b.element(data));
    if b.element(updates) != ty {
        return Err(b.error("the updates must have the data's type"));
    }
    let base = b.reshape(data, &[batch.clone(), height, width.clone()])?;
    let rows = b.reshape(rows, &[batch.clone(), count.clone()])?;
    let updates = b.reshape(updates, &[batch, count, width])?;
    let result = match (mode, ty) {
        (Mode::Replace, _) => b.scatter(&[base], rows, &[updates], |_, _, new| new.to_vec())?[0],
        (Mode::Mean, ElementType::Bool) => return Err(b.error("i1 has no mean")),
        (Mode::Mean, _) => mean(b, base, rows, updates)?,
        (Mode::Combine(op), _) => {
            let (op, wide) = match (op, ty) {
                (Add, ElementType::Bool) | (Max, _) => (Max, ty),
                (Mul, ElementType::Bool) | (Min, _) => (Min, ty),
                _ => (op, accumulator(ty)),
            };
            let (base, updates) = (b.cast(base, wide)?, b.cast(updates, wide)?);
            b.scatter(&[base], rows, &[updates], |e, old, new| {
                vec![e.apply(op, &[old[0], new[0]])]
            })?[0]
        }
    };
    let result = b.cast(result, ty)?;
    b.reshape(result, &shape)
}

/// The mean of each element and its updates. An integer one is rounded down.
fn mean(b: &mut Builder, base: Value, rows: Value, updates: Value) -> Result<Value> {
    let wide = match b.element(base) {
        ty if ty.is_float() => ElementType::F64,
        ty if ty.is_signed() => ElementType::I64,
        _ => ElementType::U64,
    };
    let mut counted = |x| -> Result<_> {
        Ok([b.cast(x, wide)?, b.splat(&b.shape(x), Literal::from_int(wide, 1))?])
    };
    let (base, updates) = (counted(base)?, counted(updates)?);
    let totals = b.scatter(&base, rows, &updates, |e, old, new| {
        vec![e.add(old[0], new[0]), e.add(old[1], new[1])]
    })?;
    b.elementwise([totals[0], totals[1]], |e, [sum, count]| {
        let mean = e.div(sum, count);
        match wide {
            ElementType::I64 => formula!(e, select(lt(rem(sum, count), 0.0), sub(mean, 1.0), mean)),
            _ => mean,
        }
    })
}

/// Each update is a row of its own. Leading axes that the indices span whole make the batch.
fn scatter_elements(b: &mut Builder, n: &Node) -> Result<Value> {
    let ((data, indices), updates) = (data_and_indices(b, n)?, n.input(2)?);
    let axis = n.axis(0, b.rank(data))?;
    b.equate_all(&b.shape(indices), &b.shape(updates), "the updates must match the indices")?;
    check_within(b, data, indices, axis)?;
    let (shape, picks) = (b.shape(data), b.shape(indices));
    let batch = (0..axis).take_while(|&other| shape[other] == picks[other]).count();
    let rows = b.map(&picks, |e, index| {
        let start = [&index[batch..axis], &[Size::ZERO], &index[axis + 1..]].concat();
        let start = e.index(linearize(&start, &shape[batch..]));
        let (pick, stride) = (e.load(indices, index), e.index(Size::product(&shape[axis + 1..])));
        let position = checked_index(e, pick, &shape[axis]);
        formula!(e, add(start, mul(position, stride)))
    })?;
    let folded = [Size::product(&shape[..batch]), Size::product(&shape[batch..]), Size::ONE];
    scatter(b, Mode::of(n)?, (data, folded), (rows, Size::product(&picks[batch..])), updates)
}

fn scatter_nd(b: &mut Builder, n: &Node) -> Result<Value> {
    let ((data, indices), updates) = (data_and_indices(b, n)?, n.input(2)?);
    let (shape, mut picks) = (b.shape(data), b.shape(indices));
    let depth = picks.pop().and_then(|depth| depth.as_usize());
    let Some((named, slice)) = depth.and_then(|depth| shape.split_at_checked(depth)) else {
        return Err(n.error("the indices' last size must be fixed, and fit the data's rank"));
    };
    let expected = [&picks, slice].concat();
    b.equate_all(&b.shape(updates), &expected, "there must be one update for each index")?;
    let rows = b.map(&picks, |e, pick| {
        named.iter().enumerate().fold(e.index(0), |row, (axis, size)| {
            let index = e.load(indices, &[pick, &[axis.into()]].concat());
            let (index, size) = (checked_index(e, index, size), e.index(size));
            formula!(e, add(mul(row, size), index))
        })
    })?;
    let folded = [Size::ONE, Size::product(named), Size::product(slice)];
    scatter(b, Mode::of(n)?, (data, folded), (rows, Size::product(&picks)), updates)
}

/// The indices are row-major offsets in the whole result.
fn max_unpool(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, indices) = data_and_indices(b, n)?;
    let input = n.shape_from(b, x, 2)?;
    b.equate_all(&b.shape(indices), &input, "the indices must match the data")?;
    n.require("kernel_shape")?;
    let kernel = per_axis(n, "kernel_shape", input.len() - 2, 1)?;
    let slides = Slide::all(n, &kernel.into_iter().map(Size::from).collect::<Vec<_>>())?;
    let spatial = slides.iter().zip(&input[2..]).map(|(slide, size)| {
        (size - 1) * slide.stride + slide.span() - &slide.before - &slide.after
    });
    let shape = match n.optional(2)? {
        Some(shape) => n.extents(b, shape)?,
        None => input[..2].iter().cloned().chain(spatial).collect(),
    };
    n.ensure(shape.len() == input.len(), "the output's shape must have a size for each axis")?;
    shape.iter().try_for_each(|size| b.check_extent(size))?;
    let length = Size::product(&shape);
    let rows = b.elementwise([indices], |e, [index]| {
        let (index, length) = (e.cast(index, ElementType::I64), e.index(&length));
        let inside = formula!(e, and(le(0.0, index), lt(index, length)));
        e.require(index, inside, "an index is out of range")
    })?;
    let zeros = b.splat(&shape, Literal::zero(b.element(x)))?;
    let folded = [Size::ONE, length, Size::ONE];
    scatter(b, Mode::Replace, (zeros, folded), (rows, Size::product(&input)), x)
}
