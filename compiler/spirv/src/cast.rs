//! Casts, as `Literal::cast` gives them.

use eyrie_types::ElementType::{self, Bool, F16};
use eyrie_types::Literal;
use naga::{Expression, MathFunction};

use crate::integer::wrap;
use crate::scalar::{Scalar, Type, register};

pub fn cast(x: Scalar, from: ElementType, to: ElementType) -> Scalar {
    match (from, to) {
        _ if from == to => x,
        (F16, _) => from_half(x),
        (_, F16) => to_half(x),
        (_, Bool) | (Bool, _) => x.convert(register(to)),
        _ if to.is_float() => x.convert(register(to)),
        _ if from.is_float() => saturate(x, to),
        _ => wrap(x.convert(register(to)), to),
    }
}

/// naga clamps to the floats that the register holds, and the largest integer need not be one.
fn saturate(x: Scalar, to: ElementType) -> Scalar {
    let [lowest, highest] = [Literal::lowest(to), Literal::highest(to)].map(Literal::to_int);
    x.convert(register(to))
        .unless(x.le(lowest as f64), lowest as i64)
        .unless(x.ge((highest + 1) as f64), highest as i64)
        .unless(x.is_nan(), 0)
}

fn from_half(bits: Scalar) -> Scalar {
    let base = bits.math(MathFunction::Unpack2x16float, &[]).node;
    bits.shader.scalar(Expression::AccessIndex { base, index: 0 }, Type::F32)
}

/// Vulkan does not say how its own instruction rounds.
fn to_half(x: Scalar) -> Scalar {
    const DROPPED: i64 = 23 - 10;
    const REBIAS: i64 = (127 - 15) << 23;
    let bits = x.bitcast(Type::U32);
    let magnitude = bits & 0x7FFF_FFFF;
    let carry = ((magnitude >> DROPPED) & 1) + ((1 << (DROPPED - 1)) - 1);
    let normal = (magnitude - REBIAS + carry) >> DROPPED;
    // The last bit of 0.5 weighs as much as a subnormal's, so the addition does the rounding.
    let subnormal = (x.abs() + 0.5).bitcast(Type::U32) - i64::from(0.5f32.to_bits());
    let finite = normal.unless(magnitude.lt(REBIAS + (1 << 23)), subnormal);
    finite.unless(finite.gt(0x7C00), 0x7C00).unless(x.is_nan(), 0x7E00) | ((bits >> 16) & 0x8000)
}
