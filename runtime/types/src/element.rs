//! The types that a tensor's elements can have.

use std::fmt;

/// The kind of number that an element is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Category {
    /// False or true, stored as 0 or 1.
    Bool,
    /// A two's-complement integer.
    Signed,
    /// An integer that is never negative.
    Unsigned,
    /// A binary floating-point number.
    Float,
    /// Two floats: the real part, then the imaginary one.
    Complex,
}

macro_rules! element_types {
    ($($variant:ident $name:literal $category:ident $bits:literal,)*) => {
        /// The type of a tensor's elements.
        ///
        /// A type of fewer than 8 bits takes a whole byte in a tensor. Such an integer is
        /// extended to the byte (`i4` −1 is `0xFF`), and such a float sits in the low bits.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl ElementType {
            /// Every element type.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that values and IR use, which is MLIR's.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The kind of number.
            pub const fn category(self) -> Category {
                match self { $(Self::$variant => Category::$category,)* }
            }

            /// How many bits carry the value.
            pub const fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits,)* }
            }
        }
    };
}

// Modules store a type as its position here, so a new one goes at the end.
element_types! {
    Bool "i1" Bool 1,
    I8 "i8" Signed 8,
    I16 "i16" Signed 16,
    I32 "i32" Signed 32,
    I64 "i64" Signed 64,
    U8 "ui8" Unsigned 8,
    U16 "ui16" Unsigned 16,
    U32 "ui32" Unsigned 32,
    U64 "ui64" Unsigned 64,
    F16 "f16" Float 16,
    Bf16 "bf16" Float 16,
    F32 "f32" Float 32,
    F64 "f64" Float 64,
    I2 "i2" Signed 2,
    I4 "i4" Signed 4,
    U2 "ui2" Unsigned 2,
    U4 "ui4" Unsigned 4,
    F8E4M3Fn "f8E4M3FN" Float 8,
    F8E4M3Fnuz "f8E4M3FNUZ" Float 8,
    F8E5M2 "f8E5M2" Float 8,
    F8E5M2Fnuz "f8E5M2FNUZ" Float 8,
    F8E8M0Fnu "f8E8M0FNU" Float 8,
    F4E2M1Fn "f4E2M1FN" Float 4,
    F8E3M4 "f8E3M4" Float 8,
    F8E4M3 "f8E4M3" Float 8,
    F8E4M3B11Fnuz "f8E4M3B11FNUZ" Float 8,
    F6E2M3Fn "f6E2M3FN" Float 6,
    F6E3M2Fn "f6E3M2FN" Float 6,
    ComplexF32 "complex<f32>" Complex 64,
    ComplexF64 "complex<f64>" Complex 128,
}

impl ElementType {
    /// The type with this [name](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.name() == name)
    }

    /// The type of a complex type's two parts. Any other type is its own.
    pub const fn part(self) -> Self {
        match self {
            Self::ComplexF32 => Self::F32,
            Self::ComplexF64 => Self::F64,
            real => real,
        }
    }

    /// The complex type whose parts have this type, if there is one.
    pub const fn complex(self) -> Option<Self> {
        match self {
            Self::F32 => Some(Self::ComplexF32),
            Self::F64 => Some(Self::ComplexF64),
            _ => None,
        }
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        matches!(self.category(), Category::Complex)
    }

    /// How many bytes an element takes in a tensor.
    pub const fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// Whether this is a real floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.category(), Category::Float)
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self.category(), Category::Signed)
    }

    /// Whether this is a signed or an unsigned integer type. `i1` is neither.
    pub const fn is_integer(self) -> bool {
        matches!(self.category(), Category::Signed | Category::Unsigned)
    }
}

/// What only eyrie asks of an [`ElementType`].
pub trait ElementTypeExt: Sized {
    /// Every type but the complex ones: those that a graph computes with.
    fn real() -> impl Iterator<Item = Self> + Clone;

    /// The number that a module stores for this type.
    fn code(self) -> u8;

    /// The type with this [code](Self::code).
    fn from_code(code: impl TryInto<usize>) -> Option<Self>;
}

impl ElementTypeExt for ElementType {
    fn real() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied().filter(|ty| !ty.is_complex())
    }

    fn code(self) -> u8 {
        self as u8
    }

    fn from_code(code: impl TryInto<usize>) -> Option<Self> {
        Self::ALL.get(code.try_into().ok()?).copied()
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A Rust type whose values are laid out as the elements of a tensor. `[f32; 2]` and `[f64; 2]` are
/// the complex types. Only eyrie implements it.
pub trait Element: sealed::Plain + Copy + Send + Sync + 'static {
    /// The element type that it stands for.
    const TYPE: ElementType;
}

/// An [`Element`] of which any bits are a value, so that a kernel may write it: all but `bool`.
pub trait Number: Element + sealed::AnyBits {}

mod sealed {
    pub trait Plain: bytemuck::NoUninit + bytemuck::CheckedBitPattern {}
    pub trait AnyBits: bytemuck::Pod {}
}

impl sealed::Plain for bool {}

impl Element for bool {
    const TYPE: ElementType = ElementType::Bool;
}

macro_rules! numbers {
    ($($rust:ty => $variant:ident),*) => {$(
        impl sealed::Plain for $rust {}
        impl sealed::AnyBits for $rust {}
        impl Element for $rust { const TYPE: ElementType = ElementType::$variant; }
        impl Number for $rust {}
    )*};
}

numbers! {
    i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32,
    u64 => U64, half::f16 => F16, half::bf16 => Bf16, f32 => F32, f64 => F64,
    [f32; 2] => ComplexF32, [f64; 2] => ComplexF64
}
