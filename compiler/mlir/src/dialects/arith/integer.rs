//! Arithmetic on signless integers. An index stays a size for as long as sizes can express it.

use eyrie_graph::formula;

use super::FLAGGED;
use super::cast::{self, Sign};
use crate::formulas::operation::{integers, pair};
use crate::formulas::{bits, element};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Integer {
    Add,
    Sub,
    Mul,
    /// Rounds towards zero.
    Div,
    /// What [`Div`](Self::Div) leaves.
    Rem,
    FloorDiv,
    /// What [`FloorDiv`](Self::FloorDiv) leaves.
    Mod,
    CeilDiv,
    Min,
    Max,
    Shl,
    Shr,
    And,
    Or,
    Xor,
}

/// Entries whose formula is an [`Integer`] operation.
macro_rules! integer_entries {
    ($syntax:expr; $($name:literal $op:ident $sign:ident,)*) => {
        &[$(Entry::elementwise($name, $syntax, |p| Integer::$op.of_operands(p, Sign::$sign))),*]
    };
}
pub(crate) use integer_entries;

pub const ENTRIES: &[Entry] = integer_entries! { FLAGGED;
    "arith.addi" Add Signed,
    "arith.subi" Sub Signed,
    "arith.muli" Mul Signed,
    "arith.divsi" Div Signed,
    "arith.divui" Div Unsigned,
    "arith.remsi" Rem Signed,
    "arith.remui" Rem Unsigned,
    "arith.floordivsi" FloorDiv Signed,
    "arith.ceildivsi" CeilDiv Signed,
    "arith.ceildivui" CeilDiv Unsigned,
    "arith.minsi" Min Signed,
    "arith.minui" Min Unsigned,
    "arith.maxsi" Max Signed,
    "arith.maxui" Max Unsigned,
    "arith.shli" Shl Signed,
    "arith.shrsi" Shr Signed,
    "arith.shrui" Shr Unsigned,
    "arith.andi" And Signed,
    "arith.ori" Or Signed,
    "arith.xori" Xor Signed,
};

pub const EXTENDED: &[Entry] = &[
    Entry::elementwise_many("arith.addui_extended", WITH_CARRY, |p| with_carry(p, ScalarOp::Add)),
    Entry::elementwise_many("arith.subui_extended", WITH_CARRY, |p| with_carry(p, ScalarOp::Sub)),
    Entry::elementwise_many("arith.mulsi_extended", TWO_HALVES, |p| halves(p, Sign::Signed)),
    Entry::elementwise_many("arith.mului_extended", TWO_HALVES, |p| halves(p, Sign::Unsigned)),
];

const WITH_CARRY: Syntax = Format("% , % <attrs> : <result> , <result>");
const TWO_HALVES: Syntax = Custom(|p, op| {
    p.format(op, "% , % <attrs> : <result>")?;
    op.result_types.extend_from_within(..);
    Ok(())
});

/// The size that an `index` or an `i64` is known to be.
pub fn as_size(e: &BodyBuilder, x: &Element) -> Option<Size> {
    match *x {
        Element::Index(ref size) => Some(size.clone()),
        Element::Real(x) if e.ty(x) == ElementType::I64 => match e.node(x) {
            eyrie_graph::Node::Index(size) => Some(size.clone()),
            eyrie_graph::Node::Literal(literal) => Some((literal.bits() as i64).into()),
            _ => None,
        },
        _ => None,
    }
}

/// Whether to go on computing with `size`. Sizes are simplified as if they could not wrap.
fn is_tame(size: &Size) -> bool {
    let mut numbers =
        size.terms().iter().map(|term| term.coefficient()).chain([size.constant_term()]);
    numbers.all(|number| i32::try_from(number).is_ok())
        && size.is_short()
        && size.is_arithmetic_on_sizes()
}

impl Integer {
    pub fn of_operands(self, p: &mut Point, sign: Sign) -> Result<Element> {
        let [a, b] = pair(p)?;
        let first = p.real_of(&a)?;
        p.ensure(!p.ty(first).is_float(), "the operands must be integers")?;
        Ok(self.apply(p, sign, &a, &b))
    }

    /// The operation on two integers of one type.
    pub fn apply(self, e: &mut BodyBuilder, sign: Sign, a: &Element, b: &Element) -> Element {
        let suits = |size: &Size| is_tame(size) && (sign == Sign::Signed || size.is_nonnegative());
        let [left, right] = [a, b].map(|x| as_size(e, x).filter(suits));
        match left.zip(right).and_then(|(a, b)| self.on_sizes(&a, &b)) {
            Some(size) => size.into(),
            None => {
                let [a, b] = [a, b].map(|x| element::re(e, x));
                self.on_scalars(e, sign, a, b).into()
            }
        }
    }

    pub fn on_sizes(self, a: &Size, b: &Size) -> Option<Size> {
        let power = || b.as_usize().filter(|&bits| bits < 32).map(|bits| 1i64 << bits);
        let divides = b.is_nonnegative() && *b != 0;
        Some(match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div if divides && a.is_nonnegative() => a.floor_div(b),
            Self::Rem if divides && a.is_nonnegative() => a.modulo(b),
            Self::FloorDiv if divides => a.floor_div(b),
            Self::Mod if divides => a.modulo(b),
            Self::CeilDiv if divides => a.ceil_div(b),
            Self::Min => a.at_most(b),
            Self::Max => a.at_least(b),
            Self::Shl => a * power()?,
            Self::Shr => a.floor_div(power()?),
            _ => return None,
        })
    }

    pub fn on_scalars(self, e: &mut BodyBuilder, sign: Sign, a: Scalar, b: Scalar) -> Scalar {
        let ty = e.ty(a);
        match (self, ty) {
            (Self::And, _) | (Self::Mul, ElementType::Bool) => return e.and(a, b),
            (Self::Xor, _) | (Self::Add | Self::Sub, ElementType::Bool) => return e.xor(a, b),
            (Self::Or, _) => return e.or(a, b),
            _ => {}
        }
        let [a, b] = [a, b].map(|x| sign.number(e, x));
        let result = match self {
            Self::Add => e.add(a, b),
            Self::Sub => e.sub(a, b),
            Self::Mul => e.mul(a, b),
            Self::Div => e.div(a, b),
            Self::Rem => e.rem(a, b),
            Self::Min => e.min(a, b),
            Self::Max => e.max(a, b),
            Self::Shl => e.shl(a, b),
            Self::Shr => e.shr(a, b),
            _ => self.rounded_quotient(e, a, b),
        };
        cast::convert(e, result, ty, sign)
    }

    /// A truncated quotient is one off where it is inexact, on one side of zero.
    fn rounded_quotient(self, e: &mut BodyBuilder, a: Scalar, b: Scalar) -> Scalar {
        let (quotient, rest) = (e.div(a, b), e.rem(a, b));
        let is_inexact = formula!(e, ne(rest, 0.0));
        let is_negative = formula!(e, xor(lt(rest, 0.0), lt(b, 0.0)));
        let rounded_up = e.and(is_inexact, is_negative);
        match self {
            Self::FloorDiv => formula!(e, select(rounded_up, sub(quotient, 1.0), quotient)),
            Self::Mod => formula!(e, select(rounded_up, add(rest, b), rest)),
            _ => formula!(e, select(xor(is_inexact, rounded_up), add(quotient, 1.0), quotient)),
        }
    }
}

/// A sum or a difference, and whether it wrapped.
fn with_carry(p: &mut Point, op: ScalarOp) -> Result<Vec<Element>> {
    let [a, b] = integers(p)?;
    let result = p.apply(op, &[a, b]);
    let [less, more] = if op == ScalarOp::Add { [result, a] } else { [a, b] };
    let [less, more] = [less, more].map(|x| bits::as_unsigned(p, x));
    Ok(vec![result.into(), p.lt(less, more).into()])
}

/// The lower and the upper half of a whole product.
fn halves(p: &mut Point, sign: Sign) -> Result<Vec<Element>> {
    let [a, b] = integers(p)?;
    let (ty, [x, y]) = (p.ty(a), [a, b].map(|x| sign.number(p, x)));
    let high = bits::multiply_high(p, x, y);
    Ok(vec![p.mul(a, b).into(), bits::reinterpret(p, high, ty).into()])
}
