//! Reads ONNX models and lowers them to the graph IR.
//!
//! Internal to eyrie.

mod container;
mod expansion;
mod external;
mod fork;
mod graph;
mod item;
mod node;
mod ops;
mod order;
pub mod proto;
mod signature;
mod storage;
mod support;
mod tap;
mod tensor;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use container::{decode_optional, decode_sequence, encode_optional, encode_sequence};
pub use eyrie_graph::{Error, Result};
use eyrie_graph::{Module, Source};
use eyrie_types::Bytes;
pub use graph::label;
use prost::Message;
use storage::Storage;
pub use storage::map as map_file;
pub use support::operator_table;
pub use tensor::{decode_tensor, encode_tensor};

/// How a model is imported.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Values for symbolic sizes, by the names that the model's inputs give them.
    pub dims: BTreeMap<String, usize>,
    /// The domains whose unknown operators become calls of the host program's functions.
    pub extern_domains: BTreeSet<String>,
    /// Tensors and nodes to make outputs of. Those that the main graph lacks are ignored.
    pub taps: Vec<String>,
}

/// The model in a file, as a module with one function, `main`. Weights stay in the mapped files.
pub fn import(path: impl AsRef<Path>, options: &Options) -> Result<Module> {
    let path = path.as_ref();
    graph::lower(&tap::add_outputs(read(path)?, &options.taps), &Storage::beside(path), options)
}

/// Like [`import`], for a model in memory. Having no folder, it cannot have external data.
pub fn import_bytes(bytes: Bytes, options: &Options) -> Result<Module> {
    let model = tap::add_outputs(decode(bytes, "the data")?, &options.taps);
    graph::lower(&model, &Storage::default(), options)
}

/// The files besides its own that the model at `path` takes weights from.
pub fn external_files(path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let path = path.as_ref();
    Ok(Storage::beside(path).files_of(&read(path)?))
}

/// What the model at `path` calls those files, whether or not they exist.
pub fn external_locations(path: &Path) -> Result<BTreeSet<String>> {
    Ok(storage::locations(&read(path)?))
}

fn read(path: &Path) -> Result<proto::Model> {
    let name = path.display().to_string();
    let bytes =
        storage::map(path).map_err(|cause| fault(format!("cannot read {name}: {cause}")))?;
    decode(bytes, &name)
}

/// The model in `bytes`, which errors call `name`.
pub fn decode(bytes: Bytes, name: &str) -> Result<proto::Model> {
    if bytes.starts_with(b"version https://git-lfs") {
        return Err(fault(format!(
            "{name} is a Git LFS pointer, not the model that it stands for"
        )));
    }
    match proto::Model::decode(prost::bytes::Bytes::from_owner(bytes)) {
        Ok(model) if model.graph.is_some() => Ok(model),
        Ok(_) => Err(fault(format!("{name} is not an ONNX model: it has no graph"))),
        // The decoder's own limit is 100 messages, and a subgraph takes three.
        Err(cause) if cause.to_string().contains("recursion limit") => {
            Err(fault(format!("{name} has subgraphs or types that are nested more than 30 deep")))
        }
        Err(cause) => Err(fault(format!("{name} is not an ONNX model, or is cut short: {cause}"))),
    }
}

/// An error that belongs to no node.
fn fault(message: impl Into<String>) -> Error {
    Error::new(&Source::default(), message)
}
