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
    let (mut arrays, mut unnamed, mut unclaimed) = (Vec::new(), 0, bytes.len());
    for member in archive.entries() {
        let member = member.map_err(unreadable)?;
        let file = String::from_utf8_lossy(member.file_path().as_bytes());
        let name = file.strip_suffix(".npy").ok_or_else(|| {
            Failure::invalid(format!("the zip archive is not a .npz file: it holds {file:?}"))
        })?;
        let entry = archive.get_entry(member.wayfinder()).map_err(unreadable)?;
        // Members that shared their bytes could make a small file fill any memory.
        let left = unclaimed.checked_sub(entry.data().len());
        unclaimed = left.ok_or_else(|| unreadable("its members overlap"))?;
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
        let is_named = name != format!("arr_{unnamed}");
        unnamed += usize::from(!is_named);
        arrays.push((is_named.then(|| name.to_owned()), tensor));
    }
    if arrays.is_empty() { Err(Failure::invalid("the archive holds no array")) } else { Ok(arrays) }
}

fn unreadable(cause: impl std::fmt::Display) -> Failure {
    Failure::invalid(format!("the zip archive cannot be read: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An archive of one stored array, which its directory lists so many times.
    fn listed(times: u16) -> Vec<u8> {
        let (mut array, mut checksum) = (Vec::new(), flate2::Crc::new());
        npy::write(&Tensor::from_slice(&[1000], &[7_u8; 1000]).unwrap(), &mut array).unwrap();
        checksum.update(&array);
        let len = array.len() as u32;
        let facts = [checksum.sum(), len, len, 5].map(u32::to_le_bytes).concat();
        let member = [&b"PK\x03\x04"[..], &[0; 10], &facts, b"a.npy", &array].concat();
        let listing = [&b"PK\x01\x02"[..], &[0; 12], &facts, &[0; 14], b"a.npy"].concat();
        let directory = listing.repeat(times.into());
        let counts = [0, 0, times, times].map(u16::to_le_bytes).concat();
        let place = [directory.len(), member.len()].map(|n| (n as u32).to_le_bytes()).concat();
        [&member[..], &directory, b"PK\x05\x06", &counts, &place, &[0; 2]].concat()
    }

    #[test]
    fn members_cannot_share_their_bytes() {
        assert_eq!(read(&listed(1)).unwrap()[0].1.shape(), [1000]);
        assert!(read(&listed(2)).unwrap_err().message.ends_with("its members overlap"));
    }
}
