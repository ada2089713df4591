//! The CPU drivers, `local-task` and `local-sync`, and the executables that they run.
//!
//! Internal to eyrie.
//!
//! ```
//! use eyrie_hal::{Arguments, BufferRef, CommandBuffer, Device, Span};
//! use eyrie_types::ElementType;
//!
//! let device = eyrie_hal_cpu::CpuDevice::local_task(None)?;
//! let mut commands = CommandBuffer::new();
//! commands.copy(Span::whole(BufferRef::Parameter(0)), Span::whole(BufferRef::Parameter(1)));
//!
//! let (input, output) = ([1, 2, 3], device.allocator().allocate(3)?);
//! eyrie_hal::lend(|loans| {
//!     let buffers = vec![loans.read_only(&input), output.clone()];
//!     device.execute(&commands, &Arguments { buffers, ..Arguments::default() })
//! })?;
//! assert_eq!(**output.into_tensor(0, ElementType::U8, &[3])?.bytes(), [1, 2, 3]);
//! # Ok::<(), eyrie_hal::Error>(())
//! ```

mod checked;
mod device;
mod executor;
mod features;
mod float_mode;
mod kernels;
mod native;
mod pages;
mod portable;
mod transfer;

pub use checked::{CheckedBinding, CheckedKernels, Workgroup};
pub use device::CpuDevice;
pub use features::{HOST_ARCHITECTURE, host_features};
pub use kernels::{checked_executable, linked_executable};
pub use native::{Entry, KernelFn, NativeExecutable};
pub use portable::FORMAT as PORTABLE_FORMAT;
