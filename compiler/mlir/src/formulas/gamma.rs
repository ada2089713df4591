//! The logarithm of the gamma function, its derivatives, and Hurwitz's zeta function, in `f64`.

use std::f64::consts::{PI, TAU};

use eyrie_graph::{BodyBuilder, Scalar, formula};

use super::coefficients::LGAMMA;
use super::{horner, in_double};

/// The Bernoulli numbers B₂, B₄, …, of which the asymptotic series here are made.
const BERNOULLI: [f64; 10] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
    43867.0 / 798.0,
    -174611.0 / 330.0,
];

/// From here on, those series are exact.
const SHIFT: u8 = 10;

/// The sum of Bₙ / (divisor(n) · xⁿ⁻²) over n = 2, 4, ….
fn series(e: &mut BodyBuilder, x: Scalar, divisor: fn(f64) -> f64) -> Scalar {
    let terms = BERNOULLI.iter().enumerate().map(|(k, b)| b / divisor(2.0 * k as f64 + 2.0));
    let t = formula!(e, div(1.0, mul(x, x)));
    horner(e, t, terms.rev())
}

/// π times the distance from the nearest whole number, which is exact where π·x is not.
fn phase(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, mul(sub(x, round_even(x)), PI))
}

fn is_whole(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    formula!(e, eq(floor(x), x))
}

/// log|Γ(x)|
pub fn lgamma(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    in_double(e, [x], |e, [x]| {
        let reflects = formula!(e, lt(x, 0.5));
        let a = formula!(e, select(reflects, sub(1.0, x), x));
        // Γ(a) = (a − 1) Γ(a − 1) brings a small argument to within ½ of 2.
        let nearest = formula!(e, floor(add(a, 0.5)));
        let z = e.sub(a, nearest);
        let product = (2..SHIFT).map(f64::from).fold(e.number(x, 1.0), |product, k| {
            formula!(e, select(lt(k, nearest), mul(product, add(z, k)), product))
        });
        let (below, ratio) = (formula!(e, lt(nearest, 2.0)), LGAMMA.at(e, z));
        let is_small = formula!(e, lt(a, { f64::from(SHIFT) }));
        let logarithm = formula!(e, log(select(and(is_small, not(below)), product, a)));
        let small = formula!(e, fma(z, ratio, select(below, neg(logarithm), logarithm)));

        let (tail, constant) = (series(e, a, |n| n * (n - 1.0)), (TAU.ln() - 1.0) / 2.0);
        let large = formula!(e, fma(sub(a, 0.5), sub(logarithm, 1.0), add(div(tail, a), constant)));
        let (y, phase) = (e.select(is_small, small, large), phase(e, x));
        let reflected = formula!(e, neg(add(log(div(abs(sin(phase)), PI)), y)));
        formula!(e, select(eq(abs(x), { f64::INFINITY }), abs(x), select(reflects, reflected, y)))
    })
}

/// ψ(x) = ψ(x + 1) − 1 / x, and ψ(x) = ψ(1 − x) − π / tan πx. It is NaN at a pole.
pub fn digamma(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    in_double(e, [x], |e, [x]| {
        let reflects = formula!(e, le(x, 0.0));
        let a = formula!(e, select(reflects, sub(1.0, x), x));
        let far = formula!(e, add(a, { f64::from(SHIFT) }));
        let tail = series(e, far, |n| n);
        let tail = formula!(e, div(add(div(tail, far), 0.5), far));
        let steps = (0..SHIFT).rev().map(f64::from);
        let passed = steps.fold(tail, |sum, k| formula!(e, add(sum, div(1.0, add(a, k)))));
        let (y, phase) = (formula!(e, sub(log(far), passed)), phase(e, x));
        let reflected = formula!(e, sub(y, div(PI, tan(phase))));
        formula!(e, select(reflects, select(eq(phase, 0.0), { f64::NAN }, reflected), y))
    })
}

/// The sum of (q + k)⁻ˢ over k ≥ 0, for a positive `q`, by Euler and Maclaurin's formula.
fn zeta_of_positive(e: &mut BodyBuilder, s: Scalar, q: Scalar) -> Scalar {
    let far = formula!(e, add(q, { f64::from(SHIFT) }));
    let mut tail = e.number(s, 0.0);
    for (k, &bernoulli) in BERNOULLI.iter().enumerate().rev() {
        let n = 2.0 * k as f64 + 2.0;
        let growth = formula!(e, div(mul(add(s, { n - 1.0 }), add(s, n)), mul(far, far)));
        tail = formula!(e, fma(mul(growth, { 1.0 / ((n + 1.0) * (n + 2.0)) }), tail, bernoulli));
    }
    let rest = formula!(e, add(div(far, sub(s, 1.0)), fma(div(s, add(far, far)), tail, 0.5)));
    let term = formula!(e, pow(far, neg(s)));
    let rest = formula!(e, select(eq(term, 0.0), term, mul(term, rest)));
    let steps = (0..SHIFT).rev().map(f64::from);
    steps.fold(rest, |sum, k| formula!(e, add(sum, pow(add(q, k), neg(s)))))
}

/// Hurwitz's ζ(s, q). Unless `q` is positive, `s` must be whole.
pub fn zeta(e: &mut BodyBuilder, s: Scalar, q: Scalar) -> Scalar {
    in_double(e, [s, q], |e, [s, q]| {
        // The terms left of zero are the difference of two more such sums.
        let (positive, fraction) = (formula!(e, lt(0.0, q)), formula!(e, sub(q, floor(q))));
        let right = e.select(positive, q, fraction);
        let starts = [right, formula!(e, sub(ceil(q), q)), formula!(e, sub(1.0, q))];
        let [right, left, beyond] = starts.map(|q| zeta_of_positive(e, s, q));
        let is_even = formula!(e, eq(mul(floor(mul(s, 0.5)), 2.0), s));
        let both = formula!(e, select(is_even, add(right, left), sub(right, left)));
        let y = formula!(e, sub(both, select(is_even, beyond, neg(beyond))));
        let [infinity, nan] = [f64::INFINITY, f64::NAN].map(|x| e.number(s, x));
        let y = formula!(e, select(eq(fraction, 0.0), select(is_even, infinity, nan), y));
        let whole = is_whole(e, s);
        let y = formula!(e, select(positive, right, select(whole, y, nan)));
        formula!(e, select(lt(s, 1.0), nan, select(eq(s, 1.0), infinity, y)))
    })
}

/// The `n`th derivative of [`digamma`]: (−1)ⁿ⁺¹ · n! · ζ(n + 1, x).
pub fn polygamma(e: &mut BodyBuilder, n: Scalar, x: Scalar) -> Scalar {
    in_double(e, [n, x], |e, [n, x]| {
        let s = formula!(e, add(n, 1.0));
        let (logarithm, sum, first) = (lgamma(e, s), zeta(e, s, x), digamma(e, x));
        let y = formula!(e, mul(round_even(exp(logarithm)), sum));
        let y = formula!(e, select(eq(mul(floor(mul(n, 0.5)), 2.0), n), neg(y), y));
        let whole = is_whole(e, n);
        formula!(e, select(and(whole, le(0.0, n)), select(eq(n, 0.0), first, y), { f64::NAN }))
    })
}
