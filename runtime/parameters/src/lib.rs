//! Files of named tensors: safetensors, GGUF and IREE's parameter archives. Only a file's index is
//! read, and its tensors share its bytes.
//!
//! Internal to eyrie.

mod cursor;
mod entry;
mod gguf;
mod irpa;
mod safetensors;

use std::collections::BTreeMap;

pub use entry::Entry;
use eyrie_types::Bytes;

pub use crate::safetensors::write;

/// A file's tensors, by name.
pub type Index = BTreeMap<String, Entry>;

/// A failure is the rest of a sentence about the file or the tensor.
type Result<T> = std::result::Result<T, String>;

/// The index of a file, whose format is told by its content.
pub fn read(file: &Bytes) -> Result<Index> {
    let (format, index) = match &file[..] {
        [] => return Err("the file is empty".into()),
        [b'G', b'G', b'U', b'F', ..] => ("GGUF file", gguf::read(file)),
        [b'I', b'R', b'P', b'A', ..] => ("parameter archive", irpa::read(file)),
        [_, _, _, _, _, _, _, _, b'{', ..] => ("safetensors file", safetensors::read(file)),
        other => {
            let start = other[..other.len().min(24)].escape_ascii();
            return Err(format!(
                "not a safetensors, GGUF or .irpa file: it starts with \"{start}\""
            ));
        }
    };
    index.map_err(|cause| format!("the {format} cannot be read: {cause}"))
}

fn insert(index: &mut Index, name: &str, entry: Entry) -> Result<()> {
    match index.insert(name.to_owned(), entry) {
        None => Ok(()),
        Some(_) => Err(format!("it has two tensors named {name:?}")),
    }
}
