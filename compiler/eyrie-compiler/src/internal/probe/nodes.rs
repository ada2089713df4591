//! Finds the model's own nodes again in a block of operations.

use std::collections::HashSet;
use std::ops::Range;

use eyrie_graph::{Block, Function, Op, Role, Source, Value};

/// The operations that one node of the model was lowered to. A node in a function that is called
/// twice is two of these.
pub struct Node {
    pub source: Source,
    /// Positions in the block.
    pub ops: Range<usize>,
    /// What it reads from elsewhere.
    pub operands: Vec<Value>,
    /// What it defines, and another node reads or the block yields.
    pub results: Vec<Value>,
}

pub fn nodes_of(block: &Block) -> Vec<Node> {
    let mut nodes = Vec::new();
    for ops in block.ops.chunk_by(|a, b| a.source == b.source) {
        let start = nodes.last().map_or(0, |last: &Node| last.ops.end);
        let results = Vec::from_iter(ops.iter().flat_map(|op| &op.results).copied());
        let own = HashSet::<&Value>::from_iter(&results);
        let operands = ops.iter().flat_map(Op::operands).filter(|it| !own.contains(it)).collect();
        let (source, ops) = (ops[0].source.clone(), start..start + ops.len());
        nodes.push(Node { source, ops, operands, results });
    }
    let read = nodes.iter().flat_map(|node| &node.operands).chain(&block.results);
    let read = HashSet::<Value>::from_iter(read.copied());
    nodes.iter_mut().for_each(|node| node.results.retain(|result| read.contains(result)));
    nodes
}

/// The values, at every depth, that come of constants and sizes alone.
pub fn fixed_values(body: &Block) -> HashSet<Value> {
    let mut fixed = HashSet::new();
    body.walk(&mut |op| {
        if op.operands().iter().all(|operand| fixed.contains(operand)) {
            fixed.extend(&op.results);
        }
    });
    fixed
}

/// Adds outputs after those that a caller sees, and so before those that are globals.
pub fn add_outputs(function: &mut Function, outputs: Vec<(String, Value)>) {
    let (end, count) =
        (function.body.results.len() - function.stored_state().count(), outputs.len());
    let (names, values): (Vec<_>, Vec<_>) = outputs.into_iter().unzip();
    function.output_names.splice(end..end, names);
    function.body.results.splice(end..end, values);
    let stored = function.output_roles.split_off(&end);
    function.output_roles.extend(stored.into_keys().map(|n| (n + count, Role::State)));
}
