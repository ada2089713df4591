//! Constants, and the functions of corresponding elements.

use eyrie_graph::formula;

use crate::entry::plain;
use crate::formulas::operation::{self, of_float, of_floats, of_integers};
use crate::formulas::{bits, complex, gamma, real, special, trigonometry};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::constant("chlo.constant"),
    plain("chlo.constant_like", |p| p.constant(&p.get("value")?)),
    plain("chlo.asin", operation::asin),
    plain("chlo.acos", operation::acos),
    plain("chlo.atan", operation::atan),
    plain("chlo.tan", operation::tan),
    plain("chlo.sinh", operation::sinh),
    plain("chlo.cosh", operation::cosh),
    plain("chlo.asinh", operation::asinh),
    plain("chlo.acosh", operation::acosh),
    plain("chlo.atanh", operation::atanh),
    plain("chlo._asin_acos_kernel", arcsine_kernel),
    plain("chlo.conj", operation::conj),
    plain("chlo.square", square),
    plain("chlo.erf", |p| of_float(p, |e, x| e.erf(x))),
    plain("chlo.erfc", |p| of_float(p, special::erfc)),
    plain("chlo.erf_inv", |p| of_float(p, special::erf_inv)),
    plain("chlo.bessel_i1e", |p| of_float(p, special::bessel_i1e)),
    plain("chlo.lgamma", |p| of_float(p, gamma::lgamma)),
    plain("chlo.digamma", |p| of_float(p, gamma::digamma)),
    plain("chlo.polygamma", |p| of_floats(p, gamma::polygamma)),
    plain("chlo.zeta", |p| of_floats(p, gamma::zeta)),
    plain("chlo.next_after", |p| of_floats(p, bits::next_after)),
    plain("chlo.mulhi", |p| of_integers(p, bits::multiply_high)),
    plain("chlo.is_inf", |p| of_float(p, real::is_infinite)),
    plain("chlo.is_pos_inf", |p| is_end(p, f64::INFINITY)),
    plain("chlo.is_neg_inf", |p| is_end(p, f64::NEG_INFINITY)),
];

fn square(p: &mut Point) -> Result<Element> {
    match p.operands()? {
        [Element::Complex(re, im)] => Ok(complex::square(p, [re, im]).into()),
        _ => p.real(0).map(|x| p.mul(x, x).into()),
    }
}

fn is_end(p: &mut Point, end: f64) -> Result<Element> {
    let [x] = operation::floats(p)?;
    let x = p.widen(x);
    Ok(formula!(p, eq(x, end)).into())
}

fn arcsine_kernel(p: &mut Point) -> Result<Element> {
    let [Element::Complex(re, im)] = p.operands()? else {
        return Err(p.error("the operand must be complex"));
    };
    let kernel = complex::doubly(p, [[re, im]], |e, [z]| {
        let (cosine, height) = trigonometry::arcsine_parts(e, z);
        [cosine, e.abs(height)]
    });
    Ok(kernel.into())
}
