//! Brings each operation to its plainest form, and computes equal operations once.

use std::collections::HashMap;

use eyrie_graph::size::{axes, linearize};
use eyrie_graph::{BodyBuilder, Function, Pin, Size, Structured, Value};

use crate::algebra::simplified;
use crate::rewrite::{Rewriter, rewrite};
use crate::views::{Through, as_view};

pub fn simplify(function: &mut Function, through: Through) {
    let mut computed = HashMap::<(Structured, Option<Pin>), Vec<Value>>::new();
    rewrite(function, through, |rewriter, op| {
        let shape = op.parallel.clone();
        let key = (without_unit_axes(rewriter, op), rewriter.source.pin());
        let results = match copied_tensor(rewriter, &key.0) {
            Some(tensor) => vec![tensor],
            // What a branch or a loop computed is out of sight after it.
            None => match computed.get(&key).filter(|old| rewriter.producer(old[0]).is_some()) {
                Some(old) => old.clone(),
                None => {
                    let new = rewriter.structured(key.0.clone());
                    computed.insert(key, new.clone());
                    new
                }
            },
        };
        results.into_iter().map(|result| rewriter.reshape(result, &shape)).collect()
    });
}

/// `op` without its axes of extent 1, and with its body simplified.
fn without_unit_axes(rewriter: &Rewriter, op: Structured) -> Structured {
    let longer =
        |extents: &[Size]| extents.iter().filter(|e| **e != 1).cloned().collect::<Vec<_>>();
    let mut kept = axes(&longer(&op.extents())).into_iter();
    let mut position = |extent| if extent == 1 { None } else { kept.next() };
    let position: Vec<_> =
        op.extents().into_iter().map(|e| position(e).unwrap_or_default()).collect();
    let mut builder = BodyBuilder::new(rewriter.values);
    let results = builder.inline(&op.body, &position, &mut simplified);
    let (parallel, reduced) = (longer(&op.parallel), longer(&op.reduced));
    Structured { parallel, reduced, body: builder.finish(&results), reduction: op.reduction }
}

/// The tensor that `op` copies whole and in order, if that is all it does.
fn copied_tensor(rewriter: &Rewriter, op: &Structured) -> Option<Value> {
    let load = as_view(op).filter(|load| load.guard.is_none())?;
    let whole = rewriter.values[load.tensor].element_count() == Size::product(&op.parallel);
    let in_order = load.offset(rewriter.values) == linearize(&axes(&op.parallel), &op.parallel);
    (whole && in_order).then_some(load.tensor)
}
