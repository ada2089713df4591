//! Elementwise operations that several dialects have, each as the formula of a table's entry.

use super::complex::{self, Complex};
use super::{bits, element, real, trigonometry};
use crate::prelude::*;

pub type Unary<T> = fn(&mut BodyBuilder, T) -> T;
pub type Binary<T> = fn(&mut BodyBuilder, T, T) -> T;

/// The operands, which must be real floats of one type.
pub fn floats<const N: usize>(p: &mut Point) -> Result<[Scalar; N]> {
    let operands = p.reals::<N>()?;
    let are_alike = operands.iter().all(|&x| p.ty(x).is_float() && p.ty(x) == p.ty(operands[0]));
    p.ensure(are_alike, "the operands must be floats of one type").map(|()| operands)
}

/// The operands, which must be integers of one type.
pub fn integers<const N: usize>(p: &mut Point) -> Result<[Scalar; N]> {
    let operands = p.reals::<N>()?;
    let are_alike = operands.iter().all(|&x| p.ty(x).is_integer() && p.ty(x) == p.ty(operands[0]));
    p.ensure(are_alike, "the operands must be integers of one type").map(|()| operands)
}

/// A scalar operation of the graph, on real operands.
pub fn primitive(p: &mut Point, op: ScalarOp) -> Result<Element> {
    let operands = (0..p.operand_count()).map(|k| p.real(k)).collect::<Result<Vec<_>>>()?;
    p.ensure(operands.len() == op.arity(), &format!("expected {} operands", op.arity()))?;
    Ok(p.apply(op, &operands).into())
}

pub fn of_float(p: &mut Point, function: Unary<Scalar>) -> Result<Element> {
    let [x] = floats(p)?;
    Ok(function(p, x).into())
}

pub fn of_floats(p: &mut Point, function: Binary<Scalar>) -> Result<Element> {
    let [x, y] = floats(p)?;
    Ok(function(p, x, y).into())
}

pub fn of_integers(p: &mut Point, function: Binary<Scalar>) -> Result<Element> {
    let [x, y] = integers(p)?;
    Ok(function(p, x, y).into())
}

/// A function of one float or complex number.
fn analytic(p: &mut Point, real: Unary<Scalar>, complex: Unary<Complex>) -> Result<Element> {
    match p.operands()? {
        [Element::Complex(re, im)] => Ok(complex(p, [re, im]).into()),
        _ => of_float(p, real),
    }
}

/// The two operands, which must have one type.
pub fn pair(p: &mut Point) -> Result<[Element; 2]> {
    let [a, b] = p.operands()?;
    let [first, second] = [&a, &b].map(|x| (element::re(p, x), element::is_complex(x)));
    let are_alike = (p.ty(first.0), first.1) == (p.ty(second.0), second.1);
    p.ensure(are_alike, "the operands must have one element type").map(|()| [a, b])
}

macro_rules! binary {
    ($($name:ident)*) => {$(
        pub fn $name(p: &mut Point) -> Result<Element> {
            let [a, b] = pair(p)?;
            Ok(element::$name(p, &a, &b))
        }
    )*};
}

binary!(add sub mul div pow atan2 max min);

macro_rules! analytic {
    ($($name:ident: $real:expr, $complex:expr;)*) => {$(
        pub fn $name(p: &mut Point) -> Result<Element> {
            analytic(p, $real, $complex)
        }
    )*};
}

analytic! {
    exp: |e, x| e.exp(x), complex::exp;
    expm1: |e, x| e.expm1(x), complex::expm1;
    log: |e, x| e.log(x), complex::log;
    log1p: |e, x| e.log1p(x), complex::log1p;
    sqrt: |e, x| e.sqrt(x), complex::sqrt;
    rsqrt: real::rsqrt, complex::rsqrt;
    cbrt: real::cbrt, complex::cbrt;
    logistic: real::logistic, complex::logistic;
    sin: |e, x| e.sin(x), trigonometry::sin;
    cos: |e, x| e.cos(x), trigonometry::cos;
    tan: real::tan, trigonometry::tan;
    asin: real::asin, trigonometry::asin;
    acos: real::acos, trigonometry::acos;
    atan: real::atan, trigonometry::atan;
    sinh: real::sinh, trigonometry::sinh;
    cosh: real::cosh, trigonometry::cosh;
    tanh: |e, x| e.tanh(x), trigonometry::tanh;
    asinh: real::asinh, trigonometry::asinh;
    acosh: real::acosh, trigonometry::acosh;
    atanh: real::atanh, trigonometry::atanh;
}

pub fn neg(p: &mut Point) -> Result<Element> {
    match p.operands()? {
        [Element::Complex(re, im)] => Ok(complex::neg(p, [re, im]).into()),
        _ => primitive(p, ScalarOp::Neg),
    }
}

pub fn abs(p: &mut Point) -> Result<Element> {
    match p.operands()? {
        [Element::Complex(re, im)] => Ok(complex::abs(p, [re, im]).into()),
        _ => primitive(p, ScalarOp::Abs),
    }
}

pub fn sign(p: &mut Point) -> Result<Element> {
    match p.operands()? {
        [Element::Complex(re, im)] => Ok(complex::sign(p, [re, im]).into()),
        _ => p.real(0).map(|x| real::sign(p, x).into()),
    }
}

pub fn conj(p: &mut Point) -> Result<Element> {
    let [x] = p.operands()?;
    Ok(element::conj(p, &x))
}

pub fn real_part(p: &mut Point) -> Result<Element> {
    let [x] = p.operands()?;
    Ok(element::re(p, &x).into())
}

pub fn imaginary_part(p: &mut Point) -> Result<Element> {
    let [x] = p.operands()?;
    Ok(element::parts(p, &x)[1].into())
}

/// The complex number with these two parts.
pub fn from_parts(p: &mut Point) -> Result<Element> {
    floats::<2>(p).map(Element::from)
}

pub fn select(p: &mut Point) -> Result<Element> {
    let ([_, yes, no], condition) = (p.operands()?, p.real(0)?);
    Ok(element::select(p, condition, &yes, &no))
}

/// The operand in the result's type.
pub fn convert(p: &mut Point) -> Result<Element> {
    let ([x], ty, to_complex) =
        (p.operands()?, p.result_element(0)?, p.result_type(0)?.is_complex());
    Ok(element::convert(p, &x, ty, to_complex))
}

pub fn shift_right_logical(p: &mut Point) -> Result<Element> {
    of_integers(p, bits::shift_right_logical)
}

pub fn shift_right_arithmetic(p: &mut Point) -> Result<Element> {
    of_integers(p, bits::shift_right_arithmetic)
}
