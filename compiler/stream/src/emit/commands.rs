//! Bytecode for a schedule's stages: laying out arenas, recording commands, and reading back.

use cranelift_entity::{EntityRef, SecondaryMap};
use eyrie_graph::{ElementType, ElementTypeExt, Launch, Scoped, Size, Source, Type, Value};
use eyrie_runtime::internal::abi::{self, Buffers};
use eyrie_vm::Reg;

use super::checks::Blame;
use super::code::{Code, Int};
use super::sizes::Sizes;
use crate::Schedule;
use crate::schedule::{
    Binding, Command, Dispatch, Opening, Place, Reservation, Slot, Stage, Variable,
};

const STATUS_BYTES: usize = size_of::<i32>();

pub(super) struct Recorder<'a, 'm> {
    pub schedule: &'a Schedule,
    pub code: &'a mut Code<'m>,
    pub sizes: &'a mut Sizes,
    buffers: Buffers,
    /// How many arenas are in use.
    pub arenas: usize,
    constant_offsets: Vec<usize>,
    /// Each slot's buffer, and its offset there.
    slots: SecondaryMap<Slot, Option<(usize, Int)>>,
    /// Where each variable's value starts in its buffer.
    pub offsets: SecondaryMap<Variable, Option<Int>>,
    pub byte_counts: Scoped<Value, Int>,
}

impl<'a, 'm> Recorder<'a, 'm> {
    pub fn new(
        schedule: &'a Schedule,
        code: &'a mut Code<'m>,
        sizes: &'a mut Sizes,
        constant_offsets: Vec<usize>,
    ) -> Self {
        let buffers = Buffers {
            inputs: schedule.inputs.len() + schedule.weights.len(),
            outputs: schedule.outputs.len(),
        };
        let (arenas, slots, offsets, byte_counts) = Default::default();
        Self {
            schedule,
            code,
            sizes,
            buffers,
            arenas,
            constant_offsets,
            slots,
            offsets,
            byte_counts,
        }
    }

    pub fn record_stages(&mut self, stages: &[Stage]) {
        for stage in stages {
            if let Some((opening, source)) = &stage.opening {
                self.open(opening, source);
            }
            for (check, source) in &stage.checks {
                let [left, right] = [&check.left, &check.right].map(|size| self.size(size));
                self.code.check(left, check.relation, right, Blame::Source(source), &check.message);
            }
            stage.reservations.iter().for_each(|reservation| self.reserve(reservation));
            for &(output, value) in &stage.outputs {
                let bytes = self.byte_count(value);
                self.call(abi::ALLOCATE, &[self.buffers.output(output).into(), bytes]);
            }
            self.allocate_arena(stage.number);
            self.note_dispatches(stage);
            self.record_commands(stage);
        }
    }

    fn open(&mut self, opening: &Opening, source: &Source) {
        match opening {
            Opening::Bind { symbol, tensor, position } => {
                let [buffer, start] = self.address(tensor.place);
                let offset = self.code.add(start, (position * size_of::<i64>()).into());
                let value =
                    Int::of(self.call(abi::READ_I64, &[buffer, offset])[0], i64::MIN, i64::MAX);
                self.sizes.bind(self.code, symbol, value, Blame::Source(source));
            }
            Opening::Branch(branch) => self.branch(branch, source),
            Opening::Repeat(repeat) => self.repeat(repeat, source),
        }
    }

    fn reserve(&mut self, Reservation { input, output, extend }: &Reservation) {
        let [base, rows] = [extend.base, extend.rows].map(|value| &self.schedule.values[value]);
        let (outer, inner) = (&base.shape[..extend.axis], &base.shape[extend.axis + 1..]);
        let arguments = [
            self.buffers.input(*input).into(),
            self.buffers.output(*output).into(),
            self.sizes.byte_count(self.code, &Type::new(ElementType::U8, outer)),
            self.sizes.byte_count(self.code, &Type::new(base.element, inner)),
            self.sizes.extent(self.code, &base.shape[extend.axis]),
            self.sizes.extent(self.code, &rows.shape[extend.axis]),
        ];
        let capacity = Int::of(self.call(abi::RESERVE, &arguments)[0], 0, i64::MAX);
        self.sizes.bind(self.code, &extend.capacity, capacity, Blame::Input(*input));
    }

    fn allocate_arena(&mut self, stage: usize) {
        let buffer = self.arena_buffer(self.arenas);
        let mut end = None;
        for (slot, types) in self.schedule.arena(stage) {
            let mut largest = Int::constant(0);
            for ty in types {
                let bytes = self.sizes.byte_count(self.code, ty);
                largest = self.code.max(largest, bytes);
            }
            let start = self.code.align(end.unwrap_or(Int::constant(0)), abi::ALIGNMENT as i64);
            self.slots[slot] = Some((buffer, start));
            end = Some(self.code.add(start, largest));
        }
        if let Some(end) = end {
            self.call(abi::ALLOCATE, &[buffer.into(), end]);
            self.arenas += 1;
        }
    }

    fn record_commands(&mut self, stage: &Stage) {
        let mut fallible = Vec::new();
        for command in &stage.commands {
            match command {
                Command::Dispatch(dispatch) => {
                    self.dispatch(dispatch);
                    fallible.extend(dispatch.status.map(|status| (dispatch, status)));
                }
                Command::Copy { from, to } => {
                    let ranges = [self.range(from), self.range(to)];
                    self.call(abi::COPY, ranges.as_flattened());
                }
                &Command::Allocate(value, variable) => {
                    let arguments = [self.buffer_of(variable), self.byte_count(value)];
                    self.call(abi::ALLOCATE, &arguments);
                    self.offsets[variable] = Some(Int::constant(0));
                }
                Command::Append { base, rows, result, variable } => {
                    self.append([base, rows], *result, *variable);
                }
                Command::Extend { rows, output } => {
                    let [buffer, offset] = self.address(rows.place);
                    self.call(abi::EXTEND, &[self.buffers.output(*output).into(), buffer, offset]);
                }
                Command::Release(variables) => {
                    self.pass(&[], &Vec::from_iter(variables.iter().map(|&v| self.buffer_of(v))));
                }
                Command::Deliver { from, output } => {
                    let [buffer, offset, length] = self.range(from);
                    let output = self.buffers.output(*output).into();
                    self.call(abi::DELIVER, &[output, buffer, offset, length]);
                }
                Command::Extern { name, inputs, results } => {
                    self.call_extern(name, [inputs, results])
                }
            }
        }
        // A kernel that meets bad data still stays in bounds, so later ones need not wait to hear.
        for (dispatch, status) in fallible {
            let address = self.address(Place::Slot(status));
            let status = self.call(abi::READ_I32, &address)[0];
            self.code.check_status(status, &dispatch.launch.failures, &dispatch.source);
        }
    }

    fn dispatch(&mut self, Dispatch { launch, inputs, results, status, .. }: &Dispatch) {
        let inputs: Vec<_> = inputs.iter().flat_map(|binding| self.range(binding)).collect();
        let mut results: Vec<_> = results.iter().flat_map(|binding| self.range(binding)).collect();
        if let Some(status) = status {
            let [buffer, offset] = self.address(Place::Slot(*status));
            let range = [buffer, offset, STATUS_BYTES.into()];
            self.call(abi::CLEAR, &range);
            results.extend(range);
        }
        self.launch(launch, [&inputs, &results]);
    }

    /// Records the variant of `launch` that suits the sizes.
    fn launch(&mut self, launch: &Launch, ranges: [&[Int]; 2]) {
        let Some((condition, other)) = launch.otherwise.as_deref() else {
            return self.call_kernel(launch, ranges);
        };
        let condition = self.size(&(condition + 1));
        let ([own, others], end) = (self.fork(condition), self.code.body.label());
        self.code.body.place(own);
        self.apart(|recorder| recorder.call_kernel(launch, ranges));
        self.code.body.br(end);
        self.code.body.place(others);
        self.apart(|recorder| recorder.launch(other, ranges));
        self.code.body.br(end);
        self.code.body.place(end);
    }

    fn call_kernel(&mut self, launch: &Launch, [inputs, results]: [&[Int]; 2]) {
        let mut fixed = vec![launch.entry.into()];
        fixed.extend(launch.workgroups.iter().map(|count| self.size(count)));
        fixed.push(self.size(&launch.scratch_bytes));
        let constants: Vec<_> = launch.constants.iter().map(|size| self.size(size)).collect();
        let [fixed, inputs, results, constants] =
            [&fixed, inputs, results, &constants].map(|values| self.code.registers(values));
        self.code.call(abi::DISPATCH, &fixed, &[&inputs, &results, &constants]);
    }

    fn call_extern(&mut self, name: &str, tensors: [&[Binding]; 2]) {
        let mut lists = [Vec::new(), Vec::new(), Vec::new()];
        for (list, bindings) in tensors.into_iter().enumerate() {
            for binding in bindings {
                let ty = &self.schedule.values[binding.value];
                lists[list].extend(self.address(binding.place));
                lists[list].extend([ty.element.code().into(), ty.shape.len()].map(Int::from));
                lists[2].extend(ty.shape.iter().map(|size| self.sizes.extent(self.code, size)));
            }
        }
        let [inputs, results, sizes] = lists.map(|values| self.code.registers(&values));
        let name = format!("{}{name}", abi::HOST_PREFIX);
        let callee = self.code.module.import(&name, abi::HOST_CONVENTION);
        self.code.body.call_variadic(&callee, &[&inputs, &results, &sizes]);
    }

    pub fn buffer_of(&self, variable: Variable) -> Int {
        self.buffers.local(variable.index()).into()
    }

    pub fn arena_buffer(&self, arena: usize) -> usize {
        self.buffers.local(self.schedule.variables + arena)
    }

    pub fn call(&mut self, import: abi::Import, arguments: &[Int]) -> Vec<Reg> {
        let arguments = self.code.registers(arguments);
        self.code.call(import, &arguments, &[])
    }

    /// A value's buffer, offset and length.
    pub fn range(&mut self, binding: &Binding) -> [Int; 3] {
        let [buffer, offset] = self.address(binding.place);
        [buffer, offset, self.byte_count(binding.value)]
    }

    pub fn address(&self, place: Place) -> [Int; 2] {
        let (buffer, offset) = match place {
            Place::Input(n) => (self.buffers.input(n), Int::constant(0)),
            Place::Output(n) => (self.buffers.output(n), Int::constant(0)),
            Place::Constant(n) => (Buffers::CONSTANTS, self.constant_offsets[n].into()),
            Place::Weight(n) => {
                (self.buffers.input(self.schedule.inputs.len() + n), Int::constant(0))
            }
            Place::Slot(slot) => self.slots[slot].expect("an arena is laid out before its use"),
            Place::Variable(variable) => {
                let offset = self.offsets[variable].expect("a variable is set before its use");
                (self.buffers.local(variable.index()), offset)
            }
        };
        [buffer.into(), offset]
    }

    pub fn byte_count(&mut self, value: Value) -> Int {
        let ty = &self.schedule.values[value];
        self.byte_counts.get_or_insert_with(value, || self.sizes.byte_count(self.code, ty))
    }

    pub fn size(&mut self, size: &Size) -> Int {
        self.sizes.value(self.code, size)
    }
}
