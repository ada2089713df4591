//! Removes the statements, and the values carried by loops, that no store depends on.

use std::collections::HashSet;

use crate::{Block, Inst, Kernel, Statement, Value};

impl Kernel {
    /// Removes whatever has no effect on memory. The kernel must be valid.
    pub fn remove_dead_code(&mut self) {
        let mut live = HashSet::new();
        // A loop's results make its parameters live, and the other way round.
        loop {
            let known = live.len();
            mark(&self.body, &mut live);
            if live.len() == known {
                break;
            }
        }
        sweep(&mut self.body, &live);
    }
}

fn has_effect(inst: &Inst) -> bool {
    let any_in = |block: &Block| block.statements.iter().any(|inner| has_effect(&inner.inst));
    match inst {
        Inst::Store(..) | Inst::Prefetch(_) | Inst::Mmt4d(_) => true,
        Inst::Gpu(inst) => inst.has_effect(),
        Inst::For { body, .. } => any_in(body),
        Inst::If { then, otherwise, .. } => any_in(then) || any_in(otherwise),
        _ => false,
    }
}

fn is_needed(statement: &Statement, live: &HashSet<Value>) -> bool {
    statement.results.iter().any(|result| live.contains(result)) || has_effect(&statement.inst)
}

fn mark(block: &Block, live: &mut HashSet<Value>) {
    for statement in block.statements.iter().rev() {
        if !is_needed(statement, live) {
            continue;
        }
        match &statement.inst {
            Inst::For { count, carried, body } => {
                live.insert(*count);
                for (i, &result) in statement.results.iter().enumerate() {
                    let slot = [result, body.parameters[i + 1], carried[i], body.results[i]];
                    if live.contains(&slot[0]) || live.contains(&slot[1]) {
                        live.extend(slot);
                    }
                }
                mark(body, live);
            }
            Inst::If { condition, then, otherwise } => {
                live.insert(*condition);
                for (i, result) in statement.results.iter().enumerate() {
                    if live.contains(result) {
                        live.extend([then.results[i], otherwise.results[i]]);
                    }
                }
                mark(then, live);
                mark(otherwise, live);
            }
            inst => live.extend(inst.operands()),
        }
    }
}

fn sweep(block: &mut Block, live: &HashSet<Value>) {
    block.statements.retain(|statement| is_needed(statement, live));
    for Statement { inst, results } in &mut block.statements {
        // Drops the values of dead results from a list that has `skipped` others in front.
        let prune = |values: &mut Vec<Value>, skipped: usize| {
            let kept = results.iter().map(|result| live.contains(result));
            let mut kept = std::iter::repeat_n(true, skipped).chain(kept);
            values.retain(|_| kept.next() == Some(true));
        };
        match inst {
            Inst::For { carried, body, .. } => {
                prune(carried, 0);
                prune(&mut body.parameters, 1);
                prune(&mut body.results, 0);
                sweep(body, live);
            }
            Inst::If { then, otherwise, .. } => {
                for branch in [then, otherwise] {
                    prune(&mut branch.results, 0);
                    sweep(branch, live);
                }
            }
            _ => {}
        }
        results.retain(|result| live.contains(result));
    }
}
