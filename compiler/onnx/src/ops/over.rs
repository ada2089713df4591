//! The axes that a reduction runs over, for every operator that has one within it.

use eyrie_graph::build::accumulator;
use eyrie_graph::size::linearize;
use eyrie_graph::{BodyBuilder, Builder, ElementType, Reduction, Result, Scalar, Size, Value};

use super::axes::Axes;

/// The axes of a shape that are reduced. Its reductions give results in the accumulator type.
pub struct Over {
    pub parallel: Vec<Size>,
    pub reduced: Vec<Size>,
    /// Which axes are reduced. If that is known only at run time then every axis is both parallel
    /// and reduced, with a size of 1 in one of the two.
    fixed: Option<Vec<bool>>,
}

impl Over {
    pub fn new(shape: &[Size], is_reduced: impl Fn(usize) -> bool) -> Self {
        let fixed: Vec<_> = (0..shape.len()).map(is_reduced).collect();
        let (parallel, reduced) = (sift(shape, &fixed, false), sift(shape, &fixed, true));
        Self { parallel, reduced, fixed: Some(fixed) }
    }

    pub fn listed(shape: &[Size], axes: &Axes) -> Self {
        if let Some(axes) = axes.fixed() {
            return Self::new(shape, |axis| axes.contains(&axis));
        }
        let split = |(axis, size): (usize, &Size)| {
            let reduced = axes.contains(axis);
            (reduced.select(1, size).at_least(0), reduced.select(size, 1).at_least(0))
        };
        let (parallel, reduced) = shape.iter().enumerate().map(split).unzip();
        Self { parallel, reduced, fixed: None }
    }

    /// The index in the operand.
    pub fn join(&self, outer: &[Size], inner: &[Size]) -> Vec<Size> {
        let Some(fixed) = &self.fixed else {
            return outer.iter().zip(inner).map(|(i, r)| i + r).collect();
        };
        let mut positions = [outer.iter(), inner.iter()];
        fixed
            .iter()
            .filter_map(|&reduced| positions[usize::from(reduced)].next().cloned())
            .collect()
    }

    /// The element of a reduction's `result` that the operand's element at `index` went into.
    /// The axes are fixed.
    pub fn load(&self, e: &mut BodyBuilder, result: Value, index: &[Size]) -> Scalar {
        e.load(result, &sift(index, self.fixed.as_deref().unwrap_or_default(), false))
    }

    /// The row-major offset of `index` among the reduced axes, which are fixed.
    pub fn offset(&self, index: &[Size]) -> Size {
        linearize(&sift(index, self.fixed.as_deref().unwrap_or_default(), true), &self.reduced)
    }

    /// `result` with a size of 1 for each reduced axis.
    pub fn keep(&self, b: &mut Builder, result: Value) -> Result<Value> {
        match self.fixed {
            Some(_) => {
                b.reshape(result, &self.join(&self.parallel, &vec![Size::ONE; self.reduced.len()]))
            }
            None => Ok(result),
        }
    }

    /// How many elements go into each result, in the type of `like`.
    pub fn count(&self, e: &mut BodyBuilder, like: Scalar) -> Scalar {
        let count = e.index(Size::product(&self.reduced));
        e.cast(count, e.ty(like))
    }

    /// Reduces `term(element, index of the result)` over the elements of `x`.
    pub fn fold(
        &self,
        b: &mut Builder,
        x: Value,
        reduction: fn(ElementType) -> Reduction,
        term: impl FnOnce(&mut BodyBuilder, Scalar, &[Size]) -> Scalar,
    ) -> Result<Value> {
        let reduction = reduction(accumulator(b.element(x)));
        let element = |e: &mut BodyBuilder, outer: &[Size], inner: &[Size]| {
            let element = e.load(x, &self.join(outer, inner));
            let element = e.widen(element);
            term(e, element, outer)
        };
        if self.reduced.is_empty() {
            return b.map(&self.parallel, |e, index| element(e, index, &[]));
        }
        b.reduce(&self.parallel, &self.reduced, reduction, element)
    }

    pub fn sum(&self, b: &mut Builder, x: Value, term: impl Term) -> Result<Value> {
        self.fold(b, x, Reduction::sum, |e, x, _| term(e, x))
    }

    pub fn mean(&self, b: &mut Builder, x: Value, term: impl Term) -> Result<Value> {
        let sum = self.sum(b, x, term)?;
        b.elementwise([sum], |e, [sum]| {
            let count = self.count(e, sum);
            e.div(sum, count)
        })
    }

    pub fn min(&self, b: &mut Builder, x: Value) -> Result<Value> {
        self.fold(b, x, Reduction::min, |_, x, _| x)
    }

    pub fn max(&self, b: &mut Builder, x: Value) -> Result<Value> {
        self.fold(b, x, Reduction::max, |_, x, _| x)
    }
}

/// What is summed for each element.
pub trait Term: FnOnce(&mut BodyBuilder, Scalar) -> Scalar {}
impl<F: FnOnce(&mut BodyBuilder, Scalar) -> Scalar> Term for F {}

fn sift(sizes: &[Size], flags: &[bool], wanted: bool) -> Vec<Size> {
    sizes.iter().zip(flags).filter(|(_, flag)| **flag == wanted).map(|(s, _)| s.clone()).collect()
}

pub fn square(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    e.mul(x, x)
}
