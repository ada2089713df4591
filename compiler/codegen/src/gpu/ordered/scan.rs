//! A scan: by one invocation for each column, or where there are few, by a workgroup for each.

use eyrie_graph::{Launch, Reduction, ScalarOp, Size, Value};
use eyrie_kernel::Kernel;

use super::{Job, once};
use crate::emit::Emitter;
use crate::estimate::estimate;
use crate::gpu::memory::Exchange;

/// A shorter column is not worth a workgroup.
const SHORTEST_SHARED: usize = 64;
/// So many neighbouring columns are read in whole lines by invocations that go down them.
const WIDE: usize = 32;

pub fn emit(job: &Job, inputs: &[Value], reduction: &Reduction) -> (Kernel, Launch) {
    let is_narrow = Size::cautious_count(std::slice::from_ref(&job.width)) < WIDE as i64;
    match reduction.reorder && is_narrow && estimate(&job.length) >= SHORTEST_SHARED {
        true => by_workgroups(job, inputs, reduction),
        false => by_invocations(job, inputs, reduction),
    }
}

fn by_invocations(job: &Job, inputs: &[Value], reduction: &Reduction) -> (Kernel, Launch) {
    let all = &job.batch * &job.width;
    let invocations = job.invocations(&all);
    job.launch(invocations, [(all, invocations.into()), once(), once()], &|e, group, [span, ..]| {
        group.for_each(e, &span.count, |e, own| {
            let (batch, column) = (&span.start + own).div_mod(&job.width);
            let initial = e.initial(reduction, 1);
            e.fold(&job.length, initial, &mut |e, row, before| {
                let offset = job.offset(&batch, row, &column);
                let elements = job.at(e, inputs, &offset).load(e);
                let merged = e.merge(reduction, &before, &elements);
                job.at(e, &job.op.results, &offset).store(e, &merged);
                merged
            });
        });
    })
}

/// Goes down a column in chunks. In each round, an invocation takes in what ends twice as far back.
fn by_workgroups(job: &Job, inputs: &[Value], reduction: &Reduction) -> (Kernel, Launch) {
    let loops = [(job.batch.clone(), Size::ONE), (job.width.clone(), Size::ONE), once()];
    job.launch(job.invocations(&job.length), loops, &|e, group, [batch, column, _]| {
        let initial = e.initial(reduction, 1);
        let exchange = Exchange::new(e, group, &initial);
        let swap = |e: &mut Emitter, own: &[eyrie_kernel::Value], other: &Size| {
            exchange.publish(e, group, own);
            let read = exchange.read(e, other);
            group.barrier(e);
            read
        };
        e.fold(&job.length.ceil_div(group.size), initial, &mut |e, chunk, before| {
            let row = chunk * group.size + &group.id;
            let offset = job.offset(&batch.start, &row.at_most(&job.length - 1), &column.start);
            let mut sums = job.at(e, inputs, &offset).load(e);
            for round in 0..group.size.ilog2() {
                let source = &group.id - (1usize << round);
                let earlier = swap(e, &sums, &source.at_least(0));
                let merged = e.merge(reduction, &earlier, &sums);
                let exists = e.all_hold(&[source], &[]).expect("the first has none before it");
                for (sum, merged) in sums.iter_mut().zip(merged) {
                    *sum = e.b.apply(ScalarOp::Select, &[exists, merged, *sum]);
                }
            }
            let sums = e.merge(reduction, &before, &sums);
            e.when(&[&job.length - 1 - row], |e| {
                job.at(e, &job.op.results, &offset).store(e, &sums)
            });
            swap(e, &sums, &(group.size - 1).into())
        });
        group.release(e);
    })
}
