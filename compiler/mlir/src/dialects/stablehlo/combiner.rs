//! The regions of reductions, scatters and sorts, as bodies over two tuples.

use std::ops::Range;

use eyrie_graph::{Body, Node as Step};

use crate::lower::scalar::apply;
use crate::prelude::*;

/// A region over two tuples, in which a complex element is two.
///
/// The graph's combiners read no tensor. So the scalars that the region takes from outside are
/// added to both tuples, and whoever uses it must supply them.
pub struct Combiner {
    body: Body,
    /// One tuple, as the region declares it.
    declared: Vec<Type>,
    /// The types of one tuple, without what is captured.
    pub types: Vec<ElementType>,
    pub captured: Vec<Value>,
}

impl Combiner {
    /// A region that takes one tuple and then the other, and yields a third.
    pub fn of(n: &Node, region: &Region) -> Result<Self> {
        let combiner = Self::new(n, region, |k, _| k)?;
        let yielded = combiner.body.results.iter().map(|&result| combiner.body.ty(result));
        let is_closed = yielded.eq(combiner.types.iter().copied());
        n.ensure(is_closed, "the region must yield the types that it takes").map(|()| combiner)
    }

    /// A region that takes the two tuples' elements in turn, and yields a boolean.
    pub fn comparison(n: &Node, region: &Region) -> Result<Self> {
        let combiner = Self::new(n, region, |k, half| k % 2 * half + k / 2)?;
        let yielded = combiner.body.results.iter().map(|&result| combiner.body.ty(result));
        n.ensure(yielded.eq([ElementType::Bool]), "the region must yield one i1").map(|()| combiner)
    }

    /// `place` says where one of the region's arguments is in the two tuples, given their length.
    fn new(n: &Node, region: &Region, place: fn(usize, usize) -> usize) -> Result<Self> {
        let arguments = &n.only_block(region)?.arguments;
        let half = arguments.len() / 2;
        n.ensure(half > 0 && arguments.len() == 2 * half, "the region must take pairs of values")?;
        let position = |k| place(k, half);
        let mut declared = vec![n.type_of(arguments[0]); 2 * half];
        arguments.iter().enumerate().for_each(|(k, &id)| declared[position(k)] = n.type_of(id));
        n.ensure(declared[..half] == declared[half..], "a pair of arguments must have one type")?;
        let body = n.body_over(&declared, |p, tuples| {
            p.run(region, &Vec::from_iter((0..2 * half).map(|k| tuples[position(k)].clone())))
        })?;
        let reads_scalars = body.loads().all(|load| load.index.is_empty());
        n.ensure(reads_scalars, "the region can take only scalars from outside")?;
        let mut types = Vec::new();
        for ty in &declared[..half] {
            types.extend(std::iter::repeat_n(n.storage(ty)?, 1 + usize::from(ty.is_complex())));
        }
        let declared = declared[..half].iter().map(|&ty| ty.clone()).collect();
        Ok(Self { captured: body.loads().map(|load| load.tensor).collect(), body, declared, types })
    }

    /// What the region yields, and then what is captured, as `second` has it.
    pub fn apply(&self, e: &mut BodyBuilder, first: &[Scalar], second: &[Scalar]) -> Vec<Scalar> {
        let (own, captured) = second.split_at(self.types.len());
        let (arguments, mut supplied) = ([&first[..own.len()], own].concat(), captured.iter());
        let results = e.inline(&self.body, &[], &mut |e, step, ty| match step {
            Step::Argument(k) => arguments[k],
            Step::Load(_) => *supplied.next().expect("each load is captured"),
            _ => e.push(step, ty),
        });
        [&results, captured].concat()
    }

    /// Like [`apply`](Self::apply) in a map, which can read what is captured by itself.
    pub fn evaluate(
        &self,
        e: &mut BodyBuilder,
        first: &[Scalar],
        second: &[Scalar],
    ) -> Vec<Scalar> {
        apply(e, &self.body, &[first, second].concat())
    }

    /// For each element, the one operation that combines it, if the region does no more.
    pub fn operations(&self) -> Option<Vec<ScalarOp>> {
        use ScalarOp::{Add, And, Max, Min, Mul, Or, Xor};
        let operation = |(k, &result): (usize, &Scalar)| {
            let Step::Apply(op @ (Add | Mul | Min | Max | And | Or | Xor), operands) =
                self.body.node(result)
            else {
                return None;
            };
            let takes = |k| operands.iter().any(|&x| *self.body.node(x) == Step::Argument(k));
            (takes(k) && takes(k + self.types.len())).then_some(*op)
        };
        self.body.results.iter().enumerate().map(operation).collect()
    }

    /// The parts of these operands, in the region's types, which may be wider.
    pub fn promote(&self, n: &mut Node, operands: Range<usize>) -> Result<Vec<Value>> {
        const MISMATCH: &str = "the region's arguments must match the operands";
        n.ensure(operands.len() == self.declared.len(), MISMATCH)?;
        let mut parts = Vec::new();
        for (k, to) in operands.zip(&self.declared) {
            let from = n.operand_type(k)?;
            let (narrow, wide) = (n.storage(from)?, n.storage(to)?);
            let kind = |ty: &Type, stored: ElementType| {
                (stored.is_float(), ty.is_complex(), ty.quantization().is_some())
            };
            n.ensure(
                kind(from, narrow) == kind(to, wide) && narrow.bits() <= wide.bits(),
                MISMATCH,
            )?;
            let array = match from.quantization() == to.quantization() {
                true => n.array(k)?.try_map(|part| n.b.cast(part, wide))?,
                false => n.expressed(k).and_then(|array| n.stored_as(to, array))?,
            };
            parts.extend(array.parts());
        }
        Ok(parts)
    }

    /// `values`, and then what is captured, in their shape.
    pub fn supply(&self, b: &mut Builder, values: &[Value]) -> Result<Vec<Value>> {
        let shape = b.shape(values[0]);
        let captured = self.captured.iter().map(|&scalar| b.broadcast(scalar, &shape));
        values.iter().copied().map(Ok).chain(captured).collect()
    }
}
