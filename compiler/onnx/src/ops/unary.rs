//! Functions of one element, activations among them.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use eyrie_graph::build::elementary::{acos, acosh, asin, asinh, atan, atanh, cosh, sigmoid, sinh};
use eyrie_graph::{BodyBuilder, Builder, ElementType, Result, Scalar, ScalarOp, Value, formula};

use super::over::Term;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Abs", "", |b, n| primitive(b, n, ScalarOp::Abs)),
    op("Neg", "", |b, n| primitive(b, n, ScalarOp::Neg)),
    op("Not", "", |b, n| primitive(b, n, ScalarOp::Not)),
    op("BitwiseNot", "", |b, n| primitive(b, n, ScalarOp::Not)),
    op("Ceil", "", |b, n| primitive(b, n, ScalarOp::Ceil)),
    op("Floor", "", |b, n| primitive(b, n, ScalarOp::Floor)),
    op("Round", "", |b, n| primitive(b, n, ScalarOp::RoundEven)),
    op("Sqrt", "", |b, n| primitive(b, n, ScalarOp::Sqrt)),
    op("Exp", "", |b, n| primitive(b, n, ScalarOp::Exp)),
    op("Expm1", "", |b, n| primitive(b, n, ScalarOp::Expm1)),
    op("Log", "", |b, n| primitive(b, n, ScalarOp::Log)),
    op("Log1p", "", |b, n| primitive(b, n, ScalarOp::Log1p)),
    op("Sin", "", |b, n| primitive(b, n, ScalarOp::Sin)),
    op("Cos", "", |b, n| primitive(b, n, ScalarOp::Cos)),
    op("Tan", "", |b, n| primitive(b, n, ScalarOp::Tan)),
    op("Tanh", "", |b, n| primitive(b, n, ScalarOp::Tanh)),
    op("Erf", "", |b, n| real(b, n, |e, x| e.erf(x))),
    op("Reciprocal", "", |b, n| real(b, n, |e, x| formula!(e, div(1.0, x)))),
    op("Asin", "", |b, n| real(b, n, asin)),
    op("Acos", "", |b, n| real(b, n, acos)),
    op("Atan", "", |b, n| real(b, n, atan)),
    op("Sinh", "", |b, n| real(b, n, sinh)),
    op("Cosh", "", |b, n| real(b, n, cosh)),
    op("Asinh", "", |b, n| real(b, n, asinh)),
    op("Acosh", "", |b, n| real(b, n, acosh)),
    op("Atanh", "", |b, n| real(b, n, atanh)),
    op("Sign", "", |b, n| b.elementwise(n.first()?, |e, [x]| sign(e, x))),
    op("IsNaN", "", |b, n| b.elementwise(n.first()?, |e, [x]| e.ne(x, x))),
    op("IsInf", "detect_negative detect_positive", is_inf),
    op("Relu", "", |b, n| b.elementwise(n.first()?, |e, [x]| formula!(e, max(x, 0.0)))),
    op("Sigmoid", "", |b, n| real(b, n, sigmoid)),
    op("Softplus", "", |b, n| real(b, n, softplus)),
    op("Softsign", "", |b, n| real(b, n, softsign)),
    op("Mish", "", |b, n| real(b, n, mish)),
    op("HardSwish", "", |b, n| real(b, n, hard_swish)),
    op("Gelu", "approximate", |b, n| real(b, n, chosen_gelu(n)?)),
    op("Swish", "alpha", |b, n| real(b, n, |e, x| swish(e, x, n.float("alpha", 1.0)))),
    op("LeakyRelu", "alpha", |b, n| real(b, n, |e, x| leaky_relu(e, x, n.float("alpha", 0.01)))),
    op("Elu", "alpha", |b, n| real(b, n, |e, x| elu(e, x, n.float("alpha", 1.0)))),
    op("Celu", "alpha", |b, n| real(b, n, |e, x| celu(e, x, n.float("alpha", 1.0)))),
    op("Selu", "alpha gamma", selu),
    op("Shrink", "bias lambd", shrink),
    op("ThresholdedRelu", "alpha", |b, n| {
        real(b, n, |e, x| thresholded_relu(e, x, n.float("alpha", 1.0)))
    }),
    op("HardSigmoid", "alpha beta", |b, n| {
        real(b, n, |e, x| hard_sigmoid(e, x, n.float("alpha", 0.2), n.float("beta", 0.5)))
    }),
];

/// A function from a real number to another.
pub type Activation = fn(&mut BodyBuilder, Scalar) -> Scalar;

fn primitive(b: &mut Builder, n: &Node, op: ScalarOp) -> Result<Value> {
    b.elementwise(n.first()?, |e, x: [_; 1]| e.apply(op, &x))
}

/// [`widely`] for each element of the first input.
pub fn real(b: &mut Builder, n: &Node, function: impl Term) -> Result<Value> {
    b.elementwise(n.first()?, |e, [x]| widely(e, x, function))
}

/// `function` of `x`, computed in at least `f32` and rounded once.
pub fn widely(e: &mut BodyBuilder, x: Scalar, function: impl Term) -> Scalar {
    let wide = if e.ty(x).is_float() { e.widen(x) } else { e.cast(x, ElementType::F64) };
    let y = function(e, wide);
    e.cast(y, e.ty(x))
}

fn sign(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, select(lt(0.0, x), 1.0, select(lt(x, 0.0), { -1.0 }, x)))
}

fn is_inf(b: &mut Builder, n: &Node) -> Result<Value> {
    let end = |name, end| if n.flag(name, true) { end } else { f64::NAN };
    let (low, high) =
        (end("detect_negative", -f64::INFINITY), end("detect_positive", f64::INFINITY));
    b.elementwise(n.first()?, |e, [x]| {
        let x = e.widen(x);
        formula!(e, or(eq(x, low), eq(x, high)))
    })
}

/// max(x, 0) + log(1 + exp(-|x|)), which cannot overflow.
pub fn softplus(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, add(max(x, 0.0), log1p(exp(neg(abs(x))))))
}

pub fn softsign(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, div(x, add(1.0, abs(x))))
}

fn mish(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let softplus = softplus(e, x);
    formula!(e, mul(x, tanh(softplus)))
}

pub fn hard_sigmoid(e: &mut BodyBuilder, x: Scalar, alpha: f64, beta: f64) -> Scalar {
    formula!(e, max(min(add(mul(x, alpha), beta), 1.0), 0.0))
}

fn hard_swish(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let gate = hard_sigmoid(e, x, 1.0 / 6.0, 0.5);
    e.mul(x, gate)
}

pub fn chosen_gelu(n: &Node) -> Result<Activation> {
    n.choice("approximate", &[("none", gelu as Activation), ("tanh", tanh_gelu)])
}

pub fn gelu(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, mul(mul(x, 0.5), add(erf(mul(x, FRAC_1_SQRT_2)), 1.0)))
}

/// x · (1 + tanh u) / 2 is x / (1 + exp(-2u)), which does not cancel for a negative x.
pub fn tanh_gelu(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let root_of_2_over_pi = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    let cubic = formula!(e, add(x, mul(mul(mul(x, x), x), 0.044715)));
    formula!(e, div(x, add(1.0, exp(mul(cubic, { -2.0 * root_of_2_over_pi })))))
}

pub fn swish(e: &mut BodyBuilder, x: Scalar, alpha: f64) -> Scalar {
    let negated = -alpha;
    formula!(e, div(x, add(1.0, exp(mul(x, negated)))))
}

pub fn leaky_relu(e: &mut BodyBuilder, x: Scalar, alpha: f64) -> Scalar {
    formula!(e, select(lt(x, 0.0), mul(x, alpha), x))
}

pub fn thresholded_relu(e: &mut BodyBuilder, x: Scalar, alpha: f64) -> Scalar {
    formula!(e, select(lt(alpha, x), x, 0.0))
}

pub fn elu(e: &mut BodyBuilder, x: Scalar, alpha: f64) -> Scalar {
    formula!(e, select(lt(x, 0.0), mul(expm1(x), alpha), x))
}

fn celu(e: &mut BodyBuilder, x: Scalar, alpha: f64) -> Scalar {
    formula!(e, add(max(x, 0.0), min(mul(expm1(div(x, alpha)), alpha), 0.0)))
}

fn selu(b: &mut Builder, n: &Node) -> Result<Value> {
    let (alpha, gamma) =
        (n.float("alpha", 1.6732631921768188), n.float("gamma", 1.0507010221481323));
    real(b, n, |e, x| {
        let elu = elu(e, x, alpha);
        formula!(e, mul(elu, gamma))
    })
}

fn shrink(b: &mut Builder, n: &Node) -> Result<Value> {
    let (bias, limit) = (n.float("bias", 0.0), n.float("lambd", 0.5));
    real(b, n, |e, x| {
        formula!(
            e,
            select(lt(x, { -limit }), add(x, bias), select(lt(limit, x), sub(x, bias), 0.0))
        )
    })
}
