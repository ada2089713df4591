//! Operations on the bits of integers and floats.

use eyrie_graph::{BodyBuilder, ElementType, Literal, Scalar, formula};
use eyrie_types::{FloatFormat, Specials};

use super::real::copy_sign;

/// The integer type of that width, if there is one.
pub fn integer_type(bits: u32, signed: bool) -> Option<ElementType> {
    let mut types = ElementType::ALL.iter().copied();
    types.find(|ty| ty.is_integer() && ty.bits() == bits && ty.is_signed() == signed)
}

/// The same bits in `ty`.
pub fn reinterpret(e: &mut BodyBuilder, x: Scalar, ty: ElementType) -> Scalar {
    if e.ty(x) == ty { x } else { e.bitcast(x, ty) }
}

/// The same bits as an unsigned integer. A type that has none of its width, like `i1`, stays.
pub fn as_unsigned(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    reinterpret(e, x, integer_type(e.ty(x).bits(), false).unwrap_or(e.ty(x)))
}

/// The same bits as a signed integer. A type that has none of its width, like `i1`, stays.
fn as_signed(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    reinterpret(e, x, integer_type(e.ty(x).bits(), true).unwrap_or(e.ty(x)))
}

/// Shifts zeros in, whatever the type.
pub fn shift_right_logical(e: &mut BodyBuilder, x: Scalar, by: Scalar) -> Scalar {
    let [value, by] = [x, by].map(|x| as_unsigned(e, x));
    let shifted = e.shr(value, by);
    reinterpret(e, shifted, e.ty(x))
}

/// Shifts copies of the top bit in, whatever the type.
pub fn shift_right_arithmetic(e: &mut BodyBuilder, x: Scalar, by: Scalar) -> Scalar {
    let [value, by] = [x, by].map(|x| as_signed(e, x));
    let shifted = e.shr(value, by);
    reinterpret(e, shifted, e.ty(x))
}

/// The upper half of the whole product of two integers.
pub fn multiply_high(e: &mut BodyBuilder, a: Scalar, b: Scalar) -> Scalar {
    let ty = e.ty(a);
    if let Some(double) = integer_type(2 * ty.bits(), ty.is_signed()) {
        let [a, b] = [a, b].map(|x| e.cast(x, double));
        let high = formula!(e, shr(mul(a, b), { f64::from(ty.bits()) }));
        return e.cast(high, ty);
    }
    // Long multiplication in digits of 32 bits, of which only the upper ones have a sign.
    let digit = f64::from(u32::MAX);
    let [(a1, a0), (b1, b0)] =
        [a, b].map(|x| (formula!(e, shr(x, 32.0)), formula!(e, and(x, digit))));
    let middle = formula!(e, add(mul(a1, b0), and(shr(mul(a0, b0), 32.0), digit)));
    let carry = formula!(e, shr(add(mul(a0, b1), and(middle, digit)), 32.0));
    formula!(e, add(add(mul(a1, b1), shr(middle, 32.0)), carry))
}

/// An integer that orders floats as IEEE's `totalOrder` does: −NaN, −∞, …, −0, +0, …, ∞, NaN.
pub fn total_order_key(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let x = e.widen(x);
    let bits = as_signed(e, x);
    let magnitude = e.literal(Literal::highest(e.ty(bits)));
    formula!(e, select(lt(bits, 0.0), xor(bits, magnitude), bits))
}

/// The neighbour of the float `x` in the direction of `towards`.
pub fn next_after(e: &mut BodyBuilder, x: Scalar, towards: Scalar) -> Scalar {
    let (ty, bits) = (e.ty(x), as_unsigned(e, x));
    let outwards = formula!(e, eq(lt(x, towards), lt(0.0, x)));
    let step = formula!(e, select(outwards, add(bits, 1.0), sub(bits, 1.0)));
    let (step, least) = (e.bitcast(step, ty), e.literal(Literal::from_bits(ty, 1)));
    let least = copy_sign(e, least, towards);
    // The bits just below a negative number's may be a NaN's, where there is no −0.
    let inwards_to_zero = formula!(e, and(eq(abs(x), abs(least)), not(outwards)));
    let step = formula!(e, select(inwards_to_zero, mul(x, 0.0), step));
    let moved = formula!(e, select(eq(x, 0.0), least, step));
    let differs = formula!(e, or(lt(x, towards), lt(towards, x)));
    formula!(e, select(differs, moved, select(eq(x, x), towards, x)))
}

/// The float `x` rounded to a format with so many bits and no subnormals, in its own type.
pub fn reduce_precision(e: &mut BodyBuilder, x: Scalar, exponent: u32, mantissa: u32) -> Scalar {
    let ty = e.ty(x);
    let is_ieee = FloatFormat::of(ty).is_some_and(|format| format.specials == Specials::Ieee);
    let x = if is_ieee { x } else { e.cast(x, ElementType::F32) };
    let format = FloatFormat::of(e.ty(x)).expect("it is a float");
    let mut bits = as_unsigned(e, x);
    let word = e.ty(bits);
    let constant = |e: &mut BodyBuilder, bits| e.literal(Literal::from_bits(word, bits));
    if let Some(dropped @ 1..) = format.mantissa.checked_sub(mantissa) {
        let [half, kept] = [(1 << (dropped - 1)) - 1, u64::MAX << dropped].map(|n| constant(e, n));
        let odd = formula!(e, and(shr(bits, { f64::from(dropped) }), 1.0));
        bits = formula!(e, and(add(bits, add(half, odd)), kept));
    }
    let mut y = e.bitcast(bits, e.ty(x));
    if exponent < format.exponent {
        let bias = (1 << exponent.saturating_sub(1)) - 1;
        let (too_small, too_large) = (2f64.powi(1 - bias), 2f64.powi(bias + 1));
        let small = formula!(e, select(lt(abs(y), too_small), mul(y, 0.0), y));
        y = formula!(e, select(le(too_large, abs(y)), mul(y, { f64::INFINITY }), small));
    }
    // With no mantissa, a format has no NaN.
    let nan = if mantissa > 0 { x } else { e.number(x, f64::INFINITY) };
    let y = formula!(e, select(eq(x, x), y, nan));
    e.cast(y, ty)
}
