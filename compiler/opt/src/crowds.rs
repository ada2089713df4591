//! Divides an operation that reads more tensors than a GPU's kernel can be given.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use eyrie_graph::size::axes;
use eyrie_graph::{Body, BodyBuilder, Function, Load, Node, Scalar, Structured, Value};

use crate::copies::placed;
use crate::rewrite::{Rewriter, rewrite};
use crate::views::Through;

/// Leaves each structured operation at most so many `tensors`, its results included, if its body
/// has parts that can be computed first.
pub fn divide_crowds(function: &mut Function, tensors: usize) {
    let room = |op: &Structured| tensors.saturating_sub(op.body.results.len());
    let is_crowded = |op: &Structured| {
        BTreeSet::from_iter(op.body.loads().map(|load| load.tensor)).len() > room(op)
    };
    let mut has_crowds = false;
    function.body.walk(&mut |op| has_crowds |= op.as_structured().is_some_and(is_crowded));
    if !has_crowds {
        return;
    }
    rewrite(function, Through::Reshapes, |rewriter, mut op| {
        while is_crowded(&op)
            && let Some(part) = largest_part(&op.body, tensors.saturating_sub(1))
        {
            compute_first(rewriter, &mut op, part);
        }
        rewriter.structured(op)
    });
}

/// The last of the scalars that depend on the most tensors, which are at least 2 and at most `most`.
fn largest_part(body: &Body, most: usize) -> Option<Scalar> {
    let mut read = SecondaryMap::<Scalar, BTreeSet<Value>>::new();
    for (scalar, (node, _)) in &body.nodes {
        let own = body.load(scalar).map(|load| load.tensor);
        let inherited = node.operands().into_iter().flat_map(|operand| read[operand].clone());
        let all = BTreeSet::from_iter(inherited.chain(own));
        read[scalar] = all.into_iter().take(most + 1).collect();
    }
    let parts = body.nodes.keys().filter(|&scalar| (2..=most).contains(&read[scalar].len()));
    parts.max_by_key(|&scalar| read[scalar].len())
}

/// Stores `part` by a map over the axes that it depends on, and has `op` load it.
fn compute_first(rewriter: &mut Rewriter, op: &mut Structured, part: Scalar) {
    let (own, extents) = (op.body.extract(&[part]), op.extents());
    // A check must be made at no point if there is none.
    let is_kept = |&axis: &usize| own.can_fail() || op.body.uses_axis(part, axis);
    let kept = Vec::from_iter((0..extents.len()).filter(is_kept));
    let shape = Vec::from_iter(kept.iter().map(|&axis| extents[axis].clone()));
    let tensor = rewriter.map(&shape, |builder, index| {
        builder.inline(&own, &placed(&kept, index, extents.len()), &mut BodyBuilder::push)[0]
    });

    // The checks that the part makes have moved with it, and the others stay.
    let (mut has_moved, mut needed) = (SecondaryMap::new(), op.body.results.clone());
    has_moved[part] = true;
    for (scalar, (node, _)) in op.body.nodes.iter().rev() {
        if has_moved[scalar] {
            node.operands().into_iter().for_each(|operand| has_moved[operand] = true);
        } else if matches!(node, Node::Require { .. }) {
            needed.push(scalar);
        }
    }
    let (all, results) = (axes(&extents), op.body.results.len());
    let index = kept.iter().map(|&axis| all[axis].clone()).collect();
    op.body.nodes[part].0 = Node::Load(Load { tensor, index, guard: None });
    op.body = op.body.extract(&needed);
    op.body.results.truncate(results);
}
