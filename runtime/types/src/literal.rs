//! One element, of any real type.

use std::fmt;

use crate::{Category, ElementType, FloatFormat};

/// One element of any real type. Two are equal if their bits are, so NaN equals itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    ty: ElementType,
    bits: u64,
}

impl Literal {
    /// The element whose pattern is the low bits of `bits`.
    pub fn from_bits(ty: ElementType, bits: u64) -> Self {
        let spare = 64 - ty.bits();
        let bits = match ty.is_signed() {
            true => ((bits << spare) as i64 >> spare) as u64,
            false => bits << spare >> spare,
        };
        Self { ty, bits }
    }

    /// `value` rounded to a float type, wrapped to an integer type, or compared with zero.
    pub fn from_int(ty: ElementType, value: i128) -> Self {
        match ty.category() {
            Category::Bool => Self::from_bits(ty, u64::from(value != 0)),
            Category::Float if ty == ElementType::F64 => Self::from_f64(ty, value as f64),
            Category::Float => {
                // Rounding to odd first keeps the second rounding from meeting a false tie.
                let magnitude = value.unsigned_abs();
                let dropped = (128 - magnitude.leading_zeros()).saturating_sub(53);
                let inexact = u128::from(magnitude & ((1 << dropped) - 1) != 0);
                let odd = ((magnitude >> dropped | inexact) << dropped) as f64;
                Self::from_f64(ty, if value < 0 { -odd } else { odd })
            }
            _ => Self::from_bits(ty, value as u64),
        }
    }

    /// `value` rounded to a float type, truncated and saturated to an integer type (NaN gives
    /// zero), or compared with zero.
    pub fn from_f64(ty: ElementType, value: f64) -> Self {
        match FloatFormat::of(ty) {
            Some(format) => Self::from_bits(ty, format.encode(value)),
            None if ty == ElementType::Bool => Self::from_bits(ty, u64::from(value != 0.0)),
            None => {
                let (lowest, highest) = (Self::lowest(ty).to_int(), Self::highest(ty).to_int());
                Self::from_int(ty, (value as i128).clamp(lowest, highest))
            }
        }
    }

    /// The element whose bits are all clear.
    pub fn zero(ty: ElementType) -> Self {
        Self { ty, bits: 0 }
    }

    /// The least element: negative infinity, where the type has it.
    pub fn lowest(ty: ElementType) -> Self {
        match ty.category() {
            Category::Float if ty == ElementType::F8E8M0Fnu => Self::zero(ty),
            Category::Float => Self::from_f64(ty, -Self::highest(ty).to_f64()),
            Category::Signed => Self::from_bits(ty, 1 << (ty.bits() - 1)),
            _ => Self::zero(ty),
        }
    }

    /// The greatest element: infinity, where the type has it.
    pub fn highest(ty: ElementType) -> Self {
        let bits = match FloatFormat::of(ty) {
            Some(format) => format.largest() + u64::from(format.specials == crate::Specials::Ieee),
            None if ty.is_signed() => (1 << (ty.bits() - 1)) - 1,
            None => u64::MAX,
        };
        Self::from_bits(ty, bits)
    }

    /// The element's type.
    pub fn ty(self) -> ElementType {
        self.ty
    }

    /// The pattern, sign-extended if the type is a signed integer.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The value, rounded only if it is an integer of more than 53 bits.
    pub fn to_f64(self) -> f64 {
        match FloatFormat::of(self.ty) {
            Some(format) => format.decode(self.bits),
            None => self.to_int() as f64,
        }
    }

    /// The value, truncated if it is a float.
    pub fn to_int(self) -> i128 {
        match self.ty.category() {
            Category::Float => self.to_f64() as i128,
            Category::Signed => (self.bits as i64).into(),
            _ => self.bits.into(),
        }
    }

    /// The value in another type, as [`from_int`](Self::from_int) or
    /// [`from_f64`](Self::from_f64) gives it.
    pub fn cast(self, ty: ElementType) -> Self {
        match self.ty.is_float() {
            true => Self::from_f64(ty, self.to_f64()),
            false => Self::from_int(ty, self.to_int()),
        }
    }
}

impl fmt::Display for Literal {
    /// The shortest text that reads back as the same value.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            ElementType::F64 => write!(f, "{:?}", self.to_f64()),
            ty if ty.is_float() => write!(f, "{:?}", self.to_f64() as f32),
            _ => write!(f, "{}", self.to_int()),
        }
    }
}
