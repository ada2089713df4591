//! What a kernel is made of.
//!
//! Values are `i1`, the 8- to 64-bit integers, `f32` and `f64`. Memory also holds `f16`, which can
//! only be cast to and from `f32`, and never holds `i1`. Other element types and the
//! transcendental functions are expanded before they get here. Offsets and counts are `i64`,
//! except on a [GPU](crate::gpu).

use cranelift_entity::{PrimaryMap, entity_impl};
use eyrie_graph::ScalarOp;
use eyrie_types::{ElementType, Literal};
use smallvec::SmallVec;

use crate::gpu::{GpuInst, Workgroup};

/// A scalar, a vector or a view, defined once in its kernel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// The type of a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// So many lanes of an element type. One lane is a scalar.
    Data(ElementType, usize),
    /// A position in a binding or in scratch memory. It may lie outside, so long as nothing is
    /// read or written there.
    View(ElementType),
}

/// The work of one workgroup. Equal kernels are compiled once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// Those that are written overlap no other.
    pub bindings: Vec<Binding>,
    pub types: PrimaryMap<Value, Type>,
    pub body: Block,
    /// Present if the kernel is for a GPU.
    pub workgroup: Option<Workgroup>,
}

/// A buffer that a kernel is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub element: ElementType,
    pub writable: bool,
}

/// Statements that run in order. They see the values of the blocks around them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub parameters: Vec<Value>,
    pub statements: Vec<Statement>,
    pub results: Vec<Value>,
}

/// An instruction and the values that it defines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Statement {
    pub inst: Inst,
    pub results: SmallVec<[Value; 1]>,
}

/// An instruction. None can trap, and the result's type supplies the lane count.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    /// The literal in every lane.
    Literal(Literal),
    /// One of the dispatch's `i64` constants. One that a GPU reads as an index must fit that.
    Constant(usize),
    /// This workgroup's position on one of three dimensions.
    WorkgroupId(usize),
    /// Each lane's own number.
    Iota,
    /// A scalar in every lane.
    Splat(Value),
    /// Lane by lane. All operands have the result's lanes, except that `select` may also choose
    /// between two whole vectors, or two views, by a scalar.
    Apply(ScalarOp, SmallVec<[Value; 3]>),
    /// The given lanes of the two vectors laid end to end.
    Shuffle(Value, Value, Vec<usize>),
    /// Reads the first two `4xi32` as two rows of eight `i8` each, and adds to lane `2i + j` of the
    /// third the dot product of the first's row `i` and the second's row `j`. Only Arm has it.
    MatrixQuads([Value; 3]),

    /// A view of the start of a binding.
    Binding(usize),
    /// A view of the worker's scratch memory, so many bytes in: a multiple of 64.
    Scratch(Value),
    /// A view, moved on by so many elements.
    Advance(Value, Value),
    /// Lanes that the mask leaves out are zero, and their memory is not touched.
    Load(Access),
    Store(Access, Value),
    /// A hint that the memory at a view, which need not exist, will be read before long.
    Prefetch(Value),
    /// Calls the microkernel. Only the portable target has it.
    Mmt4d(Box<Product>),
    Gpu(GpuInst),

    /// Runs `body` with its first parameter at each of `0..count`. The other parameters start as
    /// `carried`, continue as the body's results, and end as the statement's results.
    For {
        count: Value,
        carried: Vec<Value>,
        body: Block,
    },
    /// Gives the results of one block or the other, by a scalar.
    If {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
}

/// `out[m, n] = Σ lhs[m, k] · rhs[n / panel_width, k, n % panel_width]`, summed in order.
///
/// The three views' types are among those of `mmt4d`, and `out` lies in scratch memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    /// Each matrix is a view, and the elements from one row (one panel, for `rhs`) to the next.
    pub out: [Value; 2],
    pub lhs: [Value; 2],
    pub rhs: [Value; 2],
    pub rows: Value,
    pub panels: Value,
    pub depth: Value,
    pub panel_width: usize,
    /// An `i1`: whether the sums continue from what `out` holds, and not from zero.
    pub accumulate: Value,
}

/// The memory of a load or a store. Nothing is assumed of its alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub view: Value,
    pub lanes: Lanes,
    pub mask: Mask,
}

/// Where each lane's element is, counted from the view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanes {
    Contiguous,
    /// At the lane's number times a scalar.
    Strided(Value),
    /// At that lane of a vector.
    Indexed(Value),
}

/// Which lanes take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mask {
    All,
    /// Those whose number is below a scalar, which may have any value.
    First(Value),
    /// Those that are true in a vector.
    Where(Value),
}

impl Kernel {
    /// The type of offsets, counts and ids.
    pub fn index_type(&self) -> Type {
        Type::index(self.workgroup.as_ref())
    }
}

impl Block {
    /// Visits each statement, and then those in its blocks.
    pub fn walk(&self, visit: &mut dyn FnMut(&Statement)) {
        for statement in &self.statements {
            visit(statement);
            match &statement.inst {
                Inst::For { body, .. } => body.walk(visit),
                Inst::If { then, otherwise, .. } => {
                    [then, otherwise].iter().for_each(|it| it.walk(visit))
                }
                _ => {}
            }
        }
    }
}

impl Type {
    pub const INDEX: Type = Type::Data(ElementType::I64, 1);

    pub(crate) fn index(workgroup: Option<&Workgroup>) -> Type {
        workgroup.map_or(Type::INDEX, |_| Type::Data(ElementType::I32, 1))
    }

    pub fn element(self) -> ElementType {
        match self {
            Type::Data(element, _) | Type::View(element) => element,
        }
    }

    pub fn lanes(self) -> usize {
        match self {
            Type::Data(_, lanes) => lanes,
            Type::View(_) => 1,
        }
    }
}

impl Access {
    /// Every lane, from `view` on.
    pub fn contiguous(view: Value) -> Self {
        Self { view, lanes: Lanes::Contiguous, mask: Mask::All }
    }

    fn operands(self) -> impl Iterator<Item = Value> {
        let lanes = match self.lanes {
            Lanes::Contiguous => None,
            Lanes::Strided(value) | Lanes::Indexed(value) => Some(value),
        };
        let mask = match self.mask {
            Mask::All => None,
            Mask::First(value) | Mask::Where(value) => Some(value),
        };
        [Some(self.view), lanes, mask].into_iter().flatten()
    }
}

impl Inst {
    /// The values that the instruction itself uses, without those used inside its blocks.
    pub fn operands(&self) -> SmallVec<[Value; 4]> {
        match self {
            Inst::Literal(_)
            | Inst::Constant(_)
            | Inst::WorkgroupId(_)
            | Inst::Iota
            | Inst::Binding(_) => SmallVec::new(),
            Inst::Splat(x) | Inst::Scratch(x) | Inst::Prefetch(x) => [*x][..].into(),
            Inst::If { condition, .. } => [*condition][..].into(),
            Inst::Apply(_, operands) => operands[..].into(),
            Inst::Shuffle(a, b, _) | Inst::Advance(a, b) => [*a, *b][..].into(),
            Inst::Load(access) => access.operands().collect(),
            Inst::Store(access, value) => access.operands().chain([*value]).collect(),
            Inst::MatrixQuads(operands) => operands[..].into(),
            Inst::Mmt4d(p) => {
                let counts = [p.rows, p.panels, p.depth, p.accumulate];
                [p.out, p.lhs, p.rhs].into_iter().flatten().chain(counts).collect()
            }
            Inst::Gpu(inst) => inst.operands(),
            Inst::For { count, carried, .. } => carried.iter().chain([count]).copied().collect(),
        }
    }
}
