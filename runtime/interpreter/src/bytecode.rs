//! The instructions, which are stored as `postcard` writes these types.
//!
//! Registers are untyped bytes in one file. A scalar takes 8 bytes, and a vector a whole number of
//! [`GROUP`]s of lanes. A view is an `i64` scalar: see [`view`].

use eyrie_types::ElementType;
use serde::{Deserialize, Serialize};

use crate::coded;

/// The size of the register file. A kernel touches only as much as it uses.
pub const REGISTER_BYTES: usize = 1 << 20;

/// How many lanes a strip's loop takes at a time.
pub const GROUP: usize = 16;

/// The bits of a view that hold a byte offset. Those above name the memory.
pub(crate) const OFFSET_BITS: u32 = 48;

/// The view of a binding's start. Scratch memory starts at view 0, and a view moves by addition.
pub const fn view(binding: u16) -> u64 {
    (binding as u64 + 1) << OFFSET_BITS
}

/// Named kernels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Executable {
    pub kernels: Vec<(String, Vec<Instruction>)>,
}

impl Executable {
    /// What a device knows this kind of executable by.
    pub const FORMAT: &str = "portable-1";

    /// The stored form, which [`Program::load`](crate::Program::load) takes.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("plain data can be written to memory")
    }
}

/// A byte offset in the register file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Register(pub u32);

/// A register that is read lane by lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operand {
    pub register: Register,
    /// All lanes are equal, and only one group of them is stored.
    pub uniform: bool,
}

/// One instruction. Jumps name an instruction's position, or the end of the kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Instruction {
    /// Sets a scalar.
    Set {
        to: Register,
        bits: u64,
    },
    /// Reads one of the dispatch's constants.
    Constant {
        to: Register,
        index: u32,
    },
    /// Reads the workgroup's position.
    WorkgroupId {
        to: Register,
        dimension: u8,
    },
    /// `base + steps * scale` in `i64` scalars, which is most of index arithmetic.
    Advance {
        to: Register,
        base: Register,
        steps: Register,
        scale: i32,
    },
    /// `a * b` in `i64` scalars, which is most of the rest.
    Multiply {
        to: Register,
        a: Register,
        b: Register,
    },
    /// Each lane's number, as an `i32`.
    Iota {
        to: Register,
        lanes: u16,
    },
    /// An operation on each lane. `ty` is that of the last operand that it takes.
    Apply {
        op: Operation,
        #[serde(with = "coded")]
        ty: ElementType,
        lanes: u16,
        to: Register,
        operands: [Operand; 3],
    },
    /// Each lane from its own place in the file.
    Shuffle {
        to: Register,
        width: Width,
        from: Box<[Register]>,
    },
    /// Lanes that the mask leaves out become zero.
    Load {
        to: Register,
        access: Access,
    },
    Store {
        from: Register,
        access: Access,
    },
    Mmt4d(Box<Product>),
    /// Zeroes `counter`, and jumps unless it is below `count`.
    Loop {
        counter: Register,
        count: Register,
        exit: u32,
    },
    /// Increments `counter`, and jumps if it is below `count`.
    Next {
        counter: Register,
        count: Register,
        body: u32,
    },
    JumpUnless {
        condition: Register,
        target: u32,
    },
    Jump {
        target: u32,
    },
}

/// What is done to each lane. The meanings are those of the compiler's scalar operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    Copy,
    /// A scalar into one group of lanes.
    Splat,
    Cast(#[serde(with = "coded")] ElementType),
    Select,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
    Neg,
    Abs,
    Fma,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    And,
    Or,
    Xor,
    Not,
    Shl,
    Shr,
    Popcount,
    LeadingZeros,
    Eq,
    Ne,
    Lt,
    Le,
    DotPairs,
}

/// The size of an element that is only moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Width {
    One,
    Two,
    Four,
    Eight,
}

impl Width {
    pub fn of(ty: ElementType) -> Self {
        match ty.bytes() {
            1 => Self::One,
            2 => Self::Two,
            4 => Self::Four,
            _ => Self::Eight,
        }
    }

    #[inline]
    pub fn bytes(self) -> usize {
        1 << self as usize
    }
}

/// The memory of a load or a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub view: Register,
    pub width: Width,
    pub lanes: u16,
    pub spacing: Spacing,
    pub mask: Mask,
}

/// Where each lane's element is, counted in elements from the view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spacing {
    Contiguous,
    /// At the lane's number times an `i64`.
    Strided(Register),
    /// At that lane of a vector of `i64`.
    Indexed(Operand),
}

/// Which lanes take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mask {
    All,
    /// Those whose number is below an `i64`.
    First(Register),
    /// Those that are true in a vector.
    Where(Operand),
}

/// A call of `mmt4d` with a row-major `lhs`, `rhs` in panels, and a row-major `out` in scratch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Product {
    /// Those of `lhs`, `rhs` and `out`.
    #[serde(with = "coded::each")]
    pub types: [ElementType; 3],
    /// Each matrix is a view, and the elements from one row (one panel, for `rhs`) to the next.
    pub out: [Register; 2],
    pub lhs: [Register; 2],
    pub rhs: [Register; 2],
    pub rows: Register,
    pub panels: Register,
    /// How many steps of `k0` elements each sum takes.
    pub depth: Register,
    pub n0: u16,
    pub k0: u16,
    pub accumulate: Register,
}
