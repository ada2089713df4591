//! Computes quantised contractions in integers, two exact 16-bit products to a lane, or four of
//! bytes where the target has an instruction for that.

use cranelift_entity::EntityRef;
use eyrie_graph::{
    Body, ElementType, Function, Literal, Load, Node, Scalar, ScalarOp, Size, Structured, Value,
};

use crate::copies::{has_terms, push_guarded};
use crate::layout::columns;
use crate::quads::{self, Bytes};
use crate::rewrite::{Rewriter, rewrite};
use crate::views::Through;
use crate::words::{Words, dimension_of, is_packable};

pub fn use_integers(function: &mut Function, quads: Option<ScalarOp>) {
    rewrite(function, Through::Views, |rewriter, op| match Quantised::of(rewriter, &op) {
        Some(quantised) => {
            let sums = quads.and_then(|dot| quantised.in_quads(rewriter, &op, dot));
            let sums = sums.unwrap_or_else(|| quantised.in_pairs(rewriter, &op));
            vec![quantised.scaled(rewriter, &op, sums)]
        }
        None => rewriter.structured(op),
    });
}

/// A contraction of small integers, each of which may be scaled to a float.
struct Quantised {
    /// The left one first.
    factors: [Factor; 2],
    /// The reduced axis that is packed in words.
    axis: usize,
}

struct Factor {
    load: Load,
    /// The integer at each index of the loaded tensor.
    code: Body,
    /// Its largest magnitude.
    magnitude: i128,
    /// What it is multiplied by, at each index of the loaded tensor.
    scale: Option<Body>,
}

impl Quantised {
    fn of(rewriter: &Rewriter, op: &Structured) -> Option<Self> {
        let mut factors = op.factors()?;
        if !matches!(op.body.node(op.body.results[0]), Node::Apply(ScalarOp::Mul, _)) {
            return None;
        }
        let (left, _) = columns(rewriter, op)?;
        factors.sort_by_key(|&factor| factor != left);
        let [a, b] = factors.map(|factor| Factor::of(rewriter, op, factor));
        let factors = [a?, b?];
        // An integer sum may wrap, but a float one must not start to.
        let largest = factors[0].magnitude * factors[1].magnitude;
        let fits =
            largest * i128::from(Size::product(&op.reduced).upper_bound()) <= i32::MAX.into();
        let extents = op.extents();
        let packable = (op.parallel.len()..extents.len()).filter(|&axis| {
            factors.iter().all(|factor| dimension_of(&factor.load, axis, &extents[axis]).is_some())
        });
        let axis = packable.max_by_key(|&axis| extents[axis].estimate())?;
        (fits || factors[0].scale.is_none()).then_some(Self { factors, axis })
    }

    fn in_pairs(&self, rewriter: &mut Rewriter, op: &Structured) -> Value {
        let words = Words::new(op, self.axis, ScalarOp::DotPairs);
        let packed = self.factors.each_ref().map(|x| words.pack(rewriter, &x.load, &x.code, None));
        words.sum(rewriter, &packed)
    }

    fn in_quads(&self, rewriter: &mut Rewriter, op: &Structured, dot: ScalarOp) -> Option<Value> {
        let [left, right] = self.factors.each_ref().map(|factor| (&factor.load, &factor.code));
        let ty = if dot == ScalarOp::DotQuads { ElementType::U8 } else { ElementType::I8 };
        let left = Bytes::of(rewriter, op, left, ty)?;
        let right = Bytes::of(rewriter, op, right, ElementType::I8)?;
        Some(quads::sum(rewriter, op, self.axis, &[left, right]))
    }

    /// The results of `op`, from the sums of its integers.
    fn scaled(&self, rewriter: &mut Rewriter, op: &Structured, sums: Value) -> Value {
        let [Some(a), Some(b)] =
            self.factors.each_ref().map(|f| Some((f.scale.as_ref()?, &f.load)))
        else {
            return sums;
        };
        rewriter.map(&op.parallel, |e, index| {
            let [a, b] = [a, b].map(|(scale, load)| {
                let is_fixed =
                    |c: &&Size| !(index.len()..op.extents().len()).any(|axis| c.uses_axis(axis));
                let mut inside = has_terms(op);
                inside.extend(load.conditions().iter().filter(is_fixed).cloned());
                e.inline(scale, &load.index, &mut |e, node, ty| push_guarded(e, node, ty, &inside))
                    [0]
            });
            let sum = e.load(sums, index);
            let (sum, scale) = (e.cast(sum, ElementType::F32), e.mul(a, b));
            e.mul(sum, scale)
        })
    }
}

impl Factor {
    /// The factor, if it loads a map that gives 16-bit integers as `i32`, or as `f32` times a
    /// scale that is the same throughout a sum.
    fn of(rewriter: &Rewriter, op: &Structured, factor: Scalar) -> Option<Self> {
        let load = op.body.load(factor).filter(|load| is_packable(&op.body, load))?;
        let map = rewriter.map_of(load.tensor)?;
        let (code, scale) = match (map.node(map.results[0]), map.ty(map.results[0])) {
            (_, ElementType::I32) => (map.results[0], None),
            (Node::Apply(ScalarOp::Mul, x), ElementType::F32) => match map.node(x[0]) {
                Node::Apply(ScalarOp::Cast, code) => (code[0], Some(x[1])),
                _ => return None,
            },
            _ => return None,
        };
        // The scale is read again for each sum, with only the guards that hold throughout it.
        let is_steady = |axis: usize| {
            axis < op.parallel.len()
                && !load.conditions().iter().any(|condition| condition.uses_axis(axis))
        };
        let mut scaled =
            (0..load.index.len()).filter(|&n| scale.is_some_and(|scale| map.uses_axis(scale, n)));
        let steady = scaled.all(|n| {
            (0..op.extents().len()).all(|axis| is_steady(axis) || !load.index[n].uses_axis(axis))
        });
        let magnitude = magnitude(map, code).filter(|&most| most <= i16::MAX.into() && steady)?;
        let (code, scale) = (map.extract(&[code]), scale.map(|scale| map.extract(&[scale])));
        Some(Self { load: load.clone(), code, magnitude, scale })
    }
}

/// A bound on the magnitude of `scalar`, if it is an integer.
fn magnitude(body: &Body, scalar: Scalar) -> Option<i128> {
    let mut bounds: Vec<Option<i128>> = Vec::with_capacity(body.nodes.len());
    for (node, ty) in body.nodes.values() {
        let bound = |x: &Scalar| bounds[x.index()];
        let of_type =
            ty.is_integer().then(|| Literal::highest(*ty).to_int() + i128::from(ty.is_signed()));
        // A signed result that is small enough cannot have wrapped.
        let of_operands = match node {
            Node::Literal(literal) => Some(literal.to_int().abs()),
            Node::Apply(ScalarOp::Cast | ScalarOp::Add | ScalarOp::Sub, x) if ty.is_signed() => {
                x.iter().map(bound).sum()
            }
            _ => None,
        };
        bounds.push(of_type.map(|most| of_operands.map_or(most, |bound| bound.min(most))));
    }
    bounds[scalar.index()]
}
