//! A scatter: each element has one owner, which copies it and then applies its updates in order.
//!
//! An invocation owns some rows of one column. It looks at the row of every update, as all its
//! neighbours do at the same time, so that needs neither atomics nor barriers.

use eyrie_graph::{Body, Launch, ScalarOp, Size, Value};
use eyrie_kernel::Kernel;

use super::{Job, nowhere};
use crate::emit::Emitter;
use crate::estimate::estimate;

/// Each band of rows goes through all the updates, so there are at most this many.
const MOST_BANDS: usize = 64;
/// An invocation copies at least so many rows, if there are as many.
const FEWEST_ROWS: usize = 8;

pub fn emit(job: &Job, operands: &[Value], combiner: &Body) -> (Kernel, Launch) {
    let results = &job.op.results;
    let (bases, rest) = operands.split_at(results.len());
    let (rows, updates) = rest.split_at(1);
    let count = &job.values[rows[0]].shape[1];
    let invocations = job.invocations(&(&job.length * &job.width));
    let across = estimate(&job.width).next_power_of_two().min(invocations);
    let down = invocations / across;
    let band = job.length.ceil_div(MOST_BANDS * down).at_least(FEWEST_ROWS) * down;
    let loops = [
        (job.width.clone(), across.into()),
        (job.length.clone(), band),
        (job.batch.clone(), Size::ONE),
    ];
    job.launch(invocations, loops, &|e, group, [columns, band, batch]| {
        let (class, column) = group.id.div_mod(&across.into());
        let (exists, column) = (&columns.count - 1 - &column, &columns.start + column);
        let at = |row: &Size| job.offset(&batch.start, &(&band.start + row), &column);
        e.when(&[exists], |e| {
            e.for_each(&(&band.count - &class).ceil_div(down), |e, n| {
                let offset = at(&(n * down + &class));
                let to = job.at(e, results, &offset);
                job.at(e, bases, &offset).copy(e, &to);
            });
            e.for_each(count, |e, number| {
                let update = &batch.start * count + number;
                let row = job.at(e, rows, &update).load(e)[0];
                let (is_own, row) = within(e, row, [&band.start, &band.count], (&class, down));
                let apply = |e: &mut Emitter| {
                    let row = e.counter(row, band.count.clone());
                    let target = job.at(e, results, &at(&row));
                    let source = job.at(e, updates, &(&update * &job.width + &column));
                    let arguments = [target.load(e), source.load(e)].concat();
                    let combined = e.evaluate(combiner, &nowhere(), &arguments);
                    target.store(e, &combined);
                    Vec::new()
                };
                e.branch(is_own, apply, |_| Vec::new());
            });
        });
    })
}

/// Whether `row`, an `i64` from data, is in a band and of a class; and its index in the band.
fn within(
    e: &mut Emitter,
    row: eyrie_kernel::Value,
    [start, count]: [&Size; 2],
    (class, classes): (&Size, usize),
) -> (eyrie_kernel::Value, eyrie_kernel::Value) {
    let wide = eyrie_graph::ElementType::U64;
    let [row, start, count] = [row, e.size(start), e.size(count)].map(|it| e.b.cast(it, wide));
    // A row before the band wraps round to one far beyond it.
    let offset = e.b.apply(ScalarOp::Sub, &[row, start]);
    let is_inside = e.b.apply(ScalarOp::Lt, &[offset, count]);
    let index = e.b.cast(offset, e.b.index_type().element());
    let [mask, class] = [e.size(&(classes - 1).into()), e.size(class)];
    let low = e.b.apply(ScalarOp::And, &[index, mask]);
    let is_of_class = e.b.apply(ScalarOp::Eq, &[low, class]);
    (e.b.apply(ScalarOp::And, &[is_inside, is_of_class]), index)
}
