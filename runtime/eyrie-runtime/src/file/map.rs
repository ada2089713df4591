//! Mapping a file into memory.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use eyrie_types::Bytes;

use crate::Result;
use crate::error::error;

/// The file's bytes: mapped, or read if it is a pipe or the like.
pub fn map(path: &Path) -> Result<Bytes> {
    map_or_read(path).map_err(|cause| {
        error!(Io, "cannot read {}: {cause}", path.display()).caused_by(cause.into())
    })
}

fn map_or_read(path: &Path) -> io::Result<Bytes> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() == 0 {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        return Ok(Bytes::new(bytes));
    }
    // SAFETY: the mapping is read-only. As with a shared library, the file must not be changed in
    // place while it is loaded; `Module::load` says so, and eyrie replaces modules by renaming.
    let pages = unsafe { memmap2::Mmap::map(&file) }?;
    // Only advice: what is not cached yet is then read into huge pages, where the system can.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Ok(Bytes::new(pages))
}
