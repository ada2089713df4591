//! Byte storage: owned and aligned for vectors, or shared with whatever keeps it alive.

use std::any::Any;
use std::fmt;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

/// The alignment of [`AlignedBytes`]: a cache line, and the widest vector.
pub const ALIGNMENT: usize = 64;

/// Owned bytes that start at a multiple of [`ALIGNMENT`].
pub struct AlignedBytes {
    storage: Box<[u8]>,
    range: Range<usize>,
}

impl AlignedBytes {
    /// `len` zeros, or `None` if the memory cannot be had.
    pub fn zeroed(len: usize) -> Option<Self> {
        let padded = len.checked_add(ALIGNMENT - 1)?;
        let storage = bytemuck::allocation::try_zeroed_slice_box::<u8>(padded).ok()?;
        let start = storage.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        Some(Self { storage, range: start..start + len })
    }

    /// A copy of `bytes`, or `None` if the memory cannot be had.
    pub fn copy_of(bytes: &[u8]) -> Option<Self> {
        let mut copy = Self::zeroed(bytes.len())?;
        copy.copy_from_slice(bytes);
        Some(copy)
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.range.clone()]
    }
}

impl DerefMut for AlignedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.range.clone()]
    }
}

impl AsRef<[u8]> for AlignedBytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// Immutable bytes that are cheap to clone: part of a mapped file, say. They may be unaligned.
#[derive(Clone)]
pub struct Bytes {
    owner: Arc<dyn Owner>,
    range: Range<usize>,
}

trait Owner: AsRef<[u8]> + Any + Send + Sync {}

impl<T: AsRef<[u8]> + Any + Send + Sync> Owner for T {}

impl Bytes {
    /// All the bytes of `owner`, which lives as long as any slice of them.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let len = owner.as_ref().len();
        Self::deferred(owner, len)
    }

    /// How many bytes there are.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    /// The part at `range`, or `None` if that is out of bounds.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        if range.start > range.end || range.end > self.len() {
            return None;
        }
        let range = self.range.start + range.start..self.range.start + range.end;
        Some(Self { owner: self.owner.clone(), range })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Bytes {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<[u8]>(&**self, &**other) || **self == **other
    }
}

impl Eq for Bytes {}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} bytes>", self.len())
    }
}

/// Bytes whose owner matters to eyrie: one on a device, say.
pub trait BytesExt: Sized {
    /// The first `len` bytes of `owner`, which is not asked for them until they are read.
    fn deferred(owner: impl AsRef<[u8]> + Send + Sync + 'static, len: usize) -> Self;

    /// The owner, if it is a `T` and these bytes start where its own do.
    fn owner<T: Any>(&self) -> Option<&T>;
}

impl BytesExt for Bytes {
    fn deferred(owner: impl AsRef<[u8]> + Send + Sync + 'static, len: usize) -> Self {
        Self { owner: Arc::new(owner), range: 0..len }
    }

    fn owner<T: Any>(&self) -> Option<&T> {
        (&*self.owner as &dyn Any).downcast_ref().filter(|_| self.range.start == 0)
    }
}
