//! `exp`, and the functions made of it: `expm1`, `tanh` and `erf`.

use std::f64::consts::LOG2_E;

use super::coefficients::{ERFC_LOG2, EXP, EXP2_M1, EXPM1, LN_2};
use super::sum_with_error;
use crate::term::Term;

/// exp(x) = exp(r) * 2^n * 2^n. Scaling in two equal steps reaches both the subnormals and
/// infinity, which no one factor can.
pub(super) fn exp(x: Term) -> Term {
    let x = clamp_to_range(x);
    let (n, scale) = nearest_power(x, x.number(LOG2_E / 2.0), 0);
    let r = minus_ln2_times(x, n, 2.0);
    EXP.at(r).fma(r, 1.0) * scale * scale
}

/// exp(x + tail). Only the last addition rounds by much, so a result that a float holds is exact.
pub(super) fn exp_of_sum<'a>(x: Term<'a>, tail: Term<'a>) -> Term<'a> {
    let x = clamp_to_range(x);
    let n = (x * LOG2_E).round_even();
    let (high, low) = LN_2.parts(x);
    let (r, tail) = (n.fma(-high, x), n.fma(-low, tail));
    let (linear, error) = sum_with_error(x.number(1.0), r);
    let rest = (r * r).fma(EXPM1.at(r), error);
    let (half, first) = nearest_power(n, x.number(0.5), 0);
    let (_, second) = nearest_power(n - half, x.number(1.0), 0);
    (linear + tail.fma(linear + rest, rest)) * first * second
}

/// expm1(x) = 2 * (h * expm1(r) + h - 1/2), where h = 2^(n - 1) is finite whenever the result is.
pub(super) fn expm1(x: Term) -> Term {
    let clamped = x.clamp(-50.0, x.by_width(89.0, 710.0));
    let (n, h) = nearest_power(clamped, x.number(LOG2_E), -1);
    let r = minus_ln2_times(clamped, n, 1.0);
    let half = (r * r).fma(EXPM1.at(r), r).fma(h, h - 0.5);
    (half + half).unless(x.abs().lt(1e-18), x)
}

/// tanh(x) = (1 - e) / (1 + e), where e = exp(-2x). From 1 on it is 1 - 2e / (1 + e), which rounds
/// only at the end: the tail of a GELU is what is left of 1 - tanh(x).
pub(super) fn tanh(x: Term) -> Term {
    let magnitude = x.abs().min(20.0);
    let (scale, slope, factor) = split_exp2(magnitude, x.number(-2.0 * LOG2_E));
    let (e, d) = (slope.fma(factor, scale), (-slope).fma(factor, x.number(1.0) - scale));
    let is_small = magnitude.lt(1.0);
    let quotient = (e + e).unless(is_small, d) / (x.number(2.0) - d);
    (x.number(1.0) - quotient).unless(is_small, quotient).times_sign_of(x)
}

/// erf(x) = 1 - 2^(x * P(x)): log2(erfc(x)) / x is smooth enough for one polynomial.
pub(super) fn erf(x: Term) -> Term {
    let magnitude = x.abs().min(x.by_width(4.0, 6.0));
    one_minus_exp2(magnitude, ERFC_LOG2.at(magnitude)).times_sign_of(x)
}

/// 1 - 2^(a * b) = (1 - 2^n) - 2^n * (2^r - 1), which loses nothing near zero.
fn one_minus_exp2<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let (scale, slope, factor) = split_exp2(a, b);
    (-slope).fma(factor, a.number(1.0) - scale)
}

/// 2^(a * b) as `scale + slope * factor`, where `scale` is the nearest power of two.
fn split_exp2<'a>(a: Term<'a>, b: Term<'a>) -> (Term<'a>, Term<'a>, Term<'a>) {
    let (n, scale) = nearest_power(a, b, 0);
    let r = a.fma(b, -n);
    (scale, r * scale, EXP2_M1.at(r))
}

/// The integer n nearest to `a * b`, and 2^(n + offset), which must be a normal number.
fn nearest_power<'a>(a: Term<'a>, b: Term<'a>, offset: i32) -> (Term<'a>, Term<'a>) {
    // The last bit of `anchor` weighs 1, so the sum is rounded and ends in the biased exponent.
    let format = a.format();
    let anchor = 1.5 * 2f64.powi(format.mantissa as i32) + f64::from(format.bias + offset);
    let sum = a.fma(b, anchor);
    (sum - anchor, (sum.bits() << format.mantissa).float())
}

/// x - n * step * ln 2, where the first product cancels exactly.
fn minus_ln2_times<'a>(x: Term<'a>, n: Term<'a>, step: f64) -> Term<'a> {
    let (high, low) = LN_2.parts(x);
    n.fma(-step * low, n.fma(-step * high, x))
}

/// Past these limits `exp` is zero or infinite.
fn clamp_to_range(x: Term) -> Term {
    x.clamp(x.by_width(-120.0, -800.0), x.by_width(89.0, 710.0))
}
