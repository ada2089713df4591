//! Compiling for a GPU as far as its kernels, for tests to simulate.

pub use eyrie_codegen::{Executable, Gpu};

use crate::pipeline::Product;
use crate::{Compiled, Error, Model, Options, Result};

/// A module with no code, and the kernels that it launches. `options` must name a GPU.
pub fn compile(model: &Model, options: &Options) -> Result<(Compiled, Executable)> {
    match model.lower(options, None)? {
        (Product::Unlinked(image, kernels), parameters) => {
            Ok((Compiled { image, parameters }, kernels))
        }
        _ => Err(Error::invalid("the options name no GPU")),
    }
}
