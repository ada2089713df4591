//! Marks the operations of the nodes that a script places, before the graph is rewritten.

use std::collections::HashMap;

use eyrie_graph::{Function, Node, Op, Origin, Pin};

use crate::recipe::{Action, Recipe};

impl Recipe {
    /// Pins the operations of an imported function. Each run of one node's gets a number of its own.
    pub fn pin(&mut self, function: &mut Function) {
        let mut is_wrapped = HashMap::<&Origin, bool>::new();
        for step in &self.steps {
            match &step.action {
                Action::Wrap(node, _) => *is_wrapped.entry(node).or_default() = true,
                Action::Join(_, nodes, _) => {
                    nodes.iter().for_each(|n| _ = is_wrapped.entry(n).or_default())
                }
                _ => {}
            }
        }
        let node = |op: &Op| op.source.origins().first().cloned();
        function.body.for_each_block(&mut |block| {
            for run in block.ops.chunk_by_mut(|a, b| node(a) == node(b)) {
                let Some((&origin, &is_wrapped)) =
                    node(&run[0]).and_then(|n| is_wrapped.get_key_value(&n))
                else {
                    continue;
                };
                // A view that joins a region is there already, in the loads that read it.
                let keeps_views = is_wrapped && !run.iter().any(computes);
                let pin = Pin { number: self.pin_count, keeps_views };
                self.pin_count += 1;
                self.pins.entry(origin.clone()).or_default().push(pin.number);
                run.iter_mut().for_each(|op| op.source = op.source.pinned(pin));
            }
        });
    }
}

/// Whether `op` is a structured operation that does more than to copy elements.
pub fn computes(op: &Op) -> bool {
    op.as_structured().is_some_and(|op| {
        let is_copying = |(node, _): &(Node, _)| matches!(node, Node::Load(_) | Node::Literal(_));
        op.reduction.is_some() || !op.body.nodes.values().all(is_copying)
    })
}
