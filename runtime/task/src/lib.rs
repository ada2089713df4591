//! Threads with one owner, and the pool that spreads a dispatch's workgroups over them.
//!
//! Internal to eyrie.

mod event;
mod fork;
mod lane;
mod pool;
mod sync;
mod thread;

pub use event::Event;
pub use fork::Pool;
pub use thread::{Thread, available_threads};
