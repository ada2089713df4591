//! Computes a map inside its only reader, where that repeats no work.

use std::collections::HashMap;

use cranelift_entity::SecondaryMap;
use eyrie_graph::size::axes;
use eyrie_graph::{
    Block, BodyBuilder, Function, Load, Node, Op, OpKind, Size, Structured, Value, Values,
};

use crate::algebra::simplified;
use crate::rewrite::{is_constant, traffic};

/// Bodies stop growing at this many nodes, which keeps compile time linear.
const LARGEST_BODY: usize = 200;

pub fn fuse_maps(function: &mut Function) {
    // Fusing both sides of a diamond leaves its top with one reader, so go round again.
    while fuse_once(&mut function.body, &function.values, &mut SecondaryMap::new()) {
        function.body.remove_dead_ops();
    }
}

/// Nothing is fused into a block from outside, since a loop would repeat it.
fn fuse_once(body: &mut Block, values: &Values, constant: &mut SecondaryMap<Value, bool>) -> bool {
    let reads = count_reads(&body.ops, &body.results);
    let mut producers = HashMap::<Value, usize>::new();
    let mut changed = false;
    for position in 0..body.ops.len() {
        let (earlier, [op, ..]) = body.ops.split_at_mut(position) else { break };
        let hoisted = is_constant(op, values, constant);
        for &result in &op.results {
            producers.insert(result, position);
            constant[result] = hoisted;
        }
        for block in op.blocks_mut() {
            changed |= fuse_once(block, values, constant);
        }
        let is_map = op.as_structured().is_some_and(|op| op.reduction.is_none());
        changed |= fuse_into(op, values, &|load| {
            let position =
                producers.get(&load.tensor).filter(|_| reads.get(&load.tensor) == Some(&1))?;
            let producer: &Op = &earlier[*position];
            // What is constant is better computed once, when compiling, unless that swells it.
            (constant[load.tensor] == hoisted || is_map && swells(producer, values))
                .then_some(producer)
        });
    }
    changed
}

/// Whether the results of `op` are large, and more than twice its operands.
fn swells(op: &Op, values: &Values) -> bool {
    const LARGE: i64 = 1 << 20;
    let [operands, results] = traffic(op, values);
    results / 2 > operands.max(LARGE / 2)
}

/// How many loads, other operands and function results name each value.
fn count_reads(ops: &[Op], results: &[Value]) -> HashMap<Value, usize> {
    let mut reads = HashMap::new();
    let operands = ops.iter().flat_map(|op| match op.as_structured() {
        Some(op) => op.body.loads().map(|load| load.tensor).collect(),
        None => op.operands(),
    });
    operands.chain(results.iter().copied()).for_each(|value| *reads.entry(value).or_default() += 1);
    reads
}

/// Inlines into `op` each producer that `candidate` offers and that is worth it.
fn fuse_into<'a>(
    op: &mut Op,
    values: &Values,
    candidate: &dyn Fn(&Load) -> Option<&'a Op>,
) -> bool {
    let OpKind::Structured(consumer) = &mut op.kind else { return false };
    let pin = op.source.pin();
    let fusable = |load: &Load| {
        let producer =
            candidate(load).filter(|it| load.guard.is_none() && it.source.pin() == pin)?;
        Some((producer, producer.as_structured().filter(|map| should_fuse(map, load, consumer))?))
    };
    if !consumer.body.loads().any(|load| fusable(load).is_some()) {
        return false;
    }
    let mut builder = BodyBuilder::new(values);
    let results = builder.inline(&consumer.body, &[], &mut |builder, node, ty| {
        if let Node::Load(load) = &node
            && let Some((producer, map)) = fusable(load)
        {
            op.source = op.source.merge(&producer.source);
            return builder.inline(&map.body, &load.index, &mut simplified)[0];
        }
        simplified(builder, node, ty)
    });
    consumer.body = builder.finish(&results);
    true
}

fn should_fuse(producer: &Structured, load: &Load, consumer: &Structured) -> bool {
    let is_map = producer.reduction.is_none() && producer.body.results.len() == 1;
    let repeats_work = consumer.points() > producer.points();
    // A check must see every element, and none of the padding that a reduction may be given.
    let (mut read, mut all) = (load.index.clone(), axes(&consumer.parallel));
    read.sort();
    all.sort();
    let reads_all =
        read == all && Size::product(&consumer.parallel) == Size::product(&producer.parallel);
    let moves_a_check = producer.body.can_fail() && (consumer.reduction.is_some() || !reads_all);
    let fits = producer.body.nodes.len() + consumer.body.nodes.len() <= LARGEST_BODY;
    // A choice by position is settled where neighbouring rows are computed together, unless
    // those lie too far apart.
    let positions = producer.body.nodes.values().filter(|(node, _)| matches!(node, Node::Index(_)));
    let mut positions = positions.flat_map(|(node, _)| node.sizes());
    let scatters_a_choice = positions.any(|at| at.at(&load.index).divisions() > 1);
    is_map && fits && !scatters_a_choice && !repeats_work && !moves_a_check
}
