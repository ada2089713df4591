//! The kernel IR: structured loops over scalars and vectors, which every back end consumes.
//!
//! Internal to eyrie.

mod build;
mod dead_code;
pub mod gpu;
mod ir;
mod math;
pub mod numeric;
mod term;
mod text;
mod verify;

pub use build::Builder;
pub use ir::{Access, Binding, Block, Inst, Kernel, Lanes, Mask, Product, Statement, Type, Value};
pub use verify::InvalidKernel;
