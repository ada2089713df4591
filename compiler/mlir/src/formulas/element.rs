//! Arithmetic on elements that may be real or complex. A real one meets a complex one as `x + 0i`.

use super::complex::{self, Complex};
use super::real;
use crate::prelude::*;

/// The real part.
pub fn re(e: &mut BodyBuilder, x: &Element) -> Scalar {
    match x {
        Element::Real(re) | Element::Complex(re, _) => *re,
        Element::Index(size) => e.index(size),
    }
}

/// Both parts.
pub fn parts(e: &mut BodyBuilder, x: &Element) -> Complex {
    match *x {
        Element::Complex(re, im) => [re, im],
        _ => {
            let re = re(e, x);
            [re, e.number(re, 0.0)]
        }
    }
}

/// `value`, in the type of `like`.
pub fn number(e: &mut BodyBuilder, like: &Element, value: f64) -> Element {
    let [re, _] = parts(e, like);
    let [re, im] = [value, 0.0].map(|part| e.number(re, part));
    if is_complex(like) { Element::Complex(re, im) } else { re.into() }
}

pub fn is_complex(x: &Element) -> bool {
    matches!(x, Element::Complex(..))
}

/// One of two functions, as the operands are real or not.
fn either<'v, R: Into<Element>>(
    e: &mut BodyBuilder<'v>,
    [a, b]: [&Element; 2],
    on_reals: impl FnOnce(&mut BodyBuilder<'v>, Scalar, Scalar) -> Scalar,
    on_complex: impl FnOnce(&mut BodyBuilder<'v>, Complex, Complex) -> R,
) -> Element {
    let (z, w) = (parts(e, a), parts(e, b));
    match is_complex(a) || is_complex(b) {
        true => on_complex(e, z, w).into(),
        false => on_reals(e, z[0], w[0]).into(),
    }
}

/// For booleans, `or`.
pub fn add(e: &mut BodyBuilder, a: &Element, b: &Element) -> Element {
    let on_reals = |e: &mut BodyBuilder, a, b| match e.ty(a) {
        ElementType::Bool => e.or(a, b),
        _ => e.add(a, b),
    };
    either(e, [a, b], on_reals, complex::add)
}

pub fn sub(e: &mut BodyBuilder, a: &Element, b: &Element) -> Element {
    either(e, [a, b], BodyBuilder::sub, complex::sub)
}

/// For booleans, `and`.
pub fn mul(e: &mut BodyBuilder, a: &Element, b: &Element) -> Element {
    let on_reals = |e: &mut BodyBuilder, a, b| match e.ty(a) {
        ElementType::Bool => e.and(a, b),
        _ => e.mul(a, b),
    };
    either(e, [a, b], on_reals, complex::mul)
}

pub fn div(e: &mut BodyBuilder, a: &Element, b: &Element) -> Element {
    match (a, b) {
        (&Element::Complex(re, im), &Element::Real(by)) => [e.div(re, by), e.div(im, by)].into(),
        _ => either(e, [a, b], BodyBuilder::div, complex::div),
    }
}

pub fn pow(e: &mut BodyBuilder, a: &Element, b: &Element) -> Element {
    either(e, [a, b], BodyBuilder::pow, complex::pow)
}

pub fn atan2(e: &mut BodyBuilder, y: &Element, x: &Element) -> Element {
    either(e, [y, x], BodyBuilder::atan2, complex::atan2)
}

pub fn conj(e: &mut BodyBuilder, x: &Element) -> Element {
    match *x {
        Element::Complex(re, im) => complex::conj(e, [re, im]).into(),
        _ => x.clone(),
    }
}

pub fn select(e: &mut BodyBuilder, condition: Scalar, yes: &Element, no: &Element) -> Element {
    let on_reals = |e: &mut BodyBuilder, yes, no| e.select(condition, yes, no);
    either(e, [yes, no], on_reals, |e, yes, no| complex::select(e, condition, yes, no))
}

pub fn equal(e: &mut BodyBuilder, a: &Element, b: &Element) -> Scalar {
    let equal = either(e, [a, b], BodyBuilder::eq, complex::equal);
    re(e, &equal)
}

/// `a < b` or `a ≤ b`, as `order` says. Complex numbers go by their real parts, then the imaginary.
pub fn ordered(e: &mut BodyBuilder, order: ScalarOp, a: &Element, b: &Element) -> Scalar {
    let on_reals = |e: &mut BodyBuilder, a, b| e.apply(order, &[a, b]);
    let holds = either(e, [a, b], on_reals, |e, [a, b], [c, d]| {
        let second = on_reals(e, b, d);
        eyrie_graph::formula!(e, or(lt(a, c), and(eq(a, c), second)))
    });
    re(e, &holds)
}

pub fn max(e: &mut BodyBuilder, a: &Element, b: &Element) -> Element {
    either(e, [a, b], real::maximum, |e, z, w| {
        let first = ordered(e, ScalarOp::Lt, b, a);
        complex::select(e, first, z, w)
    })
}

pub fn min(e: &mut BodyBuilder, a: &Element, b: &Element) -> Element {
    either(e, [a, b], real::minimum, |e, z, w| {
        let first = ordered(e, ScalarOp::Lt, a, b);
        complex::select(e, first, z, w)
    })
}

/// `x` as a `ty`, or as a complex number with parts of that type. A real result drops the
/// imaginary part.
pub fn convert(e: &mut BodyBuilder, x: &Element, ty: ElementType, to_complex: bool) -> Element {
    let z = parts(e, x);
    let re = e.cast(z[0], ty);
    match (to_complex, is_complex(x)) {
        (false, _) => re.into(),
        (true, false) => [re, e.number(re, 0.0)].into(),
        (true, true) => complex::cast(e, z, ty).into(),
    }
}
