//! The hardware abstraction layer: what every driver offers, and the parts that they all share.
//!
//! Internal to eyrie. Record a [`CommandBuffer`], then either [`Device::execute`] it on the calling
//! thread, or [`Device::submit`] it, ordered by [`Semaphore`]s. Memory comes from an [`Allocator`],
//! from [`Buffer::from_bytes`], or on loan from the host through [`lend`].

mod allocator;
mod buffer;
mod command;
#[cfg(feature = "conformance")]
pub mod conformance;
mod device;
mod error;
mod executable;
mod loan;
mod memory;
mod queue;
mod resolve;
mod semaphore;
mod submission;
mod sync;

pub use allocator::{Allocator, MemoryUsage};
pub use buffer::{Buffer, Pinned};
pub use command::{Access, Binding, BufferRef, CommandBuffer, Dispatch, Pattern, Span, Value};
pub use device::{Device, Executor};
pub use error::{Error, Result};
pub use executable::{Executable, LoadedCode, compile_in_parallel};
pub use loan::{Loans, lend};
pub use memory::{DeviceHeap, DeviceMemory};
pub use queue::{Completion, DeferredQueue};
pub use resolve::{Launch, Region, Resolved, Runs, Step};
pub use semaphore::{Semaphore, Timepoint};
pub use submission::{Arguments, DispatchTiming, Interrupt, Observer, Operation, Submission};
