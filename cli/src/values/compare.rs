//! Whether a result is what was expected, and if not, where it differs.

use eyrie_runtime::Value;
use eyrie_types::{ElementType, Literal, Tensor, TensorExt};

use crate::values::describe;
use crate::values::text::TensorType;

/// A float passes if `|actual - expected| <= tolerance * (1 + |expected|)`.
fn tolerance(element: ElementType) -> f64 {
    match element {
        ElementType::F32 | ElementType::F64 => 1e-4,
        ElementType::F16 => 1e-3,
        ElementType::Bf16 => 1e-2,
        _ => 0.0,
    }
}

/// How far an element is from the one expected, or `None` if they agree.
type Distance = Box<dyn Fn(Literal, Literal) -> Option<f64>>;

/// A [`Distance`] that lets a float be off by `tolerance * (scale + |expected|)`. NaN agrees with
/// NaN alone.
pub fn distance_within(
    actual: Literal,
    expected: Literal,
    tolerance: f64,
    scale: f64,
) -> Option<f64> {
    if !expected.ty().is_float() {
        return (actual != expected).then(|| actual.to_int().abs_diff(expected.to_int()) as f64);
    }
    let (a, e) = (actual.to_f64(), expected.to_f64());
    if !a.is_finite() || !e.is_finite() {
        return (a != e && !(a.is_nan() && e.is_nan())).then_some(f64::INFINITY);
    }
    Some((a - e).abs()).filter(|&apart| apart > tolerance * (scale + e.abs()))
}

/// How `actual` differs from `expected`, if it does, as the rest of a sentence about it.
pub fn value_difference(actual: &Value, expected: &Value) -> Option<String> {
    value_difference_by(actual, expected, &|_| {
        Box::new(|a, e| distance_within(a, e, tolerance(e.ty()), 1.0))
    })
}

/// The same, by the distance that `measure` chooses for each expected tensor.
pub fn value_difference_by(
    actual: &Value,
    expected: &Value,
    measure: &dyn Fn(&Tensor) -> Distance,
) -> Option<String> {
    match (actual, expected) {
        (Value::Tensor(actual), Value::Tensor(expected)) => difference(actual, expected, measure),
        (Value::Sequence(actual), Value::Sequence(expected)) if actual.len() == expected.len() => {
            let mut pairs = actual.iter().zip(expected).enumerate();
            pairs.find_map(|(n, (a, e))| {
                Some(format!("has a tensor {n} that {}", difference(a, e, measure)?))
            })
        }
        (Value::Nothing, Value::Nothing) => None,
        _ => Some(format!("is {}, but {} was expected", describe(actual), describe(expected))),
    }
}

fn difference(
    actual: &Tensor,
    expected: &Tensor,
    measure: &dyn Fn(&Tensor) -> Distance,
) -> Option<String> {
    let (actual_type, expected_type) = (TensorType::of(actual), TensorType::of(expected));
    if actual_type != expected_type {
        return Some(format!("is {actual_type}, but {expected_type} was expected"));
    }
    let (actual, expected) = (actual.to_parts(), expected.to_parts());
    let distance = measure(&expected);
    let pairs = actual.literals().zip(expected.literals()).enumerate();
    let mut wrong = pairs.filter_map(|(position, (a, e))| Some((distance(a, e)?, position, a, e)));
    let first = wrong.next()?;
    let (number, worst) = wrong.fold((1, first), |(number, worst), next| {
        (number + 1, if next.0 > worst.0 { next } else { worst })
    });
    let [first, worst] = [first, worst].map(|(_, position, a, e)| {
        format!("at {:?} is {a}, not {e}", index(position, actual.shape()))
    });
    Some(format!(
        "differs in {number} of {} elements: the first {first}; the worst {worst}",
        actual.len()
    ))
}

fn index(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = shape.to_vec();
    for size in index.iter_mut().rev() {
        (position, *size) = (position / *size, position % *size);
    }
    index
}

#[cfg(test)]
mod tests {
    use crate::values::text::parse;

    fn difference(actual: &str, expected: &str) -> Option<String> {
        let [actual, expected] = [actual, expected].map(|it| parse(it).unwrap());
        super::value_difference(&super::Value::Tensor(actual), &super::Value::Tensor(expected))
    }

    #[test]
    fn rounding_and_equal_specials_pass() {
        assert_eq!(difference("5xf32=1e-5 1000.05 nan inf -0", "5xf32=0 1000 nan inf 0"), None);
    }

    #[test]
    fn nothing_else_does() {
        for (actual, expected) in [
            ("f32=1.001", "f32=1"),
            ("f32=nan", "f32=1"),
            ("f32=1", "f32=nan"),
            ("f32=1", "f32=inf"),
            ("f32=-inf", "f32=inf"),
            ("i64=9007199254740993", "i64=9007199254740992"),
            ("2x1xf32", "1x2xf32"),
            ("f32", "f64"),
        ] {
            assert!(difference(actual, expected).is_some(), "{actual} passes as {expected}");
        }
    }

    #[test]
    fn the_first_and_the_worst_are_named() {
        assert_eq!(
            difference("2x3xi32=1 3 3 14 5 7", "2x3xi32=1 2 3 4 5 6").unwrap(),
            "differs in 3 of 6 elements: the first at [0, 1] is 3, not 2; \
             the worst at [1, 0] is 14, not 4"
        );
    }
}
