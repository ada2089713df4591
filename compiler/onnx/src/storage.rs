//! Maps a model's files, and keeps its external data inside its folder.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use eyrie_graph::limits::{FREE_BYTES, MOST_SPARSITY};
use eyrie_types::Bytes;

use crate::proto::{Entry, Model};

/// The contents of a file. What cannot be mapped, such as a pipe, is read.
pub fn map(path: &Path) -> io::Result<Bytes> {
    let mut file = fs::File::open(path)?;
    if !file.metadata()?.is_file() {
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut file, &mut bytes)?;
        return Ok(Bytes::new(bytes));
    }
    // SAFETY: the mapping is read-only. As with any compiler's input, the file must not be
    // changed while it is being compiled.
    Ok(Bytes::new(unsafe { memmap2::Mmap::map(&file) }?))
}

/// Where a model's external data is found.
#[derive(Default)]
pub struct Storage {
    model: Option<PathBuf>,
    files: RefCell<HashMap<String, Bytes>>,
    /// How many more bytes its sparse tensors have taken than their values account for.
    densified: Cell<usize>,
}

impl Storage {
    pub fn beside(model: &Path) -> Self {
        Self { model: std::path::absolute(model).ok(), ..Self::default() }
    }

    /// Allows for a sparse tensor with `stored` bytes of values to take `dense` bytes.
    pub fn densify(&self, dense: usize, stored: usize) -> Result<(), String> {
        let excess = dense.saturating_sub(stored.saturating_mul(MOST_SPARSITY));
        self.densified.set(self.densified.get().saturating_add(excess));
        if self.densified.get() > FREE_BYTES {
            let free = FREE_BYTES >> 20;
            return Err(format!(
                "made dense, sparse tensors can take {free} MiB and {MOST_SPARSITY} times their values at most"
            ));
        }
        Ok(())
    }

    /// The bytes that a tensor's `external_data` names: `length` of them unless it says otherwise.
    pub fn read(&self, entries: &[Entry], length: usize) -> Result<Bytes, String> {
        let entry = |key| entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value);
        let number = |key, default| match entry(key) {
            Some(text) => text.parse().map_err(|_| format!("its {key}, {text:?}, is not a number")),
            None => Ok(default),
        };
        let location = entry("location").ok_or("its external data has no location")?;
        let (offset, length): (usize, usize) = (number("offset", 0)?, number("length", length)?);
        let mut files = self.files.borrow_mut();
        if !files.contains_key(location) {
            let file = self.find(location).and_then(|path| map(&path));
            let file = file.map_err(|cause| format!("cannot read {location:?}: {cause}"))?;
            files.insert(location.clone(), file);
        }
        let file = &files[location];
        offset.checked_add(length).and_then(|end| file.slice(offset..end)).ok_or_else(|| {
            let size = file.len();
            format!("it is {length} bytes at offset {offset}, but {location:?} has only {size}")
        })
    }

    /// The external files that `model` names and may read.
    pub fn files_of(&self, model: &Model) -> Vec<PathBuf> {
        locations(model).into_iter().filter_map(|location| self.find(&location).ok()).collect()
    }

    /// A link may lead into the model's folder, or beside the file that the model itself links
    /// to: a Hugging Face cache keeps both among its blobs.
    fn find(&self, location: &str) -> io::Result<PathBuf> {
        let Some((model, folder)) = self.model.as_ref().and_then(|m| Some((m, m.parent()?))) else {
            return Err(io::Error::other("a model given as bytes cannot have external data"));
        };
        let outside = || io::Error::other("external data must lie in the model's folder");
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(location).components().all(descends) {
            return Err(outside());
        }
        let path = folder.join(location).canonicalize()?;
        if !path.starts_with(folder.canonicalize()?)
            && path.parent() != model.canonicalize()?.parent()
        {
            return Err(outside());
        }
        if path.is_file() { Ok(path) } else { Err(io::Error::other("it is not a file")) }
    }
}

/// What `model` calls its external files.
pub fn locations(model: &Model) -> BTreeSet<String> {
    let mut graphs: Vec<_> = model.graph.iter().collect();
    let mut nodes: Vec<_> = model.functions.iter().flat_map(|f| &f.node).collect();
    let (mut tensors, mut sparse) = (Vec::new(), Vec::new());
    while !(graphs.is_empty() && nodes.is_empty()) {
        for graph in graphs.drain(..) {
            nodes.extend(&graph.node);
            tensors.extend(&graph.initializer);
            sparse.extend(&graph.sparse_initializer);
        }
        for attribute in nodes.drain(..).flat_map(|node| &node.attribute) {
            graphs.extend(&attribute.g);
            tensors.extend(&attribute.t);
            sparse.extend(&attribute.sparse_tensor);
        }
    }
    tensors.extend(sparse.iter().flat_map(|sparse| sparse.values.iter().chain(&sparse.indices)));
    let entries = tensors.iter().flat_map(|tensor| &tensor.external_data);
    entries.filter(|entry| entry.key == "location").map(|entry| entry.value.clone()).collect()
}
