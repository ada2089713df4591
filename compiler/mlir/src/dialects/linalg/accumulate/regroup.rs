//! Finds the reductions that may be done in any order, which the fast kernels need.

use std::collections::BTreeSet;

use eyrie_graph::build::accumulator;
use eyrie_graph::{Node as Step, Values};

use super::Nest;
use crate::dialects::arith::cast::Sign;
use crate::dialects::arith::float::{max_number, min_number};
use crate::dialects::arith::integer::Integer;
use crate::formulas::operation::Binary;
use crate::formulas::real;
use crate::lower::scalar::apply;
use crate::prelude::*;

/// An associative formula, its identity, and the graph's operation for it, if there is one.
type Combiner = (Binary<Scalar>, Literal, Option<ScalarOp>);

fn combiners(ty: ElementType) -> Vec<Combiner> {
    let [zero, one, nan] = [0.0, 1.0, f64::NAN].map(|x| Literal::from_f64(ty, x));
    let ones = Literal::from_int(ty, -1);
    let of_any: [Combiner; 4] = [
        (|e, a, b| e.add(a, b), zero, Some(ScalarOp::Add)),
        (|e, a, b| e.mul(a, b), one, Some(ScalarOp::Mul)),
        (real::maximum, Literal::lowest(ty), Some(ScalarOp::Max)),
        (real::minimum, Literal::highest(ty), Some(ScalarOp::Min)),
    ];
    let of_floats: [Combiner; 2] = [(max_number, nan, None), (min_number, nan, None)];
    let of_integers: [Combiner; 5] = [
        (|e, a, b| e.and(a, b), ones, Some(ScalarOp::And)),
        (|e, a, b| e.or(a, b), zero, Some(ScalarOp::Or)),
        (|e, a, b| e.xor(a, b), zero, Some(ScalarOp::Xor)),
        (|e, a, b| Integer::Max.on_scalars(e, Sign::Unsigned, a, b), zero, None),
        (|e, a, b| Integer::Min.on_scalars(e, Sign::Unsigned, a, b), ones, None),
    ];
    let others = match ty.is_float() {
        true if nan.to_f64().is_nan() => &of_floats[..],
        true => &[],
        false => &of_integers,
    };
    [&of_any, others].concat()
}

impl Nest<'_> {
    /// An element and a reduction in any order, if all that output `k` does is to take that in.
    ///
    /// A builder shares equal scalars, so a formula is recognised by building it again.
    pub(super) fn regrouped(&self, b: &Builder, k: usize) -> Option<(Scalar, Reduction)> {
        let (result, ty) = (self.step.results[k], self.step.ty(self.step.results[k]));
        let with_operands = |x: Scalar| self.step.node(x).operands().into_iter().chain([x]);
        let mut elements =
            Vec::from_iter(self.frontier(&BTreeSet::from([k])).flat_map(with_operands));
        elements.retain(|&x| self.step.ty(x) == ty);
        let probe = self.step.extract(&[&[result], &elements[..]].concat());
        let values = Values::new();
        let e = &mut BodyBuilder::new(&values);
        let (copies, total) = (e.inline(&probe, &[], &mut BodyBuilder::push), e.argument(k, ty));
        for (combine, identity, op) in combiners(ty) {
            let mut takes_in =
                |x| [combine(e, total, x), combine(e, x, total)].contains(&copies[0]);
            if let Some(position) = copies[1..].iter().position(|&x| takes_in(x)) {
                let reduction = op.map(|op| Reduction::by(op, identity)).unwrap_or_else(|| {
                    let combiner = b.binary_body(&[ty], |e, a, b| vec![combine(e, a[0], b[0])]);
                    Reduction { init: vec![identity], combiner, reorder: true }
                });
                return Some((elements[position], reduction));
            }
        }
        None
    }

    /// Output `k`, which takes in each `element` by `reduction`.
    pub(super) fn reduce_freely(
        &self,
        n: &mut Node,
        k: usize,
        old: Value,
        element: Scalar,
        reduction: Reduction,
    ) -> Result<Value> {
        let (ty, identity) = (self.step.ty(element), reduction.init[0]);
        let is_sum = reduction.operation() == Some(ScalarOp::Add);
        let (total, combiner) = match is_sum {
            true => (self.sum(n.b, element)?, Reduction::sum(accumulator(ty)).combiner),
            false => {
                let compute = |e: &mut BodyBuilder, at: &[Size]| self.compute(e, &[element], at);
                (self.over_loops(n.b, reduction.clone(), compute)?[0], reduction.combiner)
            }
        };
        if n.literal(self.outputs[k].old) == Some(identity) {
            return n.b.cast(total, ty);
        }
        n.b.elementwise([total, old], |e, [total, old]| {
            let old = e.cast(old, e.ty(total));
            let combined = apply(e, &combiner, &[total, old])[0];
            e.cast(combined, ty)
        })
    }

    /// The sum of `element`, in the [`accumulator`] type.
    fn sum(&self, b: &mut Builder, element: Scalar) -> Result<Value> {
        let sum = Reduction::sum(accumulator(self.step.ty(element)));
        let Step::Apply(ScalarOp::Mul, factors) = self.step.node(element) else {
            let widened = |e: &mut BodyBuilder, at: &[Size]| {
                let x = self.compute(e, &[element], at)[0];
                vec![e.widen(x)]
            };
            return Ok(self.over_loops(b, sum, widened)?[0]);
        };
        let stored = [self.stored(b, factors[0])?, self.stored(b, factors[1])?];
        let product = |e: &mut BodyBuilder, position: &[Size]| {
            let mut factors = self.compute(e, factors, position);
            for (factor, stored) in factors.iter_mut().zip(stored) {
                if let Some((tensor, index)) = stored {
                    *factor = e.load(tensor, &Vec::from_iter(index.iter().map(|i| i.at(position))));
                }
            }
            vec![e.wide_mul(factors[0], factors[1])]
        };
        Ok(self.over_loops(b, sum, product)?[0])
    }

    /// An `i32` factor that follows from one tensor's element, as a tensor of its own and an index.
    /// That is the form in which the rewrites find a quantised contraction.
    fn stored(&self, b: &mut Builder, factor: Scalar) -> Result<Option<(Value, Vec<Size>)>> {
        let body = self.step.extract(&[factor]);
        let loads = Vec::from_iter(body.loads().filter(|load| !load.index.is_empty()));
        let [load] = loads[..] else { return Ok(None) };
        let is_pointwise = body.sizes().count() == load.index.len()
            && !load.index.iter().any(Size::uses_data)
            && !body.can_fail();
        if self.step.ty(factor) != ElementType::I32
            || !is_pointwise
            || self.step.load(factor).is_some()
        {
            return Ok(None);
        }
        let tensor = b.map(&b.shape(load.tensor), |e, index| {
            e.inline(&body, &[], &mut |e, node, ty| match node {
                Step::Load(load) if !load.index.is_empty() => e.load(load.tensor, index),
                _ => e.push(node, ty),
            })[0]
        })?;
        Ok(Some((tensor, load.index.clone())))
    }
}
