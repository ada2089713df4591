//! NumPy's `.npz` files: a zip archive of `.npy` arrays, compressed or not.

use std::io::{self, Read};

use eyrie_types::{Tensor, npy};
use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};

use crate::failure::{Failure, Result};

/// Whether `bytes` start as an archive does: with a member, or with the end of an empty one.
pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06")
}

/// The arrays in order, each with its name unless it was saved without one.
pub fn read(bytes: &[u8]) -> Result<Vec<(Option<String>, Tensor)>> {
    let archive = ZipArchive::from_slice(bytes).map_err(unreadable)?;
    let mut arrays = Vec::new();
    for member in archive.entries() {
        let member = member.map_err(unreadable)?;
        let file = String::from_utf8_lossy(member.file_path().as_bytes());
        let name = file.strip_suffix(".npy").ok_or_else(|| {
            Failure::invalid(format!("the zip archive is not a .npz file: it holds {file:?}"))
        })?;
        let entry = archive.get_entry(member.wayfinder()).map_err(unreadable)?;
        let mut content = Vec::new();
        let unpacked = match member.compression_method() {
            CompressionMethod::STORE => {
                entry.verifying_reader(entry.data()).read_to_end(&mut content)
            }
            CompressionMethod::DEFLATE => {
                entry.verifying_reader(DeflateDecoder::new(entry.data())).read_to_end(&mut content)
            }
            _ => Err(io::Error::other("it is compressed in a way that NumPy does not use")),
        };
        unpacked.map_err(unreadable)?;
        let tensor = npy::read(&mut &content[..]);
        let tensor = tensor.map_err(|error| Failure::from(error).at(format!("array {name:?}")))?;
        // NumPy numbers those without a name, and writes them after the others.
        let unnamed = arrays.iter().filter(|(name, _)| Option::is_none(name)).count();
        arrays.push(((name != format!("arr_{unnamed}")).then(|| name.to_owned()), tensor));
    }
    if arrays.is_empty() { Err(Failure::invalid("the archive holds no array")) } else { Ok(arrays) }
}

fn unreadable(cause: impl std::fmt::Display) -> Failure {
    Failure::invalid(format!("the zip archive cannot be read: {cause}"))
}
