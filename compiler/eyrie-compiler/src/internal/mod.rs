//! What eyrie's own tools and tests need of the compiler.
//!
//! **Nothing here is promised.** Any release may change or remove any of it.
#![allow(missing_docs)]

pub mod gpu;
mod model;
mod options;
pub mod probe;
pub mod tuning;

pub use eyrie_llvm::candidates as llvm_candidates;

pub use self::model::ModelExt;
pub use self::options::OptionsExt;
