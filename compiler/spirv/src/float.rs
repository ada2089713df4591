//! Operations on floats. Vulkan lets a quotient or a root be some ULP off, lets `fma` round twice,
//! and does not say what `min` and `max` make of a NaN.

use eyrie_graph::ScalarOp::{self, *};
use naga::MathFunction;

use crate::scalar::{Scalar, Type};

/// The least `f64` whose last bit weighs 1.
const WHOLE_FROM: f64 = (1u64 << 52) as f64;

/// How a product is added with one rounding. The driver finds out which its device needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Fma {
    Native,
    /// A product of `f32` is taken in `f64`, where it is exact. One of `f64` is split.
    Widened,
    /// The factors are split in halves, whose products are exact. That is slow, but needs no `f64`.
    Split,
}

/// Any operation on floats but a comparison, a selection or a cast.
pub fn apply<'a>(op: ScalarOp, operands: &[Scalar<'a>], fma: Fma) -> Scalar<'a> {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    match op {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => fma.quotient(a, b),
        Sqrt => fma.root(a),
        ScalarOp::Fma => fma.of(a, operands[1], b),
        Min => b.unless(a.lt(b) | a.is_nan(), a),
        Max => b.unless(a.gt(b) | a.is_nan(), a),
        Neg => -a,
        Abs => a.abs(),
        Floor => a.math(MathFunction::Floor, &[]),
        Ceil => a.math(MathFunction::Ceil, &[]),
        // lavapipe's own are wrong for some `f64`.
        Trunc if a.is_wide() => with_sign_of(a, a.abs().math(MathFunction::Floor, &[])),
        RoundEven if a.is_wide() => {
            let rounded = a.abs() + WHOLE_FROM - WHOLE_FROM;
            a.unless(a.abs().lt(WHOLE_FROM), with_sign_of(a, rounded))
        }
        Trunc => a.math(MathFunction::Trunc, &[]),
        RoundEven => a.math(MathFunction::Round, &[]),
        _ => unreachable!("a verified kernel has no {} of floats", op.name()),
    }
}

impl Fma {
    fn of<'a>(self, a: Scalar<'a>, b: Scalar<'a>, c: Scalar<'a>) -> Scalar<'a> {
        match self {
            Fma::Native => {
                a.shader.needs_fused_fma.set(true);
                a.math(MathFunction::Fma, &[b, c])
            }
            Fma::Widened if !a.is_wide() => a.shader.call("widened_fma", [a, b, c], widened_fma),
            _ => a.shader.call("fma", [a, b, c], split_fma),
        }
    }

    /// One step of Newton's method on the exact remainder. The device multiplies by a reciprocal,
    /// so both are scaled first if that would underflow, or if the remainder would leave the range.
    fn quotient<'a>(self, a: Scalar<'a>, b: Scalar<'a>) -> Scalar<'a> {
        let large = 2f64.powi(if a.is_wide() { 1000 } else { 100 });
        let scale = a.number(1.0).unless(a.abs().gt(large) | b.abs().gt(large), 2f64.powi(-32));
        let [small, modest] =
            if a.is_wide() { [-900, 900] } else { [-70, 60] }.map(|n| 2f64.powi(n));
        let scale = scale.unless(a.abs().lt(small) & b.abs().lt(modest), 2f64.powi(64));
        let (a, b) = (a * scale, b * scale);
        let quotient = a / b;
        let remainder = self.of(-quotient, b, a);
        corrected(quotient, remainder, self.of(remainder, a.number(1.0) / b, quotient))
    }

    /// A step of Newton's method, and then Tuckerman's test of both neighbours. A small `x` is
    /// scaled first, so that no remainder underflows.
    fn root(self, x: Scalar) -> Scalar {
        let is_small = x.lt(2f64.powi(-64));
        let x = x.unless(is_small, x * 2f64.powi(126));
        let first = x.math(MathFunction::Sqrt, &[]);
        let near = self.of(self.of(-first, first, x), x.number(0.5) / first, first);
        let [below, above] = [bits(near) - 1, bits(near) + 1].map(|it| it.bitcast(x.ty));
        let root = near
            .unless(self.of(-below, near, x).le(0.0), below)
            .unless(self.of(-above, near, x).gt(0.0), above);
        first.unless(is_finite(near), root.unless(is_small, root * 2f64.powi(-63)))
    }
}

/// The sum is rounded to odd. Rounded to nearest, it could become a tie between two `f32`.
fn widened_fma(operands: [Scalar; 3]) -> Scalar {
    let [a, b, c] = operands.map(|x| x.convert(Type::F64));
    sum_to_odd(a * b, c).convert(Type::F32)
}

/// Boldo and Melquiond's method, from Dekker's exact product.
fn split_fma([a, b, c]: [Scalar; 3]) -> Scalar {
    let ([a_high, a_low], [b_high, b_low], product) = (halves(a), halves(b), a * b);
    let product_error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
    let [sum, sum_error] = exact_sum(product, c);
    let error = sum_to_odd(sum_error, product_error);
    let is_only_product = c.eq(0.0) & !a.eq(0.0) & !b.eq(0.0);
    corrected(sum, error, sum + error).unless(is_only_product, product)
}

fn is_finite(x: Scalar) -> Scalar {
    x.abs().le(if x.is_wide() { f64::MAX } else { f32::MAX.into() })
}

/// `magnitude`, which is an `f64` with no sign, with that of `x`.
fn with_sign_of<'a>(x: Scalar<'a>, magnitude: Scalar<'a>) -> Scalar<'a> {
    let (words, sign) = (magnitude.words(), x.words()[1] & (1 << 31));
    Scalar::from_words(&[words[0], words[1] | sign], Type::F64)
}

/// `better`, unless working it out met an infinity or could only change the sign of a zero.
fn corrected<'a>(first: Scalar<'a>, error: Scalar<'a>, better: Scalar<'a>) -> Scalar<'a> {
    first.unless(is_finite(better) & !error.eq(0.0), better)
}

/// A float's pattern, as a signed integer.
fn bits(x: Scalar) -> Scalar {
    x.bitcast(if x.is_wide() { Type::I64 } else { Type::I32 })
}

/// Two floats of half the precision each, whose sum is `x`.
fn halves(x: Scalar) -> [Scalar; 2] {
    let dropped = if x.is_wide() { 27 } else { 12 };
    let high = ((bits(x) + (1i64 << (dropped - 1))) & (-1i64 << dropped)).bitcast(x.ty);
    [high, x - high]
}

/// `a + b`, and what its rounding lost.
fn exact_sum<'a>(a: Scalar<'a>, b: Scalar<'a>) -> [Scalar<'a>; 2] {
    let sum = a + b;
    let added = sum - a;
    [sum, (a - (sum - added)) + (b - added)]
}

/// The sum of two floats: exactly, or else the neighbour whose last bit is set.
fn sum_to_odd<'a>(a: Scalar<'a>, b: Scalar<'a>) -> Scalar<'a> {
    let [sum, lost] = exact_sum(a, b);
    let epsilon = if sum.is_wide() { f64::EPSILON } else { f32::EPSILON.into() };
    let overshoots = sum.gt(0.0) & lost.lt(0.0) | sum.lt(0.0) & lost.gt(0.0);
    let mut truncated = sum.unless(overshoots, sum * (1.0 - epsilon / 2.0)).words();
    truncated[0] = truncated[0] | 1;
    sum.unless(lost.abs().gt(0.0), Scalar::from_words(&truncated, sum.ty))
}
