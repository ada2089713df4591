//! Values on the command line: where inputs come from, and what becomes of results.

pub mod assign;
pub mod compare;
pub mod generate;
pub mod json;
mod npz;
pub mod proto;
pub mod read;
pub mod text;
pub mod write;

use std::path::{Path, PathBuf};

use eyrie_runtime::Value;
use eyrie_types::Tensor;

use crate::failure::{Failure, Result};
use crate::terminal::count;
use crate::values::text::TensorType;

/// The tensors in a value.
pub fn tensors(value: &Value) -> &[Tensor] {
    match value {
        Value::Tensor(tensor) => std::slice::from_ref(tensor),
        Value::Sequence(tensors) => tensors,
        _ => &[],
    }
}

/// A value's type in a few words: `2x3xf32`, `a sequence of 2 tensors`.
pub fn describe(value: &Value) -> String {
    match value {
        Value::Tensor(tensor) => TensorType::of(tensor).to_string(),
        Value::Sequence(tensors) => format!("a sequence of {}", count(tensors.len(), "tensor")),
        _ => "nothing".to_owned(),
    }
}

/// How a file holds a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Npy,
    /// ONNX's `TensorProto`, `SequenceProto` or `OptionalProto`.
    Proto,
    /// The elements, little-endian and row-major, and nothing else.
    Raw,
}

impl Format {
    /// The format that a file's name gives.
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Some(Self::Npy),
            "pb" => Some(Self::Proto),
            "bin" => Some(Self::Raw),
            _ => None,
        }
    }
}

/// The path after an `@`. A shell expands `~` only at the start of a word, so that falls to us.
pub fn path_of(text: &str) -> Result<PathBuf> {
    match (text.strip_prefix("~/"), std::env::home_dir()) {
        _ if text.is_empty() => Err(Failure::invalid("the file's name is missing")),
        (Some(rest), Some(home)) => Ok(home.join(rest)),
        _ => Ok(text.into()),
    }
}
