//! Random elements for inputs and constants.

use eyrie_graph::{ElementType, Literal, Tensor, TensorExt};
use fastrand::Rng;

/// What a tensor is filled with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    /// Whole numbers up to 3 for a float, and anything for an integer: sums of these are exact.
    Small,
    /// Fractions, with some infinities, NaNs and extremes.
    Wild,
    /// Anything between this and its negative.
    Uniform(f64),
}

impl Data {
    pub fn element(self, random: &mut Rng, ty: ElementType) -> Literal {
        let number = match self {
            Data::Uniform(most) => (2.0 * random.f64() - 1.0) * most,
            _ if !ty.is_float() && random.bool() => return Literal::from_bits(ty, random.u64(..)),
            _ if !ty.is_float() => return Literal::from_bits(ty, random.i64(-3..=3) as u64),
            Data::Small => random.i8(-3..=3).into(),
            Data::Wild => match random.u16(..1000) {
                0 => f64::NAN,
                1 => f64::INFINITY,
                2 => f64::NEG_INFINITY,
                3..6 => return Literal::from_bits(ty, random.u64(..)),
                6..300 => f64::from(random.i8(-8..=8)) / 2.0,
                _ => (random.f64() - 0.5) * 20.0,
            },
        };
        Literal::from_f64(ty, number)
    }

    pub fn tensor(self, random: &mut Rng, ty: ElementType, shape: &[usize]) -> Tensor {
        let elements = (0..shape.iter().product()).map(|_: usize| self.element(random, ty));
        Tensor::from_literals(ty, shape, elements).expect("there is an element for each place")
    }
}
