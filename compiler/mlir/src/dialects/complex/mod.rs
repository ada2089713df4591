//! The `complex` dialect.

use eyrie_graph::formula;

use super::arith::{LIKE_FIRST, TEST, flagged, parse_retyped};
use crate::formulas::operation::{self, pair};
use crate::formulas::{bits, element};
use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    Entry { syntax: CONSTANT, ..Entry::constant("complex.constant") },
    flagged("complex.create", operation::from_parts),
    Entry::elementwise("complex.re", REAL, operation::real_part),
    Entry::elementwise("complex.im", REAL, operation::imaginary_part),
    Entry::elementwise("complex.abs", REAL, operation::abs),
    Entry::elementwise("complex.angle", REAL, angle),
    Entry::elementwise("complex.eq", TEST, |p| equal(p).map(Element::from)),
    Entry::elementwise("complex.neq", TEST, |p| equal(p).map(|same| p.not(same).into())),
    flagged("complex.bitcast", bitcast),
    flagged("complex.add", operation::add),
    flagged("complex.sub", operation::sub),
    flagged("complex.mul", operation::mul),
    flagged("complex.div", operation::div),
    flagged("complex.neg", operation::neg),
    flagged("complex.conj", operation::conj),
    flagged("complex.sign", operation::sign),
    flagged("complex.sqrt", operation::sqrt),
    flagged("complex.rsqrt", operation::rsqrt),
    flagged("complex.pow", operation::pow),
    Entry::elementwise("complex.powi", LIKE_FIRST, whole_power),
    flagged("complex.exp", operation::exp),
    flagged("complex.expm1", operation::expm1),
    flagged("complex.log", operation::log),
    flagged("complex.log1p", operation::log1p),
    flagged("complex.sin", operation::sin),
    flagged("complex.cos", operation::cos),
    flagged("complex.tan", operation::tan),
    flagged("complex.tanh", operation::tanh),
    flagged("complex.atan2", operation::atan2),
]];

const CONSTANT: Syntax = Format("$value <attrs> : <result>");

/// The result has the type of the operand's parts.
const REAL: Syntax = Custom(|p, op| {
    parse_retyped(p, op, |ty| ty.with_element(ty.storage().map_or(Type::Index, Type::Scalar)))
});

fn angle(p: &mut Point) -> Result<Element> {
    let [z] = p.operands()?;
    let [re, im] = element::parts(p, &z);
    Ok(p.atan2(im, re).into())
}

fn equal(p: &mut Point) -> Result<Scalar> {
    let [a, b] = pair(p)?;
    Ok(element::equal(p, &a, &b))
}

fn whole_power(p: &mut Point) -> Result<Element> {
    let ([z, _], exponent, ty) = (p.operands()?, p.real(1)?, p.result_element(0)?);
    let exponent = p.cast(exponent, ty);
    Ok(element::pow(p, &z, &exponent.into()))
}

/// The real part is the lower half.
fn bitcast(p: &mut Point) -> Result<Element> {
    let ([x], ty, to_complex) =
        (p.operands()?, p.result_element(0)?, p.result_type(0)?.is_complex());
    let unsupported = p.error("the types must be a complex one, and a real one of its width");
    let unsigned = |width| bits::integer_type(width, false).ok_or(unsupported.clone());
    match (x, to_complex) {
        (Element::Complex(re, im), false) => {
            let (whole, shift) = (unsigned(2 * p.ty(re).bits())?, f64::from(p.ty(re).bits()));
            let [low, high] = [re, im].map(|part| {
                let half = bits::as_unsigned(p, part);
                p.cast(half, whole)
            });
            let joined = formula!(p, or(low, shl(high, shift)));
            Ok(bits::reinterpret(p, joined, ty).into())
        }
        (Element::Real(x), true) => {
            let (whole, half) = (unsigned(2 * ty.bits())?, unsigned(ty.bits())?);
            let joined = bits::reinterpret(p, x, whole);
            let halves = [joined, formula!(p, shr(joined, { f64::from(ty.bits()) }))];
            let parts = halves.map(|bits| {
                let bits = p.cast(bits, half);
                p.bitcast(bits, ty)
            });
            Ok(parts.into())
        }
        _ => Err(unsupported),
    }
}
