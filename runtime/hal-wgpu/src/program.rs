//! Kernels in SPIR-V, as a module holds them.

use serde::{Deserialize, Serialize};

/// The name under which a serialised [`Program`] is loaded.
pub const FORMAT: &str = "spirv-1";

/// The function that each kernel's [`Code`] exports.
pub const ENTRY_POINT: &str = "main";

/// lavapipe ends every loop once an invocation has made 65535 trips in all, and says nothing. This
/// leaves some for the loops that it adds itself.
pub const MOST_TRIPS: u64 = 32768;

/// A module's kernels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub entries: Vec<Entry>,
}

/// A kernel, and what it takes.
///
/// Its one descriptor set has storage buffers for the bindings, the scratch and the alarm, and then
/// a uniform buffer for the constants. What it does not need takes no slot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub code: Code,
    /// For a device whose `fma` rounds twice, if that makes a difference.
    pub unfused: Option<Code>,
    pub bindings: u32,
    pub has_scratch: bool,
    /// Whether it may exceed [`MOST_TRIPS`]. If a loop then ends early, it raises the alarm: it
    /// writes its entry number plus 1 there.
    pub counts_trips: bool,
    /// Those that it reads, in the order in which they are packed.
    pub constants: Vec<Constant>,
    pub invocations: u32,
    /// The fewest invocations that a subgroup may have.
    pub subgroup: u32,
    pub shared_bytes: u32,
}

/// A SPIR-V 1.4 module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    pub words: Vec<u32>,
    pub needs_i64: bool,
    pub needs_f64: bool,
}

/// One of a dispatch's constants, as a kernel reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Constant {
    pub index: u32,
    /// Whether it is read as an `i64`. If not, it must be an `i32`.
    pub is_wide: bool,
}

impl Program {
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a program is plain data")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        postcard::from_bytes(bytes).map_err(|error| format!("the kernels are damaged: {error}"))
    }
}

impl Entry {
    pub fn storage_buffers(&self) -> u32 {
        self.bindings.saturating_add(u32::from(self.has_scratch) + u32::from(self.counts_trips))
    }
}

impl Constant {
    pub fn words(self) -> usize {
        1 + usize::from(self.is_wide)
    }
}
