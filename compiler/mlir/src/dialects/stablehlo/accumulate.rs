//! Reduces by a region: in any order where that is one associative operation, else in order.

use std::ops::Range;

use eyrie_graph::TensorExt;
use eyrie_graph::build::accumulator;
use eyrie_graph::formula;

use super::combiner::Combiner;
use crate::prelude::*;

/// A float sum or product of at most so many terms keeps the order and the type that are stated.
const MOST_IN_ORDER: usize = 8;

/// Gives one part of the element at a parallel and a reduced position. The scalar is that part's
/// initial value, which pads a window.
pub type Source<'a> = &'a dyn Fn(&mut BodyBuilder, usize, Scalar, &[Size], &[Size]) -> Scalar;

pub fn is_short(reduced: &[Size]) -> bool {
    Size::product(reduced).as_usize().is_some_and(|count| count <= MOST_IN_ORDER)
}

/// How a reduction combines elements, and what it starts from.
pub struct Reducer {
    pub combiner: Combiner,
    inits: Vec<Value>,
    /// The value of each of those, if it is a constant.
    literals: Vec<Option<Literal>>,
}

impl Reducer {
    pub fn new(n: &mut Node, region: &Region, inits: Range<usize>) -> Result<Self> {
        let combiner = Combiner::of(n, region)?;
        let inits = combiner.promote(n, inits)?;
        n.ensure(inits.iter().all(|&x| n.b.rank(x) == 0), "an initial value must be a scalar")?;
        let literals = inits.iter().map(|&init| n.peek_uniform(init)).collect();
        Ok(Self { combiner, inits, literals })
    }

    /// Each part of the result of `shape`.
    pub fn reduce(
        &self,
        b: &mut Builder,
        shape: &[Size],
        reduced: &[Size],
        source: Source,
    ) -> Result<Vec<Value>> {
        // Gradients are full of these. As maps they fuse with their neighbours.
        if reduced.iter().all(|extent| *extent == 1) {
            return b.structured(shape, &[], None, |e, index, _| {
                let (inits, first) = (self.inits(e), vec![Size::ZERO; reduced.len()]);
                let only =
                    inits.iter().enumerate().map(|(k, &init)| source(e, k, init, index, &first));
                let only = Vec::from_iter(only);
                self.combiner.evaluate(e, &inits, &only)
            });
        }
        let keeps_order = |k: usize, op| rounds(op, self.combiner.types[k]) && is_short(reduced);
        let can_start =
            |(k, &op): (usize, &ScalarOp)| self.literals[k].is_some() || !keeps_order(k, op);
        let Some(operations) =
            self.combiner.operations().filter(|ops| ops.iter().enumerate().all(can_start))
        else {
            return self.fold(b, shape, reduced, source);
        };
        let reduce = |(k, op): (usize, ScalarOp)| {
            let (ty, init) = (self.combiner.types[k], self.literals[k]);
            let reduction = match init {
                Some(init) if keeps_order(k, op) => {
                    Reduction { reorder: false, ..Reduction::by(op, init) }
                }
                _ => in_any_order(op, ty),
            };
            let start = reduction.init[0];
            let total = b.reduce(shape, reduced, reduction, |e, index, inner| {
                let init = self.init(e, k);
                let element = source(e, k, init, index, inner);
                e.cast(element, start.ty())
            })?;
            if init.is_some_and(|init| init.cast(start.ty()) == start) {
                return b.cast(total, ty);
            }
            b.elementwise([total], |e, [total]| {
                let init = self.init(e, k);
                let init = e.cast(init, start.ty());
                let whole = e.apply(op, &[init, total]);
                e.cast(whole, ty)
            })
        };
        operations.into_iter().enumerate().map(reduce).collect()
    }

    /// The running reduction of `values` along `axis`, from either end. That takes the initial
    /// values just once, so it is `None` unless they are constants that combine to themselves.
    pub fn scan(
        &self,
        b: &mut Builder,
        values: &[Value],
        axis: usize,
        backwards: bool,
    ) -> Result<Option<Vec<Value>>> {
        let (Some(init), []) = (self.constants(), &self.combiner.captured[..]) else {
            return Ok(None);
        };
        let twice = b.structured(&[], &[], None, |e, _, _| {
            let init = Vec::from_iter(init.iter().map(|&x| e.literal(x)));
            self.combiner.evaluate(e, &init, &init)
        })?;
        if !twice.iter().map(|&x| b.evaluate(x)?.literal(0)).eq(self.literals.iter().copied()) {
            return Ok(None);
        }
        let (types, mut values) = (&self.combiner.types, values.to_vec());
        let reduction = match self.combiner.operations().as_deref() {
            Some(&[op]) if rounds(op, types[0]) => {
                values[0] = b.cast(values[0], accumulator(types[0]))?;
                Reduction {
                    reorder: false,
                    ..Reduction::by(op, init[0].cast(b.element(values[0])))
                }
            }
            _ => {
                let combiner = b.binary_body(types, |e, total, new| match backwards {
                    true => self.combiner.evaluate(e, new, total),
                    false => self.combiner.evaluate(e, total, new),
                });
                Reduction { init, combiner, reorder: false }
            }
        };
        let flip = |b: &mut Builder, value| match backwards {
            true => super::shape::reversed(b, value, &[axis]),
            false => Ok(value),
        };
        let values = values.into_iter().map(|value| flip(b, value)).collect::<Result<Vec<_>>>()?;
        let totals = b.scan(&values, axis, reduction)?.into_iter().zip(types);
        totals.map(|(total, &ty)| flip(b, total).and_then(|x| b.cast(x, ty)).map(Some)).collect()
    }

    fn fold(
        &self,
        b: &mut Builder,
        shape: &[Size],
        reduced: &[Size],
        source: Source,
    ) -> Result<Vec<Value>> {
        let (combiner, count) = (&self.combiner, self.inits.len());

        // A graph's reduction starts from literals. Other values are combined with the first
        // element instead, and one more result marks that as the one to start from.
        let constants = self.constants();
        let is_marked = constants.is_none();
        let mut types = combiner.types.clone();
        types.extend(combiner.captured.iter().map(|&scalar| b.element(scalar)));
        types.extend(is_marked.then_some(ElementType::Bool));
        let body = b.binary_body(&types, |e, total, new| {
            let mut next = combiner.apply(e, total, new);
            if let Some(&is_first) = new.last().filter(|_| is_marked) {
                (0..count).for_each(|k| next[k] = e.select(is_first, new[k], next[k]));
            }
            next
        });
        let mut init = constants.unwrap_or_default();
        init.extend(types[init.len()..].iter().map(|&ty| Literal::zero(ty)));
        let reduction = Reduction { init, combiner: body, reorder: false };
        let mut totals = b.structured(shape, reduced, Some(reduction), |e, index, inner| {
            let inits = self.inits(e);
            let mut new = Vec::from_iter((0..count).map(|k| source(e, k, inits[k], index, inner)));
            new.extend(combiner.captured.iter().map(|&scalar| e.load(scalar, &[])));
            if is_marked {
                let position = e.index(inner.iter().cloned().sum::<Size>());
                let is_first = formula!(e, eq(position, 0.0));
                let started = combiner.evaluate(e, &inits, &new[..count]);
                (0..count).for_each(|k| new[k] = e.select(is_first, started[k], new[k]));
                new.push(is_first);
            }
            new
        })?;
        totals.truncate(count);
        if !is_marked {
            return Ok(totals);
        }
        b.structured(shape, &[], None, |e, index, _| {
            let (inits, steps) = (self.inits(e), e.index(Size::product(reduced)));
            let is_empty = formula!(e, eq(steps, 0.0));
            let totals = Vec::from_iter(totals.iter().map(|&total| e.load(total, index)));
            (0..count).map(|k| e.select(is_empty, inits[k], totals[k])).collect()
        })
    }

    fn constants(&self) -> Option<Vec<Literal>> {
        self.literals.iter().copied().collect()
    }

    fn inits(&self, e: &mut BodyBuilder) -> Vec<Scalar> {
        (0..self.inits.len()).map(|k| self.init(e, k)).collect()
    }

    fn init(&self, e: &mut BodyBuilder, k: usize) -> Scalar {
        match self.literals[k] {
            Some(literal) => e.literal(literal),
            None => e.load(self.inits[k], &[]),
        }
    }
}

/// Whether the order of a reduction shows in its result.
fn rounds(op: ScalarOp, ty: ElementType) -> bool {
    ty.is_float() && matches!(op, ScalarOp::Add | ScalarOp::Mul)
}

fn in_any_order(op: ScalarOp, ty: ElementType) -> Reduction {
    let identity = match op {
        ScalarOp::Add => Literal::zero(accumulator(ty)),
        ScalarOp::Mul => Literal::from_int(accumulator(ty), 1),
        ScalarOp::Min => Literal::highest(ty),
        ScalarOp::Max => Literal::lowest(ty),
        ScalarOp::And => Literal::from_int(ty, -1),
        _ => Literal::zero(ty),
    };
    Reduction::by(op, identity)
}
