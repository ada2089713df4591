//! A sort: a workgroup puts one row's positions through a bitonic network.
//!
//! Every comparator leaves the lesser first, so a row of any length is as if it were padded with
//! the greatest. Ties go by position, which makes the sort stable. A comparator only swaps, so no
//! answer of the comparison can lose a position.

use eyrie_graph::ScalarOp::{Add, And, LeadingZeros, Lt, Not, Or, Select, Shl, Sub, Xor};
use eyrie_graph::{Body, ElementType, Launch, Size};
use eyrie_kernel::{Access, Inst, Kernel, Value};

use super::{Job, nowhere, once};
use crate::emit::Emitter;
use crate::gpu::Group;

/// One row that is being sorted.
struct Network<'a> {
    job: &'a Job<'a>,
    inputs: &'a [eyrie_graph::Value],
    less: &'a Body,
    /// Where the row starts in the tensors.
    start: Size,
    /// The position of the element that is in each place so far.
    order: Value,
}

pub fn emit(job: &Job, inputs: &[eyrie_graph::Value], less: &Body) -> (Kernel, Launch) {
    let loops = [(job.batch.clone(), Size::ONE), once(), once()];
    job.launch(job.invocations(&job.length), loops, &|e, group, [batch, ..]| {
        let order = group.borrow(e, ElementType::I32, &job.length);
        let network = Network { job, inputs, less, start: batch.start * &job.length, order };
        group.for_each(e, &job.length, |e, place| {
            let own = e.size(&place);
            network.write(e, own, own);
        });
        group.barrier(e);
        network.run(e, group);
        group.for_each(e, &job.length, |e, place| {
            let (own, to) = (e.size(&place), job.at(e, &job.op.results, &(&network.start + place)));
            let position = network.read(e, own);
            network.elements(e, position).copy(e, &to);
        });
        group.release(e);
    })
}

impl Network<'_> {
    /// Each pass doubles the sorted runs: it compares two back to front, and then halves the distance.
    fn run(&self, e: &mut Emitter, group: &Group) {
        let [zero, one, bits] = [0, 1, 32].map(|number| e.b.index(number));
        let last = e.size(&(&self.job.length - 1).at_least(0));
        let spare = e.b.apply(LeadingZeros, &[last]);
        let passes = e.b.apply(Sub, &[bits, spare]);
        let (pass, _) = e.b.begin_for(&[]);
        let rounds = e.b.apply(Add, &[pass, one]);
        let (round, _) = e.b.begin_for(&[]);
        let level = e.b.apply(Sub, &[pass, round]);
        let distance = e.b.apply(Shl, &[one, level]);
        let (lower, is_later) = (e.b.apply(Sub, &[distance, one]), e.b.apply(Lt, &[zero, round]));
        let mirror = e.b.apply(Or, &[distance, lower]);
        let flipped = e.b.apply(Select, &[is_later, distance, mirror]);
        group.for_each(e, &self.job.length, |e, place| {
            let (own, length) = (e.size(&place), e.size(&self.job.length));
            let other = e.b.apply(Xor, &[own, flipped]);
            let tests = [e.b.apply(Lt, &[own, other]), e.b.apply(Lt, &[other, length])];
            let is_pair = e.b.apply(And, &tests);
            e.branch(is_pair, |e| self.compare(e, [own, other]), |_| Vec::new());
        });
        group.barrier(e);
        e.b.end_for(rounds, &[], Vec::new());
        e.b.end_for(passes, &[], Vec::new());
    }

    /// Puts what is in two places in order.
    fn compare(&self, e: &mut Emitter, places: [Value; 2]) -> Vec<Value> {
        let [a, b] = places.map(|place| self.read(e, place));
        let [first, second] = [a, b].map(|position| self.elements(e, position).load(e));
        let [precedes, follows] = [[&first[..], &second], [&second[..], &first]]
            .map(|pair| e.evaluate(self.less, &nowhere(), &pair.concat())[0]);
        let tie = [e.b.apply(Not, &[precedes]), e.b.apply(Lt, &[b, a])];
        let was_later = e.b.apply(And, &tie);
        let swaps = e.b.apply(Or, &[follows, was_later]);
        for (place, choices) in places.into_iter().zip([[swaps, b, a], [swaps, a, b]]) {
            let position = e.b.apply(Select, &choices);
            self.write(e, place, position);
        }
        Vec::new()
    }

    fn elements(&self, e: &mut Emitter, position: Value) -> super::Tuple {
        let position = e.counter(position, self.job.length.clone());
        self.job.at(e, self.inputs, &(&self.start + position))
    }

    fn read(&self, e: &mut Emitter, place: Value) -> Value {
        let view = e.b.advance(self.order, place);
        e.b.load(Access::contiguous(view), 1)
    }

    fn write(&self, e: &mut Emitter, place: Value, position: Value) {
        let view = e.b.advance(self.order, place);
        e.b.push(Inst::Store(Access::contiguous(view), position), &[]);
    }
}
