//! The bit layouts of the floating-point types, and conversion to and from `f64`.

use crate::ElementType;

/// Which bit patterns of a format are not finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Specials {
    /// The top exponent holds the infinities and the NaNs.
    Ieee,
    /// No infinity; NaN has every exponent and mantissa bit set.
    NanIsAllOnes,
    /// No infinity and no negative zero, whose pattern is NaN.
    NanIsNegativeZero,
    /// Every pattern is finite.
    None,
}

/// The layout of a floating-point type: sign, exponent, mantissa, from the top bit down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    /// Bits of exponent.
    pub exponent: u32,
    /// Bits of mantissa. With none, the format holds only powers of two: no sign and no zero.
    pub mantissa: u32,
    /// The exponent field of 1.0.
    pub bias: i32,
    /// The patterns that are not finite.
    pub specials: Specials,
}

impl FloatFormat {
    /// The layout of `ty`, if it is a floating-point type.
    pub const fn of(ty: ElementType) -> Option<Self> {
        let (exponent, mantissa, bias, specials) = match ty {
            ElementType::F64 => (11, 52, 1023, Specials::Ieee),
            ElementType::F32 => (8, 23, 127, Specials::Ieee),
            ElementType::F16 => (5, 10, 15, Specials::Ieee),
            ElementType::Bf16 => (8, 7, 127, Specials::Ieee),
            ElementType::F8E5M2 => (5, 2, 15, Specials::Ieee),
            ElementType::F8E4M3Fn => (4, 3, 7, Specials::NanIsAllOnes),
            ElementType::F8E4M3Fnuz => (4, 3, 8, Specials::NanIsNegativeZero),
            ElementType::F8E5M2Fnuz => (5, 2, 16, Specials::NanIsNegativeZero),
            ElementType::F8E8M0Fnu => (8, 0, 127, Specials::NanIsAllOnes),
            ElementType::F4E2M1Fn => (2, 1, 1, Specials::None),
            ElementType::F8E3M4 => (3, 4, 3, Specials::Ieee),
            ElementType::F8E4M3 => (4, 3, 7, Specials::Ieee),
            ElementType::F8E4M3B11Fnuz => (4, 3, 11, Specials::NanIsNegativeZero),
            ElementType::F6E2M3Fn => (2, 3, 1, Specials::None),
            ElementType::F6E3M2Fn => (3, 2, 3, Specials::None),
            _ => return None,
        };
        Some(Self { exponent, mantissa, bias, specials })
    }

    /// The bit just above the exponent.
    pub const fn sign_bit(self) -> u64 {
        1 << (self.exponent + self.mantissa)
    }

    /// The pattern of the largest finite value.
    pub const fn largest(self) -> u64 {
        let ones = self.sign_bit() - 1;
        match self.specials {
            Specials::Ieee => ones - (1 << self.mantissa),
            Specials::NanIsAllOnes => ones - 1,
            Specials::NanIsNegativeZero | Specials::None => ones,
        }
    }

    /// The pattern that a NaN becomes: negative zero, where there is no NaN.
    pub const fn nan(self) -> u64 {
        match self.specials {
            Specials::Ieee => (self.largest() + 1) | 1 << (self.mantissa - 1),
            Specials::NanIsAllOnes => self.sign_bit() - 1,
            Specials::NanIsNegativeZero | Specials::None => self.sign_bit(),
        }
    }

    /// The value of a pattern, exactly.
    pub fn decode(self, bits: u64) -> f64 {
        if self.exponent == 11 {
            return f64::from_bits(bits);
        }
        let (negative, magnitude) = (bits & self.sign_bit() != 0, bits & (self.sign_bit() - 1));
        let field = (magnitude >> self.mantissa) as i32;
        let fraction = (magnitude & ((1 << self.mantissa) - 1)) as f64 / self.steps();
        let value = match self.specials {
            Specials::NanIsNegativeZero if negative && magnitude == 0 => return f64::NAN,
            Specials::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            _ if magnitude > self.largest() => f64::NAN,
            _ if field == 0 && self.mantissa > 0 => fraction * power_of_two(1 - self.bias),
            _ => (1.0 + fraction) * power_of_two(field - self.bias),
        };
        if negative { -value } else { value }
    }

    /// The pattern nearest to `value`, ties to even. What is too large becomes infinity, else
    /// NaN, else the largest value: the first of those that the format has.
    pub fn encode(self, value: f64) -> u64 {
        if self.exponent == 11 {
            return value.to_bits();
        }
        if self.mantissa == 0 {
            return self.encode_power_of_two(value);
        }
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        if value.is_nan() {
            return self.nan() | sign;
        }
        let binade = binade(value).clamp(1 - self.bias, 1000);
        let steps = (value.abs() * power_of_two(-binade) * self.steps()).round_ties_even() as u64;
        // The implicit bit in `steps`, and a carry out of the mantissa, both add to the exponent.
        let magnitude = (((binade + self.bias - 1) as u64) << self.mantissa).saturating_add(steps);
        match self.specials {
            Specials::NanIsNegativeZero if magnitude == 0 => 0,
            _ if magnitude <= self.largest() => sign | magnitude,
            Specials::Ieee => sign | (self.largest() + 1),
            Specials::None => sign | self.largest(),
            _ => sign | self.nan(),
        }
    }

    /// Ties go up, and what is too small becomes the smallest value.
    fn encode_power_of_two(self, value: f64) -> u64 {
        if value.is_nan() || value <= 0.0 {
            return self.nan();
        }
        let nearest = binade(value) + i32::from(value.to_bits() >> 51 & 1 == 1);
        ((nearest + self.bias).max(0) as u64).min(self.nan())
    }

    /// How many values lie from one power of two up to the next.
    fn steps(self) -> f64 {
        power_of_two(self.mantissa as i32)
    }
}

fn binade(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7FF) as i32 - 1023
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_narrow_pattern_survives_a_round_trip() {
        for &ty in ElementType::ALL.iter().filter(|ty| ty.is_float() && ty.bits() <= 16) {
            let format = FloatFormat::of(ty).unwrap();
            for bits in 0..1 << ty.bits() {
                let value = format.decode(bits);
                assert!(value.is_nan() || format.encode(value) == bits, "{ty} {bits:#x}");
            }
        }
    }

    #[test]
    fn rounding_agrees_with_the_platform() {
        let single = FloatFormat::of(ElementType::F32).unwrap();
        for value in [0.1, -1e-40, 1e-46, 3.4028235e38, 3.5e38, 16777217.0, f64::MAX, -0.0] {
            assert_eq!(single.encode(value), u64::from((value as f32).to_bits()), "{value}");
        }
    }

    #[test]
    fn the_largest_values_are_the_specified_ones() {
        use ElementType::*;
        let expected = [(F8E4M3Fn, 448.0), (F8E4M3Fnuz, 240.0), (F8E5M2, 57344.0), (F4E2M1Fn, 6.0)];
        let mlir = [(F8E3M4, 15.5), (F8E4M3, 240.0), (F8E4M3B11Fnuz, 30.0)];
        let six_bits = [(F6E2M3Fn, 7.5), (F6E3M2Fn, 28.0)];
        for (ty, largest) in expected.into_iter().chain(mlir).chain(six_bits) {
            let format = FloatFormat::of(ty).unwrap();
            assert_eq!(format.decode(format.largest()), largest);
        }
    }
}
