//! Rounds the factors of `f32` contractions to `bf16`, two to a lane, where that is asked for.
//! The sums stay `f32`.

use eyrie_graph::size::axes;
use eyrie_graph::{
    Body, BodyBuilder, Contraction, ElementType, Function, Load, Node, Scalar, ScalarOp, Size,
    Structured, Value,
};

use crate::compressed::expansion;
use crate::copies::{store, stored_elements, used_axes};
use crate::layout::LONG;
use crate::operands::is_worth_packing;
use crate::rewrite::{Rewriter, rewrite};
use crate::views::Through;
use crate::words::{Words, dimension_of, is_packable};

pub fn use_bf16(function: &mut Function) {
    rewrite(function, Through::Views, |rewriter, op| match in_pairs(rewriter, &op) {
        Some(sums) => vec![sums],
        None => rewriter.structured(op),
    });
}

/// The sums of `op`, if it is a contraction that gains by pairs. Compressed weights would grow.
fn in_pairs(rewriter: &mut Rewriter, op: &Structured) -> Option<Value> {
    let contraction = Contraction::of(op)?;
    let (result, axis) = (op.body.results[0], op.extents().len() - 1);
    let gains = matches!(op.body.node(result), Node::Apply(ScalarOp::Mul, _))
        && op.body.ty(result) == ElementType::F32
        && op.extents()[axis].estimate() >= LONG
        && !op.body.can_fail()
        && !rewriter.reads_only_constants(&op.body)
        && is_worth_packing(rewriter, op, &contraction)
        && expansion(rewriter, op, &contraction).is_none();
    let factors = gains.then_some([contraction.left, contraction.right])?;
    let [left, right] = factors.map(|factor| pairable(rewriter, op, factor, axis));
    let words = Words::new(op, axis, ScalarOp::DotBf16);
    let packed = [left?, right?].map(|load| {
        let bits = rounded(rewriter, load.tensor);
        words.pack(rewriter, &load, &bits, None)
    });
    Some(words.sum(rewriter, &packed))
}

/// A load of `factor` for which `axis` is an axis of the tensor, from a copy if that is no larger.
fn pairable(rewriter: &mut Rewriter, op: &Structured, factor: Scalar, axis: usize) -> Option<Load> {
    let (extents, order) = (op.extents(), used_axes(op, factor));
    let stored = match op.body.node(factor) {
        Node::Apply(ScalarOp::Cast, x) => x[0],
        _ => factor,
    };
    if let Some(load) = op.body.load(stored)
        && is_packable(&op.body, load)
        && dimension_of(load, axis, &extents[axis]).is_some()
    {
        return Some(load.clone());
    }
    let read = stored_elements(rewriter, &op.body.extract(&[factor]));
    let copied = Size::product(order.iter().map(|&axis| &extents[axis])).estimate();
    (order.contains(&axis) && copied <= read).then(|| store(rewriter, op, factor, &order))
}

/// The bits of each element of `tensor` as a `bf16`.
fn rounded(rewriter: &Rewriter, tensor: Value) -> Body {
    let mut e = BodyBuilder::new(rewriter.values);
    let element = e.load(tensor, &axes(&rewriter.values[tensor].shape));
    let rounded = e.cast(element, ElementType::Bf16);
    let bits = e.bitcast(rounded, ElementType::U16);
    e.finish(&[bits])
}
