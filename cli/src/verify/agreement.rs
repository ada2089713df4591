//! How near a result must be to the reference interpreter's.
//!
//! A sum's rounding error goes with the size of its terms, not of its value. So an element's error
//! is relative to its own magnitude plus one that is typical of its tensor.

use eyrie_runtime::Value;
use eyrie_types::{ElementType, Literal, Tensor, TensorExt};

use crate::values::compare::{distance_within, value_difference_by};
use crate::values::tensors;

/// What a tensor of nothing but cancelled sums is measured against.
const LEAST_TYPICAL: f64 = 1e-3;

/// So many elements tell a tensor's typical magnitude.
const MOST_SAMPLES: usize = 1 << 16;

pub struct Agreement {
    /// The largest relative error of a finite float.
    pub error: f64,
    /// How many floats the interpreter gives as NaN. Nearly any fault leaves those as they are.
    pub nans: usize,
    /// How the result differs, if it does, as the rest of a sentence about it.
    pub difference: Option<String>,
}

impl Agreement {
    pub fn of_values(actual: &Value, expected: &Value, tolerance: f64) -> Self {
        let mut error = 0.0_f64;
        for (actual, expected) in tensors(actual).iter().zip(tensors(expected)) {
            let (actual, expected) = (actual.to_parts(), expected.to_parts());
            if actual.shape() == expected.shape() && expected.element_type().is_float() {
                let typical = typical(&expected);
                let pairs = actual.literals().map(Literal::to_f64).zip(expected.literals());
                let errors =
                    pairs.map(|(a, e)| (a - e.to_f64()).abs() / (e.to_f64().abs() + typical));
                error = errors.filter(|it| it.is_finite()).fold(error, f64::max);
            }
        }
        let difference = value_difference_by(actual, expected, &|expected| {
            let typical = typical(expected);
            Box::new(move |a, e| distance_within(a, e, tolerance, typical))
        });
        let floats = tensors(expected)
            .iter()
            .map(Tensor::to_parts)
            .filter(|it| it.element_type().is_float());
        let nans = floats.map(|it| it.literals().filter(|x| x.to_f64().is_nan()).count()).sum();
        Self { error, nans, difference }
    }
}

/// The tolerance of the coarsest of the float types that a function computes in.
pub fn usual_tolerance(types: impl IntoIterator<Item = ElementType>) -> f64 {
    let of = |element| match element {
        ElementType::F64 => 1e-9,
        ElementType::F32 => 1e-3,
        ElementType::F16 => 2e-2,
        _ => 1e-1,
    };
    types.into_iter().map(of).fold(0.0, f64::max)
}

/// The root mean square, unless a few huge values or a mask's fill value would make it hide errors
/// in the rest: it is at most 16 times the median of the distinct magnitudes.
fn typical(tensor: &Tensor) -> f64 {
    if !tensor.element_type().is_float() {
        return 0.0;
    }
    // An odd step does not stay in one column of a power of two.
    let samples = tensor.literals().step_by((tensor.len() / MOST_SAMPLES) | 1);
    let mut sizes = Vec::from_iter(samples.map(|x| x.to_f64().abs()).filter(|x| x.is_finite()));
    let rms = (sizes.iter().map(|x| x * x).sum::<f64>() / sizes.len() as f64).sqrt();
    sizes.sort_by(f64::total_cmp);
    sizes.dedup();
    let median = sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);
    rms.min(16.0 * median).max(LEAST_TYPICAL)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::text::parse;

    fn agrees(actual: &str, expected: &str) -> bool {
        let [actual, expected] = [actual, expected].map(|it| Value::Tensor(parse(it).unwrap()));
        Agreement::of_values(&actual, &expected, 1e-3).difference.is_none()
    }

    #[test]
    fn an_error_is_measured_against_its_tensor() {
        assert!(agrees("4xf32=1000 -2000 3000 0.5", "4xf32=1000 -2000 3000 0"));
        assert!(!agrees("3xf32=0.001 0.002 0.00301", "3xf32=0.001 0.002 0.003"));
        assert!(agrees("2xf32=1e-8 -3e-8", "2xf32=0 1e-8"));
        assert!(agrees("0xf32", "0xf32") && agrees("2xf32=nan -inf", "2xf32=nan -inf"));
    }

    #[test]
    fn a_mask_hides_nothing() {
        assert!(!agrees("5xf32=-1e9 -1e9 -1e9 1 2.1", "5xf32=-1e9 -1e9 -1e9 1 2"));
        assert!(!agrees("3xf32=inf nan 2.1", "3xf32=inf nan 2"));
        assert!(!agrees("2xf32=1 nan", "2xf32=1 2") && !agrees("i32=100001", "i32=100000"));
    }
}
