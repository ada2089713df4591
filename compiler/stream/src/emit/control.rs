//! Bytecode for branches, loops and appends.

use eyrie_graph::{Measure, Source, Value};
use eyrie_runtime::internal::abi;
use eyrie_vm::{Label, Opcode, Reg, Type};

use super::checks::Blame;
use super::code::Int;
use super::commands::Recorder;
use crate::schedule::{Binding, Branch, Pass, Place, Repeat, Variable};

/// A point that values are passed to, and the registers that describe them there.
struct Junction<'s> {
    label: Label,
    /// Where each value starts in its buffer.
    offsets: Vec<(Variable, Reg)>,
    sizes: Vec<(&'s Measure, Reg)>,
}

impl Recorder<'_, '_> {
    pub fn branch(&mut self, branch: &Branch, source: &Source) {
        let end = self.junction(&branch.branches[0].exit, &branch.result_sizes);
        let condition = self.size(&branch.condition);
        let (arms, first_arena) = (self.fork(condition), self.arenas);
        for (arm, run) in arms.into_iter().zip(&branch.branches) {
            self.code.body.place(arm);
            self.apart(|recorder| {
                recorder.record_stages(&run.stages);
                recorder.release_arenas(first_arena..recorder.arenas);
                recorder.jump(&run.exit, &end, &[]);
            });
        }
        self.arrive(&end);
        self.measure(&end.sizes, source);
    }

    pub fn repeat(&mut self, repeat: &Repeat, source: &Source) {
        let sizes = [&repeat.parameter_sizes[..], &repeat.result_sizes].concat();
        let head = self.junction(&repeat.entry, &sizes);
        let (parameter_sizes, result_sizes) = head.sizes.split_at(repeat.parameter_sizes.len());
        let [counter, condition] = [(); 2].map(|()| self.code.body.variable(Type::I64));
        let enters = self.size(&repeat.enters);
        self.jump(&repeat.entry, &head, &[(counter, Int::constant(0)), (condition, enters)]);

        self.arrive(&head);
        let [body, end] = self.fork(Int::of(condition, i64::MIN, i64::MAX));
        self.code.body.place(body);
        let last_arena = self.apart(|recorder| {
            let trip = Int::of(counter, 0, i64::MAX - 1);
            recorder.sizes.bind(recorder.code, &repeat.counter, trip, Blame::Source(source));
            recorder.measure(parameter_sizes, source);
            recorder.record_stages(&repeat.body.stages);
            let (next, again) = (recorder.code.add(trip, 1.into()), recorder.size(&repeat.repeats));
            recorder.jump(&repeat.body.exit, &head, &[(counter, next), (condition, again)]);
            recorder.arenas
        });
        // Each trip finds the arenas of the one before, and keeps them if they are large enough.
        self.code.body.place(end);
        self.release_arenas(self.arenas..last_arena);
        self.measure(result_sizes, source);
    }

    pub fn append(&mut self, [base, rows]: [&Binding; 2], result: Value, variable: Variable) {
        let (old, new) = (self.range(base), self.range(rows));
        let (buffer, start, total) = (self.buffer_of(variable), 0.into(), self.byte_count(result));
        if base.place == Place::Variable(variable) {
            self.call(abi::GROW, &[old[0], old[1], old[2], total]);
        } else {
            self.call(abi::ALLOCATE, &[buffer, total]);
            self.call(abi::COPY, [old, [buffer, start, old[2]]].as_flattened());
        }
        self.offsets[variable] = Some(start);
        self.call(abi::COPY, [new, [buffer, old[2], new[2]]].as_flattened());
    }

    /// Hands on buffers, as pairs of a target and a source, and lets go of those `released`.
    pub fn pass(&mut self, moves: &[Int], released: &[Int]) {
        if !moves.is_empty() || !released.is_empty() {
            let [moves, released] = [moves, released].map(|values| self.code.registers(values));
            self.code.call(abi::PASS, &[], &[&moves, &released]);
        }
    }

    fn release_arenas(&mut self, arenas: std::ops::Range<usize>) {
        self.pass(&[], &Vec::from_iter(arenas.map(|arena| self.arena_buffer(arena).into())));
    }

    /// Branches on a condition. Returns the labels for where it holds, and where it does not.
    pub fn fork(&mut self, condition: Int) -> [Label; 2] {
        let operands = self.code.registers(&[Int::constant(0), condition]);
        let holds = self.code.body.op(Opcode::CmpLtI64S, &operands);
        let [yes, no] = [(); 2].map(|()| self.code.body.label());
        self.code.body.cond_br(holds, yes, no);
        [yes, no]
    }

    /// Emits code that does not run on every call, so that nothing later reuses its registers.
    pub fn apart<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let (code, sizes, byte_counts) =
            (self.code.mark(), self.sizes.mark(), self.byte_counts.mark());
        let (offsets, arenas) = (self.offsets.clone(), self.arenas);
        let result = emit(self);
        self.code.rewind(code);
        self.sizes.rewind(sizes);
        self.byte_counts.rewind(byte_counts);
        (self.offsets, self.arenas) = (offsets, arenas);
        result
    }

    fn junction<'s>(&mut self, pass: &Pass, sizes: &'s [Measure]) -> Junction<'s> {
        let body = &mut self.code.body;
        Junction {
            label: body.label(),
            offsets: pass.moves.iter().map(|&(_, to)| (to, body.variable(Type::I64))).collect(),
            sizes: sizes.iter().map(|measure| (measure, body.variable(Type::I64))).collect(),
        }
    }

    /// Passes values to a junction and goes there, setting `others` on the way.
    fn jump(&mut self, pass: &Pass, to: &Junction, others: &[(Reg, Int)]) {
        let (mut moves, mut assigned) = (Vec::new(), others.to_vec());
        for (&(from, variable), &(_, register)) in pass.moves.iter().zip(&to.offsets) {
            let [buffer, offset] = self.address(from.place);
            moves.extend([self.buffer_of(variable), buffer]);
            assigned.push((register, offset));
        }
        for &(measure, register) in &to.sizes {
            let ty = &self.schedule.values[pass.moves[measure.position].0.value];
            assigned.push((register, self.sizes.extent(self.code, &ty.shape[measure.axis])));
        }
        self.pass(&moves, &Vec::from_iter(pass.released.iter().map(|&v| self.buffer_of(v))));
        let assigned = assigned.into_iter().map(|(to, value)| (to, self.code.register(value)));
        let assigned: Vec<_> = assigned.collect();
        self.code.body.br_assigning(to.label, &assigned);
    }

    fn arrive(&mut self, at: &Junction) {
        self.code.body.place(at.label);
        for &(variable, register) in &at.offsets {
            self.offsets[variable] = Some(Int::of(register, 0, i64::MAX));
        }
    }

    fn measure(&mut self, sizes: &[(&Measure, Reg)], source: &Source) {
        for &(measure, register) in sizes {
            let size = Int::of(register, 0, i64::MAX);
            self.sizes.bind(self.code, &measure.symbol, size, Blame::Source(source));
        }
    }
}
