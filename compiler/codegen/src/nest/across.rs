//! Computes with vectors along the last parallel axis, each lane on its own and in order.

use eyrie_graph::{Guard, Node, Size, Structured};
use eyrie_kernel::Value;

use super::{chains_for, finish, lanes_for, over_axes, window};
use crate::distribute::Span;
use crate::emit::{Emitter, Point};
use crate::plan::{Jam, Nest};

/// A window is written out, not looped over, as far as that takes at most this many instructions.
const LARGEST_UNROLLED: i64 = 200;

/// Covers `span` of the last parallel axis of each of `rows` with vectors.
pub fn emit(e: &mut Emitter, nest: &Nest, rows: &[Point], span: &Span, lanes: usize) {
    let (axis, all) = (nest.head.parallel.len() - 1, nest.head.extents().len());
    let is_plain_loop = written_out(&nest.head, rows.len()) == all && !nest.head.reduced.is_empty();
    let shape = (
        lanes_for(&span.count, lanes),
        if is_plain_loop { chains_for(rows.len()) } else { nest.interleaving.div_ceil(rows.len()) },
    );
    let run = |e: &mut Emitter, head: &Structured| {
        e.fold_vectors((&rows[0], axis, span), shape, Vec::new(), &mut |e, vectors, none| {
            let points =
                vectors.iter().flat_map(|at| rows.iter().map(|row| row.taking(axis..axis + 1, at)));
            compute(e, nest, head, &points.collect::<Vec<_>>());
            none
        });
    };
    match interior(&nest.head, axis).filter(|_| nest.head.reduction.is_some()) {
        Some((tests, unguarded)) => {
            let tests: Vec<_> =
                rows.iter().flat_map(|row| tests.iter().map(|test| row.locate(test))).collect();
            e.either(&tests, |e| run(e, &unguarded), |e| run(e, &nest.head));
        }
        None => run(e, &nest.head),
    }
}

/// Tests that hold where a whole window is clear of the padding, and `head` as it is there.
fn interior(head: &Structured, vector_axis: usize) -> Option<(Vec<Size>, Structured)> {
    let worst_case = |condition: &Size| {
        let mut reduced = (head.parallel.len()..).zip(&head.reduced);
        let worst = reduced.try_fold(condition.clone(), |worst, (axis, extent)| {
            let rises = worst.stride(axis)?.as_const()? >= 0;
            Some(worst.with_axis(axis, &if rises { Size::ZERO } else { extent - 1 }))
        })?;
        (!worst.uses_axis(vector_axis) && !worst.uses_data()).then_some(worst)
    };
    let (mut tests, mut unguarded) = (Vec::new(), head.clone());
    for (node, _) in unguarded.body.nodes.values_mut() {
        if let Node::Load(load) = node
            && let Some(Guard { conditions, .. }) = &mut load.guard
        {
            conditions
                .retain(|condition| worst_case(condition).map(|test| tests.push(test)).is_none());
        }
    }
    (!tests.is_empty()).then_some((tests, unguarded))
}

/// The first of the reduced axes that are written out for so many rows.
fn written_out(head: &Structured, rows: usize) -> usize {
    let (extents, step) = (head.extents(), (head.body.cost() * rows) as i64);
    let fits = |&from: &usize| {
        Size::product(&extents[from..])
            .as_const()
            .is_some_and(|n| n.saturating_mul(step) <= LARGEST_UNROLLED)
    };
    (head.parallel.len()..extents.len()).find(fits).unwrap_or(extents.len())
}

/// Computes and stores the results at `points`.
pub fn compute(e: &mut Emitter, nest: &Nest, head: &Structured, points: &[Point]) {
    let values = match head.reduction {
        Some(_) => reduce(e, head, points),
        None => read_transposed(e, nest, points),
    };
    let points: Vec<_> = points.iter().cloned().zip(values).collect();
    e.sharing_loads(|e| finish(e, nest, &points));
}

fn reduce(e: &mut Emitter, head: &Structured, points: &[Point]) -> Vec<Vec<Value>> {
    let reduction = head.reduction.as_ref().expect("the caller has seen one");
    let (first, all, width) = (head.parallel.len(), head.extents().len(), reduction.init.len());
    let inner = written_out(head, points.len());
    let initial = e.initial(reduction, points[0].lanes).repeat(points.len());
    let sums = over_axes(e, head, first..inner, &points[0], initial, &mut |e, at, sums| {
        e.sharing_loads(|e| {
            window(head, inner..all, at).iter().fold(sums, |sums, at| {
                let next = points.iter().zip(sums.chunks(width)).flat_map(|(point, sums)| {
                    e.accumulate(reduction, &head.body, &point.taking(first..all, at), sums)
                });
                next.collect()
            })
        })
    });
    sums.chunks(width).map(<[_]>::to_vec).collect()
}

/// What the head of a map yields at `points`: the loads that run along the axis of its jam.
fn read_transposed(e: &mut Emitter, nest: &Nest, points: &[Point]) -> Vec<Vec<Value>> {
    let (body, lanes) = (&nest.head.body, points[0].lanes);
    let has_all_rows = |jam: &Jam| {
        let fills_squares = points.len() == jam.factor && jam.factor.is_multiple_of(lanes);
        fills_squares && points[0].position[jam.axis] != points[1].position[jam.axis]
    };
    let is_full = points[0].active.is_none() && !body.results.is_empty();
    let Some(jam) = nest.jam.filter(|jam| is_full && has_all_rows(jam)) else {
        return points.iter().map(|point| e.evaluate(body, point, &[])).collect();
    };
    let mut values = vec![Vec::new(); points.len()];
    for (square, values) in points.chunks(lanes).zip(values.chunks_mut(lanes)) {
        let column = |lane| {
            let start = square[0].lane(lane);
            e.evaluate(
                body,
                &start.vector(jam.axis, start.position[jam.axis].clone(), lanes, None),
                &[],
            )
        };
        let columns: Vec<_> = (0..lanes).map(column).collect();
        for result in 0..body.results.len() {
            let rows = e.transpose(columns.iter().map(|column| column[result]).collect());
            values.iter_mut().zip(rows).for_each(|(values, row)| values.push(row));
        }
    }
    values
}
