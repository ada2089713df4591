//! A compiled module on its way to a file or to a session.

use std::io::{self, Write};
use std::path::Path;

use eyrie_runtime::internal::Image;
use eyrie_runtime::{Module, Tensor};

use crate::{Error, Result};

/// A compiled module that is not written yet. It may still share weights with the model's files.
#[derive(Clone, Debug)]
pub struct Compiled {
    pub(crate) image: Image,
    pub(crate) parameters: Vec<(String, Tensor)>,
}

impl Compiled {
    /// Writes a `.eyr` file. A failure leaves no partial file, and an older one whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.image.save(path).map_err(|cause| Error::io("write", path, cause))
    }

    /// Writes the bytes of a `.eyr` file.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        self.image.write(&mut out)
    }

    /// Writes, as a safetensors file, the weights that
    /// [`Options::export_parameters`](crate::Options::export_parameters) left out of the module.
    pub fn write_parameters(&self, mut out: impl Write) -> io::Result<()> {
        eyrie_parameters::write(&self.parameters, &mut out)
    }

    /// The module in memory, as it would load from a file.
    pub fn to_module(&self) -> Result<Module> {
        self.image.to_module().map_err(Error::from_runtime)
    }
}
