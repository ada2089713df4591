//! The jumps between a region's blocks: which blocks dominate, which form loops, where paths join.

use std::collections::{BTreeSet, HashMap};

use eyrie_mlir_text::{Block, ValueId};

use crate::prelude::*;

const MOST_BLOCKS: usize = 1024;

/// A block, and the position of one of its successors.
pub type Edge = (usize, usize);

/// The blocks that can be reached, numbered so that only a loop jumps backwards.
pub struct Graph<'r> {
    pub blocks: Vec<&'r Block>,
    pub successors: Vec<Vec<usize>>,
    dominators: Vec<BTreeSet<usize>>,
    /// The block that defines each value, and the blocks that use it.
    values: Vec<(ValueId, usize, BTreeSet<usize>)>,
    /// By its header, the blocks of each loop.
    pub loops: HashMap<usize, BTreeSet<usize>>,
}

impl<'r> Graph<'r> {
    pub fn of(n: &Node, region: &'r Region) -> Result<Self> {
        let all = &region.blocks;
        n.ensure(all.len() <= MOST_BLOCKS, &format!("there are more than {MOST_BLOCKS} blocks"))?;
        let find = |label: &_| {
            let found = all.iter().skip(1).position(|block| block.label == *label);
            found
                .map(|k| k + 1)
                .ok_or_else(|| n.error(format!("there is no block ^{label} to jump to")))
        };
        let labels =
            |block: &'r Block| block.operations.last().into_iter().flat_map(|op| &op.successors);
        let targets = all.iter().map(|block| labels(block).map(find).collect());
        let targets: Vec<Vec<usize>> = targets.collect::<Result<_>>()?;

        let mut order = Vec::new();
        finish(0, &targets, &mut BTreeSet::new(), &mut order);
        order.reverse();
        let number = HashMap::<_, _>::from_iter(order.iter().zip(0..));
        let successors =
            order.iter().map(|&k| targets[k].iter().map(|to| number[to]).collect()).collect();
        let blocks = order.iter().map(|&k| &all[k]).collect();
        let (dominators, values, loops) = Default::default();
        let mut graph = Self { blocks, successors, dominators, values, loops };
        graph.find_loops(n)?;
        graph.find_uses(n).map(|()| graph)
    }

    fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        (0..self.blocks.len()).filter(move |&from| self.successors[from].contains(&block))
    }

    fn find_loops(&mut self, n: &Node) -> Result<()> {
        // Where every loop has one entry, the jumps backwards make no difference to this.
        for block in 0..self.blocks.len() {
            let earlier = self.predecessors(block).filter(|&from| from < block);
            let sets = earlier.map(|from| self.dominators[from].clone());
            let mut dominators = sets.reduce(|a, b| &a & &b).unwrap_or_default();
            dominators.insert(block);
            self.dominators.push(dominators);
        }
        for header in 0..self.blocks.len() {
            let mut pending =
                Vec::from_iter(self.predecessors(header).filter(|&from| from >= header));
            if pending.is_empty() {
                continue;
            }
            let has_one_entry = pending.iter().all(|&from| self.dominates(header, from));
            n.ensure(has_one_entry, "a loop that can be entered at two blocks is not supported")?;
            let mut body = BTreeSet::from([header]);
            while let Some(block) = pending.pop() {
                if body.insert(block) {
                    pending.extend(self.predecessors(block));
                }
            }
            self.loops.insert(header, body);
        }
        Ok(())
    }

    fn find_uses(&mut self, n: &Node) -> Result<()> {
        let mut users = HashMap::<ValueId, BTreeSet<usize>>::new();
        for (number, block) in self.blocks.iter().enumerate() {
            let mut note = |op: &Operation| {
                for &value in &op.operands {
                    users.entry(value).or_default().insert(number);
                }
            };
            block.operations.iter().for_each(|op| op.walk(&mut note));
        }
        for (number, block) in self.blocks.iter().enumerate() {
            let results = block.operations.iter().flat_map(|op| &op.results);
            for &value in block.arguments.iter().chain(results) {
                let users = users.remove(&value).unwrap_or_default();
                let is_in_sight = users.iter().all(|&user| self.dominates(number, user));
                n.ensure(
                    is_in_sight,
                    &format!(
                        "a value of ^{} is used on a path that avoids that block",
                        block.label
                    ),
                )?;
                self.values.push((value, number, users));
            }
        }
        Ok(())
    }

    /// Whether every path to `block` passes `first`.
    pub fn dominates(&self, first: usize, block: usize) -> bool {
        self.dominators[block].contains(&first)
    }

    pub fn target(&self, (from, position): Edge) -> usize {
        self.successors[from][position]
    }

    pub fn edges(&self, from: usize) -> impl Iterator<Item = Edge> + use<> {
        (0..self.successors[from].len()).map(move |position| (from, position))
    }

    /// The edges that leave the loop at `header`.
    pub fn exits(&self, header: usize) -> Vec<Edge> {
        let body = &self.loops[&header];
        let edges = body.iter().flat_map(|&block| self.edges(block));
        edges.filter(|&edge| !body.contains(&self.target(edge))).collect()
    }

    /// The values of the loop at `header` that are used after it, each with its block.
    pub fn escaping(&self, header: usize) -> Vec<(ValueId, usize)> {
        let body = &self.loops[&header];
        let escapes = |(_, block, users): &&(_, _, BTreeSet<_>)| {
            body.contains(block) && !users.is_subset(body)
        };
        self.values.iter().filter(escapes).map(|&(value, block, _)| (value, block)).collect()
    }

    /// Whether a jump to `block` ends a trip of the loop at `header`.
    pub fn ends_trip(&self, header: usize, block: usize) -> bool {
        block == header || !self.loops[&header].contains(&block)
    }

    /// The first block that all of `edges` lead to, within one trip of the loop at `header`.
    pub fn join(&self, edges: &[Edge], header: Option<usize>) -> Option<usize> {
        let mut ahead = BTreeSet::from_iter(edges.iter().map(|&edge| self.target(edge)));
        loop {
            if header.is_some_and(|header| ahead.iter().any(|&block| self.ends_trip(header, block)))
            {
                return None;
            }
            let first = ahead.pop_first()?;
            if ahead.is_empty() {
                return Some(first);
            }
            let onward = match self.loops.contains_key(&first) {
                true => self.exits(first),
                false => self.edges(first).collect(),
            };
            if onward.is_empty() {
                return None;
            }
            ahead.extend(onward.into_iter().map(|edge| self.target(edge)));
        }
    }
}

/// Adds to `order` the blocks that `block` leads to, each after those that it leads to.
fn finish(
    block: usize,
    targets: &[Vec<usize>],
    seen: &mut BTreeSet<usize>,
    order: &mut Vec<usize>,
) {
    if seen.insert(block) {
        targets[block].iter().for_each(|&next| finish(next, targets, seen, order));
        order.push(block);
    }
}
