//! The operations on corresponding elements, whose axes of size 1 are broadcast.

use eyrie_graph::formula;

use super::operands::{ignores_nan, number, zero_point};
use super::rescale::saturate;
use super::{SYNTAX, tensor};
use crate::entry::{Formula, OnTensors};
use crate::formulas::bits::{as_unsigned, shift_right_arithmetic};
use crate::formulas::operation::{self, integers, of_float, primitive};
use crate::formulas::real;
use crate::prelude::*;

const fn mapped(name: &'static str, formula: Formula) -> Entry {
    let on_tensors = OnTensors::One(|n| {
        let operands = n.arrays(0..n.operand_count())?;
        n.broadcast_formula(&operands)
    });
    Entry { on_tensors, ..Entry::elementwise(name, SYNTAX, formula) }
}

pub const ENTRIES: &[Entry] = &[
    mapped("tosa.add", operation::add),
    mapped("tosa.sub", operation::sub),
    mapped("tosa.pow", operation::pow),
    mapped("tosa.intdiv", |p| primitive(p, ScalarOp::Div)),
    mapped("tosa.int_div", |p| primitive(p, ScalarOp::Div)),
    mapped("tosa.maximum", |p| extreme(p, real::maximum)),
    mapped("tosa.minimum", |p| extreme(p, real::minimum)),
    mapped("tosa.clamp", clamp),
    mapped("tosa.abs", operation::abs),
    mapped("tosa.ceil", |p| primitive(p, ScalarOp::Ceil)),
    mapped("tosa.floor", |p| primitive(p, ScalarOp::Floor)),
    mapped("tosa.reciprocal", |p| of_float(p, |e, x| formula!(e, div(1.0, x)))),
    mapped("tosa.rsqrt", operation::rsqrt),
    mapped("tosa.exp", operation::exp),
    mapped("tosa.log", operation::log),
    mapped("tosa.sin", operation::sin),
    mapped("tosa.cos", operation::cos),
    mapped("tosa.tanh", operation::tanh),
    mapped("tosa.sigmoid", operation::logistic),
    mapped("tosa.erf", |p| primitive(p, ScalarOp::Erf)),
    mapped("tosa.bitwise_and", |p| primitive(p, ScalarOp::And)),
    mapped("tosa.bitwise_or", |p| primitive(p, ScalarOp::Or)),
    mapped("tosa.bitwise_xor", |p| primitive(p, ScalarOp::Xor)),
    mapped("tosa.bitwise_not", |p| primitive(p, ScalarOp::Not)),
    mapped("tosa.logical_and", |p| primitive(p, ScalarOp::And)),
    mapped("tosa.logical_or", |p| primitive(p, ScalarOp::Or)),
    mapped("tosa.logical_xor", |p| primitive(p, ScalarOp::Xor)),
    mapped("tosa.logical_not", |p| primitive(p, ScalarOp::Not)),
    mapped("tosa.logical_left_shift", |p| primitive(p, ScalarOp::Shl)),
    mapped("tosa.logical_right_shift", operation::shift_right_logical),
    mapped("tosa.arithmetic_right_shift", shift_right),
    mapped("tosa.clz", |p| primitive(p, ScalarOp::LeadingZeros)),
    mapped("tosa.equal", |p| primitive(p, ScalarOp::Eq)),
    mapped("tosa.greater", |p| p.reals().map(|[a, b]| p.lt(b, a).into())),
    mapped("tosa.greater_equal", |p| p.reals().map(|[a, b]| p.le(b, a).into())),
    mapped("tosa.select", operation::select),
    mapped("tosa.cast", cast),
    tensor("tosa.mul", mul),
    tensor("tosa.negate", negate),
];

fn extreme(p: &mut Point, choose: operation::Binary<Scalar>) -> Result<Element> {
    let [a, b] = operation::pair(p).and_then(|_| p.reals())?;
    let chosen = choose(p, a, b);
    Ok(if ignores_nan(p)? { real::unless_nan(p, [a, b], chosen) } else { chosen }.into())
}

fn clamp(p: &mut Point) -> Result<Element> {
    let [x] = p.reals()?;
    let ty = p.ty(x);
    let mut bound = |end: &str| -> Result<Scalar> {
        let older = format!("{end}_{}", if ty.is_float() { "fp" } else { "int" });
        let bound: Literal =
            p.optional(&format!("{end}_val"))?.map_or_else(|| p.get(&older), Ok)?;
        Ok(p.literal(match bound.ty().is_float() || bound.ty().bits() == ty.bits() {
            true => bound.cast(ty),
            false => Literal::from_f64(ty, bound.to_f64()),
        }))
    };
    let (least, most) = (bound("min")?, bound("max")?);
    let y = formula!(p, min(max(x, least), most));
    Ok(if ignores_nan(p)? { formula!(p, select(eq(x, x), y, least)) } else { y }.into())
}

/// With `round`, the last bit to be shifted out is added.
fn shift_right(p: &mut Point) -> Result<Element> {
    let [x, by] = integers(p)?;
    let shifted = shift_right_arithmetic(p, x, by);
    if !p.get_or("round", false)? {
        return Ok(shifted.into());
    }
    let last = formula!(p, and(shr(x, sub(by, 1.0)), 1.0));
    Ok(formula!(p, select(lt(0.0, by), add(shifted, last), shifted)).into())
}

/// A float is rounded to the nearest integer, not truncated.
fn cast(p: &mut Point) -> Result<Element> {
    let ([mut x], ty) = (p.reals()?, p.storage(p.result_type(0)?)?);
    if p.ty(x).is_float() && ty.is_integer() {
        x = p.round_even(x);
    } else if p.ty(x).is_integer() && p.get_or("input_unsigned", false)? {
        x = as_unsigned(p, x);
    }
    Ok(p.cast(x, ty).into())
}

fn mul(n: &mut Node) -> Result<Array> {
    let (a, b, ty) = (n.real(0)?, n.real(1)?, n.storage(n.result_type(0)?)?);
    let shift = number(n, 2, "shift")?;
    let product = if ty.is_float() || n.peek_uniform(shift).is_some_and(|by| by.bits() == 0) {
        n.b.elementwise([a, b], |e, factors| {
            let [a, b] = factors.map(|x| e.cast(x, ty));
            e.mul(a, b)
        })
    } else {
        n.b.elementwise([a, b, shift], |e, operands| {
            let [a, b, by] = operands.map(|x| e.cast(x, ElementType::I64));
            let rounded = formula!(e, shr(add(mul(a, b), shl(1.0, sub(by, 1.0))), by));
            e.cast(rounded, ty)
        })
    };
    product.map(Array::Real)
}

fn negate(n: &mut Node) -> Result<Array> {
    let x = n.real(0)?;
    let ty = n.b.element(x);
    if ty.is_float() {
        return n.b.elementwise([x], |e, [x]| e.neg(x)).map(Array::Real);
    }
    let from = zero_point(n, 1, "input1_zp")?;
    let to = zero_point(n, 2, "output_zp")?;
    let negated = n.b.elementwise([x, from, to], |e, operands| {
        let [x, from, to] = operands.map(|x| e.cast(x, ElementType::I64));
        let y = formula!(e, add(sub(from, x), to));
        saturate(e, y, ty)
    });
    negated.map(Array::Real)
}
