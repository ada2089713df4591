//! Reduces with vectors along the last reduced axis, and then combines their lanes.

use eyrie_graph::ScalarOp;

use super::{chains_for, finish, lanes_for, over_axes};
use crate::distribute::Span;
use crate::emit::{Emitter, Point};
use crate::plan::Nest;

/// Computes and stores the results at `rows`.
pub fn emit(e: &mut Emitter, nest: &Nest, rows: &[Point], lanes: usize) {
    let head = &nest.head;
    let reduction = head.reduction.as_ref().expect("only a reduction runs along its axis");
    let (first, last, width) =
        (head.parallel.len(), head.extents().len() - 1, reduction.init.len());
    let span = Span::whole(&head.extents()[last]);
    let lanes = lanes_for(&span.count, lanes);
    // Each further chain has to be merged at the end, which a short row does not repay.
    let repaid = span.count.upper_bound() as usize / lanes / rows.len();
    let chains = repaid.clamp(1, chains_for(rows.len()));

    let initial = e.initial(reduction, lanes).repeat(chains * rows.len());
    let sums = over_axes(e, head, first..last, &rows[0], initial, &mut |e, at, sums| {
        e.fold_vectors((at, last, &span), (lanes, chains), sums, &mut |e, vectors, mut sums| {
            let points = vectors
                .iter()
                .flat_map(|at| rows.iter().map(|row| row.taking(first..last + 1, at)));
            e.sharing_loads(|e| {
                for (point, sums) in points.zip(sums.chunks_mut(width)) {
                    let next = e.accumulate(reduction, &head.body, &point, sums);
                    let active = e.active_lanes(&point);
                    for (sum, next) in sums.iter_mut().zip(next) {
                        *sum = active.map_or(next, |active| {
                            e.b.apply(ScalarOp::Select, &[active, next, *sum])
                        });
                    }
                }
            });
            sums
        })
    });
    for (number, row) in rows.iter().enumerate() {
        let own = sums.chunks(width).skip(number).step_by(rows.len());
        let mut chains: Vec<_> = own.map(<[_]>::to_vec).collect();
        while chains.len() > 1 {
            let merged = e.merge(reduction, &chains.remove(0), &chains.remove(0));
            chains.push(merged);
        }
        let reduced =
            e.across_lanes(chains.remove(0), |e, low, high| e.merge(reduction, low, high));
        finish(e, nest, &[(row.clone(), reduced)]);
    }
}
