//! `eyrie._native`: the runtime and the command, for the Python package around it.
//!
//! Internal to eyrie. `eyrie/_native.pyi` describes it, and `docs/python.md` the package.

mod argument;
mod array;
mod dlpack;
mod dtype;
mod error;
mod fork;
mod function;
mod interrupt;
mod metadata;
mod operator;
mod session;
mod tensor;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        argument::view,
        array::sample,
        fork::{after_fork, before_fork},
        function::Function,
        interrupt::set_main_thread,
        metadata::metadata,
        session::{Module, Session, map, save},
        tensor::Tensor,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `eyrie` command, in a process that has nothing else to do.
    #[pyfunction]
    fn main(words: Vec<OsString>, command: Option<PathBuf>, code: PathBuf) -> u8 {
        eyrie_cli::main(words, eyrie_cli::Installation { command, code: Some(code) })
    }
}
