//! What an ONNX model says about itself, read without copying its weights.

use std::collections::BTreeMap;

use prost::Message;
use pyo3::prelude::*;

use crate::array::Array;
use crate::session::bytes;

/// Those fields of `ModelProto` that the compiler has no use for.
#[derive(Message, IntoPyObject)]
pub struct Model {
    #[prost(string, tag = "2")]
    producer_name: String,
    #[prost(string, tag = "4")]
    domain: String,
    #[prost(int64, optional, tag = "5")]
    version: Option<i64>,
    #[prost(string, tag = "6")]
    description: String,
    #[prost(message, required, tag = "7")]
    graph: Graph,
    /// A list of `StringStringEntryProto` is encoded as a map is.
    #[prost(btree_map = "string, string", tag = "14")]
    custom_metadata_map: BTreeMap<String, String>,
}

#[derive(Message, IntoPyObject)]
struct Graph {
    #[prost(string, tag = "2")]
    graph_name: String,
    #[prost(string, tag = "10")]
    graph_description: String,
}

/// Empty for a model in another format.
#[pyfunction]
pub fn metadata(file: Array) -> PyResult<Model> {
    Ok(Model::decode(&bytes(file)?[..]).unwrap_or_default())
}
