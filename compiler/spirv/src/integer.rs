//! Operations on integers and on `i1`, where SPIR-V leaves the awkward cases undefined.

use eyrie_graph::ScalarOp::{self, *};
use eyrie_types::ElementType;
use naga::{Literal, MathFunction};

use crate::scalar::{Scalar, Type, register};

/// Any operation on integers of type `element` but a comparison, a selection or a cast.
pub fn apply<'a>(op: ScalarOp, operands: &[Scalar<'a>], element: ElementType) -> Scalar<'a> {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    let result = match op {
        And | Min if element == ElementType::Bool => return a & b,
        Or | Max if element == ElementType::Bool => return a | b,
        Xor if element == ElementType::Bool => return !a.eq(b),
        Not if element == ElementType::Bool => return !a,
        Min => return a.math(MathFunction::Min, &[b]),
        Max => return a.math(MathFunction::Max, &[b]),
        And => return a & b,
        Or => return a | b,
        Xor => return a ^ b,
        Not => !a,
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Neg => -a,
        Abs if element.is_signed() => a.abs(),
        Abs => a,
        Div => quotient(a, b, element),
        // Vulkan's own remainder is undefined for a negative operand.
        Rem => a - quotient(a, b, element) * b,
        Shl | Shr => shift(op, a, b, element),
        Popcount => {
            let counts = own_words(a, element).into_iter();
            let counts = counts.map(|word| word.math(MathFunction::CountOneBits, &[]));
            counts.reduce(|sum, count| sum + count).expect("there is a word").convert(a.ty)
        }
        LeadingZeros => leading_zeros(a, element).convert(a.ty),
        DotPairs => wrap(a, ElementType::I16) * wrap(b, ElementType::I16) + (a >> 16) * (b >> 16),
        _ => unreachable!("a verified kernel has no {} of {element}", op.name()),
    };
    wrap(result, element)
}

/// The `element` whose bits are the low ones of `x`, which is as wide as its register.
pub fn wrap(x: Scalar, element: ElementType) -> Scalar {
    let (x, bits) = (x.bitcast(register(element)), i64::from(element.bits()));
    match bits {
        32.. => x,
        _ if x.ty == Type::I32 => (x << (32 - bits)) >> (32 - bits),
        _ => x & ((1 << bits) - 1),
    }
}

/// The words of `x`, without the sign that fills a narrow one's register.
pub fn own_words(x: Scalar, element: ElementType) -> Vec<Scalar> {
    match element.bits() {
        bits @ ..32 if x.ty == Type::I32 => vec![x.bitcast(Type::U32) & ((1 << bits) - 1)],
        _ => x.words(),
    }
}

/// The value of a literal, unless it is negative.
fn as_natural(x: Scalar) -> Option<u64> {
    match x.shader.as_literal(x.node)? {
        Literal::U32(n) => Some(n.into()),
        Literal::U64(n) => Some(n),
        Literal::I32(n) => n.try_into().ok(),
        Literal::I64(n) => n.try_into().ok(),
        _ => None,
    }
}

fn quotient<'a>(a: Scalar<'a>, b: Scalar<'a>, element: ElementType) -> Scalar<'a> {
    if as_natural(b).is_some_and(|divisor| divisor > 0) {
        return a / b;
    }
    let is_zero = b.eq(0);
    if !element.is_signed() {
        return (a / b.unless(is_zero, 1)).unless(is_zero, -1);
    }
    let negates = b.eq(-1);
    (a / b.unless(is_zero | negates, 1)).unless(negates, -a).unless(is_zero, -1)
}

fn shift<'a>(op: ScalarOp, a: Scalar<'a>, b: Scalar<'a>, element: ElementType) -> Scalar<'a> {
    let by = |amount: Scalar<'a>| if op == Shl { a << amount } else { a >> amount };
    let last = i64::from(element.bits()) - 1;
    if let Some(amount) = as_natural(b).filter(|&amount| amount <= last as u64) {
        return by(a.shader.literal(Type::U32, amount));
    }
    let amount = b.bitcast(if b.is_wide() { Type::U64 } else { Type::U32 });
    let is_beyond = amount.gt(last);
    let shifted = by(amount.convert(Type::U32).unless(is_beyond, last));
    if op == Shr && element.is_signed() { shifted } else { shifted.unless(is_beyond, 0) }
}

fn leading_zeros(x: Scalar, element: ElementType) -> Scalar {
    let count = |word| Scalar::math(word, MathFunction::CountLeadingZeros, &[]);
    match own_words(x, element)[..] {
        [low, high] => count(high).unless(high.eq(0), count(low) + 32),
        ref word => count(word[0]) - (32 - i64::from(element.bits())),
    }
}
