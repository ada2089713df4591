//! A shader's scalars, with SPIR-V's own operations as operators.

use std::ops;

use eyrie_types::ElementType;
use naga::{
    BinaryOperator, Expression, Literal, MathFunction, ScalarKind, TypeInner, UnaryOperator,
    VectorSize,
};

use crate::shader::{Node, Shader};

pub type Type = naga::Scalar;

/// A `bool`, or a number of 32 or 64 bits.
#[derive(Clone, Copy)]
pub struct Scalar<'a> {
    pub shader: &'a Shader,
    pub node: Node,
    pub ty: Type,
}

/// What holds an element. A narrow integer is extended as its sign says, and an `f16` is its bits.
pub fn register(element: ElementType) -> Type {
    let width = element.bytes().max(4) as u8;
    match element {
        ElementType::Bool => Type::BOOL,
        ElementType::F32 | ElementType::F64 => Type { kind: ScalarKind::Float, width },
        _ if element.is_integer() && element.is_signed() => Type { kind: ScalarKind::Sint, width },
        _ => Type { kind: ScalarKind::Uint, width },
    }
}

impl Shader {
    /// The scalar with the low ones of these `bits`.
    pub fn literal(&self, ty: Type, bits: u64) -> Scalar<'_> {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        let literal = match ty {
            Type::BOOL => Literal::Bool(bits != 0),
            Type::U32 => Literal::U32(bits as u32),
            Type::I32 => Literal::I32(bits as i32),
            Type::U64 => Literal::U64(bits),
            Type::I64 => Literal::I64(bits as i64),
            Type::F32 if single.is_finite() => Literal::F32(single),
            Type::F64 if double.is_finite() => Literal::F64(double),
            // naga has no literal for an infinity or a NaN.
            _ => {
                let words = [bits, bits >> 32].map(|word| self.literal(Type::U32, word));
                return Scalar::from_words(&words[..usize::from(ty.width / 4)], ty);
            }
        };
        self.scalar(Expression::Literal(literal), ty)
    }
}

/// A scalar, or a number that takes the type of the scalar beside it.
pub trait Operand<'a>: Copy {
    fn beside(self, like: Scalar<'a>) -> Scalar<'a>;
}

impl<'a> Operand<'a> for Scalar<'a> {
    fn beside(self, _: Scalar<'a>) -> Scalar<'a> {
        self
    }
}

impl<'a> Operand<'a> for i64 {
    fn beside(self, like: Scalar<'a>) -> Scalar<'a> {
        like.shader.literal(like.ty, self as u64)
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, like: Scalar<'a>) -> Scalar<'a> {
        let bits = if like.is_wide() { self.to_bits() } else { (self as f32).to_bits().into() };
        like.shader.literal(like.ty, bits)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'a, T: Operand<'a>> ops::$trait<T> for Scalar<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(BinaryOperator::$op, other.beside(self), self.ty)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
    BitAnd bitand And,
    BitOr bitor InclusiveOr,
    BitXor bitxor ExclusiveOr,
}

macro_rules! shifts {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        /// The amount is a `u32`, below the width.
        impl<'a, T: Operand<'a>> ops::$trait<T> for Scalar<'a> {
            type Output = Self;

            fn $method(self, amount: T) -> Self {
                let amount = amount.beside(Scalar { ty: Type::U32, ..self });
                match self.shader.as_literal(amount.node) {
                    Some(Literal::U32(0)) => self,
                    _ => self.binary(BinaryOperator::$op, amount, self.ty),
                }
            }
        }
    )*};
}

shifts! {
    Shl shl ShiftLeft,
    Shr shr ShiftRight,
}

impl ops::Neg for Scalar<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        match self.ty.kind {
            ScalarKind::Float => self.unary(UnaryOperator::Negate),
            _ => self.number(0) - self,
        }
    }
}

impl ops::Not for Scalar<'_> {
    type Output = Self;

    fn not(self) -> Self {
        match self.ty {
            Type::BOOL => self.unary(UnaryOperator::LogicalNot),
            _ => self.unary(UnaryOperator::BitwiseNot),
        }
    }
}

impl<'a> Scalar<'a> {
    pub fn is_wide(self) -> bool {
        self.ty.width == 8
    }

    /// `number` in this scalar's type.
    pub fn number(self, number: impl Operand<'a>) -> Self {
        number.beside(self)
    }

    pub fn eq(self, other: impl Operand<'a>) -> Self {
        self.binary(BinaryOperator::Equal, other.beside(self), Type::BOOL)
    }

    pub fn lt(self, other: impl Operand<'a>) -> Self {
        self.binary(BinaryOperator::Less, other.beside(self), Type::BOOL)
    }

    pub fn le(self, other: impl Operand<'a>) -> Self {
        self.binary(BinaryOperator::LessEqual, other.beside(self), Type::BOOL)
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        other.beside(self).lt(self)
    }

    pub fn ge(self, other: impl Operand<'a>) -> Self {
        other.beside(self).le(self)
    }

    pub fn is_nan(self) -> Self {
        let (fun, argument) = (naga::RelationalFunction::IsNan, self.node);
        self.shader.scalar(Expression::Relational { fun, argument }, Type::BOOL)
    }

    pub fn abs(self) -> Self {
        self.math(MathFunction::Abs, &[])
    }

    /// This scalar, but `replacement` where `condition` holds.
    pub fn unless(self, condition: Self, replacement: impl Operand<'a>) -> Self {
        let (condition, accept) = (condition.node, replacement.beside(self).node);
        self.shader.scalar(Expression::Select { condition, accept, reject: self.node }, self.ty)
    }

    /// A function of this scalar and `others`, with a result of its type.
    pub fn math(self, fun: MathFunction, others: &[Self]) -> Self {
        let [arg1, arg2, arg3] = [0, 1, 2].map(|n| others.get(n).map(|other| other.node));
        self.shader.scalar(Expression::Math { fun, arg: self.node, arg1, arg2, arg3 }, self.ty)
    }

    /// The same value in another type. An integer is extended as its own sign says, or wrapped.
    pub fn convert(self, target: Type) -> Self {
        let is_integer = |ty: Type| matches!(ty.kind, ScalarKind::Sint | ScalarKind::Uint);
        if self.ty == target {
            self
        } else if (self.ty, target) == (Type::I32, Type::I64) {
            // Mesa 22 narrows a comparison of `OpSConvert` with a literal, and gets it wrong.
            Self::from_words(&[self, self >> 31].map(|word| word.bitcast(Type::U32)), target)
        } else if self.ty.kind != target.kind && is_integer(self.ty) && is_integer(target) {
            self.convert(Type { width: target.width, ..self.ty }).bitcast(target)
        } else {
            self.shader.scalar(Expression::As { expr: self.node, target }, target)
        }
    }

    pub fn bitcast(self, ty: Type) -> Self {
        if self.ty == ty { self } else { Self::from_bits(self.shader, self.node, ty) }
    }

    /// Its one or two words, the low one first.
    pub fn words(self) -> Vec<Self> {
        if !self.is_wide() {
            return vec![self.bitcast(Type::U32)];
        }
        let ty = self.shader.words(VectorSize::Bi);
        let pair = self.shader.node(Expression::Bitcast { expr: self.node, ty });
        (0..2).map(|n| self.shader.component(pair, n)).collect()
    }

    pub fn from_words(words: &[Self], ty: Type) -> Self {
        match words {
            [word] => word.bitcast(ty),
            _ => {
                Self::from_bits(words[0].shader, words[0].shader.compose(VectorSize::Bi, words), ty)
            }
        }
    }

    fn from_bits(shader: &'a Shader, expr: Node, ty: Type) -> Self {
        shader.scalar(Expression::Bitcast { expr, ty: shader.ty(TypeInner::Scalar(ty)) }, ty)
    }

    fn unary(self, op: UnaryOperator) -> Self {
        self.shader.scalar(Expression::Unary { op, expr: self.node }, self.ty)
    }

    fn binary(self, op: BinaryOperator, other: Self, ty: Type) -> Self {
        self.shader.scalar(Expression::Binary { op, left: self.node, right: other.node }, ty)
    }
}
