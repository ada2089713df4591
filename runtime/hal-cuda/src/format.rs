//! Kernels as PTX, with what a driver has to know to launch them.

use eyrie_hal::{Error, Result};
use serde::{Deserialize, Serialize};

/// A module's kernels. The encoding is positional, so any change needs a new [`FORMAT`](Self::FORMAT).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CudaExecutable {
    /// The least compute capability, as in `sm_80`.
    pub capability: u32,
    /// The entry points.
    pub kernels: Vec<PtxKernel>,
}

/// A PTX module with one entry point, `kernel`. That takes 64 bits for each binding's address, for
/// the scratch's, and for each constant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PtxKernel {
    /// The name that errors and profiles give it.
    pub name: String,
    /// The text.
    pub ptx: String,
    /// The size of a block, all along x.
    pub threads: u32,
    /// A block's dynamic shared memory.
    pub shared_bytes: u32,
    /// The size of an element of each binding, which is indexed in 32 bits.
    pub element_bytes: Vec<u8>,
    /// For each constant, whether it is read in 32 bits.
    pub narrow_constants: Vec<bool>,
}

impl PtxKernel {
    /// A comment that every thread passes before it touches memory.
    pub const START: &str = "// start of work";
    /// A comment that every thread passes when it has finished.
    pub const END: &str = "// end of work";

    /// The text for a GPU of `sm_90` or later, on which a kernel may start while the one before it
    /// still runs, unless it lacks the comments.
    ///
    /// A new first parameter says whether it depends on what may still be running. If so, it waits
    /// at the start, and only then lets the next kernel start. If not, its first block waits at the
    /// end. Either way, a kernel that has ended shows that all before it have. The fence keeps a kernel
    /// that does not wait from reading stale lines, which a neighbour has left in the L1 cache.
    pub fn overlapping(&self) -> Option<String> {
        const START: &str = "{ .reg .pred %depends; .reg .u64 %flag;
            ld.param.u64 %flag, [depends]; setp.ne.u64 %depends, %flag, 0;
            @%depends griddepcontrol.wait;
            griddepcontrol.launch_dependents;
            @!%depends fence.acq_rel.gpu; }";
        const END: &str = "{ .reg .pred %is_first; .reg .u32 %block;
            mov.u32 %block, %ctaid.x; setp.eq.u32 %is_first, %block, 0;
            @%is_first griddepcontrol.wait; }";
        let (_, text) = self.ptx.split_once(".address_size")?;
        let (head, rest) = text.split_once(".entry kernel(")?;
        (rest.contains(Self::START) && rest.contains(Self::END)).then(|| {
            let rest = rest.replace(Self::START, START).replace(Self::END, END);
            format!(".version 7.8\n.target sm_90\n.address_size{head}.entry kernel(.param .u64 depends,{rest}")
        })
    }
}

impl CudaExecutable {
    /// The name of the format in a module.
    pub const FORMAT: &str = "cuda-ptx-1";

    /// The bytes that a module stores.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("plain data is always encoded")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes)
            .map_err(|error| Error::Invalid(format!("the CUDA executable is malformed: {error}")))
    }
}
