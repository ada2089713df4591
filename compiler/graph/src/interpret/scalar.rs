//! The meaning of each [`ScalarOp`], in the platform's own arithmetic.

use crate::ScalarOp::{self, *};
use crate::{ElementType, Literal};

/// The value of `op`, which must [accept](ScalarOp::accepts) these operands and this result type.
pub fn apply(op: ScalarOp, operands: &[Literal], result: ElementType) -> Literal {
    let (first, last) = (operands[0], operands[operands.len() - 1]);
    match op {
        Cast => first.cast(result),
        Bitcast => Literal::from_bits(result, first.bits()),
        Select => operands[if first.bits() != 0 { 1 } else { 2 }],
        Eq | Ne | Lt | Le => Literal::from_int(result, compare(op, first, last).into()),
        Fma => {
            let [a, b, c] = [first, operands[1], last].map(widen);
            match result {
                ElementType::F64 => narrow(result, a.mul_add(b, c)),
                _ => narrow(result, (a as f32).mul_add(b as f32, c as f32).into()),
            }
        }
        DotQuads | DotSignedQuads => {
            let [a, b] = [first, operands[1]].map(|x| (x.bits() as u32).to_le_bytes());
            let a = a.map(|a| if op == DotQuads { i128::from(a) } else { i128::from(a as i8) });
            let products = a.into_iter().zip(b).map(|(a, b)| a * i128::from(b as i8));
            Literal::from_bits(result, (last.to_int() + products.sum::<i128>()) as u64)
        }
        DotBf16 => {
            let [a, b] = [first, operands[1]].map(|x| x.bits() as u32);
            let [high, low] = [0, 16].map(|n| [a, b].map(|x| f32::from_bits(x << n & !0xFFFF)));
            let sum = high[0].mul_add(high[1], widen(last) as f32);
            narrow(result, low[0].mul_add(low[1], sum).into())
        }
        // An `f64` has over twice the digits of an `f32`, so the basic operations come out as if
        // rounded only once, and the others more exactly than `f32` maths would give them.
        _ if result.is_float() => narrow(result, float(op, widen(first), widen(last))),
        _ => Literal::from_bits(result, integer(op, first.to_int(), last.to_int(), result) as u64),
    }
}

/// The value of a float.
pub(super) fn widen(x: Literal) -> f64 {
    match x.ty() {
        ElementType::F32 => f32::from_bits(x.bits() as u32).into(),
        _ => x.to_f64(),
    }
}

/// `x` rounded to a float type, by way of `f32` if the type is narrower than that.
pub(super) fn narrow(ty: ElementType, x: f64) -> Literal {
    match ty {
        ElementType::F64 => Literal::from_bits(ty, x.to_bits()),
        ElementType::F32 => Literal::from_bits(ty, (x as f32).to_bits().into()),
        _ => Literal::from_f64(ty, (x as f32).into()),
    }
}

fn compare(op: ScalarOp, a: Literal, b: Literal) -> bool {
    let order = match a.ty().is_float() {
        true => widen(a).partial_cmp(&widen(b)),
        false => Some(a.to_int().cmp(&b.to_int())),
    };
    order.map_or(op == Ne, |order| match op {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Lt => order.is_lt(),
        _ => order.is_le(),
    })
}

fn float(op: ScalarOp, a: f64, b: f64) -> f64 {
    match op {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => a / b,
        Rem => a % b,
        Min | Max if a.is_nan() || b.is_nan() => f64::NAN,
        Min => a.min(b),
        Max => a.max(b),
        Neg => -a,
        Abs => a.abs(),
        Sqrt => a.sqrt(),
        Floor => a.floor(),
        Ceil => a.ceil(),
        Trunc => a.trunc(),
        RoundEven => a.round_ties_even(),
        Exp => a.exp(),
        Expm1 => a.exp_m1(),
        Log => a.ln(),
        Log1p => a.ln_1p(),
        Sin => a.sin(),
        Cos => a.cos(),
        Tan => a.tan(),
        Tanh => a.tanh(),
        Erf => libm::erf(a),
        Pow => a.powf(b),
        Atan2 => a.atan2(b),
        _ => panic!("{} is not an operation on floats", op.name()),
    }
}

/// A number whose low bits are the result.
fn integer(op: ScalarOp, a: i128, b: i128, ty: ElementType) -> i128 {
    let width = ty.bits();
    let unsigned = |x: i128| x & ((1 << width) - 1);
    let shift = unsigned(b).min(width.into());
    match op {
        Add => a + b,
        Sub => a - b,
        Mul => a.wrapping_mul(b),
        Div => a.checked_div(b).unwrap_or(-1),
        Rem => a.checked_rem(b).unwrap_or(a),
        Min => a.min(b),
        Max => a.max(b),
        Neg => -a,
        Abs => a.abs(),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Not => !a,
        Shl => a << shift,
        Shr => a >> shift,
        Popcount => unsigned(a).count_ones().into(),
        LeadingZeros => (unsigned(a).leading_zeros() - (128 - width)).into(),
        DotPairs => i128::from(a as i16) * i128::from(b as i16) + (a >> 16) * (b >> 16),
        Pow if b < 0 && a.abs() != 1 => 0,
        Pow => power(a, b.unsigned_abs()),
        _ => panic!("{} is not an operation on integers", op.name()),
    }
}

/// `base` to the `exponent`, wrapped.
fn power(base: i128, exponent: u128) -> i128 {
    match exponent {
        0 => 1,
        _ if exponent % 2 == 1 => base.wrapping_mul(power(base, exponent - 1)),
        _ => power(base.wrapping_mul(base), exponent / 2),
    }
}
