//! Packs the factors of a contraction several to a 32-bit word, for an instruction that multiplies
//! and adds them within a lane.
//!
//! With `n` words along the axis, word `k` holds steps `k`, `k + n` and so on, lowest bits first.
//! So packing needs no shuffle.

use eyrie_graph::size::axes;
use eyrie_graph::{
    Body, BodyBuilder, ElementType, Literal, Load, Reduction, Scalar, ScalarOp, Size, Structured,
    Value, formula,
};

use crate::algebra::simplified;
use crate::copies::push_guarded;
use crate::rewrite::Rewriter;

/// A contraction that takes one of its reduced axes a word at a time.
pub struct Words<'a> {
    op: &'a Structured,
    axis: usize,
    dot: ScalarOp,
    /// The operation's, with `axis` counting words.
    pub extents: Vec<Size>,
}

impl<'a> Words<'a> {
    pub fn new(op: &'a Structured, axis: usize, dot: ScalarOp) -> Self {
        let mut words = Self { op, axis, dot, extents: op.extents() };
        words.extents[axis] = words.extents[axis].ceil_div(words.fields());
        words
    }

    /// How many there are in a word.
    pub fn fields(&self) -> usize {
        if matches!(self.dot, ScalarOp::DotQuads | ScalarOp::DotSignedQuads) { 4 } else { 2 }
    }

    /// The type of the words and of their sums.
    fn ty(&self) -> ElementType {
        if self.dot == ScalarOp::DotBf16 { ElementType::F32 } else { ElementType::I32 }
    }

    /// Stores the words of the factor that `load` reads, and gives the body that reads those.
    ///
    /// `field` gives an integer at each index of the loaded tensor. `zero`, or else 0, is the field
    /// that stands for zero there: it fills the padding and the rest of the last words.
    pub fn pack(
        &self,
        rewriter: &mut Rewriter,
        load: &Load,
        field: &Body,
        zero: Option<&Body>,
    ) -> Body {
        let (depth, count) = (&self.op.extents()[self.axis], &self.extents[self.axis]);
        let dimension = dimension_of(load, self.axis, depth).expect("the axis was chosen for this");
        let zero_at = |e: &mut BodyBuilder, index: &[Size]| match zero {
            Some(zero) => e.inline(zero, index, &mut BodyBuilder::push)[0],
            None => e.literal(Literal::zero(ElementType::I32)),
        };
        let mut shape = rewriter.values[load.tensor].shape.clone();
        shape[dimension] = count.clone();
        let tensor = rewriter.map(&shape, |e, index| {
            self.join(e, |e, n| {
                let mut at = index.to_vec();
                at[dimension] = &index[dimension] + count * n;
                let exists = [if n == 0 { Size::ZERO } else { depth - 1 - &at[dimension] }];
                let field =
                    e.inline(field, &at, &mut |e, node, ty| push_guarded(e, node, ty, &exists));
                let field = e.cast(field[0], ElementType::I32);
                if exists[0].is_nonnegative() {
                    return field;
                }
                let (remaining, zero) = (e.index(&exists[0]), zero_at(e, index));
                formula!(e, select(le(0.0, remaining), field, zero))
            })
        });

        let (mut e, position) = (BodyBuilder::new(rewriter.values), axes(&self.extents));
        let at = |sizes: &[Size]| sizes.iter().map(|size| size.at(&position)).collect::<Vec<_>>();
        let mut index = at(&load.index);
        index[dimension] = position[self.axis].clone();
        let fill = self.join(&mut e, |e, _| zero_at(e, &index));
        let word = e.load_if(tensor, &index, at(load.conditions()), fill);
        e.finish(&[word])
    }

    /// Adds the contraction of two packed factors.
    pub fn sum(&self, rewriter: &mut Rewriter, factors: &[Body; 2]) -> Value {
        let mut e = BodyBuilder::new(rewriter.values);
        let mut operands =
            Vec::from_iter(factors.iter().map(|x| e.inline(x, &[], &mut simplified)[0]));
        operands.resize(self.dot.arity(), e.literal(Literal::zero(self.ty())));
        let product = e.apply(self.dot, &operands);
        let (parallel, reduced) = self.extents.split_at(self.op.parallel.len());
        let (parallel, reduced) = (parallel.to_vec(), reduced.to_vec());
        let (body, reduction) = (e.finish(&[product]), Some(Reduction::sum(self.ty())));
        rewriter.structured(Structured { parallel, reduced, body, reduction })[0]
    }

    fn join(
        &self,
        e: &mut BodyBuilder,
        field: impl Fn(&mut BodyBuilder, usize) -> Scalar,
    ) -> Scalar {
        let word = join(e, self.fields(), field);
        if self.ty() == ElementType::I32 { word } else { e.bitcast(word, self.ty()) }
    }
}

/// The `i32` that holds the low bits of `count` others, the first lowest.
pub fn join(
    e: &mut BodyBuilder,
    count: usize,
    field: impl Fn(&mut BodyBuilder, usize) -> Scalar,
) -> Scalar {
    let bits = 32 / count;
    let mut word = None;
    for n in 0..count {
        let mut field = field(e, n);
        if n + 1 < count {
            field = formula!(e, and(field, { f64::from((1 << bits) - 1) }));
        }
        word = Some(
            word.map_or(field, |word| formula!(e, or(word, shl(field, { (n * bits) as f64 })))),
        );
    }
    word.expect("a word has a field")
}

/// The one axis of the tensor that `axis` moves along, if it does so one step at a time.
pub fn dimension_of(load: &Load, axis: usize, extent: &Size) -> Option<usize> {
    let mut using = load.index.iter().enumerate().filter(|(_, index)| index.uses_axis(axis));
    let ((dimension, index), None) = (using.next()?, using.next()) else { return None };
    let is_guarded = load.conditions().iter().any(|condition| condition.uses_axis(axis));
    (*index == Size::axis(axis, extent.clone()) && !is_guarded).then_some(dimension)
}

/// Whether `load`, of `body`, reads at places known beforehand and is padded only with zeros.
pub fn is_packable(body: &Body, load: &Load) -> bool {
    load.guard.iter().all(|guard| body.is_zero(guard.fill))
        && !load.index.iter().chain(load.conditions()).any(Size::uses_data)
}
