//! Compiles machine-learning models into modules that [`eyrie_runtime`] loads and calls.
//!
//! ```no_run
//! use eyrie_compiler::{Model, Options, Target};
//!
//! let model = Model::open("model.onnx")?;
//! let options = Options::default().target(Target::X86_64V3).dim("batch", 1);
//! model.compile(&options)?.save("model.eyr")?;
//! # Ok::<(), eyrie_compiler::Error>(())
//! ```
//!
//! A bug in eyrie is returned as an [`Error`] of the kind [`ErrorKind::Internal`], not as a panic.
#![warn(missing_docs)]

mod backend;
mod compiled;
mod error;
mod export;
mod format;
#[doc(hidden)]
pub mod internal;
mod model;
mod named;
mod options;
mod pipeline;
mod reference;
mod script;

pub use compiled::Compiled;
pub use error::{Error, ErrorKind, Result};
pub use model::Model;
pub use named::{Phase, Precision, Target, Weights};
pub use options::Options;
pub use reference::Reference;
