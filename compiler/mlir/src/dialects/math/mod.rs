//! The `math` dialect.

use eyrie_graph::formula;

use super::arith::float::is_tiny;
use super::arith::{FLAGGED, LIKE_FIRST, TEST, check_rounding, flagged, parse_flagged};
use crate::formulas::operation::{self, floats, integers, of_float, of_floats, primitive};
use crate::formulas::{real, special, widely};
use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    flagged("math.absf", operation::abs),
    flagged("math.absi", operation::abs),
    flagged("math.floor", |p| primitive(p, ScalarOp::Floor)),
    flagged("math.ceil", |p| primitive(p, ScalarOp::Ceil)),
    flagged("math.trunc", |p| primitive(p, ScalarOp::Trunc)),
    flagged("math.round", |p| of_float(p, real::round_away)),
    flagged("math.roundeven", |p| primitive(p, ScalarOp::RoundEven)),
    flagged("math.copysign", |p| of_floats(p, real::copy_sign)),
    flagged("math.fma", |p| check_rounding(p).and_then(|()| primitive(p, ScalarOp::Fma))),
    Entry::elementwise("math.clampf", Custom(parse_clamp), clamp),
    flagged("math.sqrt", operation::sqrt),
    flagged("math.rsqrt", operation::rsqrt),
    flagged("math.cbrt", operation::cbrt),
    flagged("math.powf", operation::pow),
    flagged("math.ipowi", operation::pow),
    Entry::elementwise("math.fpowi", LIKE_FIRST, whole_power),
    flagged("math.exp", operation::exp),
    flagged("math.exp2", |p| of_float(p, |e, x| formula!(e, pow(2.0, x)))),
    flagged("math.expm1", operation::expm1),
    flagged("math.log", operation::log),
    flagged("math.log1p", operation::log1p),
    flagged("math.log2", |p| of_float(p, |e, x| logarithm(e, x, 2.0))),
    flagged("math.log10", |p| of_float(p, |e, x| logarithm(e, x, 10.0))),
    flagged("math.sin", operation::sin),
    flagged("math.cos", operation::cos),
    flagged("math.tan", operation::tan),
    Entry::elementwise_many("math.sincos", FLAGGED, |p| {
        Ok(vec![operation::sin(p)?, operation::cos(p)?])
    }),
    flagged("math.asin", operation::asin),
    flagged("math.acos", operation::acos),
    flagged("math.atan", operation::atan),
    flagged("math.atan2", operation::atan2),
    flagged("math.sinh", operation::sinh),
    flagged("math.cosh", operation::cosh),
    flagged("math.tanh", operation::tanh),
    flagged("math.asinh", operation::asinh),
    flagged("math.acosh", operation::acosh),
    flagged("math.atanh", operation::atanh),
    flagged("math.erf", |p| primitive(p, ScalarOp::Erf)),
    flagged("math.erfc", |p| of_float(p, special::erfc)),
    Entry::elementwise("math.isfinite", TEST, |p| of_float(p, real::is_finite)),
    Entry::elementwise("math.isinf", TEST, |p| of_float(p, real::is_infinite)),
    Entry::elementwise("math.isnan", TEST, |p| of_float(p, |e, x| e.ne(x, x))),
    Entry::elementwise("math.isnormal", TEST, |p| of_float(p, is_normal)),
    flagged("math.ctpop", |p| primitive(p, ScalarOp::Popcount)),
    flagged("math.ctlz", |p| primitive(p, ScalarOp::LeadingZeros)),
    flagged("math.cttz", trailing_zeros),
]];

fn parse_clamp(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "% to [ % , % ]")?;
    parse_flagged(p, op)
}

fn clamp(p: &mut Point) -> Result<Element> {
    let [x, low, high] = floats(p)?;
    Ok(formula!(p, max(min(x, high), low)).into())
}

/// The sign is settled apart, since a large odd exponent is even as a float.
fn whole_power(p: &mut Point) -> Result<Element> {
    let [x, exponent] = p.reals()?;
    let suits = p.ty(x).is_float() && p.ty(exponent).is_integer();
    p.ensure(suits, "the operands must be a float and an integer")?;
    let is_small =
        matches!(p.node(exponent), eyrie_graph::Node::Literal(n) if n.to_int().abs() < 1 << 24);
    let power = widely(p, x, |e, x| {
        let rounded = e.cast(exponent, e.ty(x));
        let power = e.pow(x, rounded);
        if is_small {
            return power;
        }
        let signed = real::copy_sign(e, power, x);
        formula!(e, select(ne(and(exponent, 1.0), 0.0), signed, power))
    });
    Ok(power.into())
}

/// Exact at the powers of `base`: by spare digits, or in `f64` by a test.
fn logarithm(e: &mut BodyBuilder, x: Scalar, base: f64) -> Scalar {
    let double = e.cast(x, ElementType::F64);
    let y = formula!(e, div(log(double), { base.ln() }));
    if e.ty(x) != ElementType::F64 {
        return e.cast(y, e.ty(x));
    }
    let whole = e.round_even(y);
    formula!(e, select(eq(pow(base, whole), x), whole, y))
}

fn is_normal(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let (is_finite, is_tiny) = (real::is_finite(e, x), is_tiny(e, x));
    formula!(e, and(is_finite, not(is_tiny)))
}

/// `!x & (x - 1)` has a one for each of them.
fn trailing_zeros(p: &mut Point) -> Result<Element> {
    let [x] = integers(p)?;
    Ok(formula!(p, popcount(and(not(x), sub(x, 1.0)))).into())
}
