//! Sums products of bytes four to a lane, with their zero points taken out of the sum.
//!
//! The instruction multiplies a byte `u`, which is unsigned on most CPUs, by a signed one `s`. With
//! zero points `α` and `β`, over `k` steps, `Σ (u − α)(s − β) = Σ us − β Σ u − α (Σ s − kβ)`, even
//! where sums wrap.

use eyrie_graph::size::axes;
use eyrie_graph::{
    Body, BodyBuilder, ElementType, Literal, Load, Node, OpKind, Reduction, Scalar, ScalarOp, Size,
    Structured, TensorExt, Value, formula,
};

use crate::algebra::simplified;
use crate::copies::{Presence, has_terms, placed, push_guarded};
use crate::rewrite::Rewriter;
use crate::words::Words;

/// A factor as a byte less its zero point. Both are `i32`, at each index of the loaded tensor.
pub struct Bytes<'a> {
    load: &'a Load,
    ty: ElementType,
    byte: Body,
    zero: Body,
}

impl<'a> Bytes<'a> {
    /// `code`, which `op` reads by `load`, if it can be moved into the range of `ty` and has one
    /// zero point throughout a sum.
    pub fn of(
        rewriter: &Rewriter,
        op: &Structured,
        (load, code): (&'a Load, &Body),
        ty: ElementType,
    ) -> Option<Self> {
        let result = code.results[0];
        let (stored, zero) = match (code.node(result), code.ty(result)) {
            (Node::Apply(ScalarOp::Sub, x), ElementType::I32) => (x[0], Some(x[1])),
            _ => (result, None),
        };
        let fixed = zero.map_or(Some(0), |zero| uniform(rewriter, code, zero));
        let varying = zero.filter(|_| fixed.is_none());
        let is_steady = |index: &Size| {
            let mut reduced = op.parallel.len()..op.extents().len();
            load.guard.is_none() && !reduced.any(|axis| index.uses_axis(axis))
        };
        let mut moves = load.index.iter().enumerate().filter(|(_, index)| !is_steady(index));
        if moves.any(|(n, _)| varying.is_some_and(|zero| code.uses_axis(zero, n))) {
            return None;
        }

        let zeros = fixed.map(|zero| [zero; 2]).or_else(|| ends(code, varying?))?;
        let all = [ends(code, stored)?, zeros].concat();
        let range = Literal::lowest(ty).to_int()..=Literal::highest(ty).to_int();
        let shift =
            [0, 128, -128].into_iter().find(|n| all.iter().all(|x| range.contains(&(x + n))))?;
        let shifted = |scalar: Option<Scalar>, shift: i128| {
            let mut e = BodyBuilder::new(rewriter.values);
            let mut sum = e.literal(Literal::from_int(ElementType::I32, shift));
            if let Some(scalar) = scalar {
                let x = e.inline(&code.extract(&[scalar]), &[], &mut BodyBuilder::push)[0];
                let x = e.cast(x, ElementType::I32);
                sum = if shift == 0 { x } else { e.add(x, sum) };
            }
            e.finish(&[sum])
        };
        let (byte, zero) =
            (shifted(Some(stored), shift), shifted(varying, fixed.unwrap_or(0) + shift));
        Some(Self { load, ty, byte, zero })
    }

    fn has_zero_point(&self) -> bool {
        !self.zero.is_zero(self.zero.results[0])
    }
}

/// Adds the `i32` sums of `op`, whose factors are these: `u`, then `s`.
pub fn sum(rewriter: &mut Rewriter, op: &Structured, axis: usize, factors: &[Bytes; 2]) -> Value {
    let dot = if factors[0].ty.is_signed() { ScalarOp::DotSignedQuads } else { ScalarOp::DotQuads };
    let words = Words::new(op, axis, dot);
    let packed = factors.each_ref().map(|x| words.pack(rewriter, x.load, &x.byte, Some(&x.zero)));
    let products = words.sum(rewriter, &packed);
    let [of_u, of_s] = [0, 1].map(|n| {
        let ty = factors[n].ty;
        factors[1 - n].has_zero_point().then(|| total(rewriter, op, &words, &packed[n], ty))
    });
    let steps = Size::product(&words.extents[op.parallel.len()..]) * words.fields();
    rewriter.map(&op.parallel, |e, index| {
        let inside = has_terms(op);
        let [alpha, beta] = factors.each_ref().map(|x| {
            e.inline(&x.zero, &x.load.index, &mut |e, node, ty| push_guarded(e, node, ty, &inside))
                [0]
        });
        let mut sum = e.load(products, index);
        if let Some(Load { tensor, index, .. }) = &of_u {
            let u = e.load(*tensor, index);
            sum = formula!(e, sub(sum, mul(beta, u)));
        }
        if let Some(Load { tensor, index, .. }) = &of_s {
            let (mut s, steps) = (e.load(*tensor, index), e.index(&steps));
            if of_u.is_some() {
                let steps = e.cast(steps, ElementType::I32);
                s = formula!(e, sub(s, mul(steps, beta)));
            }
            sum = formula!(e, sub(sum, mul(alpha, s)));
        }
        sum
    })
}

/// Sums a packed factor's bytes, which are of `ty`, and gives the load of the sum for each result.
fn total(
    rewriter: &mut Rewriter,
    op: &Structured,
    words: &Words,
    word: &Body,
    ty: ElementType,
) -> Load {
    let (rank, all) = (op.parallel.len(), words.extents.len());
    let is_kept = |&axis: &usize| axis >= rank || word.uses_axis(word.results[0], axis);
    let order: Vec<_> = (0..all).filter(is_kept).collect();
    let presence = Presence::of(rewriter, &words.extents, word, &order);
    let mut parallel =
        presence.shape(order.iter().map(|&axis| words.extents[axis].clone()).collect());

    let mut builder = BodyBuilder::new(rewriter.values);
    let e = &mut builder;
    let position = placed(&order, presence.rest(&axes(&parallel)), all);
    let word = e.inline(word, &position, &mut simplified)[0];
    let [a, b, c, d] = [0.0, 8.0, 16.0, 24.0].map(|bit| match ty {
        ElementType::U8 => formula!(e, and(shr(word, bit), 255.0)),
        _ => formula!(e, shr(shl(word, { 24.0 - bit }), 24.0)),
    });
    let sum = formula!(e, add(add(a, b), add(c, d)));
    let (body, reduction) = (builder.finish(&[sum]), Some(Reduction::sum(ElementType::I32)));
    let reduced = parallel.split_off(parallel.len() - (all - rank));
    let position = axes(&op.parallel);
    let index = order.iter().filter_map(|&axis| position.get(axis).cloned()).collect();
    let tensor = rewriter.structured(Structured { parallel, reduced, body, reduction })[0];
    Load { tensor, index: presence.index(index), guard: None }
}

/// `scalar`, or the narrower integer that it widens to `i32`.
fn narrowed(body: &Body, scalar: Scalar) -> Scalar {
    match (body.node(scalar), body.ty(scalar)) {
        (Node::Apply(ScalarOp::Cast, x), ElementType::I32) if body.ty(x[0]).bits() <= 8 => x[0],
        _ => scalar,
    }
}

/// The least and the greatest value that an integer's type allows it.
fn ends(body: &Body, scalar: Scalar) -> Option<[i128; 2]> {
    let ty = body.ty(narrowed(body, scalar));
    ty.is_integer().then(|| [Literal::lowest(ty).to_int(), Literal::highest(ty).to_int()])
}

/// The value of an integer that is a literal, or comes from a constant of equal elements, as the
/// zero points of most weights do.
fn uniform(rewriter: &Rewriter, body: &Body, scalar: Scalar) -> Option<i128> {
    let literal = match body.node(narrowed(body, scalar)) {
        Node::Literal(literal) => *literal,
        Node::Load(Load { tensor, guard: None, .. }) => match &rewriter.producer(*tensor)?.kind {
            OpKind::Constant(all) => all.literal(0).filter(|&x| all.literals().all(|y| x == y))?,
            _ => return None,
        },
        _ => return None,
    };
    literal.ty().is_integer().then(|| literal.to_int())
}
