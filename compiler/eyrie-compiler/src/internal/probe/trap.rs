//! Makes a call fail at the first node that gives a NaN.
//!
//! After each node the NaNs in its results are counted, and the host checks the count. Checks keep
//! their order however the rest is fused, so the node that is named is the first.

use std::collections::HashSet;

use eyrie_graph::size::axes;
use eyrie_graph::{
    BodyBuilder, Check, ElementType, Function, Op, OpKind, Reduction, Relation, ScalarOp, Size,
    Source, Structured, Symbol, Type, Value, Values,
};

use super::nodes::{fixed_values, nodes_of};

pub fn trap_nans(function: &mut Function) {
    // A constant NaN is often a fill value that is never chosen, so it counts only once it is used.
    let mut harmless = fixed_values(&function.body);
    let Function { input_names, values, body, .. } = function;
    harmless.retain(|value| !body.results.contains(value));
    body.for_each_block(&mut |block| {
        let nodes = nodes_of(block);
        let mut ops = std::mem::take(&mut block.ops).into_iter();
        for node in nodes {
            block.ops.extend(ops.by_ref().take(node.ops.len()));
            block.ops.extend(traps(values, &node.results, &harmless, &node.source));
        }
    });
    let inputs = input_names.iter().zip(&body.parameters);
    let inputs = inputs
        .flat_map(|(name, &input)| traps(values, &[input], &harmless, &Source::new("input", name)));
    body.ops.splice(..0, Vec::from_iter(inputs));
}

fn traps(
    values: &mut Values,
    tensors: &[Value],
    harmless: &HashSet<Value>,
    source: &Source,
) -> Vec<Op> {
    let mut ops = Vec::new();
    for &tensor in tensors.iter().filter(|tensor| !harmless.contains(tensor)) {
        if !values[tensor].element.is_float() {
            continue;
        }
        let counting = OpKind::Structured(count_nans(values, tensor));
        let count = values.push(Type { element: ElementType::I64, shape: Vec::new() });
        let symbol = Symbol::size(&format!("NaNs in {tensor}"));
        let check = Check {
            left: symbol.clone().into(),
            relation: Relation::AtMost,
            right: Size::ZERO,
            message: "the call's first NaN is here: the number of NaNs must be 0".to_owned(),
        };
        let op = |kind, results| Op { kind, results, source: source.clone() };
        ops.extend([
            op(counting, vec![count]),
            op(OpKind::Bind { symbol, tensor: count, position: 0 }, Vec::new()),
            op(OpKind::Check(check), Vec::new()),
        ]);
    }
    ops
}

fn count_nans(values: &Values, tensor: Value) -> Structured {
    let (reduced, mut e) = (values[tensor].shape.clone(), BodyBuilder::new(values));
    let x = e.load(tensor, &axes(&reduced));
    let is_nan = e.apply(ScalarOp::Ne, &[x, x]);
    let one = e.cast(is_nan, ElementType::I64);
    let reduction = (!reduced.is_empty()).then(|| Reduction::sum(ElementType::I64));
    Structured { parallel: Vec::new(), reduced, body: e.finish(&[one]), reduction }
}
