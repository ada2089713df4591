//! What a check asks for, and whether it is so.
//!
//! Each rule is one formula. The reference interpreter applies it to a function's outputs; where a
//! check cannot be an output, it is compiled into the function.

use std::ops::Range;

use eyrie_graph::{Tensor, interpret};
use eyrie_types::{FloatFormat, TensorExt};

use crate::formulas::real::is_negative;
use crate::prelude::*;

/// When an element is as it should be. Integers must always be equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    /// `==`, or both are NaN.
    Equal,
    /// IREE's `expect_eq`: the bits are equal.
    Identical,
    /// StableHLO's `expect_almost_eq`: equal, or of one sign and this near.
    Near(f64),
    /// StableHLO's `expect_close`: this many units in the last place apart.
    Ulps { least: u64, most: u64 },
    /// IREE's `expect_almost_eq`: equal, both NaN, or within `absolute + relative * |expected|`.
    Within { absolute: f64, relative: f64 },
}

/// A check on some of a function's outputs.
#[derive(Clone, Debug)]
pub struct Expectation {
    /// `file:line:column: check.name`.
    pub(crate) place: String,
    pub(crate) rule: Rule,
    /// The parts of the value that was found, and then those of the one expected.
    pub(crate) outputs: Range<usize>,
}

impl Expectation {
    /// What is wrong with a function's `outputs`, if anything is.
    pub fn fault(&self, outputs: &[Tensor]) -> Result<Option<String>> {
        let (found, expected) = outputs[self.outputs.clone()].split_at(self.outputs.len() / 2);
        let parts = if found.len() == 1 {
            &[""][..]
        } else {
            &["the real part of ", "the imaginary part of "]
        };
        for ((found, expected), part) in found.iter().zip(expected).zip(parts) {
            if let Some(difference) = self.rule.difference(found, expected, part)? {
                return Ok(Some(format!("{}: {difference}", self.place)));
            }
        }
        Ok(None)
    }
}

/// The one element of a tensor that has several, all the same.
fn repeated_element(tensor: &Tensor) -> Option<Tensor> {
    let (ty, bytes) = (tensor.element_type(), &tensor.bytes()[..]);
    let repeats = tensor.len() > 1 && bytes[ty.bytes()..] == bytes[..bytes.len() - ty.bytes()];
    Tensor::from_literals(ty, &[], [tensor.literal(0).filter(|_| repeats)?]).ok()
}

impl Rule {
    fn difference(self, found: &Tensor, expected: &Tensor, part: &str) -> Result<Option<String>> {
        let (ty, wanted) = (eyrie_graph::Type::of(found), eyrie_graph::Type::of(expected));
        if ty != wanted {
            return Ok(Some(format!("the value is {ty}, not {wanted}")));
        } else if found == expected && self.accepts_the_same() {
            return Ok(None);
        }
        // Two large splats pass if their first elements do, which is far quicker to find out.
        if let Some((x, y)) = repeated_element(found).zip(repeated_element(expected))
            && self.difference(&x, &y, part)?.is_none()
        {
            return Ok(None);
        }
        let mut b = Builder::new("");
        let inputs = [b.input("found", ty.clone()), b.input("expected", ty)];
        let holds = b.elementwise(inputs, |e, [x, y]| self.holds(e, x, y))?;
        b.output("holds", holds);
        let holds = interpret::run(&b.finish(), &[found.clone(), expected.clone()])?;
        let pairs = found.literals().zip(expected.literals()).enumerate();
        let wrong = pairs.zip(holds[0].literals()).filter(|(_, holds)| holds.bits() == 0);
        let wrong = wrong.map(|(pair, _)| pair);
        let distance = |(_, (x, y)): &(usize, (Literal, Literal))| (x.to_f64() - y.to_f64()).abs();
        let worst = wrong.clone().max_by(|a, b| distance(a).total_cmp(&distance(b)));
        let show = |(position, (x, y)): (usize, (Literal, Literal))| {
            let shape: Vec<Size> = found.shape().iter().map(|&size| size.into()).collect();
            let index = eyrie_graph::size::delinearize(&position.into(), &shape);
            let place = if index.is_empty() { "the value".into() } else { format!("{index:?}") };
            format!("{part}{place} is {x}, not {y}")
        };
        Ok(wrong.clone().next().zip(worst).map(|(first, worst)| {
            let counts = format!("{} of {} elements differ", wrong.count(), found.len());
            match first == worst {
                true => format!("{counts}: {}", show(first)),
                false => format!("{counts}: first, {}; worst, {}", show(first), show(worst)),
            }
        }))
    }

    /// Whether a tensor passes for itself, which saves interpreting the rule.
    fn accepts_the_same(self) -> bool {
        !matches!(self, Rule::Ulps { least: 1.., .. })
    }

    /// Whether `x` passes for the expected `y`.
    pub(crate) fn holds(self, e: &mut BodyBuilder, x: Scalar, y: Scalar) -> Scalar {
        let equal = e.eq(x, y);
        let Some(format) = FloatFormat::of(e.ty(x)) else { return equal };
        let (a, b) = (e.cast(x, ElementType::F64), e.cast(y, ElementType::F64));
        let nans = [a, b].map(|x| e.ne(x, x));
        let both_nan = e.and(nans[0], nans[1]);
        let same = e.or(equal, both_nan);
        let difference = e.sub(a, b);
        let distance = e.abs(difference);
        let infinity = e.number(a, f64::INFINITY);
        // The difference of two finite numbers can overflow, but they are then far apart anyway.
        let finite = e.lt(distance, infinity);
        let signs = [a, b].map(|x| is_negative(e, x));
        let one_sign = e.eq(signs[0], signs[1]);
        match self {
            Rule::Equal => same,
            Rule::Identical => {
                let exactly = e.and(equal, one_sign);
                e.or(exactly, both_nan)
            }
            Rule::Near(tolerance) => {
                let tolerance = e.number(a, tolerance);
                let near = e.le(distance, tolerance);
                let near = e.and(near, one_sign);
                e.or(same, near)
            }
            Rule::Within { absolute, relative } => {
                let (absolute, relative) = (e.number(a, absolute), e.number(a, relative));
                let magnitude = e.abs(b);
                let tolerance = e.fma(relative, magnitude, absolute);
                let near = e.le(distance, tolerance);
                let near = e.and(near, finite);
                e.or(same, near)
            }
            Rule::Ulps { least, most } => {
                let [least, most, none, all] = [least, most, 0, u64::MAX]
                    .map(|count| e.literal(Literal::from_bits(ElementType::U64, count)));
                let [a, b] = [a, b].map(|x| steps_from_zero(e, x, format));
                let (far, near, across) = (e.max(a, b), e.min(a, b), e.add(a, b));
                let between = e.sub(far, near);
                let ulps = e.select(one_sign, between, across);
                let ulps = e.select(finite, ulps, all);
                let ulps = e.select(same, none, ulps);
                let (enough, few) = (e.le(least, ulps), e.le(ulps, most));
                e.and(enough, few)
            }
        }
    }
}

/// How many numbers of `format` lie in `(0, |x|]`, for an `f64` `x` that is one of them.
fn steps_from_zero(e: &mut BodyBuilder, x: Scalar, format: FloatFormat) -> Scalar {
    let mut magnitude = e.abs(x);
    if format.mantissa < 52 {
        // Scaled so, the format's subnormal numbers are subnormal in `f64` too, and count alike.
        let scale = e.number(x, 2f64.powi(format.bias - 1023));
        magnitude = e.mul(magnitude, scale);
    }
    let bits = e.bitcast(magnitude, ElementType::U64);
    let spare = e.number(bits, (52 - format.mantissa).into());
    e.shr(bits, spare)
}
