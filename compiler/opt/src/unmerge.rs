//! Splits the axes into which a model has merged two.

use std::collections::HashSet;

use eyrie_graph::{Atom, Function, Load, Size, Structured, Value};

use crate::layout::in_runs;
use crate::rewrite::{Rewriter, rewrite};
use crate::views::Through;

pub fn unmerge_axes(function: &mut Function) {
    // The results of the operations that were split, and of the maps that follow from them.
    let mut unmerged = HashSet::new();
    rewrite(function, Through::Views, |rewriter, mut op| {
        // A script counts on the axes that it saw.
        if rewriter.source.pin().is_some() {
            return rewriter.structured(op);
        }
        let shape = op.parallel.clone();
        while let Some((axis, inner)) = merged_axis(rewriter, &op, &unmerged) {
            op = in_runs(rewriter, &op, axis, &inner);
        }
        let follows =
            op.reduction.is_none() && op.body.loads().any(|x| unmerged.contains(&x.tensor));
        let is_unmerged = follows || op.parallel != shape;
        let results = rewriter.structured(op);
        unmerged.extend(results.iter().copied().filter(|_| is_unmerged));
        results.into_iter().map(|result| rewriter.reshape(result, &shape)).collect()
    });
}

/// A parallel axis of `op` that stands for two, and the extent of the inner one.
///
/// Attention is often written with its batch and its heads as one axis, and its softmax with the
/// rows in that too. Its stages can share only axes that all of them have. So a batch of products
/// is split where an operand has to be, and then so is whatever reads the result.
fn merged_axis(
    rewriter: &Rewriter,
    op: &Structured,
    unmerged: &HashSet<Value>,
) -> Option<(usize, Size)> {
    let factors = op.factors().filter(|_| !op.reduced.is_empty());
    let divisor = |load: &Load, axis: usize| {
        load.index.iter().find(|index| index.divisions() > 0)?;
        let is_batch = factors.map(|factors| factors.iter().all(|&x| op.body.uses_axis(x, axis)));
        let is_wanted = match is_batch {
            Some(false) => false,
            _ if unmerged.contains(&load.tensor) => true,
            Some(true) => load.offset(rewriter.values).stride(axis).is_none(),
            None => false,
        };
        let mut found = None;
        for index in load.index.iter().filter(|_| is_wanted) {
            index.visit(&mut |atom| {
                if let Atom::Mod(whole, inner) = atom
                    && whole.as_atom().is_some_and(|whole| whole.is_axis(axis))
                    && !inner.varies()
                    && op.parallel[axis].exact_div(inner).is_some_and(|outer| outer != 1)
                {
                    found = Some((axis, inner.clone()));
                }
            });
        }
        found
    };
    (0..op.parallel.len()).find_map(|axis| op.body.loads().find_map(|load| divisor(load, axis)))
}
