//! A differential fuzzer: random programs of the graph IR, compiled for every target and compared
//! with the reference interpreter.
//!
//! Internal to eyrie.

mod compare;
mod device;
mod generate;
mod program;
mod script;
mod shrink;

pub use compare::{Fault, check};
pub use device::{Device, guarded, simulated};
pub use generate::Arithmetic;
pub use program::{Program, Script};
pub use shrink::report;
