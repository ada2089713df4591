//! Kernels in SPIR-V, as a module holds them.

use serde::{Deserialize, Serialize};

/// The name under which a serialised [`Program`] is loaded.
pub const FORMAT: &str = "spirv-1";

/// The function that each kernel's [`Code`] exports.
pub const ENTRY_POINT: &str = "main";

/// lavapipe ends every loop once an invocation has made 65535 trips in all, and says nothing. This
/// leaves some for the loops that it adds itself.
pub const MOST_TRIPS: u64 = 32768;

/// A module's kernels. The encoding is positional, so any change needs a new [`FORMAT`].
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
    /// Ways to do the same work, the fastest first. A device takes the first that it can run.
    pub forms: Vec<Code>,
    pub bindings: u32,
    pub has_scratch: bool,
    /// Whether it may exceed [`MOST_TRIPS`]. If a loop then ends early, it raises the alarm: it
    /// writes its entry number plus 1 there.
    pub counts_trips: bool,
    /// Those that it reads, in the order in which they are packed.
    pub constants: Vec<Constant>,
    pub invocations: u32,
}

/// A SPIR-V 1.4 module, and what it asks of a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    pub words: Vec<u32>,
    /// By [name](need). A driver passes over a form with a need that it does not know.
    pub needs: Vec<String>,
    /// It shuffles within runs of so many invocations, which must each lie in order in a subgroup.
    pub subgroup: u32,
    pub shared_bytes: u32,
}

/// What a [`Code`] may need.
pub mod need {
    pub const I64: &str = "64-bit integers";
    pub const F64: &str = "f64";
    pub const FUSED_FMA: &str = "fused multiply-add";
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

impl Code {
    pub fn needs(&self, need: &str) -> bool {
        self.needs.iter().any(|name| name == need)
    }
}

impl Constant {
    pub fn words(self) -> usize {
        1 + usize::from(self.is_wide)
    }
}
