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
    /// A comment that every thread passes before it touches memory. A driver may start the kernel
    /// while the one before it still runs, if it puts a wait here.
    pub const START: &str = "// start of work";

    /// The text for a GPU of `sm_90` or later, with that wait, if it has the place for one. A kernel
    /// lets the next start only once it runs itself, so no more than two take up the GPU.
    pub fn overlapping(&self) -> Option<String> {
        const WAIT: &str = "griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;";
        let (_, rest) = self.ptx.split_once(".address_size")?;
        let (before, after) = rest.split_once(Self::START)?;
        Some(format!(".version 7.8\n.target sm_90\n.address_size{before}{WAIT}{after}"))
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
