//! The products of quantised tensors, which are summed exactly in integers.

use eyrie_graph::{Builder, ElementType, Relation, Result, Size, Value, formula};

use super::conv::{CONV_ATTRIBUTES, add_bias, convolve};
use super::quantize::{quantize_element, recentre};
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("MatMulInteger", "", |b, n| integer_matmul(b, n.first()?, [n.optional(2)?, n.optional(3)?])),
    op("ConvInteger", CONV_ATTRIBUTES, |b, n| {
        integer_conv(b, n, n.first()?, [n.optional(2)?, n.optional(3)?])
    }),
    op("QLinearMatMul", "", qlinear_matmul),
    op("QLinearConv", CONV_ATTRIBUTES, qlinear_conv),
];

/// A parameter that has one element, or one for each position on the axis that `trailing` others
/// follow, shaped to broadcast.
fn aligned(b: &mut Builder, parameter: Value, trailing: usize) -> Result<Value> {
    match b.shape(parameter) {
        shape if Size::product(&shape) == 1 => b.reshape(parameter, &[]),
        shape if shape.len() == 1 => {
            b.reshape(parameter, &[shape, vec![Size::ONE; trailing]].concat())
        }
        _ => Ok(parameter),
    }
}

/// `x - zero` in `i32`.
fn recentred(b: &mut Builder, x: Value, zero: Option<Value>, trailing: usize) -> Result<Value> {
    let (shape, zero) = (b.shape(x), zero.map(|zero| aligned(b, zero, trailing)).transpose()?);
    zero.into_iter().try_for_each(|zero| b.check_broadcast(zero, &shape))?;
    b.map(&shape, |e, index| {
        let (x, zero) = (e.load(x, index), zero.map(|zero| e.load_broadcast(zero, index)));
        recentre(e, x, zero)
    })
}

/// Zero points go by row on the left, and by column on the right.
pub fn integer_matmul(
    b: &mut Builder,
    [x, y]: [Value; 2],
    zeros: [Option<Value>; 2],
) -> Result<Value> {
    let (x, y) = (recentred(b, x, zeros[0], 1)?, recentred(b, y, zeros[1], 0)?);
    b.matmul(x, y)
}

fn integer_conv(
    b: &mut Builder,
    n: &Node,
    [x, weights]: [Value; 2],
    zeros: [Option<Value>; 2],
) -> Result<Value> {
    if let Some(zero) = zeros[0] {
        b.check(
            &b.ty(zero).element_count(),
            Relation::Equal,
            &Size::ONE,
            "the input has one zero point",
        )?;
    }
    let x = recentred(b, x, zeros[0], 0)?;
    let weights = recentred(b, weights, zeros[1], b.rank(weights).saturating_sub(1))?;
    convolve(b, n, x, weights)
}

/// `sums · left · right / scale + zero`, in the type of `zero`.
pub fn requantize(b: &mut Builder, sums: Value, scales: [Value; 3], zero: Value) -> Result<Value> {
    let factor = b.elementwise(scales, |e, scales| {
        let [left, right, scale] = scales.map(|scale| e.cast(scale, ElementType::F32));
        formula!(e, div(mul(left, right), scale))
    })?;
    let shape = b.shape(sums);
    [factor, zero].into_iter().try_for_each(|operand| b.check_broadcast(operand, &shape))?;
    b.elementwise([sums, factor, zero], |e, [sum, factor, zero]| {
        let sum = e.cast(sum, ElementType::F32);
        let scaled = e.mul(sum, factor);
        quantize_element(e, scaled, Some(zero), e.ty(zero), true)
    })
}

fn qlinear_matmul(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, x_scale, x_zero, y, y_scale, y_zero, scale, zero] = n.first()?;
    let sums = integer_matmul(b, [x, y], [Some(x_zero), Some(y_zero)])?;
    let scales = [aligned(b, x_scale, 1)?, aligned(b, y_scale, 0)?, aligned(b, scale, 1)?];
    let zero = aligned(b, zero, 1)?;
    requantize(b, sums, scales, zero)
}

fn qlinear_conv(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, x_scale, x_zero, weights, weight_scale, weight_zero, scale, zero] = n.first()?;
    let sums = integer_conv(b, n, [x, weights], [Some(x_zero), Some(weight_zero)])?;
    let sums = add_bias(b, sums, n.optional(8)?, ElementType::I32)?;
    let by_channel = aligned(b, weight_scale, b.rank(sums) - 2)?;
    let scales = [b.reshape(x_scale, &[])?, by_channel, b.reshape(scale, &[])?];
    let zero = b.reshape(zero, &[])?;
    requantize(b, sums, scales, zero)
}
