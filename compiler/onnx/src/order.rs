//! Puts a graph's nodes in dependency order.

use std::collections::HashMap;

use eyrie_graph::{Error, Result, Source};

use crate::graph::label;
use crate::{fault, proto};

/// `nodes` in the order given, except that each waits for those it reads.
pub fn sorted(nodes: &[proto::Node]) -> Result<Vec<&proto::Node>> {
    let mut producers = HashMap::new();
    for (position, node) in nodes.iter().enumerate() {
        for name in node.output.iter().filter(|name| !name.is_empty()) {
            if producers.insert(name.as_str(), position).is_some() {
                return Err(fault(format!("more than one node computes {name:?}")));
            }
        }
    }
    let (mut started, mut done) = (vec![false; nodes.len()], vec![false; nodes.len()]);
    let mut pending: Vec<_> = (0..nodes.len()).rev().collect();
    let mut order = Vec::new();
    while let Some(&position) = pending.last() {
        let node = &nodes[position];
        let producers = reads(node).into_iter().filter_map(|name| producers.get(name).copied());
        let waiting: Vec<_> = producers.filter(|&producer| !done[producer]).collect();
        if done[position] {
            pending.pop();
        } else if waiting.is_empty() {
            order.push(node);
            done[position] = true;
        } else if std::mem::replace(&mut started[position], true) {
            let source = Source::new(&node.op_type, label(node));
            return Err(Error::new(&source, "it depends on its own output"));
        } else {
            pending.extend(waiting);
        }
    }
    Ok(order)
}

/// The names that `node` reads, from within its subgraphs too.
fn reads(node: &proto::Node) -> Vec<&str> {
    node.input.iter().map(String::as_str).chain(captures(node)).collect()
}

/// The names that the subgraphs of `node` take from outside.
pub fn captures(node: &proto::Node) -> Vec<&str> {
    let mut names = Vec::new();
    for graph in node.attribute.iter().flat_map(|attribute| &attribute.g) {
        let inputs = graph.input.iter().map(|input| &input.name);
        let sparse = graph.sparse_initializer.iter().flat_map(|sparse| &sparse.values);
        let constants = graph.initializer.iter().chain(sparse).map(|tensor| &tensor.name);
        let own = inputs.chain(constants).chain(graph.node.iter().flat_map(|node| &node.output));
        let own: std::collections::HashSet<_> = own.map(String::as_str).collect();
        let outputs = graph.output.iter().map(|output| output.name.as_str());
        let all = graph.node.iter().flat_map(reads).chain(outputs);
        names.extend(all.filter(|name| !name.is_empty() && !own.contains(name)));
    }
    names
}
