//! Loads and calls models that eyrie has compiled. It needs neither the compiler nor LLVM.
//!
//! A [`Module`] is a compiled model. A [`Session`] puts it on a device, and any number of threads
//! may call the session at once.
//!
//! ```no_run
//! use eyrie_runtime::{Module, Session, TensorView};
//!
//! let module = Module::load("digits.eyr")?;
//! let session = Session::new(&module)?;
//! let pixels = [0.0f32; 64];
//! let results = session.call(&[TensorView::new(&[1, 64], &pixels)?])?;
//! let scores: &[f32] = results[0].as_slice()?;
//! # Ok::<(), eyrie_runtime::Error>(())
//! ```
//!
//! A [`Function`] has the other ways to call: by name, into the caller's buffers, asynchronously,
//! with a deadline, and with sequences and optionals. A [`SessionBuilder`] sets the threads, a
//! memory limit, imports, and the files of a module's named parameters.
#![warn(missing_docs)]

#[cfg(feature = "ndarray")]
mod array;
mod device;
mod error;
mod file;
mod function;
mod global;
mod host;
#[doc(hidden)]
pub mod internal;
mod module;
mod options;
mod parameters;
mod pending;
mod session;
mod signature;
mod value;
mod view;

pub use device::Device;
pub use error::{Error, ErrorKind, Result};
pub use eyrie_types::{Bytes, Category, Element, ElementType, Number, Tensor, TensorError};
pub use function::{CancelToken, Function};
pub use global::Global;
pub use host::ImportError;
pub use module::{Module, Target};
pub use options::SessionBuilder;
pub use parameters::ParameterFile;
pub use pending::PendingCall;
pub use session::Session;
pub use signature::{Dim, Signature, TensorSpec};
pub use value::Value;
pub use view::{OutputBuffer, TensorView};
