//! From a function of launches to a [`Schedule`]: stages, aliases, lifetimes and places.

mod control;

use std::collections::HashMap;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use eyrie_graph::{
    Block, ElementType, Extend, Function, Launch, Module, Op, OpKind, Size, Source, Symbol, Tensor,
    Type, Value, Weight,
};

use crate::schedule::{
    Binding, Command, Dispatch, Opening, Place, Reservation, Schedule, Slot, Stage, Variable,
};
use crate::signature::{Extensions, input_of};
use crate::slots::Slots;

/// Plans the memory of every function, and then of every initialiser.
pub fn schedule_module(module: &Module) -> Vec<Schedule> {
    let initializer = |function| Schedule { is_initializer: true, ..schedule(function) };
    module
        .functions
        .iter()
        .map(schedule)
        .chain(module.initializers.iter().map(initializer))
        .collect()
}

/// Plans a function's memory.
///
/// # Panics
/// If an operation that needs a kernel has not been made a launch.
pub fn schedule(function: &Function) -> Schedule {
    let mut planner = Planner::new(function);
    planner.block(&function.body);
    planner.fill_remaining_outputs();

    let named = |names: &[String], values: &[Value]| {
        names.iter().cloned().zip(values.iter().copied()).collect()
    };
    let (mut values, extensions) = (function.values.clone(), Extensions::of(function));
    let filled =
        function.body.results.iter().map(|&v| values.push(extensions.filled_type(function, v)));
    let filled: Vec<_> = filled.collect();
    let global = |(name, _): (&str, Value)| name.to_owned();
    Schedule {
        signature: crate::signature(function),
        is_initializer: false,
        values,
        inputs: named(&function.input_names, &function.body.parameters),
        outputs: named(&function.output_names, &filled),
        state: [
            function.loaded_state().map(global).collect(),
            function.stored_state().map(global).collect(),
        ],
        weights: planner.weights,
        constants: planner.constants,
        slots: planner.slots.finish(),
        variables: planner.variables.len(),
        stages: planner.level.stages,
    }
}

/// What is known of a value that owns its storage.
#[derive(Clone, Default)]
struct Storage<'f> {
    /// Set from the value's definition (a constant's first use) until its death.
    place: Option<Place>,
    constant: Option<&'f Tensor>,
    /// The first output that is this value or a reshape of it.
    output: Option<usize>,
    /// Whether it enters a loop or leaves a block, and so may outlive its own last use.
    is_passed: bool,
}

/// The block that is being planned.
#[derive(Default)]
struct Level {
    stages: Vec<Stage>,
    /// For each value whose storage the block owns, the last operation that needs that.
    last_uses: HashMap<Value, usize>,
    /// The status words of the current stage.
    statuses: Vec<Slot>,
    /// The variables whose values have died in the current stage.
    dead: Vec<Variable>,
}

struct Planner<'f> {
    function: &'f Function,
    /// For a reshape's result, the value that owns its storage.
    owners: SecondaryMap<Value, Option<Value>>,
    storage: SecondaryMap<Value, Storage<'f>>,
    /// The stage that binds each symbol that no block starts with.
    bound: HashMap<Arc<str>, usize>,
    constants: Vec<Tensor>,
    weights: Vec<(Weight, Type)>,
    slots: Slots,
    variables: PrimaryMap<Variable, ()>,
    /// The variables that name no buffer.
    free: Vec<Variable>,
    stage_count: usize,
    level: Level,
}

impl<'f> Planner<'f> {
    fn new(function: &'f Function) -> Self {
        let (owners, storage, bound, constants, slots, variables, free, level) = Default::default();
        let mut planner = Self {
            function,
            owners,
            storage,
            bound,
            constants,
            weights: Vec::new(),
            slots,
            variables,
            free,
            stage_count: 0,
            level,
        };
        for (n, &input) in function.body.parameters.iter().enumerate() {
            planner.storage[input].place = Some(Place::Input(n));
        }
        let mut passed = Vec::new();
        function.body.walk(&mut |op| {
            passed.extend(op.blocks().iter().flat_map(|block| &block.results));
            match &op.kind {
                OpKind::Reshape(of) => planner.owners[op.results[0]] = Some(planner.owner(*of)),
                OpKind::Constant(tensor) => planner.storage[op.results[0]].constant = Some(tensor),
                OpKind::Weight(weight) => {
                    let place = Place::Weight(planner.weights.len());
                    planner.weights.push((weight.clone(), function.values[op.results[0]].clone()));
                    planner.storage[op.results[0]].place = Some(place);
                }
                OpKind::While(repeat) => passed.extend(&repeat.initial),
                _ => {}
            }
        });
        passed.into_iter().for_each(|&value| planner.storage_of(value).is_passed = true);
        for (n, &result) in function.body.results.iter().enumerate() {
            planner.storage_of(result).output.get_or_insert(n);
        }
        planner
    }

    fn block(&mut self, block: &Block) {
        let working = block.ops.iter().enumerate();
        let working = working.filter(|(_, op)| {
            !matches!(op.kind, OpKind::Constant(_) | OpKind::Weight(_) | OpKind::Reshape(_))
        });
        for (position, op) in working.clone() {
            self.level.last_uses.extend(op.results.iter().map(|&result| (result, position)));
            op.operands().into_iter().for_each(|operand| self.note_use(operand, position));
        }
        block.results.iter().for_each(|&result| self.note_use(result, usize::MAX));
        self.start_stage(None, []);
        for (position, op) in working {
            self.plan(op, position);
            self.release_dead(position, op);
        }
    }

    fn note_use(&mut self, value: Value, position: usize) {
        self.level.last_uses.entry(self.owner(value)).and_modify(|last| *last = position);
    }

    fn plan(&mut self, op: &Op, position: usize) {
        let source = op.source.clone();
        match &op.kind {
            // A size may be nonsense until its check has passed, and an arena is sized early.
            OpKind::Check(check) => {
                let known = self.known_from([&check.left, &check.right]);
                let first = self.level.stages.partition_point(|stage| stage.number < known);
                self.level.stages[first].checks.push((check.clone(), source));
            }
            &OpKind::Bind { ref symbol, tensor, position } => {
                let bind =
                    Opening::Bind { symbol: symbol.clone(), tensor: self.read(tensor), position };
                self.release_variables();
                self.start_stage(Some((bind, source)), [symbol]);
            }
            OpKind::Launch(launch) => self.launch(launch, op),
            OpKind::Append { base, rows } => self.append(op.results[0], [*base, *rows], position),
            OpKind::Extend(extend) => self.extend(op.results[0], extend),
            OpKind::If(branch) => self.branch(op, branch, position),
            OpKind::While(repeat) => self.repeat(op, repeat, position),
            OpKind::Extern { name, inputs } => {
                let inputs = inputs.iter().map(|&input| self.read(input)).collect();
                let results = op.results.iter().map(|&result| self.define(result)).collect();
                // The host's function must not see what a failed kernel left.
                self.start_stage(None, []);
                self.command(Command::Extern { name: name.clone(), inputs, results });
            }
            _ => panic!("{}", source.locate("an operation reached the stream phase uncompiled")),
        }
    }

    /// Starts the stage from which `symbols` are known.
    fn start_stage<'s>(
        &mut self,
        opening: Option<(Opening, Source)>,
        symbols: impl IntoIterator<Item = &'s Symbol>,
    ) {
        let number = self.stage_count;
        self.stage_count += 1;
        self.level.statuses.drain(..).for_each(|status| self.slots.release(status));
        self.bound.extend(symbols.into_iter().map(|symbol| (symbol.name.clone(), number)));
        self.level.stages.push(Stage { number, opening, ..Stage::default() });
    }

    fn launch(&mut self, launch: &Launch, op: &Op) {
        let inputs = launch.inputs.iter().map(|&input| self.read(input)).collect();
        let results = op.results.iter().map(|&result| self.define(result)).collect();
        let status = (!launch.failures.is_empty()).then(|| {
            let word = Type { element: ElementType::I32, shape: Vec::new() };
            let stage = self.stage().number;
            self.slots.take(&word, 0, stage)
        });
        self.level.statuses.extend(status);
        let (launch, source) = (launch.clone(), op.source.clone());
        let dispatch = Dispatch { launch, inputs, results, status, source };
        self.command(Command::Dispatch(Box::new(dispatch)));
    }

    fn extend(&mut self, result: Value, extend: &Extend) {
        let output = self.storage[result].output.expect("an extension is an output");
        let (input, rows) = (input_of(self.function, extend), self.read(extend.rows));
        let reservation = Reservation { input, output, extend: extend.clone() };
        self.level.stages[0].reservations.push(reservation);
        self.storage[result].place = Some(Place::Output(output));
        self.command(Command::Extend { rows, output });
    }

    /// Gives a kernel's result its place: the output's own buffer if it is returned.
    fn define(&mut self, value: Value) -> Binding {
        let binding = match self.storage[value].output {
            Some(output) => self.allocate_output(output, value),
            None if self.storage[value].is_passed => {
                let variable = self.new_variable();
                self.command(Command::Allocate(value, variable));
                Binding { value, place: Place::Variable(variable) }
            }
            None => {
                let (ty, stage) = (&self.function.values[value], self.stage().number);
                let slot = self.slots.take(ty, self.known_from(&ty.shape), stage);
                Binding { value, place: Place::Slot(slot) }
            }
        };
        self.storage[value].place = Some(binding.place);
        binding
    }

    fn allocate_output(&mut self, output: usize, value: Value) -> Binding {
        self.stage().outputs.push((output, value));
        Binding { value, place: Place::Output(output) }
    }

    fn read(&mut self, value: Value) -> Binding {
        let owner = self.owner(value);
        let storage = &mut self.storage[owner];
        let place = *storage.place.get_or_insert_with(|| {
            let tensor = storage.constant.unwrap_or_else(|| panic!("{value} is not defined"));
            self.constants.push(tensor.clone());
            Place::Constant(self.constants.len() - 1)
        });
        Binding { value, place }
    }

    fn release_dead(&mut self, position: usize, op: &Op) {
        for &value in op.operands().iter().chain(&op.results) {
            let owner = self.owner(value);
            if self.level.last_uses.get(&owner) != Some(&position) {
                continue;
            }
            match self.storage[owner].place {
                Some(Place::Slot(slot)) => self.slots.release(slot),
                Some(Place::Variable(variable)) => self.level.dead.push(variable),
                _ => continue,
            }
            self.storage[owner].place = None;
        }
    }

    /// Fills the outputs that no kernel wrote: inputs, constants, the results of branches and
    /// loops, and repeats of other outputs.
    fn fill_remaining_outputs(&mut self) {
        for (output, &value) in self.function.body.results.iter().enumerate() {
            let from = self.read(value);
            if let Place::Variable(_) = from.place {
                self.command(Command::Deliver { from, output });
            } else if from.place != Place::Output(output) {
                let to = self.allocate_output(output, value);
                self.command(Command::Copy { from, to });
            }
        }
    }

    /// The first stage in which all of `sizes` can be evaluated.
    fn known_from<'s>(&self, sizes: impl IntoIterator<Item = &'s Size>) -> usize {
        let symbols = sizes.into_iter().flat_map(Size::symbols);
        symbols.filter_map(|symbol| self.bound.get(&symbol.name).copied()).max().unwrap_or(0)
    }

    fn owner(&self, value: Value) -> Value {
        self.owners[value].unwrap_or(value)
    }

    fn storage_of(&mut self, value: Value) -> &mut Storage<'f> {
        let owner = self.owner(value);
        &mut self.storage[owner]
    }

    fn stage(&mut self) -> &mut Stage {
        self.level.stages.last_mut().expect("there is always a first stage")
    }

    fn command(&mut self, command: Command) {
        self.stage().commands.push(command);
    }
}
