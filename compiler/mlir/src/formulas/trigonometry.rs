//! The circular and hyperbolic functions of a complex number, and their inverses.

use std::f64::consts::{FRAC_PI_2, LN_2};

use eyrie_graph::build::elementary::{self, copy_sign};
use eyrie_graph::{BodyBuilder, Scalar, formula};

use super::complex::{Complex, doubly, log_abs, over_i, select, times, times_i};
use super::real::{hypot, is_infinite};

/// Beyond this a square would overflow, and 1 is nothing beside the number.
const HUGE: f64 = 1e150;

/// −i · f(iz), which takes an odd hyperbolic function to its circular one, and back.
fn turned(
    e: &mut BodyBuilder,
    z: Complex,
    function: fn(&mut BodyBuilder, Complex) -> Complex,
) -> Complex {
    let z = times_i(e, z);
    let w = function(e, z);
    over_i(e, w)
}

pub fn sinh(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [[x, y]]| {
        let (sinh, cosh) = (elementary::sinh(e, x), elementary::cosh(e, x));
        let (sin, cos) = (e.sin(y), e.cos(y));
        [times(e, sinh, cos), times(e, sin, cosh)]
    })
}

pub fn cosh(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [[x, y]]| {
        let (sinh, cosh, sin) = (elementary::sinh(e, x), elementary::cosh(e, x), e.sin(y));
        let im = times(e, sin, sinh);
        [formula!(e, mul(cosh, cos(y))), formula!(e, select(and(eq(x, 0.0), ne(im, im)), x, im))]
    })
}

/// (sinh x · cosh x + i · sin y · cos y) / (sinh²x + cos²y), in which nothing cancels.
pub fn tanh(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [[x, y]]| {
        let (sinh, cosh, cos) = (elementary::sinh(e, x), elementary::cosh(e, x), e.cos(y));
        let (wave, below) =
            (formula!(e, mul(sin(y), cos)), formula!(e, fma(sinh, sinh, mul(cos, cos))));
        let near = [formula!(e, div(mul(sinh, cosh), below)), e.div(wave, below)];
        let (one, decay) = (e.number(x, 1.0), formula!(e, exp(mul(abs(x), { -2.0 }))));
        let fading = times(e, decay, wave);
        let far = [copy_sign(e, one, x), formula!(e, mul(fading, 4.0))];
        let is_far = formula!(e, lt(22.0, abs(x)));
        let [re, im] = select(e, is_far, far, near);
        [re, formula!(e, select(eq(y, 0.0), y, im))]
    })
}

pub fn sin(e: &mut BodyBuilder, z: Complex) -> Complex {
    turned(e, z, sinh)
}

pub fn cos(e: &mut BodyBuilder, z: Complex) -> Complex {
    let z = times_i(e, z);
    cosh(e, z)
}

pub fn tan(e: &mut BodyBuilder, z: Complex) -> Complex {
    turned(e, z, tanh)
}

/// For `z = x + iy`: the `c` for which the real part of asin z is atan2(x, c), and the imaginary
/// part of asin z. This is the method of Hull, Fairgrieve and Tang (1997).
pub fn arcsine_parts(e: &mut BodyBuilder, z: Complex) -> (Scalar, Scalar) {
    let [x, y] = z.map(|part| e.abs(part));
    let [above, below] = [formula!(e, add(x, 1.0)), formula!(e, sub(x, 1.0))];
    // The distances from the branch points, and their mean.
    let (r, s) = (hypot(e, above, y), hypot(e, below, y));
    let a = formula!(e, mul(add(r, s), 0.5));
    let (outer, inner) = (e.add(r, above), formula!(e, add(s, abs(below))));
    let (half, square) = (formula!(e, mul(add(a, x), 0.5)), e.mul(y, y));
    let inside = formula!(e, sqrt(mul(half, add(div(square, outer), inner))));
    let outside = formula!(e, mul(y, sqrt(add(div(half, outer), div(half, inner)))));
    let cosine = formula!(e, select(le(x, 1.0), inside, outside));

    let rest = formula!(e, select(lt(x, 1.0), div(square, inner), inner));
    let near = formula!(e, mul(add(div(square, outer), rest), 0.5));
    let excess = formula!(e, select(or(le(1.0, x), le(a, 1.5)), near, sub(a, 1.0)));
    let general = formula!(e, log1p(add(excess, sqrt(mul(excess, add(a, 1.0))))));
    let flat = formula!(e, div(y, sqrt(mul(above, neg(below)))));
    let height = formula!(e, select(and(lt(y, { 1.0 / HUGE }), lt(x, 1.0)), flat, general));

    let (far, logarithm) = (formula!(e, or(lt(HUGE, x), lt(HUGE, y))), log_abs(e, z));
    let height = formula!(e, select(far, add(logarithm, LN_2), height));
    (e.select(far, y, cosine), copy_sign(e, height, z[1]))
}

pub fn asin(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [z]| {
        let (cosine, height) = arcsine_parts(e, z);
        [e.atan2(z[0], cosine), height]
    })
}

pub fn acos(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [z]| {
        let (cosine, height) = arcsine_parts(e, z);
        [e.atan2(cosine, z[0]), e.neg(height)]
    })
}

pub fn asinh(e: &mut BodyBuilder, z: Complex) -> Complex {
    turned(e, z, asin)
}

/// ±i · acos z, whichever has no negative real part.
pub fn acosh(e: &mut BodyBuilder, z: Complex) -> Complex {
    let [angle, height] = acos(e, z);
    [e.abs(height), super::real::copy_sign(e, angle, z[1])]
}

/// log((1 + z) / (1 − z)) / 2
pub fn atanh(e: &mut BodyBuilder, z: Complex) -> Complex {
    doubly(e, [z], |e, [z]| {
        let [x, y] = z.map(|part| e.abs(part));
        let gap = formula!(e, sub(1.0, x));
        let re = formula!(e, mul(log1p(div(mul(x, 4.0), fma(gap, gap, mul(y, y)))), 0.25));
        let at_pole = formula!(e, and(eq(gap, 0.0), lt(y, { 1.0 / HUGE })));
        let re = formula!(e, select(at_pole, mul(sub(LN_2, log(y)), 0.5), re));
        let im = formula!(e, mul(atan2(add(y, y), fma(neg(y), y, fma(neg(x), x, 1.0))), 0.5));
        // Far out it is 1 / z + iπ / 2.
        let length = hypot(e, x, y);
        let (infinite, is_far) = (is_infinite(e, length), formula!(e, lt(HUGE, length)));
        let fading = formula!(e, select(infinite, 0.0, div(div(x, length), length)));
        let far = [fading, formula!(e, select(eq(y, y), FRAC_PI_2, y))];
        let parts = select(e, is_far, far, [re, im]);
        [0, 1].map(|n| copy_sign(e, parts[n], z[n]))
    })
}

pub fn atan(e: &mut BodyBuilder, z: Complex) -> Complex {
    turned(e, z, atanh)
}
