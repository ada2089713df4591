//! Complex arithmetic, and the functions that come from the exponential and the logarithm.
//!
//! Sums and products are taken in the type of the parts. The rest are written for `f64`, and
//! reach other types through [`doubly`].

use std::f64::consts::LN_2;

use eyrie_graph::build::elementary::{copy_sign, halve_if_large};
use eyrie_graph::{BodyBuilder, ElementType, Scalar, formula};

use super::real::{self, hypot, is_finite, is_infinite};

/// The real and the imaginary part.
pub type Complex = [Scalar; 2];

/// `function` of `operands`, computed in `f64` and rounded once.
pub fn doubly<const N: usize>(
    e: &mut BodyBuilder,
    operands: [Complex; N],
    function: impl FnOnce(&mut BodyBuilder, [Complex; N]) -> Complex,
) -> Complex {
    let wide = operands.map(|z| cast(e, z, ElementType::F64));
    let result = function(e, wide);
    cast(e, result, e.ty(operands[0][0]))
}

pub fn cast(e: &mut BodyBuilder, z: Complex, ty: ElementType) -> Complex {
    z.map(|part| e.cast(part, ty))
}

pub fn select(e: &mut BodyBuilder, condition: Scalar, yes: Complex, no: Complex) -> Complex {
    [0, 1].map(|part| e.select(condition, yes[part], no[part]))
}

/// `re + i·im`, in the type of `like`.
fn number(e: &mut BodyBuilder, like: Scalar, re: f64, im: f64) -> Complex {
    [re, im].map(|part| e.number(like, part))
}

pub fn add(e: &mut BodyBuilder, [a, b]: Complex, [c, d]: Complex) -> Complex {
    [e.add(a, c), e.add(b, d)]
}

pub fn sub(e: &mut BodyBuilder, [a, b]: Complex, [c, d]: Complex) -> Complex {
    [e.sub(a, c), e.sub(b, d)]
}

pub fn mul(e: &mut BodyBuilder, [a, b]: Complex, [c, d]: Complex) -> Complex {
    [formula!(e, sub(mul(a, c), mul(b, d))), formula!(e, add(mul(a, d), mul(b, c)))]
}

pub fn neg(e: &mut BodyBuilder, z: Complex) -> Complex {
    z.map(|part| e.neg(part))
}

pub fn conj(e: &mut BodyBuilder, [x, y]: Complex) -> Complex {
    [x, e.neg(y)]
}

/// The difference of two squares is factored, so that it does not cancel.
pub fn square(e: &mut BodyBuilder, [x, y]: Complex) -> Complex {
    let re = formula!(e, mul(sub(x, y), add(x, y)));
    let level = formula!(e, and(eq(abs(x), abs(y)), lt(abs(x), { f64::INFINITY })));
    [formula!(e, select(level, 0.0, re)), formula!(e, mul(mul(x, y), 2.0))]
}

pub fn abs(e: &mut BodyBuilder, [x, y]: Complex) -> Scalar {
    hypot(e, x, y)
}

pub fn equal(e: &mut BodyBuilder, [a, b]: Complex, [c, d]: Complex) -> Scalar {
    formula!(e, and(eq(a, c), eq(b, d)))
}

fn is_zero(e: &mut BodyBuilder, [x, y]: Complex) -> Scalar {
    formula!(e, and(eq(x, 0.0), eq(y, 0.0)))
}

fn either_is_infinite(e: &mut BodyBuilder, z: Complex) -> Scalar {
    let [x, y] = z.map(|part| is_infinite(e, part));
    e.or(x, y)
}

/// Smith's quotient, and C's answers where that leaves no number in either part.
pub fn div(e: &mut BodyBuilder, z: Complex, w: Complex) -> Complex {
    doubly(e, [z, w], |e, [z @ [a, b], w @ [c, d]]| {
        let steep = formula!(e, lt(abs(c), abs(d)));
        // Both are turned by a quarter if need be, so that the divisor's real part is the larger.
        let turned = [[b, e.neg(a)], [d, e.neg(c)]];
        let ([a, b], [c, d]) = (select(e, steep, turned[0], z), select(e, steep, turned[1], w));
        let ratio = e.div(d, c);
        let scale = formula!(e, add(c, mul(d, ratio)));
        let re = formula!(e, div(add(a, mul(b, ratio)), scale));
        let im = formula!(e, div(sub(b, mul(a, ratio)), scale));
        let (lost, limit) = (formula!(e, and(ne(re, re), ne(im, im))), limit_of_quotient(e, z, w));
        select(e, lost, limit, [re, im])
    })
}

/// `z / w`, where `w` is zero or one of them is infinite.
fn limit_of_quotient(e: &mut BodyBuilder, z: Complex, w: Complex) -> Complex {
    let (above, below) = (either_is_infinite(e, z), either_is_infinite(e, w));
    let [top, bottom] = [(z, above), (w, below)].map(|(z, infinite)| {
        let direction = z.map(|part| {
            let unit = is_infinite(e, part);
            let unit = e.cast(unit, e.ty(part));
            copy_sign(e, unit, part)
        });
        select(e, infinite, direction, z)
    });
    let bottom = conj(e, bottom);
    let direction = mul(e, top, bottom);
    let [infinity, nan] = number(e, z[0], f64::INFINITY, f64::NAN);
    let size = formula!(e, select(eq(above, below), nan, select(above, infinity, 0.0)));
    let (by_zero, pole) = (is_zero(e, w), copy_sign(e, infinity, w[0]));
    [0, 1].map(|n| formula!(e, select(by_zero, mul(pole, { z[n] }), mul(size, { direction[n] }))))
}

/// `z / |z|`, or `z` if that is zero.
pub fn sign(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [z]| {
        let length = abs(e, z);
        z.map(|part| formula!(e, select(eq(length, 0.0), part, div(part, length))))
    })
}

/// `a · b`, where an `a` of zero wins over an infinity or a NaN.
pub(super) fn times(e: &mut BodyBuilder, a: Scalar, b: Scalar) -> Scalar {
    let one = e.number(b, 1.0);
    let sign = copy_sign(e, one, b);
    formula!(e, mul(a, select(eq(a, 0.0), sign, b)))
}

fn polar(e: &mut BodyBuilder, length: Scalar, angle: Scalar) -> Complex {
    [e.cos(angle), e.sin(angle)].map(|unit| {
        let part = times(e, unit, length);
        formula!(e, select(and(eq(length, 0.0), ne(unit, unit)), length, part))
    })
}

pub fn exp(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [[x, y]]| {
        let (large, x) = halve_if_large(e, x);
        let length = e.exp(x);
        let again = formula!(e, select(large, length, 1.0));
        polar(e, length, y).map(|part| times(e, part, again))
    })
}

/// exp x · cos y − 1 is (exp x − 1) · cos y − 2 sin²(y / 2).
pub fn expm1(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [z @ [x, y]]| {
        let ([re, im], half) = (exp(e, z), formula!(e, sin(mul(y, 0.5))));
        let near = formula!(e, fma(expm1(x), cos(y), mul(mul(half, half), { -2.0 })));
        [formula!(e, select(lt(abs(x), 1.0), near, sub(re, 1.0))), im]
    })
}

/// log|z|, which stays exact near the unit circle, and finite where |z| does not.
pub(super) fn log_abs(e: &mut BodyBuilder, [x, y]: Complex) -> Scalar {
    let [big, small] = [formula!(e, max(abs(x), abs(y))), formula!(e, min(abs(x), abs(y)))];
    let square = e.mul(small, small);
    let excess =
        formula!(e, add(add(fma(big, big, { -1.0 }), square), fma(small, small, neg(square))));
    let near = formula!(e, mul(log1p(excess), 0.5));
    let huge = formula!(e, lt(1e300, big));
    let scaled = [x, y].map(|part| formula!(e, select(huge, mul(part, 0.5), part)));
    let length = abs(e, scaled);
    let far = formula!(e, select(huge, add(log(length), LN_2), log(length)));
    formula!(e, select(and(lt(0.5, big), lt(big, 2.0)), near, far))
}

pub fn log(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [z @ [x, y]]| [log_abs(e, z), e.atan2(y, x)])
}

pub fn log1p(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [[x, y]]| {
        let moved = formula!(e, add(x, 1.0));
        let [far, angle] = log(e, [moved, y]);
        let near = formula!(e, mul(log1p(fma(x, x, fma(y, y, add(x, x)))), 0.5));
        [formula!(e, select(and(lt(abs(x), 0.5), lt(abs(y), 2.0)), near, far)), angle]
    })
}

pub fn sqrt(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [z @ [x, y]]| {
        // The larger part is √((|x| + |z|) / 2), scaled so that the sum is a normal number.
        let [down, up] = number(e, x, 0.25, 2f64.powi(200));
        let scale = formula!(e, select(lt(max(abs(x), abs(y)), 1.0), up, down));
        let scaled = z.map(|part| e.mul(part, scale));
        let length = abs(e, scaled);
        let large = formula!(e, div(sqrt(mul(add(abs({ scaled[0] }), length), 0.5)), sqrt(scale)));
        let large = formula!(e, select(eq(length, { f64::INFINITY }), length, large));
        let small = formula!(e, select(eq(large, 0.0), large, div(abs(y), add(large, large))));
        let upright = is_infinite(e, y);
        let (small, left) = (e.select(upright, large, small), formula!(e, lt(x, 0.0)));
        let [re, im] = select(e, left, [small, large], [large, small]);
        [re, copy_sign(e, im, y)]
    })
}

/// The conjugate of √z, over |z|.
pub fn rsqrt(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [z]| {
        let root = sqrt(e, z);
        let (length, root) = (abs(e, z), conj(e, root));
        let general = root.map(|part| e.div(part, length));
        let zero = e.number(length, 0.0);
        let vanishing = root.map(|part| copy_sign(e, zero, part));
        let (pole, at_pole) = (number(e, length, f64::INFINITY, f64::NAN), is_zero(e, z));
        let (finite, infinite) = (select(e, at_pole, pole, general), is_infinite(e, length));
        select(e, infinite, vanishing, finite)
    })
}

pub fn cbrt(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [z @ [x, y]]| {
        let length = abs(e, z);
        let (length, angle) = (real::cbrt(e, length), formula!(e, div(atan2(y, x), 3.0)));
        polar(e, length, angle)
    })
}

pub fn pow(e: &mut BodyBuilder, z: Complex, w: Complex) -> Complex {
    doubly(e, [z, w], |e, [z, w @ [c, d]]| {
        let (length, [logarithm, angle]) = (abs(e, z), log(e, z));
        let (twist, damping) = (times(e, d, logarithm), formula!(e, neg(mul(d, angle))));
        let product = formula!(e, mul(pow(length, c), exp(damping)));
        // One factor may overflow where the product does not.
        let is_plain = is_finite(e, product);
        let is_plain = formula!(e, and(is_plain, lt(0.0, product)));
        let length = formula!(e, select(is_plain, product, exp(fma(c, logarithm, damping))));
        let angle = formula!(e, fma(c, angle, twist));
        let (general, one, trivial) =
            (polar(e, length, angle), number(e, c, 1.0, 0.0), is_zero(e, w));
        select(e, trivial, one, general)
    })
}

pub fn logistic(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [z]| {
        // On the left it is exp z / (1 + exp z), so that the exponential is never large.
        let (left, negated) = (formula!(e, lt({ z[0] }, 0.0)), neg(e, z));
        let (exponent, one) = (select(e, left, z, negated), number(e, z[0], 1.0, 0.0));
        let small = exp(e, exponent);
        let (top, bottom) = (select(e, left, small, one), add(e, one, small));
        div(e, top, bottom)
    })
}

/// −i · log((x + iy) / √(x² + y²))
pub fn atan2(e: &mut BodyBuilder, y: Complex, x: Complex) -> Complex {
    doubly(e, [y, x], |e, [y, x]| {
        let (xx, yy, iy) = (mul(e, x, x), mul(e, y, y), times_i(e, y));
        let (point, squares) = (add(e, x, iy), add(e, xx, yy));
        let length = sqrt(e, squares);
        let unit = div(e, point, length);
        let logarithm = log(e, unit);
        over_i(e, logarithm)
    })
}

pub(super) fn times_i(e: &mut BodyBuilder, [x, y]: Complex) -> Complex {
    [e.neg(y), x]
}

pub(super) fn over_i(e: &mut BodyBuilder, [x, y]: Complex) -> Complex {
    [y, e.neg(x)]
}
