//! The `vulkan` driver, on wgpu, and the [`Program`]s that it loads.
//!
//! Internal to eyrie.

mod amend;
#[cfg(feature = "driver")]
mod driver;
mod program;

#[cfg(feature = "driver")]
pub use driver::VulkanDevice;
pub use program::{Code, Constant, ENTRY_POINT, Entry, FORMAT, MOST_TRIPS, Program, need};
