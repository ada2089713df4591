//! The files that a session takes named parameters from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use eyrie_parameters::{Entry, Index};
use eyrie_types::{Bytes, Tensor};

use crate::error::error;
use crate::signature::quoted;
use crate::{Dim, Result, TensorSpec, file};

/// Named tensors in the safetensors or GGUF format, or in an IREE parameter archive (`.irpa`).
/// Clones share it. See [`SessionBuilder::parameters`](crate::SessionBuilder::parameters).
#[derive(Clone)]
pub struct ParameterFile {
    name: String,
    index: Arc<Index>,
}

impl ParameterFile {
    /// Maps a file and reads its index. The format is told by the content.
    ///
    /// While it is in use the file may be deleted or renamed over, but not changed in place.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(path.as_ref().display().to_string(), &file::map(path.as_ref())?)
    }

    /// Takes a file's bytes, which are not copied.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Self::read("the data".into(), &Bytes::new(bytes))
    }

    /// Takes tensors that are in memory, which are not copied. Of two with one key, the last counts.
    pub fn from_tensors(tensors: impl IntoIterator<Item = (String, Tensor)>) -> Self {
        let index = tensors.into_iter().map(|(key, tensor)| (key, Entry::Typed(tensor)));
        Self { name: "the data".into(), index: Arc::new(index.collect()) }
    }

    fn read(name: String, bytes: &Bytes) -> Result<Self> {
        let index = eyrie_parameters::read(bytes);
        let index = index.map_err(|cause| error!(InvalidArgument, "{name}: {cause}"))?;
        Ok(Self { name, index: Arc::new(index) })
    }
}

impl fmt::Debug for ParameterFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ParameterFile({}, {} tensors)", self.name, self.index.len())
    }
}

/// Files, each with its scope.
#[derive(Clone, Debug, Default)]
pub struct Parameters(Vec<(String, ParameterFile)>);

impl Parameters {
    /// Adds a file to a scope.
    pub fn add(&mut self, scope: &str, file: &ParameterFile) {
        self.0.push((scope.to_owned(), file.clone()));
    }

    /// The one tensor of this name, which must have the type of `spec`.
    pub fn get(&self, scope: &str, key: &str, spec: &TensorSpec) -> Result<Tensor> {
        let place = if scope.is_empty() { String::new() } else { format!(" of scope {scope:?}") };
        let refuse = |why: String| error!(InvalidArgument, "parameter {key:?}{place}{why}");
        let files = self.0.iter().filter(|(own, _)| own == scope).map(|(_, file)| file);
        let mut found = files.clone().filter_map(|file| Some((&file.name, file.index.get(key)?)));
        match (found.next(), found.next()) {
            (Some((file, entry)), None) => {
                let shape = Vec::from_iter(spec.shape().iter().map(Dim::fixed));
                let tensor = entry.tensor(spec.element_type(), &shape);
                tensor
                    .map_err(|actual| refuse(format!(": expected {spec}, but {file} has {actual}")))
            }
            (Some((first, _)), Some((second, _))) => {
                Err(refuse(format!(" is both in {first} and in {second}")))
            }
            (None, _) => {
                let names = Vec::from_iter(files.map(|file| file.name.as_str())).join(", ");
                let scopes = quoted(self.0.iter().map(|(scope, _)| scope.as_str()));
                Err(refuse(match (names.is_empty(), self.0.is_empty()) {
                    (false, _) => format!(" ({spec}) is not in {names}"),
                    (true, true) => format!(" ({spec}) is missing: no parameter file was given"),
                    (true, false) => format!(" is missing: the files have the scopes {scopes}"),
                }))
            }
        }
    }
}
