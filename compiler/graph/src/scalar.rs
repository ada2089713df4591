//! The operations on single elements, and their meaning on every target.
//!
//! Integers wrap. Floats round to nearest, ties to even, after every operation. An operation on
//! a float type narrower than `f32` is done in `f32`, and its result rounded to the narrow type.

use eyrie_types::ElementType;

/// The element types that an operation takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Domain {
    Any,
    Number,
    Float,
    Integer,
    Bits,
    I32,
    F32,
}

macro_rules! scalar_ops {
    ($($(#[$doc:meta])* $variant:ident $name:literal $arity:literal $domain:ident,)*) => {
        /// An operation on elements. Operands and result have one type, except as noted.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum ScalarOp {
            $($(#[$doc])* $variant,)*
        }

        impl ScalarOp {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in text.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// How many operands it takes.
            pub fn arity(self) -> usize {
                match self { $(Self::$variant => $arity,)* }
            }

            fn domain(self) -> Domain {
                match self { $(Self::$variant => Domain::$domain,)* }
            }
        }
    };
}

scalar_ops! {
    Add "add" 2 Number,
    Sub "sub" 2 Number,
    Mul "mul" 2 Number,
    /// Integers truncate; `x / 0` has every bit set, and `MIN / -1` is `MIN`.
    Div "div" 2 Number,
    /// Has the sign of the dividend, and is exact for floats. For integers, `x % 0` is `x`.
    Rem "rem" 2 Number,
    /// NaN if either operand is. Which of two zeros it gives is unspecified.
    Min "min" 2 Any,
    /// NaN if either operand is. Which of two zeros it gives is unspecified.
    Max "max" 2 Any,
    Neg "neg" 1 Number,
    Abs "abs" 1 Number,
    /// `a * b + c`, rounded once.
    Fma "fma" 3 Float,
    Sqrt "sqrt" 1 Float,
    Floor "floor" 1 Float,
    Ceil "ceil" 1 Float,
    Trunc "trunc" 1 Float,
    RoundEven "round_even" 1 Float,

    And "and" 2 Bits,
    Or "or" 2 Bits,
    Xor "xor" 2 Bits,
    Not "not" 1 Bits,
    /// The amount is read as unsigned; the type's width or more gives 0.
    Shl "shl" 2 Integer,
    /// Arithmetic for a signed type. The type's width or more shifts every bit out.
    Shr "shr" 2 Integer,
    Popcount "popcount" 1 Integer,
    LeadingZeros "leading_zeros" 1 Integer,
    /// Reads each `i32` as two `i16`, and adds the product of the low halves to that of the high.
    DotPairs "dot_pairs" 2 I32,
    /// Reads the first `i32` as four `ui8` and the second as four `i8`, and adds their four
    /// products to the third.
    DotQuads "dot_quads" 3 I32,
    /// As `DotQuads`, but the bytes of the first are `i8` too.
    DotSignedQuads "dot_signed_quads" 3 I32,
    /// Reads the bits of the first two as two `bf16` each. Adds the product of the high halves to
    /// the third, and then that of the low, as `Fma` does. Subnormals may count as zero.
    DotBf16 "dot_bf16" 3 F32,

    /// Gives `i1`, like the other comparisons. Only `Ne` holds for a NaN.
    Eq "eq" 2 Any,
    Ne "ne" 2 Any,
    Lt "lt" 2 Any,
    Le "le" 2 Any,
    /// The second operand if the first, an `i1`, is true, else the third.
    Select "select" 3 Any,
    /// The same value in the result's type, as [`Literal::cast`](crate::Literal::cast) gives it.
    Cast "cast" 1 Any,
    /// The same bits in another type of that width.
    Bitcast "bitcast" 1 Any,

    Exp "exp" 1 Float,
    Expm1 "expm1" 1 Float,
    Log "log" 1 Float,
    Log1p "log1p" 1 Float,
    Sin "sin" 1 Float,
    Cos "cos" 1 Float,
    Tan "tan" 1 Float,
    Tanh "tanh" 1 Float,
    Erf "erf" 1 Float,
    /// As C's `pow` for floats. An integer to a negative power is 0, unless it is 1 or −1.
    Pow "pow" 2 Number,
    /// The angle of the point whose `y` is the first operand, as C's `atan2`.
    Atan2 "atan2" 2 Float,
}

impl ScalarOp {
    /// About how many instructions one that [is transcendental](Self::is_transcendental) takes.
    pub const POLYNOMIAL_COST: usize = 16;

    /// Whether the result is an `i1` that compares the operands.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le)
    }

    /// Whether code generation expands it to a polynomial, so that it costs tens of instructions.
    pub fn is_transcendental(self) -> bool {
        self >= Self::Exp
    }

    /// The type of the result. The two casts have none: theirs is stated with them.
    pub fn result_type(self, operands: &[ElementType]) -> Option<ElementType> {
        match self {
            Self::Cast | Self::Bitcast => None,
            _ if self.is_comparison() => Some(ElementType::Bool),
            _ => operands.last().copied(),
        }
    }

    /// Whether the operation is defined from these types to that one.
    pub fn accepts(self, operands: &[ElementType], result: ElementType) -> bool {
        let values = match (self, operands) {
            _ if operands.len() != self.arity() => return false,
            (Self::Cast, _) => return true,
            (Self::Bitcast, [from]) => return from.bits() == result.bits(),
            (Self::Select, [ElementType::Bool, values @ ..]) => values,
            (Self::Select, _) => return false,
            _ => operands,
        };
        let ty = values[0];
        let in_domain = match self.domain() {
            Domain::Any => true,
            Domain::Number => ty != ElementType::Bool,
            Domain::Float => ty.is_float(),
            Domain::Integer => ty.is_integer(),
            Domain::I32 => ty == ElementType::I32,
            Domain::F32 => ty == ElementType::F32,
            Domain::Bits => !ty.is_float(),
        };
        in_domain && values.iter().all(|&t| t == ty) && self.result_type(operands) == Some(result)
    }
}
