//! Reads little-endian fields, and never past the end.

use eyrie_types::Bytes;

use crate::Result;

pub struct Cursor<'a> {
    bytes: &'a [u8],
    pub position: u64,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], position: u64) -> Self {
        Self { bytes, position }
    }

    pub fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let range = within(self.bytes.len(), self.position, len)?;
        self.position += len;
        Ok(&self.bytes[range])
    }

    /// An unsigned integer of this many bytes.
    pub fn number(&mut self, bytes: u64) -> Result<u64> {
        Ok(self.take(bytes)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}

/// The `len` bytes of `file` from `start` on, which belong to the tensor `name`.
pub fn data(file: &Bytes, start: u64, len: u64, name: &str) -> Result<Bytes> {
    let range = within(file.len(), start, len).map_err(|cause| format!("{cause}, for {name:?}"))?;
    Ok(file.slice(range).expect("the range is within the file"))
}

fn within(size: usize, start: u64, len: u64) -> Result<std::ops::Range<usize>> {
    match start.checked_add(len).filter(|&end| end <= size as u64) {
        Some(end) => Ok(start as usize..end as usize),
        None => Err(format!(
            "it is truncated or damaged: it ends at byte {size}, and {len} are needed from {start}"
        )),
    }
}
