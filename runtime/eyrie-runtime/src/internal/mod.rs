//! What eyrie's own compiler and tools need of the runtime.
//!
//! **Nothing here is promised.** Any release may change or remove any of it.

pub mod abi;
mod options;
mod signature;

pub use eyrie_hal::DispatchTiming;
pub use eyrie_hal_cpu::{Entry, NativeExecutable};
pub use eyrie_types::{ElementTypeExt, TensorExt};

pub use self::options::SessionBuilderExt;
pub use self::signature::{SignatureExt, TensorSpecExt};
use crate::Target;
pub use crate::file::{Code, ConstantPool, Image, MAGIC, Program, map, write_atomically};
pub use crate::global::{Initial, Linkage, Links};
pub use crate::host::observe::Recorded;
pub use crate::host::with_room;
pub use crate::parameters::Parameters;
pub use crate::value::{pack, unpack};

/// What only eyrie asks of a [`Target`].
pub trait TargetExt {
    /// The kernels, as a device loads them.
    fn code(&self) -> &[u8];
}

impl TargetExt for Target {
    fn code(&self) -> &[u8] {
        &self.code
    }
}
