//! The functions that no processor has, as vector code without branches or tables in memory.
//!
//! Each is written once, for `f32` and `f64`. `docs/numerics.md` gives the error bounds.

mod coefficients;
mod dot;
mod exponential;
mod logarithm;
mod power;
mod remainder;
mod trigonometric;

use eyrie_graph::ScalarOp;

use crate::term::Term;

/// Applies an operation to values of a kernel's own types, expanding it if a kernel lacks it.
pub(crate) fn apply<'a>(op: ScalarOp, operands: &[Term<'a>]) -> Term<'a> {
    let x = operands[0];
    match op {
        ScalarOp::Exp => exponential::exp(x),
        ScalarOp::Expm1 => exponential::expm1(x),
        ScalarOp::Tanh => exponential::tanh(x),
        ScalarOp::Erf => exponential::erf(x),
        ScalarOp::Log => logarithm::log(x),
        ScalarOp::Log1p => logarithm::log1p(x),
        ScalarOp::Sin => trigonometric::sin(x),
        ScalarOp::Cos => trigonometric::cos(x),
        ScalarOp::Tan => trigonometric::tan(x),
        ScalarOp::Atan2 => trigonometric::atan2(x, operands[1]),
        ScalarOp::Pow if x.element().is_float() => power::float_pow(x, operands[1]),
        ScalarOp::Pow => power::integer_pow(x, operands[1]),
        ScalarOp::Rem if x.element().is_float() => remainder::rem(x, operands[1]),
        ScalarOp::DotQuads => dot::quads(x, operands[1]) + operands[2],
        ScalarOp::DotSignedQuads => dot::signed_quads(x, operands[1]) + operands[2],
        ScalarOp::DotBf16 => dot::bf16(x, operands[1], operands[2]),
        _ => Term::apply(op, operands),
    }
}

/// A polynomial's coefficients for each width, from the constant term up.
struct Polynomial {
    single: &'static [f64],
    double: &'static [f64],
}

impl Polynomial {
    /// By Horner's rule.
    fn at<'a>(&self, x: Term<'a>) -> Term<'a> {
        let coefficients = x.by_width(self.single, self.double).iter().rev();
        let terms = coefficients.map(|&coefficient| x.number(coefficient));
        terms.reduce(|sum, term| sum.fma(x, term)).expect("a polynomial has a term")
    }
}

/// A constant to twice the precision of `f64`: its nearest `f64`, and what that leaves.
#[derive(Clone, Copy)]
struct Constant(f64, f64);

impl Constant {
    /// The nearest value in the type of `like`, and what that leaves.
    fn parts(self, like: Term) -> (f64, f64) {
        let high = like.by_width(f64::from(self.0 as f32), self.0);
        (high, self.0 - high + self.1)
    }
}

/// `a + b`, and what its rounding lost. Exact if `a` is a multiple of the last bit of `b`.
fn sum_with_error<'a>(a: Term<'a>, b: Term<'a>) -> (Term<'a>, Term<'a>) {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// `a * b`, and what its rounding lost.
fn product_with_error<'a>(a: Term<'a>, b: Term<'a>) -> (Term<'a>, Term<'a>) {
    let product = a * b;
    (product, a.fma(b, -product))
}

/// Writes a positive, finite `x` as `m * 2^e` with `least <= m < 2 * least`, and gives `m` and the
/// integer `e`.
fn split(x: Term, least: f64) -> (Term, Term) {
    let format = x.format();
    let is_subnormal = x.lt(format.decode(1 << format.mantissa));
    let bits = x.unless(is_subnormal, x * 2f64.powi(format.mantissa as i32)).signed();
    let exponent = (bits - format.encode(least)) >> format.mantissa;
    let mantissa = (bits - (exponent << format.mantissa)).float();
    (mantissa, exponent.unless(is_subnormal, exponent - format.mantissa))
}
