//! A function as commands on places in memory.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use eyrie_graph::{
    Check, Extend, Launch, Measure, Size, Source, Symbol, Tensor, Type, Value, Values, Weight,
};
use eyrie_runtime::Signature;

/// What the host does for one call of a function, and where each value lives.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub(crate) signature: Signature,
    pub(crate) is_initializer: bool,
    pub(crate) values: Values,
    pub(crate) inputs: Vec<(String, Value)>,
    pub(crate) outputs: Vec<(String, Value)>,
    /// The globals that are its last inputs, and those that are its last outputs.
    pub(crate) state: [Vec<String>; 2],
    pub(crate) weights: Vec<(Weight, Type)>,
    /// In order of first use, which is the order in which a call reads them.
    pub(crate) constants: Vec<Tensor>,
    /// In order of their stages, since a stage adds slots only while it is the latest.
    pub(crate) slots: PrimaryMap<Slot, Occupants>,
    pub(crate) variables: usize,
    pub(crate) stages: Vec<Stage>,
}

/// A range of an arena that values with disjoint lifetimes take turns in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Slot(u32);
entity_impl!(Slot, "slot");

/// A name for a whole buffer, which may be a different one each time and may have other names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Variable(u32);
entity_impl!(Variable, "variable");

#[derive(Clone, Debug)]
pub(crate) struct Occupants {
    /// The stage whose arena holds the slot.
    pub stage: usize,
    /// Each type that is ever stored there. The slot is as large as the largest.
    pub types: Vec<Type>,
}

/// Work that the host can record without waiting for the device: all its sizes are known at its
/// start. The fields are in the order in which they take effect, and then the arena is allocated
/// before the first command.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stage {
    /// Stages are numbered through the whole function, in the order in which they start.
    pub number: usize,
    /// What the stage waits for. The first stage of a block has nothing.
    pub opening: Option<(Opening, Source)>,
    pub checks: Vec<(Check, Source)>,
    /// Only the first stage of a function has any.
    pub reservations: Vec<Reservation>,
    /// The outputs that are first written here, each with a value of its size.
    pub outputs: Vec<(usize, Value)>,
    pub commands: Vec<Command>,
}

/// Finds memory for an output that extends an input. See [`eyrie_graph::Extend`].
#[derive(Clone, Debug)]
pub(crate) struct Reservation {
    pub input: usize,
    pub output: usize,
    pub extend: Extend,
}

#[derive(Clone, Debug)]
pub(crate) enum Opening {
    Bind { symbol: Symbol, tensor: Binding, position: usize },
    Branch(Branch),
    Repeat(Repeat),
}

/// See [`eyrie_graph::If`].
#[derive(Clone, Debug)]
pub(crate) struct Branch {
    pub condition: Size,
    pub branches: [Run; 2],
    pub result_sizes: Vec<Measure>,
}

/// See [`eyrie_graph::While`].
#[derive(Clone, Debug)]
pub(crate) struct Repeat {
    pub counter: Symbol,
    pub enters: Size,
    pub repeats: Size,
    pub entry: Pass,
    pub body: Run,
    pub parameter_sizes: Vec<Measure>,
    pub result_sizes: Vec<Measure>,
}

/// The work of one branch, or of one trip.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub stages: Vec<Stage>,
    pub exit: Pass,
}

/// Makes variables name the buffers of values, all at once, and has other variables let go.
#[derive(Clone, Debug)]
pub(crate) struct Pass {
    pub moves: Vec<(Binding, Variable)>,
    pub released: Vec<Variable>,
}

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Dispatch(Box<Dispatch>),
    Copy {
        from: Binding,
        to: Binding,
    },
    /// Gives a variable memory for a value.
    Allocate(Value, Variable),
    /// In place, if `base` is in `variable` already.
    Append {
        base: Binding,
        rows: Binding,
        result: Value,
        variable: Variable,
    },
    /// Fills an output that was reserved.
    Extend {
        rows: Binding,
        output: usize,
    },
    Release(Vec<Variable>),
    /// Makes a variable's value an output, without a copy if the caller lent no memory.
    Deliver {
        from: Binding,
        output: usize,
    },
    Extern {
        name: String,
        inputs: Vec<Binding>,
        results: Vec<Binding>,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Dispatch {
    pub launch: Launch,
    pub inputs: Vec<Binding>,
    pub results: Vec<Binding>,
    /// Cleared before the dispatch, and read at the end of its stage.
    pub status: Option<Slot>,
    pub source: Source,
}

/// A value, where it lives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding {
    pub value: Value,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Input(usize),
    Output(usize),
    Constant(usize),
    Weight(usize),
    Slot(Slot),
    Variable(Variable),
}

impl Schedule {
    /// The slots of a stage's arena, from its start.
    pub(crate) fn arena(&self, stage: usize) -> impl Iterator<Item = (Slot, &[Type])> {
        let first = self.slots.values().as_slice().partition_point(|slot| slot.stage < stage);
        let slots = (first..self.slots.len()).map(Slot::new).map(|slot| (slot, &self.slots[slot]));
        let slots = slots.take_while(move |(_, slot)| slot.stage == stage);
        slots.map(|(slot, occupants)| (slot, occupants.types.as_slice()))
    }
}
