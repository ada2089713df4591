//! What only a GPU's kernels have.
//!
//! Such a kernel is the work of one invocation, and a vector is several elements of that one.
//! Indices are `i32`. So that a language without pointers can express it, a view is never selected,
//! carried or yielded: each one is known to be of a single binding, shared array or the scratch.
//! Scratch is the whole dispatch's, in device memory. It and every binding start at a multiple of
//! 16 bytes, and can be read to the end of their last word.

mod alignment;
mod verify;

use std::fmt;

use eyrie_types::ElementType;
use smallvec::SmallVec;

use crate::{Inst, Kernel, Value};

/// The invocations of a warp, which hold a matrix fragment between them.
pub const WARP: usize = 32;
/// What an asynchronous copy moves, and a row of a matrix that is loaded as a fragment.
pub const ROW_BYTES: usize = 16;

/// The invocations that run a kernel together, and the memory that they share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Workgroup {
    /// How many there are, all along x.
    pub size: usize,
    /// Each run of so many must lie in one subgroup. The device's own may be larger.
    pub subgroup: usize,
    /// Whether two invocations may store to one 32-bit word. If not, a plain store of a narrower
    /// element may read its word and write it back.
    pub byte_stores: bool,
    /// Each array's type and length. It starts at a multiple of 16 bytes, uninitialised.
    pub shared: Vec<(ElementType, usize)>,
    /// The first index that was asked for and is no `i32`. With one, the kernel must not run.
    pub excessive_index: Option<i64>,
}

/// An instruction of a GPU. Those that are [collective](Self::is_collective) stand only where the
/// whole workgroup gets to, as can be seen without running the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GpuInst {
    /// The invocation's position in its workgroup.
    InvocationId,
    /// A view of the start of a shared array.
    Shared(usize),
    /// Waits for the workgroup, and orders its accesses to some memory.
    Barrier(Fence),
    /// The 32- or 64-bit scalar of the invocation whose id differs from this one's by these bits.
    ShuffleXor(Value, usize),
    /// Stores a scalar of up to 32 bits at a view, while others may store to the same word. Only
    /// whole words may be stored by several at once, and one of those then stays.
    StoreAtomic(Value, Value),
    /// `ldmatrix.x4`: four 8×8 matrices of 16-bit elements from shared memory, as `4xu32`.
    /// Invocation `8m + r` of a warp gives a view of row `r` of matrix `m`, and invocation `i` gets
    /// the pair at row `i / 4` and column `2·(i % 4)` of each matrix, or of its transpose.
    LoadMatrices { row: Value, transposed: bool },
    /// `mma.sync`: `sums + left·right`, of 16 rows and 8 columns, by each warp. The fragments are
    /// laid out as in PTX: `4xu32`, `2xu32` and `4xf32`, or all of `f32` for TF32.
    Mma { format: Format, left: Value, right: Value, sums: Value },
    /// `cp.async`: starts to copy 16 aligned bytes from a read-only binding to shared memory. Unless
    /// `valid` holds, it reads nothing and copies zeros.
    CopyAsync { to: Value, from: Value, valid: Value },
    /// Closes a group of this invocation's copies.
    CommitCopies,
    /// Waits for all but the latest so many groups. Others see them after the next barrier.
    AwaitCopies(usize),
}

/// The memory that a barrier orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    Shared,
    /// The bindings and the scratch too.
    All,
}

/// The operands of a tensor core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    F16,
    Bf16,
    /// `f32`, which the instruction first rounds to 11 significant bits, ties away from zero.
    Tf32,
}

impl Workgroup {
    pub fn shared_bytes(&self) -> usize {
        self.shared_offset(self.shared.len())
    }

    /// Where a shared array starts, if they lie one after another.
    pub fn shared_offset(&self, number: usize) -> usize {
        let bytes = |&(element, length): &(ElementType, usize)| element.bytes() * length;
        self.shared[..number].iter().map(|array| bytes(array).next_multiple_of(ROW_BYTES)).sum()
    }
}

impl Kernel {
    /// For each constant up to the last that it reads, whether it reads only 32 bits of it.
    pub fn narrow_constants(&self) -> Vec<bool> {
        let mut narrow = Vec::new();
        self.body.walk(&mut |statement| {
            if let Inst::Constant(number) = statement.inst {
                narrow.resize(narrow.len().max(number + 1), false);
                narrow[number] |= self.types[statement.results[0]].element().bits() < 64;
            }
        });
        narrow
    }
}

impl Format {
    /// How many products go into each sum: the `k` of `m16n8k16` and `m16n8k8`.
    pub fn depth(self) -> usize {
        if self == Format::Tf32 { 8 } else { 16 }
    }

    pub fn name(self) -> &'static str {
        match self {
            Format::F16 => "f16",
            Format::Bf16 => "bf16",
            Format::Tf32 => "tf32",
        }
    }
}

impl GpuInst {
    pub fn operands(&self) -> SmallVec<[Value; 4]> {
        match *self {
            Self::ShuffleXor(x, _) | Self::LoadMatrices { row: x, .. } => [x][..].into(),
            Self::StoreAtomic(view, value) => [view, value][..].into(),
            Self::Mma { left, right, sums, .. } => [left, right, sums][..].into(),
            Self::CopyAsync { to, from, valid } => [to, from, valid][..].into(),
            _ => SmallVec::new(),
        }
    }

    /// Whether invocations carry it out together.
    pub fn is_collective(&self) -> bool {
        matches!(
            self,
            Self::Barrier(_) | Self::ShuffleXor(..) | Self::LoadMatrices { .. } | Self::Mma { .. }
        )
    }

    /// Whether it is there for more than its result.
    pub(crate) fn has_effect(&self) -> bool {
        matches!(
            self,
            Self::Barrier(_)
                | Self::StoreAtomic(..)
                | Self::CopyAsync { .. }
                | Self::CommitCopies
                | Self::AwaitCopies(_)
        )
    }

    /// The text form, given that of the operands.
    pub fn text(&self, operands: &str) -> String {
        match *self {
            Self::InvocationId => "invocation".to_owned(),
            Self::Shared(array) => format!("shared {array}"),
            Self::Barrier(Fence::Shared) => "barrier shared".to_owned(),
            Self::Barrier(Fence::All) => "barrier all".to_owned(),
            Self::ShuffleXor(_, bits) => format!("shuffle_xor {operands}, {bits}"),
            Self::StoreAtomic(..) => format!("store_atomic {operands}"),
            Self::LoadMatrices { transposed: false, .. } => format!("load_matrices {operands}"),
            Self::LoadMatrices { .. } => format!("load_matrices transposed {operands}"),
            Self::Mma { format, .. } => format!("mma {} {operands}", format.name()),
            Self::CopyAsync { .. } => format!("copy_async {operands}"),
            Self::CommitCopies => "commit_copies".to_owned(),
            Self::AwaitCopies(pending) => format!("await_copies but {pending}"),
        }
    }
}

impl fmt::Display for Workgroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invocations {} subgroup {}", self.size, self.subgroup)?;
        self.shared
            .iter()
            .try_for_each(|(element, length)| write!(f, " shared {element}[{length}]"))
    }
}
