//! Functions of real numbers. Each takes every float type, and says if it takes others.

use eyrie_graph::build::elementary;
use eyrie_graph::{BodyBuilder, ElementType, Literal, Node, Scalar, formula};

use super::bits::as_unsigned;
use super::{finely, widely};

/// The magnitude of `x` with the sign bit of `sign`.
pub fn copy_sign(e: &mut BodyBuilder, x: Scalar, sign: Scalar) -> Scalar {
    let sign = e.widen(sign);
    widely(e, x, |e, x| elementary::copy_sign(e, x, sign))
}

/// Whether the sign bit is set, as it is in −0.
pub fn is_negative(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let x = e.widen(x);
    let one = e.number(x, 1.0);
    let unit = copy_sign(e, one, x);
    formula!(e, lt(unit, 0.0))
}

pub fn is_finite(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let x = e.widen(x);
    formula!(e, lt(abs(x), { f64::INFINITY }))
}

pub fn is_infinite(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let x = e.widen(x);
    formula!(e, eq(abs(x), { f64::INFINITY }))
}

/// −1, 1, or `x` itself if it is a zero or NaN. Takes integers too.
pub fn sign(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    widely(e, x, |e, x| formula!(e, select(lt(0.0, x), 1.0, select(lt(x, 0.0), { -1.0 }, x))))
}

/// IEEE's `maximum`: NaN if either is, and +0 is above −0. Takes every type.
pub fn maximum(e: &mut BodyBuilder, a: Scalar, b: Scalar) -> Scalar {
    let greater = e.max(a, b);
    settle_zeros(e, [a, b], greater, BodyBuilder::and)
}

/// IEEE's `minimum`: NaN if either is, and −0 is below +0. Takes every type.
pub fn minimum(e: &mut BodyBuilder, a: Scalar, b: Scalar) -> Scalar {
    let less = e.min(a, b);
    settle_zeros(e, [a, b], less, BodyBuilder::or)
}

/// `chosen`, unless one of the operands is NaN, and then the other.
pub fn unless_nan(e: &mut BodyBuilder, [a, b]: [Scalar; 2], chosen: Scalar) -> Scalar {
    formula!(e, select(ne(a, a), b, select(ne(b, b), a, chosen)))
}

/// `chosen`, or where the operands are equal their bits merged, which picks between two zeros.
fn settle_zeros<'a>(
    e: &mut BodyBuilder<'a>,
    operands: [Scalar; 2],
    chosen: Scalar,
    merge: fn(&mut BodyBuilder<'a>, Scalar, Scalar) -> Scalar,
) -> Scalar {
    let nodes = operands.map(|x| e.node(x));
    let is_not_zero = |node: &&Node| matches!(node, Node::Literal(x) if x.to_f64() != 0.0);
    // A combiner stays the bare operation, which is what the fast reductions are built on.
    let combines = nodes.iter().all(|node| matches!(node, Node::Argument(_)));
    if !e.ty(chosen).is_float() || combines || nodes.iter().any(is_not_zero) {
        return chosen;
    }
    let [a, b] = operands.map(|x| e.widen(x));
    let [first, second] = [a, b].map(|x| as_unsigned(e, x));
    let merged = merge(e, first, second);
    let merged = e.bitcast(merged, e.ty(a));
    let merged = e.cast(merged, e.ty(chosen));
    formula!(e, select(eq(a, b), merged, chosen))
}

/// The nearest whole number, ties away from zero.
pub fn round_away(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    widely(e, x, |e, x| {
        let (a, whole) = (e.abs(x), formula!(e, floor(abs(x))));
        let magnitude = formula!(e, select(le(0.5, sub(a, whole)), add(whole, 1.0), whole));
        copy_sign(e, magnitude, x)
    })
}

pub fn rsqrt(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    widely(e, x, |e, x| formula!(e, div(1.0, sqrt(x))))
}

pub fn logistic(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    widely(e, x, elementary::sigmoid)
}

/// A step of Newton's method makes up for the rounding of the exponent ⅓.
pub fn cbrt(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    widely(e, x, |e, x| {
        let a = e.abs(x);
        let y = formula!(e, pow(a, { 1.0 / 3.0 }));
        let closer = formula!(e, fma(sub(div(a, mul(y, y)), y), { 1.0 / 3.0 }, y));
        let magnitude = formula!(e, select(eq(closer, closer), closer, y));
        copy_sign(e, magnitude, x)
    })
}

/// √(x² + y²), with no needless overflow or underflow. An infinity wins over a NaN.
pub fn hypot(e: &mut BodyBuilder, x: Scalar, y: Scalar) -> Scalar {
    let ty = e.ty(x);
    let [x, y] = [x, y].map(|x| e.cast(x, ElementType::F64));
    let [big, small] = [formula!(e, max(abs(x), abs(y))), formula!(e, min(abs(x), abs(y)))];
    let length = if ty == ElementType::F64 {
        let (up, down) = (2f64.powi(600), 2f64.powi(-600));
        let scaled = |e: &mut BodyBuilder, x, if_huge: f64, if_tiny: f64| {
            let otherwise = formula!(e, select(lt(big, 1e-120), mul(x, if_tiny), x));
            formula!(e, select(lt(1e120, big), mul(x, if_huge), otherwise))
        };
        let [a, b] = [big, small].map(|x| scaled(e, x, down, up));
        let length = formula!(e, sqrt(fma(a, a, mul(b, b))));
        scaled(e, length, up, down)
    } else {
        formula!(e, sqrt(fma(x, x, mul(y, y))))
    };
    let [x, y] = [x, y].map(|x| is_infinite(e, x));
    let infinity = e.literal(Literal::highest(ElementType::F64));
    let length = formula!(e, select(or(x, y), infinity, length));
    e.cast(length, ty)
}

macro_rules! finely {
    ($($name:ident)*) => {$(
        pub fn $name(e: &mut BodyBuilder, x: Scalar) -> Scalar {
            finely(e, x, elementary::$name)
        }
    )*};
}

finely!(asin acos sinh cosh asinh acosh atanh);

pub fn atan(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    widely(e, x, elementary::atan)
}

pub fn tan(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    finely(e, x, |e, x| formula!(e, tan(x)))
}
