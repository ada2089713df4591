//! Softmax and its relatives.

use eyrie_graph::{BodyBuilder, Builder, Result, Scalar, Size, Value, formula};

use super::over::Over;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Softmax", "axis", |b, n| softmax(b, n.input(0)?, &over(b, n)?, Masked::Nan)),
    op("LogSoftmax", "axis", |b, n| log_softmax(b, n.input(0)?, &over(b, n)?)),
];

/// One axis; but before opset 13, all from that one on.
pub fn over(b: &Builder, n: &Node) -> Result<Over> {
    let shape = b.shape(n.input(0)?);
    let first = n.axis(if n.opset < 13 { 1 } else { -1 }, shape.len())?;
    Ok(Over::new(&shape, |axis| axis == first || n.opset < 13 && axis > first))
}

fn shifted(e: &mut BodyBuilder, x: Value, max: Value, over: &Over, index: &[Size]) -> Scalar {
    let (x, max) = (e.load(x, index), over.load(e, max, index));
    let x = e.widen(x);
    e.sub(x, max)
}

/// What becomes of a row that is all negative infinity.
#[derive(Clone, Copy, PartialEq)]
pub enum Masked {
    Nan,
    Zeros,
}

pub fn softmax(b: &mut Builder, x: Value, over: &Over, masked: Masked) -> Result<Value> {
    let (shape, ty) = (b.shape(x), b.element(x));
    let mut max = over.max(b, x)?;
    if masked == Masked::Zeros {
        max = b.elementwise([max], |e, [m]| {
            formula!(e, select(eq(m, { f64::NEG_INFINITY }), 0.0, m))
        })?;
    }
    let weights = b.map(&shape, |e, index| {
        let shifted = shifted(e, x, max, over, index);
        e.exp(shifted)
    })?;
    let sum = over.sum(b, weights, |_, weight| weight)?;
    let scale = b.elementwise([sum], |e, [sum]| match masked {
        Masked::Nan => formula!(e, div(1.0, sum)),
        // Any other row holds exp(0).
        Masked::Zeros => formula!(e, div(1.0, max(sum, 1.0))),
    })?;
    b.map(&shape, |e, index| {
        let (weight, scale) = (e.load(weights, index), over.load(e, scale, index));
        let share = e.mul(weight, scale);
        e.cast(share, ty)
    })
}

pub fn log_softmax(b: &mut Builder, x: Value, over: &Over) -> Result<Value> {
    let (shape, ty) = (b.shape(x), b.element(x));
    let max = over.max(b, x)?;
    let shifted = b.map(&shape, |e, index| shifted(e, x, max, over, index))?;
    // The maxima are summed apart, since their 1s would swamp the rest of a confident row.
    let ones = over.sum(b, shifted, |e, x| {
        let is_max = formula!(e, eq(x, 0.0));
        e.cast(is_max, e.ty(x))
    })?;
    let rest = over.sum(b, shifted, |e, x| formula!(e, select(eq(x, 0.0), 0.0, exp(x))))?;
    let log = b.elementwise([ones, rest], |e, [ones, rest]| {
        formula!(e, log1p(add(sub(ones, 1.0), rest)))
    })?;
    b.map(&shape, |e, index| {
        let (x, log) = (e.load(shifted, index), over.load(e, log, index));
        let difference = e.sub(x, log);
        e.cast(difference, ty)
    })
}
