//! The elementary functions that are not scalar operations, for `f32` and `f64`.

use std::f64::consts::LN_2;

use super::BodyBuilder;
use crate::{ElementType, Literal, Scalar, formula};

/// From here up, x² ± 1 is x² in any precision.
const HUGE: f64 = (1u64 << 28) as f64;

/// The magnitude of `x` with the sign bit of `sign`.
pub fn copy_sign(e: &mut BodyBuilder, x: Scalar, sign: Scalar) -> Scalar {
    let word = if e.ty(x) == ElementType::F64 { ElementType::I64 } else { ElementType::I32 };
    let (top, magnitude) = (e.literal(Literal::lowest(word)), e.abs(x));
    let [magnitude, sign] = [magnitude, sign].map(|x| e.bitcast(x, word));
    let bits = formula!(e, or(magnitude, and(sign, top)));
    e.bitcast(bits, e.ty(x))
}

pub fn sigmoid(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, div(1.0, add(1.0, exp(neg(x)))))
}

pub fn asin(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, atan2(x, sqrt(fma(neg(x), x, 1.0))))
}

pub fn acos(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, atan2(sqrt(fma(neg(x), x, 1.0)), x))
}

pub fn atan(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, atan2(x, 1.0))
}

/// Whether `exp(x)` is close to overflowing, and then half of `x`, else `x`. An exponential that
/// is taken in two halves overflows no sooner than a fraction of it does.
pub fn halve_if_large(e: &mut BodyBuilder, x: Scalar) -> (Scalar, Scalar) {
    let limit = if e.ty(x) == ElementType::F64 { 709.0 } else { 88.0 };
    let large = formula!(e, lt(limit, x));
    (large, formula!(e, select(large, mul(x, 0.5), x)))
}

/// (t + t / (t + 1)) / 2 for t = exp|x| − 1, which does not cancel near 0.
pub fn sinh(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let a = e.abs(x);
    let (large, a) = halve_if_large(e, a);
    let t = e.expm1(a);
    let near = formula!(e, mul(add(t, div(t, add(t, 1.0))), 0.5));
    let magnitude = formula!(e, select(large, mul(mul(t, 0.5), t), near));
    copy_sign(e, magnitude, x)
}

pub fn cosh(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let a = e.abs(x);
    let (large, a) = halve_if_large(e, a);
    let t = e.exp(a);
    formula!(e, select(large, mul(mul(t, 0.5), t), fma(t, 0.5, div(0.5, t))))
}

pub fn asinh(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let a = e.abs(x);
    let excess = formula!(e, add(a, div(mul(a, a), add(1.0, sqrt(fma(a, a, 1.0))))));
    let magnitude = log_of_sum(e, a, excess);
    copy_sign(e, magnitude, x)
}

pub fn acosh(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let excess = formula!(e, add(sub(x, 1.0), sqrt(fma(x, x, { -1.0 }))));
    let y = log_of_sum(e, x, excess);
    formula!(e, select(lt(x, 1.0), { f64::NAN }, y))
}

/// log(x + √(x² ± 1)), given by how much that sum exceeds 1.
fn log_of_sum(e: &mut BodyBuilder, x: Scalar, excess: Scalar) -> Scalar {
    let near = formula!(e, lt(x, HUGE));
    let y = formula!(e, log1p(select(near, excess, sub(x, 1.0))));
    formula!(e, select(near, y, add(y, LN_2)))
}

pub fn atanh(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, mul(sub(log1p(x), log1p(neg(x))), 0.5))
}
