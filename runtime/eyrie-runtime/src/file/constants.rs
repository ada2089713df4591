//! Laying out the constant section, without copying anything into it until it is written.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use eyrie_types::Bytes;

use crate::internal::abi::ALIGNMENT;

/// The constants of a module, in the order in which they were added.
#[derive(Clone, Debug, Default)]
pub struct ConstantPool {
    pieces: Vec<(usize, Bytes)>,
    /// Positions in `pieces`, by [`fingerprint`].
    alike: HashMap<u64, Vec<usize>>,
    bytes: usize,
}

/// How many earlier constants with its fingerprint a new one is compared with, so that many that
/// differ only here and there take linear time.
const MOST_COMPARED: usize = 16;

/// A hash of the length and of a few runs, which leaves most of a weight unread.
fn fingerprint(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.len().hash(&mut hasher);
    let pieces = bytes.chunks(bytes.len().div_ceil(16).max(ALIGNMENT));
    pieces.for_each(|piece| piece[..piece.len().min(ALIGNMENT)].hash(&mut hasher));
    hasher.finish()
}

impl ConstantPool {
    /// The offset of `bytes` in the section. Equal bytes are stored once, even if two functions
    /// have each computed them.
    pub fn add(&mut self, bytes: &Bytes) -> usize {
        let alike = self.alike.entry(fingerprint(bytes)).or_default();
        let earlier = alike.iter().rev().map(|&position| &self.pieces[position]).enumerate();
        let mut same = earlier.filter(|(age, (_, piece))| {
            (*age < MOST_COMPARED || piece.as_ptr() == bytes.as_ptr()) && piece == bytes
        });
        if let Some((_, &(offset, _))) = same.next() {
            return offset;
        }
        let offset = self.bytes.next_multiple_of(ALIGNMENT);
        alike.push(self.pieces.len());
        self.pieces.push((offset, bytes.clone()));
        self.bytes = offset + bytes.len();
        offset
    }

    /// The length of the section.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The section from start to end: each constant, after its padding.
    pub(super) fn chunks(&self) -> impl Iterator<Item = &[u8]> {
        let mut end = 0;
        self.pieces.iter().flat_map(move |(offset, bytes)| {
            let padding = offset - std::mem::replace(&mut end, offset + bytes.len());
            [&[0; ALIGNMENT][..padding], &**bytes]
        })
    }
}
