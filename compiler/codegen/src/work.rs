//! Counts what a dispatch computes and moves, so that a profile can set it against the roofline.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use eyrie_graph::{Body, Node, Op, OpKind, ScalarOp, Size, Structured, Value, Values, Work};

/// The work of a dispatch, a scatter, a scan or a sort. What stays in scratch memory is not moved.
pub fn of(op: &Op, values: &Values) -> Work {
    let whole = |value: &Value| values[*value].byte_count();
    let written: Size = op.results.iter().map(whole).sum();
    let OpKind::Dispatch(dispatch) = &op.kind else {
        let bytes = written + op.operands().iter().map(whole).sum::<Size>();
        return Work { operations: Size::ZERO, bytes };
    };
    let ops = || dispatch.ops.iter().filter_map(Op::as_structured);
    let read = |tensor: Value| {
        let loaded: Size = ops().map(|op| elements_loaded(op, tensor)).sum();
        loaded.at_most(values[tensor].element_count()) * values[tensor].element.bytes()
    };
    let bytes = written + op.operands().into_iter().map(read).sum::<Size>();
    Work { operations: ops().map(operations).sum(), bytes }
}

/// At most how many different elements of `tensor` it loads: a gather or a slice reads only some.
fn elements_loaded(op: &Structured, tensor: Value) -> Size {
    let loads = op.body.nodes.keys();
    let loads = loads.filter(|&scalar| op.body.load(scalar).is_some_and(|l| l.tensor == tensor));
    loads.map(|load| points(op, &|axis| op.body.uses_axis(load, axis))).sum()
}

/// Each operation counts along the axes that it changes with, since it is hoisted out of the rest.
fn operations(op: &Structured) -> Size {
    let axes = op.parallel.len() + op.reduced.len();
    // For each node so far, whether it changes along each axis.
    let mut changes = SecondaryMap::<_, Vec<bool>>::new();
    let mut counts = BTreeMap::<Vec<bool>, usize>::new();
    for (scalar, (node, _)) in &op.body.nodes {
        let operands = node.operands();
        let along = |axis: usize| {
            operands.iter().any(|&operand| changes[operand][axis])
                || node.sizes().any(|size| size.uses_axis(axis))
        };
        changes[scalar] = (0..axes).map(along).collect();
        *counts.entry(changes[scalar].clone()).or_default() += weight(node);
    }
    let combining = op.reduction.as_ref().map_or(0, |reduction| total_weight(&reduction.combiner));
    *counts.entry(vec![true; axes]).or_default() += combining;
    counts.into_iter().map(|(along, count)| points(op, &|axis| along[axis]) * count).sum()
}

fn points(op: &Structured, counts: &dyn Fn(usize) -> bool) -> Size {
    let extents = op.parallel.iter().chain(&op.reduced).enumerate();
    Size::product(extents.filter(|&(axis, _)| counts(axis)).map(|(_, extent)| extent))
}

fn total_weight(body: &Body) -> usize {
    body.nodes.values().map(|(node, _)| weight(node)).sum()
}

fn weight(node: &Node) -> usize {
    match node {
        Node::Apply(ScalarOp::Cast | ScalarOp::Bitcast, _) => 0,
        Node::Apply(ScalarOp::Fma, _) => 2,
        Node::Apply(op, _) if op.is_transcendental() => ScalarOp::POLYNOMIAL_COST,
        Node::Apply(..) => 1,
        _ => 0,
    }
}
