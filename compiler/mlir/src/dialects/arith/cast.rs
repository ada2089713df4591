//! Conversions between types, in which the operation says whether an integer has a sign.

use eyrie_graph::formula;

use super::integer::as_size;
use super::{check_rounding, flagged};
use crate::formulas::bits;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    flagged("arith.extsi", signed),
    flagged("arith.extui", unsigned),
    flagged("arith.trunci", signed),
    flagged("arith.extf", signed),
    flagged("arith.truncf", signed),
    flagged("arith.convertf", signed),
    flagged("arith.sitofp", signed),
    flagged("arith.uitofp", unsigned),
    flagged("arith.fptosi", signed),
    flagged("arith.fptoui", unsigned),
    flagged("arith.index_cast", signed),
    flagged("arith.index_castui", unsigned),
    flagged("arith.bitcast", bitcast),
    flagged("arith.scaling_extf", |p| scaled(p, ScalarOp::Mul)),
    flagged("arith.scaling_truncf", |p| scaled(p, ScalarOp::Div)),
];

/// How the top bit of a signless integer is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    /// `x` in a type that has this sign. A true `i1` is −1 or 1. Only a signless type changes.
    pub fn number(self, e: &mut BodyBuilder, x: Scalar) -> Scalar {
        match (self, e.ty(x)) {
            (Self::Signed, ElementType::Bool) => {
                let bit = e.cast(x, ElementType::I8);
                e.neg(bit)
            }
            (Self::Unsigned, ElementType::Bool) => e.cast(x, ElementType::U8),
            (Self::Unsigned, ty) if ty.is_integer() => bits::as_unsigned(e, x),
            _ => x,
        }
    }
}

/// `x` as a `ty`. An integer is extended by `sign`, or loses its upper bits.
pub fn convert(e: &mut BodyBuilder, x: Scalar, ty: ElementType, sign: Sign) -> Scalar {
    let from = e.ty(x);
    if from == ty {
        return x;
    } else if ty == ElementType::Bool {
        let whole = if from.is_float() { e.cast(x, ElementType::I8) } else { x };
        return formula!(e, ne(and(whole, 1.0), 0.0));
    } else if from.is_integer() && ty.is_integer() && from.bits() == ty.bits() {
        return e.bitcast(x, ty);
    } else if from.is_float() && ty.is_integer() && sign == Sign::Unsigned {
        let whole = e.cast(x, bits::integer_type(ty.bits(), false).unwrap_or(ty));
        return bits::reinterpret(e, whole, ty);
    }
    let x = if (from, sign) == (ElementType::Bool, Sign::Unsigned) { x } else { sign.number(e, x) };
    e.cast(x, ty)
}

pub fn signed(p: &mut Point) -> Result<Element> {
    to_result(p, Sign::Signed)
}

pub fn unsigned(p: &mut Point) -> Result<Element> {
    to_result(p, Sign::Unsigned)
}

fn to_result(p: &mut Point, sign: Sign) -> Result<Element> {
    check_rounding(p)?;
    let ([x], ty) = (p.reals()?, p.result_element(0)?);
    Ok(match as_size(p, &x.into()).filter(|_| ty == ElementType::I64) {
        Some(size) => size.into(),
        None => convert(p, x, ty, sign).into(),
    })
}

pub fn bitcast(p: &mut Point) -> Result<Element> {
    let ([x], ty) = (p.reals()?, p.result_element(0)?);
    Ok(bits::reinterpret(p, x, ty).into())
}

/// A value multiplied or divided by the power of two that its scale holds, and rounded once.
fn scaled(p: &mut Point, op: ScalarOp) -> Result<Element> {
    check_rounding(p)?;
    let ([x, scale], ty) = (p.reals()?, p.result_element(0)?);
    let is_double = [p.ty(x), ty].contains(&ElementType::F64);
    let wide = if is_double { ElementType::F64 } else { ElementType::F32 };
    let power = p.cast(scale, ElementType::F8E8M0Fnu);
    let operands = [x, power].map(|x| p.cast(x, wide));
    let result = p.apply(op, &operands);
    Ok(p.cast(result, ty).into())
}
