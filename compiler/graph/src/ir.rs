//! Functions, the operations in them, and the tensors that flow between those.

use std::collections::BTreeMap;

use cranelift_entity::{PrimaryMap, entity_impl};
use eyrie_types::{ElementType, Literal, Tensor};

use crate::{
    Atom, Body, Global, If, Node, Ordered, Role, ScalarOp, Size, Source, Symbol, Weight, While,
};

/// A tensor, defined once in its function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "%");

/// The type of every value of a function.
pub type Values = PrimaryMap<Value, Type>;

/// A dense, row-major tensor type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub element: ElementType,
    pub shape: Vec<Size>,
}

/// What one model becomes.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub globals: Vec<Global>,
    /// Run in order when a session starts. Their only inputs and outputs are globals.
    pub initializers: Vec<Function>,
    pub functions: Vec<Function>,
}

/// An entry point.
///
/// A symbol takes its value from the first input axis whose size is just that symbol, or from an
/// [`OpKind::Bind`]. Every other input size, and each symbol's range, is checked at the call.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// One for each of the body's parameters.
    pub input_names: Vec<String>,
    /// One for each of the body's results.
    pub output_names: Vec<String>,
    /// The inputs, by position, that are not plain tensors.
    pub input_roles: BTreeMap<usize, Role>,
    pub output_roles: BTreeMap<usize, Role>,
    pub values: Values,
    pub body: Block,
}

/// Operations that run in order. Each uses only values and symbols defined before it.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub parameters: Vec<Value>,
    pub ops: Vec<Op>,
    pub results: Vec<Value>,
}

/// One operation.
#[derive(Clone, Debug)]
pub struct Op {
    pub kind: OpKind,
    pub results: Vec<Value>,
    pub source: Source,
}

/// What an operation does.
#[derive(Clone, Debug)]
pub enum OpKind {
    Constant(Tensor),
    Weight(Weight),
    Structured(Structured),
    /// A scatter, a scan or a sort.
    Ordered(Ordered),
    /// The same elements, in the same order, with the result's shape. Nothing is copied.
    Reshape(Value),
    /// Fails the call unless a relation between sizes holds. Later operations rely on it.
    Check(Check),
    /// Gives `symbol` the element at a row-major `position` of an `i64` tensor. The call fails
    /// if that is outside the symbol's range.
    Bind {
        symbol: Symbol,
        tensor: Value,
        position: usize,
    },
    /// `base` and then `rows`, along the first axis. If nothing needs `base` afterwards, it grows in
    /// place, so that appending on every trip of a loop takes linear time.
    Append {
        base: Value,
        rows: Value,
    },
    Extend(Extend),
    If(Box<If>),
    While(Box<While>),
    /// A call of a function that the host program supplies.
    Extern {
        name: String,
        inputs: Vec<Value>,
    },
    /// Structured operations that run as one kernel. From the `flow` phase on.
    Dispatch(Dispatch),
    /// A call of a generated kernel. From the `executables` phase on.
    Launch(Launch),
}

/// `result[p] = body(p)`, or with a reduction, `result[p] = combine over r of body(p, r)`.
///
/// The axes are numbered through `parallel` and then `reduced`, and an index expression names
/// one as [`Size::axis`] of its number and extent. Every result has the shape `parallel`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Structured {
    pub parallel: Vec<Size>,
    /// Empty unless there is a reduction.
    pub reduced: Vec<Size>,
    pub body: Body,
    pub reduction: Option<Reduction>,
}

/// How a body's results are accumulated, in their own types, along the reduced axes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reduction {
    pub init: Vec<Literal>,
    /// From the accumulators and then the body's results, to the next accumulators.
    pub combiner: Body,
    /// Whether elements may be combined in any order and grouping, and a product may be fused
    /// into a sum. If so `init` is the combiner's identity. If not, the order is row-major.
    pub reorder: bool,
}

/// The input `base` and then `rows` along `axis`, with room to spare: the result's size there is
/// `capacity`, which the host chooses. Nothing else may use `base`. The result must be an output,
/// and the caller gets the part that is filled. If that comes back as `base`, only `rows` are written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extend {
    pub base: Value,
    pub rows: Value,
    pub axis: usize,
    /// It has a value from the start of the call.
    pub capacity: Symbol,
}

/// A relation between two sizes that could not be proved when compiling.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Check {
    pub left: Size,
    pub relation: Relation,
    pub right: Size,
    /// What must hold, in the model's terms. [`Relation::explain`] adds the two values.
    pub message: String,
}

/// How the sides of a [`Check`] compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    AtMost,
}

/// A dispatch region. Its operation's results are those of `ops` that are used outside it.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub ops: Vec<Op>,
    /// Absent while the region is still being formed.
    pub workgroups: Option<Workgroups>,
}

/// How the operations of a dispatch share out among workgroups.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workgroups {
    /// How many consecutive operations make each stage. A stage is one loop nest: its first
    /// operation gives the axes, and each of the rest continues from the element just computed.
    pub stages: Vec<usize>,
    /// How many leading parallel axes the stages have in common. A stage reads an earlier one
    /// only at its own position on these, so workgroups that divide them need no barrier.
    pub shared_axes: usize,
    pub configuration: Configuration,
}

/// The sizes that a transform script sets for a dispatch. The target chooses those that are absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Configuration {
    /// The rows of the tile that one workgroup computes.
    pub rows: Option<usize>,
    /// Its columns.
    pub columns: Option<usize>,
    /// How many rows of a contraction's sums are in registers at once.
    pub register_rows: Option<usize>,
    /// The invocations of a workgroup along x, y and z, on a target that has more than one.
    pub workgroup_size: Option<[usize; 3]>,
}

/// A call of a kernel. Its bindings are `inputs`, then the operation's results, and then, if
/// there are `failures`, one `i32` of status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The kernel's position in the executable.
    pub entry: usize,
    pub inputs: Vec<Value>,
    pub constants: Vec<Size>,
    pub workgroups: [Size; 3],
    /// What each worker needs for itself.
    pub scratch_bytes: Size,
    /// The status starts at 0. If the kernel leaves `n` there, the call fails with message `n - 1`.
    pub failures: Vec<String>,
    pub work: Work,
    /// Where this size is negative, the other launch takes this one's place. It has the same inputs
    /// and failures, and gives the same results but for rounding.
    pub otherwise: Option<Box<(Size, Launch)>>,
}

impl Launch {
    /// This launch, and then those that may take its place.
    pub fn variants(&self) -> impl Iterator<Item = &Launch> {
        std::iter::successors(Some(self), |launch| launch.otherwise.as_deref().map(|it| &it.1))
    }

    /// Gives it, and every variant, other inputs.
    pub fn set_inputs(&mut self, inputs: Vec<Value>) {
        self.otherwise.iter_mut().for_each(|other| other.1.set_inputs(inputs.clone()));
        self.inputs = inputs;
    }
}

/// What a launch does, for profiles. It is not part of the text form.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Arithmetic on single elements. A multiply-add is two.
    pub operations: Size,
    /// What it must read and write at least once.
    pub bytes: Size,
}

impl Type {
    pub fn new(element: ElementType, shape: impl IntoIterator<Item = impl Into<Size>>) -> Self {
        Self { element, shape: shape.into_iter().map(Into::into).collect() }
    }

    /// The type of a host tensor.
    pub fn of(tensor: &Tensor) -> Self {
        Self::new(tensor.element_type(), tensor.shape().iter().copied())
    }

    pub fn element_count(&self) -> Size {
        Size::product(&self.shape)
    }

    pub fn byte_count(&self) -> Size {
        self.element_count() * self.element.bytes()
    }

    /// The shape, if no size in it is symbolic.
    pub fn static_shape(&self) -> Option<Vec<usize>> {
        self.shape.iter().map(Size::as_usize).collect()
    }
}

impl Op {
    /// The values that the operation reads, in its blocks too, each once, in order of first use.
    pub fn operands(&self) -> Vec<Value> {
        let mut operands = match &self.kind {
            OpKind::Constant(_) | OpKind::Weight(_) | OpKind::Check(_) => Vec::new(),
            OpKind::Reshape(tensor) | OpKind::Bind { tensor, .. } => vec![*tensor],
            OpKind::Structured(op) => op.body.loads().map(|load| load.tensor).collect(),
            OpKind::Ordered(op) => op.operands.clone(),
            OpKind::Dispatch(Dispatch { ops, .. }) => {
                let inside = |value: &Value| ops.iter().any(|op| op.results.contains(value));
                ops.iter().flat_map(Op::operands).filter(|value| !inside(value)).collect()
            }
            OpKind::Launch(Launch { inputs, .. }) | OpKind::Extern { inputs, .. } => inputs.clone(),
            OpKind::Append { base, rows } | OpKind::Extend(Extend { base, rows, .. }) => {
                vec![*base, *rows]
            }
            OpKind::If(_) => Vec::new(),
            OpKind::While(op) => op.initial.clone(),
        };
        operands.extend(self.blocks().iter().flat_map(Block::captures));
        let mut seen = std::collections::HashSet::new();
        operands.retain(|&value| seen.insert(value));
        operands
    }

    /// Makes the operation read `replace(v)` wherever it read `v`.
    pub fn replace_operands(&mut self, replace: &dyn Fn(Value) -> Value) {
        match &mut self.kind {
            OpKind::Constant(_) | OpKind::Weight(_) | OpKind::Check(_) => {}
            OpKind::Reshape(tensor) | OpKind::Bind { tensor, .. } => *tensor = replace(*tensor),
            OpKind::Structured(op) => {
                for (node, _) in op.body.nodes.values_mut() {
                    if let Node::Load(load) = node {
                        load.tensor = replace(load.tensor);
                    }
                }
            }
            OpKind::Ordered(op) => op.operands.iter_mut().for_each(|v| *v = replace(*v)),
            OpKind::Dispatch(region) => {
                region.ops.iter_mut().for_each(|op| op.replace_operands(replace));
            }
            OpKind::Launch(Launch { inputs, .. }) | OpKind::Extern { inputs, .. } => {
                inputs.iter_mut().for_each(|v| *v = replace(*v));
            }
            OpKind::Append { base, rows } | OpKind::Extend(Extend { base, rows, .. }) => {
                (*base, *rows) = (replace(*base), replace(*rows))
            }
            OpKind::If(_) => {}
            OpKind::While(op) => op.initial.iter_mut().for_each(|v| *v = replace(*v)),
        }
        self.blocks_mut().iter_mut().for_each(|block| block.replace_operands(replace));
    }

    /// Whether the operation matters even if nothing uses its results.
    pub fn has_effect(&self) -> bool {
        matches!(self.kind, OpKind::Check(_))
            || self.bound_symbols().next().is_some()
            || self.blocks().iter().flat_map(|block| &block.ops).any(Op::has_effect)
    }

    pub fn as_structured(&self) -> Option<&Structured> {
        match &self.kind {
            OpKind::Structured(op) => Some(op),
            _ => None,
        }
    }
}

impl Structured {
    /// The extent of every axis.
    pub fn extents(&self) -> Vec<Size> {
        self.parallel.iter().chain(&self.reduced).cloned().collect()
    }

    /// The operation with the atoms for which `atom` answers replaced, everywhere.
    pub fn substitute(&self, atom: &dyn Fn(&Atom) -> Option<Size>) -> Structured {
        let sizes = |sizes: &[Size]| sizes.iter().map(|size| size.substitute(atom)).collect();
        let nodes = self.body.nodes.values().map(|(node, ty)| (node.map(&|s| s, atom), *ty));
        Structured {
            parallel: sizes(&self.parallel),
            reduced: sizes(&self.reduced),
            body: Body { nodes: nodes.collect(), results: self.body.results.clone() },
            reduction: self.reduction.clone(),
        }
    }
}

impl Reduction {
    /// A reduction of one value by `op`, in any order, from its identity `init`.
    pub fn by(op: ScalarOp, init: Literal) -> Self {
        let mut nodes = PrimaryMap::new();
        let operands = (0..2).map(|n| nodes.push((Node::Argument(n), init.ty()))).collect();
        let results = vec![nodes.push((Node::Apply(op, operands), init.ty()))];
        Self { init: vec![init], combiner: Body { nodes, results }, reorder: true }
    }

    pub fn sum(ty: ElementType) -> Self {
        Self::by(ScalarOp::Add, Literal::zero(ty))
    }

    pub fn max(ty: ElementType) -> Self {
        Self::by(ScalarOp::Max, Literal::lowest(ty))
    }

    pub fn min(ty: ElementType) -> Self {
        Self::by(ScalarOp::Min, Literal::highest(ty))
    }

    /// The operation, if this is [`Reduction::by`] one.
    pub fn operation(&self) -> Option<ScalarOp> {
        match (self.combiner.node(*self.combiner.results.first()?), self.init.as_slice()) {
            (&Node::Apply(op, _), &[init]) if *self == Self::by(op, init) => Some(op),
            _ => None,
        }
    }
}

impl Relation {
    pub fn holds(self, left: i64, right: i64) -> bool {
        match self {
            Relation::Equal => left == right,
            Relation::AtMost => left <= right,
        }
    }

    /// The message of a failed check, with the values that failed it.
    pub fn explain(
        self,
        message: &str,
        left: impl std::fmt::Display,
        right: impl std::fmt::Display,
    ) -> String {
        match self {
            Relation::Equal => format!("{message}, but {left} is not {right}"),
            Relation::AtMost => format!("{message}, but {left} is more than {right}"),
        }
    }
}
