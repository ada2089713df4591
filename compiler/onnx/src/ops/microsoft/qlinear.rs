//! Operators on quantised tensors: integer products, or a float operator between conversions.

use eyrie_graph::build::elementary::sigmoid;
use eyrie_graph::{Builder, ElementType, Literal, Result, ScalarOp, Value, formula};

use super::fused::sum;
use crate::node::Node;
use crate::ops::arithmetic::combine;
use crate::ops::integer::{integer_matmul, requantize};
use crate::ops::matmul::transposed_if;
use crate::ops::over::Over;
use crate::ops::pool::{average_pool, global_average};
use crate::ops::quantize::{
    DEQUANTIZE, QUANTIZE, dequantize_element, quantize, quantize_dynamically,
};
use crate::ops::recurrent::QUANTIZED_LSTM;
use crate::ops::softmax::{Masked, softmax};
use crate::ops::unary::leaky_relu;
use crate::ops::{Operator, op};

pub const OPERATORS: &[Operator] = &[
    QUANTIZE,
    DEQUANTIZE,
    op("QLinearAdd", "", |b, n| binary(b, n, ScalarOp::Add)),
    op("QLinearMul", "", |b, n| binary(b, n, ScalarOp::Mul)),
    op("QLinearSigmoid", "", |b, n| unary(b, n, |b, x| b.elementwise([x], |e, [x]| sigmoid(e, x)))),
    op("QLinearLeakyRelu", "alpha", |b, n| {
        unary(b, n, |b, x| b.elementwise([x], |e, [x]| leaky_relu(e, x, n.float("alpha", 0.01))))
    }),
    op("QLinearSoftmax", "axis opset", qlinear_softmax),
    op("QLinearGlobalAveragePool", "channels_last", |b, n| pooled(b, n, global_average)),
    op("QLinearAveragePool", POOL_ATTRIBUTES, |b, n| pooled(b, n, average_pool)),
    op("QLinearConcat", "axis", concat),
    op("QLinearWhere", "", |b, n| {
        let operands = [n.input(0)?, operand(b, n, 1)?, operand(b, n, 4)?];
        let y = b.elementwise(operands, |e, [c, x, y]| e.select(c, x, y))?;
        result(b, n, y, 7, 1)
    }),
    op("QGemm", "alpha transA transB", qgemm),
    op("MatMulIntegerToFloat", "", |b, n| {
        let [x, y, x_scale, y_scale] = n.first()?;
        let sums = integer_matmul(b, [x, y], [n.optional(4)?, n.optional(5)?])?;
        to_float(b, sums, [x_scale, y_scale], n.optional(6)?)
    }),
    op("DynamicQuantizeMatMul", "", |b, n| {
        dynamic_matmul(b, n.first()?, n.optional(3)?, n.optional(4)?)
    }),
    QUANTIZED_LSTM,
];

const POOL_ATTRIBUTES: &str =
    "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides";

/// The real values of the input at `first`, which its scale and its zero point follow.
fn operand(b: &mut Builder, n: &Node, first: usize) -> Result<Value> {
    dequantized(b, n, n.input(first)?, [first + 1, first + 2])
}

/// The real values of `x`, by the inputs at `scale` and `zero`.
pub fn dequantized(
    b: &mut Builder,
    n: &Node,
    x: Value,
    [scale, zero]: [usize; 2],
) -> Result<Value> {
    let (scale, zero) = (b.reshape(n.input(scale)?, &[])?, n.scalar(b, zero)?);
    b.elementwise([x, scale], |e, [x, scale]| {
        let zero = zero.map(|zero| e.load(zero, &[]));
        dequantize_element(e, x, scale, zero)
    })
}

/// `y` in the type of the input at `like`, by the scale at `first` and the zero point after it.
fn result(b: &mut Builder, n: &Node, y: Value, first: usize, like: usize) -> Result<Value> {
    quantize(b, y, n.input(first)?, n.optional(first + 1)?, b.element(n.input(like)?))
}

fn unary(
    b: &mut Builder,
    n: &Node,
    compute: impl FnOnce(&mut Builder, Value) -> Result<Value>,
) -> Result<Value> {
    let y = operand(b, n, 0).and_then(|x| compute(b, x))?;
    result(b, n, y, 3, 0)
}

fn binary(b: &mut Builder, n: &Node, op: ScalarOp) -> Result<Value> {
    let operands = [operand(b, n, 0)?, operand(b, n, 3)?];
    let y = combine(b, &operands, op)?;
    result(b, n, y, 6, 0)
}

fn qlinear_softmax(b: &mut Builder, n: &Node) -> Result<Value> {
    let (first, is_old) = (n.axis(-1, b.rank(n.input(0)?))?, n.required("opset")? < 13);
    unary(b, n, |b, x| {
        let over = Over::new(&b.shape(x), |axis| axis == first || is_old && axis > first);
        softmax(b, x, &over, Masked::Nan)
    })
}

fn pooled(
    b: &mut Builder,
    n: &Node,
    pool: fn(&mut Builder, &Node, Value) -> Result<Value>,
) -> Result<Value> {
    let mut inward: Vec<_> = (0..n.shape_from(b, n.input(0)?, 3)?.len()).collect();
    let mut outward = inward.clone();
    if n.flag("channels_last", false) {
        inward[1..].rotate_right(1);
        outward[1..].rotate_left(1);
    }
    unary(b, n, |b, x| {
        let y = b.transpose(x, &inward).and_then(|x| pool(b, n, x))?;
        b.transpose(y, &outward)
    })
}

fn concat(b: &mut Builder, n: &Node) -> Result<Value> {
    let axis = n.axis_of(n.required("axis")?, b.rank(n.input(2)?))?;
    let parts = (2..n.inputs.len()).step_by(3).map(|first| operand(b, n, first));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let y = b.concat(&parts, axis)?;
    result(b, n, y, 0, 2)
}

/// The float `x` times the quantised `y`, with `x` quantised over its own range.
pub fn dynamic_matmul(
    b: &mut Builder,
    [x, y, y_scale]: [Value; 3],
    y_zero: Option<Value>,
    bias: Option<Value>,
) -> Result<Value> {
    let [x, x_scale, x_zero] = quantize_dynamically(b, x)?;
    let sums = integer_matmul(b, [x, y], [Some(x_zero), y_zero])?;
    to_float(b, sums, [x_scale, y_scale], bias)
}

pub fn to_float(
    b: &mut Builder,
    sums: Value,
    scales: [Value; 2],
    bias: Option<Value>,
) -> Result<Value> {
    let factor = b.elementwise(scales, |e, [left, right]| e.wide_mul(left, right))?;
    let y =
        b.elementwise([sums, factor], |e, [sum, factor]| dequantize_element(e, sum, factor, None))?;
    let y = b.cast(y, b.element(scales[1]))?;
    sum(b, y, &[bias])
}

fn qgemm(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, x_scale, x_zero, y, y_scale, y_zero] = n.first()?;
    let operands = [transposed_if(b, n, "transA", x)?, transposed_if(b, n, "transB", y)?];
    let sums = integer_matmul(b, operands, [Some(x_zero), Some(y_zero)])?;
    let sums = sum(b, sums, &[n.optional(6)?])?;
    let x_scale =
        b.elementwise([x_scale], |e, [x]| formula!(e, mul(x, { n.float("alpha", 1.0) })))?;
    let Some(scale) = n.optional(7)? else { return to_float(b, sums, [x_scale, y_scale], None) };
    let zero = n.optional(8)?.map_or_else(|| b.splat(&[], Literal::zero(ElementType::U8)), Ok)?;
    requantize(b, sums, [x_scale, y_scale, scale], zero)
}
