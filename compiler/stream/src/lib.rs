//! The host side of a compiled function: where its values live, and the bytecode that sizes its
//! buffers and launches its kernels.
//!
//! Internal to eyrie. [`schedule`] is the `stream` phase and [`emit`] the `vm` phase.

mod display;
mod emit;
mod linkage;
mod plan;
mod schedule;
mod signature;
mod slots;

pub use emit::emit;
pub use linkage::globals;
pub use plan::{schedule, schedule_module};
pub use schedule::Schedule;
pub use signature::signature;
