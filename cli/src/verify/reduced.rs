//! The folder that a reduced model and its inputs are written to.

use std::fs;
use std::path::{Path, PathBuf};

use eyrie_compiler::internal::probe::Part;
use eyrie_types::npy;

use crate::command::compile::emit;
use crate::failure::{Failure, Result};
use crate::values::text::TensorType;

/// What a reduced model's name ends with.
pub const EXTENSION: &str = "ir";

/// The folder that was asked for, if one was. It is made only when there is something to put in it.
pub struct Folder<'a>(Option<&'a Path>);

impl<'a> Folder<'a> {
    /// Refuses a folder with files that could be overwritten.
    pub fn new(path: Option<&'a Path>) -> Result<Self> {
        let is_empty = |path: &Path| path.read_dir().is_ok_and(|mut files| files.next().is_none());
        match path.filter(|path| path.exists() && !is_empty(path)) {
            Some(path) => {
                Err(Failure::invalid(format!("-o {} is not a new or empty folder", path.display())))
            }
            None => Ok(Self(path)),
        }
    }

    /// Writes `part`, and gives the arguments with which eyrie verifies it under `flags`.
    pub fn write(&self, part: &Part, flags: &[String]) -> Result<Vec<String>> {
        let folder = self.create()?;
        let model = folder.join("model").with_extension(EXTENSION);
        let mut words = vec!["verify".to_owned(), model.display().to_string()];
        for (n, input) in part.inputs.iter().enumerate() {
            let is_npy = npy::supports(input.element_type());
            let path = folder.join(format!("input_{n}.{}", if is_npy { "npy" } else { "bin" }));
            emit(Some(&path), |out| match is_npy {
                true => npy::write(input, out),
                false => out.write_all(input.bytes()),
            })?;
            let ty = if is_npy { String::new() } else { format!("{}=", TensorType::of(input)) };
            words.push(format!("--input={ty}@{}", path.display()));
        }
        // The model comes last, so that it is never there without its inputs.
        emit(Some(&model), |out| out.write_all(part.text().as_bytes()))?;
        Ok([&words, flags].concat())
    }

    fn create(&self) -> Result<PathBuf> {
        let mut free = (1..).map(|n| PathBuf::from(format!("reduced-{n}")));
        let free = || free.find(|path| path.symlink_metadata().is_err()).unwrap_or_default();
        let path = self.0.map_or_else(free, Path::to_owned);
        let made = if self.0.is_some() { fs::create_dir_all(&path) } else { fs::create_dir(&path) };
        made.map_err(|cause| Failure::io("make", &path, cause))?;
        Ok(path)
    }
}
