//! Branches and loops, and the walks that reach the operations in them.
//!
//! A block inside an operation may use every value and symbol that the operation could. What it
//! defines ends with it. A condition is a size, and holds where that is positive.

use std::collections::HashSet;

use crate::{Block, Op, OpKind, Size, Symbol, Value};

/// Runs one of two blocks, whose results are the operation's.
#[derive(Clone, Debug)]
pub struct If {
    pub condition: Size,
    /// For where the condition holds, and for where it does not. Neither has parameters.
    pub branches: [Block; 2],
    /// The results' sizes that differ by branch.
    pub result_sizes: Vec<Measure>,
}

/// Runs a block any number of times. Each trip's results are the next one's parameters, and the
/// last trip's are the operation's results. With no trip, those are `initial`.
#[derive(Clone, Debug)]
pub struct While {
    /// In the body, how many trips came before.
    pub counter: Symbol,
    /// The condition for the first trip.
    pub enters: Size,
    /// The condition for another trip, at the end of the body and in its terms.
    pub repeats: Size,
    pub initial: Vec<Value>,
    pub body: Block,
    /// The parameters' sizes that differ by trip.
    pub parameter_sizes: Vec<Measure>,
    /// The results' sizes that are known only afterwards.
    pub result_sizes: Vec<Measure>,
}

/// Gives a symbol the size of an axis of one of the values that enter or leave a block. Every
/// other size of those values is what the receiving type says, and nothing checks that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Measure {
    pub symbol: Symbol,
    /// Which of the values.
    pub position: usize,
    pub axis: usize,
}

impl Op {
    /// The branches, or the body, if the operation has any.
    pub fn blocks(&self) -> &[Block] {
        match &self.kind {
            OpKind::If(op) => &op.branches,
            OpKind::While(op) => std::slice::from_ref(&op.body),
            _ => &[],
        }
    }

    pub fn blocks_mut(&mut self) -> &mut [Block] {
        match &mut self.kind {
            OpKind::If(op) => &mut op.branches,
            OpKind::While(op) => std::slice::from_mut(&mut op.body),
            _ => &mut [],
        }
    }

    /// The symbols that have a value from this operation on.
    pub fn bound_symbols(&self) -> impl Iterator<Item = &Symbol> {
        let (read, measured): (_, &[Measure]) = match &self.kind {
            OpKind::Bind { symbol, .. } => (Some(symbol), &[]),
            OpKind::If(op) => (None, &op.result_sizes),
            OpKind::While(op) => (None, &op.result_sizes),
            _ => (None, &[]),
        };
        read.into_iter().chain(measured.iter().map(|measure| &measure.symbol))
    }
}

impl Block {
    /// The values from outside that the block uses, in order of use.
    pub fn captures(&self) -> Vec<Value> {
        let defined = self.ops.iter().flat_map(|op| &op.results);
        let own: HashSet<_> = self.parameters.iter().chain(defined).collect();
        let used = self.ops.iter().flat_map(Op::operands).chain(self.results.iter().copied());
        used.filter(|value| !own.contains(value)).collect()
    }

    /// Makes the block read `replace(v)` wherever it read `v`.
    pub fn replace_operands(&mut self, replace: &dyn Fn(Value) -> Value) {
        self.ops.iter_mut().for_each(|op| op.replace_operands(replace));
        self.results.iter_mut().for_each(|result| *result = replace(*result));
    }

    /// Visits every operation in order, each before those in its blocks.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Op)) {
        for op in &self.ops {
            visit(op);
            op.blocks().iter().for_each(|block| block.walk(visit));
        }
    }

    /// Visits every block, each after the blocks in it, and so this one last.
    pub fn for_each_block(&mut self, visit: &mut dyn FnMut(&mut Block)) {
        for block in self.ops.iter_mut().flat_map(Op::blocks_mut) {
            block.for_each_block(visit);
        }
        visit(self);
    }

    /// Removes, at every depth, the operations that have no effect and whose results nothing needs.
    pub fn remove_dead_ops(&mut self) {
        self.for_each_block(&mut |block| {
            let mut live = HashSet::<Value>::from_iter(block.results.iter().copied());
            block.ops.reverse();
            block.ops.retain(|op| {
                let needed = op.has_effect() || op.results.iter().any(|r| live.contains(r));
                if needed {
                    live.extend(op.operands());
                }
                needed
            });
            block.ops.reverse();
        });
    }
}
