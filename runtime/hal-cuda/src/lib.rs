//! The `cuda` driver, and the executables that it loads. NVIDIA's library is found at run time, so
//! building needs no toolkit.
//!
//! Internal to eyrie.

#[cfg(feature = "driver")]
mod driver;
mod format;

#[cfg(feature = "driver")]
pub use driver::{CudaDevice, own_kernels};
pub use format::{CudaExecutable, PtxKernel};
