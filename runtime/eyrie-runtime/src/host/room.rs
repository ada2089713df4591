//! Tensors that are the start of each run of a roomier buffer, such as a KV cache.
//!
//! Every such tensor is immutable. Several may share a buffer, each as far as its own end, and the
//! bytes past the furthest end are free for whoever claims them first.

use std::alloc::{Layout, handle_alloc_error};
use std::sync::{Arc, Mutex, OnceLock};

use eyrie_hal::Buffer;
use eyrie_types::{AlignedBytes, Bytes, BytesExt, Tensor};

use super::lock;
use crate::{Error, Result, Session};

/// A buffer of `runs` runs that are `stride` bytes apart.
pub(super) struct Room {
    pub buffer: Buffer,
    pub runs: usize,
    pub stride: usize,
    /// The `end` of every prefix that lives, in ascending order.
    ends: Mutex<Vec<usize>>,
}

/// The first `end` bytes of each run. While it lives, nothing else may claim those.
pub(super) struct Prefix {
    pub room: Arc<Room>,
    pub end: usize,
    /// The runs side by side, once someone has asked for that.
    dense: OnceLock<AlignedBytes>,
}

/// An extended output without room. That it comes back as an input shows that room would pay.
pub(super) struct Full(pub Bytes);

impl Full {
    pub fn mark(bytes: Bytes) -> Bytes {
        let len = bytes.len();
        Bytes::deferred(Self(bytes), len)
    }
}

impl AsRef<[u8]> for Full {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Prefix {
    /// The only prefix of a new buffer.
    pub fn new(buffer: Buffer, runs: usize, stride: usize, end: usize) -> Self {
        let room = Room { buffer, runs, stride, ends: Mutex::new(vec![end]) };
        Self { room: Arc::new(room), end, dense: OnceLock::new() }
    }

    /// The longer prefix that has this `end`, if there is room that no other prefix has taken.
    pub fn claim(&self, end: usize) -> Option<Self> {
        let mut ends = lock(&self.room.ends);
        (ends.last() == Some(&self.end) && (self.end..=self.room.stride).contains(&end)).then(
            || {
                ends.push(end);
                Self { room: self.room.clone(), end, dense: OnceLock::new() }
            },
        )
    }

    pub fn into_bytes(self) -> Bytes {
        let len = self.room.runs * self.end;
        Bytes::deferred(self, len)
    }
}

impl Drop for Prefix {
    fn drop(&mut self) {
        let mut ends = lock(&self.room.ends);
        let position = ends.binary_search(&self.end).expect("a prefix is listed while it lives");
        ends.remove(position);
    }
}

impl AsRef<[u8]> for Prefix {
    fn as_ref(&self) -> &[u8] {
        self.dense.get_or_init(|| {
            let (Room { buffer, runs, stride, .. }, end) = (&*self.room, self.end);
            // A slice cannot report a failure, so this one ends as a `Vec`'s would.
            let layout = Layout::array::<u8>(runs * end).expect("the room is larger");
            let mut dense =
                AlignedBytes::zeroed(layout.size()).unwrap_or_else(|| handle_alloc_error(layout));
            for (run, bytes) in dense.chunks_exact_mut(end.max(1)).enumerate() {
                buffer
                    .read(run * stride, bytes)
                    .expect("the device that holds a cache is not lost");
            }
            dense
        })
    }
}

/// How many rows a buffer has room for, if it is made to hold `rows`. Growing by half keeps the
/// copies linear in all.
pub(super) fn capacity(rows: usize) -> usize {
    rows.saturating_add(rows / 2).max(16)
}

/// A copy of `tensor` as a loop of calls in `session` would have it: with room along `axis` to
/// grow to `rows`. It is for measuring one step of such a loop again and again.
pub fn with_room(session: &Session, tensor: &Tensor, axis: usize, rows: usize) -> Result<Tensor> {
    let (outer, inner) = tensor.shape().split_at(axis.min(tensor.shape().len()));
    let Some(&own) = inner.first().filter(|_| !tensor.is_empty()) else {
        return Ok(tensor.clone());
    };
    let runs: usize = outer.iter().product();
    let end = tensor.bytes().len() / runs;
    let stride = (end / own).saturating_mul(capacity(rows.max(own)));
    let allocator = &session.0.engine.resources.allocator;
    let buffer = allocator.allocate(runs.saturating_mul(stride)).map_err(Error::from_hal)?;
    for (run, bytes) in tensor.bytes().chunks_exact(end).enumerate() {
        buffer.write(run * stride, bytes).map_err(Error::from_hal)?;
    }
    let bytes = Prefix::new(buffer, runs, stride, end).into_bytes();
    Ok(Tensor::new(tensor.element_type(), tensor.shape(), bytes)?)
}
