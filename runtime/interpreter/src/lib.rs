//! The portable executable: kernels as register bytecode, interpreted a vector strip at a time.
//!
//! Internal to eyrie. Bytecode is not trusted. It is verified when loaded, and reaches memory only
//! through [`Memory`], which checks every access.

pub mod bytecode;
mod coded;
mod lanewise;
mod load;
mod machine;
mod memory;
mod product;
mod registers;
mod strip;

pub use load::Program;
pub use memory::{Memory, Workgroup};
