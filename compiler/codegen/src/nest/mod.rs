//! Emits the rows of a nest as vectorised loops: maps, windows and reductions.

mod across;
mod along;

use std::ops::Range;

use eyrie_graph::{Size, Structured};
use eyrie_kernel::{Value, numeric};

use crate::distribute::Span;
use crate::emit::{Emitter, Point, Step};
use crate::plan::{Jam, Nest, Strategy};
use crate::workgroup::{Row, Workgroup};

/// Independent chains of additions that it takes to hide their latency.
const CHAINS: usize = 4;
/// The vectors that sums can take without crowding out their operands.
const MOST_SUMS: usize = 12;

/// What is done with rows that are computed together.
type Rows<'a> = &'a mut dyn FnMut(&mut Emitter, &[Point]);

/// Emits `row`, or if the plan has a jam, the rows of it from `row` on.
pub fn emit(e: &mut Emitter, workgroup: &Workgroup, nest: &Nest, row: &Row) {
    let (shared, rank) = (row.position.len(), nest.head.parallel.len());
    let lanes = nest.lanes(workgroup.target);
    let is_along = matches!(nest.strategy, Strategy::Along);
    let inner_jam = nest.jam.filter(|jam| jam.axis >= shared);
    let is_inner = |&axis: &usize| inner_jam.is_none_or(|jam| jam.axis != axis);
    let inner: Vec<_> =
        (shared..rank.saturating_sub(usize::from(!is_along))).filter(is_inner).collect();

    let mut compute = |e: &mut Emitter, rows: &[Point]| match &nest.head.parallel[shared..] {
        _ if is_along => along::emit(e, nest, rows, lanes),
        [] => across::compute(e, nest, &nest.head, rows),
        [.., columns] => {
            let whole = Span::whole(columns);
            across::emit(e, nest, rows, workgroup.columns.as_ref().unwrap_or(&whole), lanes);
        }
    };
    let mut within = |e: &mut Emitter, rows: &[Point]| {
        each_position(e, &nest.head, &inner, rows, &mut |e, rows| match inner_jam {
            None => compute(e, rows),
            Some(jam @ Jam { axis, factor }) => {
                e.for_each(&nest.head.parallel[axis].ceil_div(factor), |e, group| {
                    let first = rows[0].with(axis, group * factor);
                    jammed(
                        e,
                        nest,
                        jam,
                        &|n| first.with(axis, &first.position[axis] + n),
                        &mut compute,
                    );
                });
            }
        });
    };
    match workgroup.plan.jam {
        None => within(e, &[start_of(nest, row)]),
        Some(jam) => {
            jammed(e, nest, jam, &|n| start_of(nest, &row.later(jam.axis, n)), &mut within)
        }
    }
}

/// Runs the rows of one jam: together, if the nest gains by it and the axis has them all.
fn jammed(e: &mut Emitter, nest: &Nest, jam: Jam, row: &dyn Fn(Size) -> Point, run: Rows) {
    let extent = &nest.head.parallel[jam.axis];
    let is_whole = extent.exact_div(jam.factor).is_some();
    let left =
        if is_whole { jam.factor.into() } else { extent - &row(Size::ZERO).position[jam.axis] };
    let mut singly = left.at_most(jam.factor);
    if nest.jam == Some(jam) {
        let rows: Vec<_> = (0..jam.factor).map(|n| row(n.into())).collect();
        e.when(&[&left - jam.factor], |e| run(e, &rows));
        singly = if is_whole { Size::ZERO } else { singly.modulo(jam.factor) };
    }
    e.for_each(&singly, |e, n| run(e, &[row(n)]));
}

/// Loops over `axes`, with all of `rows` in step.
fn each_position(e: &mut Emitter, head: &Structured, axes: &[usize], rows: &[Point], run: Rows) {
    let [axis, rest @ ..] = axes else { return run(e, rows) };
    e.for_each(&head.parallel[*axis], |e, at| {
        let rows: Vec<_> = rows.iter().map(|row| row.with(*axis, at.clone())).collect();
        each_position(e, head, rest, &rows, run);
    });
}

/// The first point of `row`.
pub fn start_of(nest: &Nest, row: &Row) -> Point {
    let mut position = row.position.clone();
    position.resize(nest.head.extents().len(), Size::ZERO);
    position.push(row.number.clone());
    Point::scalar(position)
}

/// Runs the epilogue on the values that the head gave at each point, and stores its results.
pub fn finish(e: &mut Emitter, nest: &Nest, mut points: &[(Point, Vec<Value>)]) {
    while let Some(count) = points.len().min(nest.interleaving).checked_ilog2() {
        let (group, rest) = points.split_at(1 << count);
        for ((point, _), results) in group.iter().zip(e.evaluate_together(&nest.epilogue, group)) {
            for (((tensor, offset), value), &scalar) in
                nest.stores.iter().zip(results).zip(&nest.epilogue.results)
            {
                let stored = numeric::narrow(&mut e.b, value, nest.epilogue.ty(scalar));
                e.store(e.view(*tensor), &point.locate(offset), point, stored);
            }
        }
        points = rest;
    }
}

/// Plain loops over `axes`, outermost first.
pub fn over_axes(
    e: &mut Emitter,
    head: &Structured,
    mut axes: Range<usize>,
    point: &Point,
    carried: Vec<Value>,
    step: Step<Point>,
) -> Vec<Value> {
    let Some(axis) = axes.next() else { return step(e, point, carried) };
    e.fold(&head.extents()[axis], carried, &mut |e, at, carried| {
        over_axes(e, head, axes.clone(), &point.with(axis, at.clone()), carried, step)
    })
}

/// `point` at every position on `axes`, whose extents are static, in row-major order.
pub fn window(head: &Structured, axes: Range<usize>, point: &Point) -> Vec<Point> {
    axes.fold(vec![point.clone()], |points, axis| {
        let extent = head.extents()[axis].as_usize().unwrap_or_default();
        points.iter().flat_map(|point| (0..extent).map(|at| point.with(axis, at.into()))).collect()
    })
}

/// No more lanes than an axis can fill.
fn lanes_for(extent: &Size, lanes: usize) -> usize {
    (extent.upper_bound().clamp(1, lanes as i64) as usize).next_power_of_two()
}

/// How many vectors of sums each of so many rows keeps.
fn chains_for(rows: usize) -> usize {
    1 << (MOST_SUMS / rows).clamp(1, CHAINS).ilog2()
}
