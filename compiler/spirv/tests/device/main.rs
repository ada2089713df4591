//! Kernels built by hand, on a Vulkan device.

mod harness;
mod loops;
mod operations;
#[path = "../../../llvm/tests/native/samples.rs"]
mod samples;
mod shared;
