//! Page-locked host memory, through which inputs reach the GPU and results the host.
#![allow(unsafe_code)]

use std::any::Any;
use std::ptr::{self, null_mut};
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::sys;
use eyrie_hal::{Allocator, Buffer, DeviceHeap, DeviceMemory, Error, Result};
use eyrie_types::{ALIGNMENT, Bytes, BytesExt};

use super::context::{Handle, Stream, check, check_allocation};
use super::memory::{address, start_download};

const RING_BYTES: usize = 4 << 20;

/// Blocks of host memory that the GPU can write by itself, at the full speed of the bus.
pub struct LockedHeap(pub Arc<Stream>);

struct LockedBlock {
    stream: Arc<Stream>,
    start: Handle<u8>,
}

impl LockedBlock {
    fn new(stream: &Arc<Stream>, capacity: usize) -> Result<Self> {
        let mut start = null_mut();
        // SAFETY: it writes an address.
        let mut allocate = || unsafe { sys::cuMemHostAlloc(&mut start, capacity, 0) };
        stream.context.enter(|| check_allocation(allocate(), capacity))?;
        // SAFETY: the block has that many bytes.
        unsafe { start.cast::<u8>().write_bytes(0, capacity) };
        Ok(Self { stream: stream.clone(), start: Handle(start.cast()) })
    }
}

impl DeviceHeap for LockedHeap {
    fn allocate(&self, capacity: usize) -> Result<Arc<dyn DeviceMemory>> {
        Ok(Arc::new(LockedBlock::new(&self.0, capacity)?))
    }
}

impl DeviceMemory for LockedBlock {
    fn read(&self, offset: usize, target: &mut [u8]) -> Result<()> {
        // SAFETY: the range was checked.
        unsafe { ptr::copy(self.start.0.add(offset), target.as_mut_ptr(), target.len()) };
        Ok(())
    }

    fn write(&self, offset: usize, source: &[u8]) -> Result<()> {
        // SAFETY: the range was checked.
        unsafe { ptr::copy(source.as_ptr(), self.start.0.add(offset), source.len()) };
        Ok(())
    }
}

impl Drop for LockedBlock {
    fn drop(&mut self) {
        // SAFETY: the block is ours.
        self.stream.release(|| unsafe { sys::cuMemFreeHost(self.start.0.cast()) });
    }
}

/// The only handle to a buffer of a [`LockedHeap`].
struct Landed {
    buffer: Buffer,
    start: Handle<u8>,
}

impl Landed {
    fn new(locked: &Allocator, len: usize) -> Option<Self> {
        let buffer = locked.allocate(len).ok()?;
        let memory = buffer.pin().ok()?.device_memory()?;
        let block: &LockedBlock = (&*memory as &dyn Any).downcast_ref()?;
        Some(Self { buffer, start: Handle(block.start.0) })
    }
}

impl AsRef<[u8]> for Landed {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the block is initialised, and is shared only after its copy has ended.
        unsafe { std::slice::from_raw_parts(self.start.0, self.buffer.len()) }
    }
}

/// The first so many bytes of each buffer, with one wait for them all. What `locked` has no room for
/// goes to ordinary memory.
pub fn download(
    stream: &Stream,
    locked: &Allocator,
    parts: &[(Buffer, usize)],
) -> Result<Vec<Bytes>> {
    let start = |(buffer, len): &(Buffer, usize)| {
        let source = address(&buffer.pin()?).filter(|_| *len <= buffer.len());
        let source = source.ok_or_else(|| Error::Invalid("the bytes are not on the GPU".into()))?;
        let Some(landed) = Landed::new(locked, *len) else { return buffer.read_start(*len) };
        let target = ptr::slice_from_raw_parts_mut(landed.start.0, *len);
        // SAFETY: a block is freed only after a wait, and reused only in the stream's order.
        unsafe { start_download(stream, source, target)? };
        Ok(Bytes::deferred(landed, *len))
    };
    let all = parts.iter().map(start).collect();
    stream.wait().and(all)
}

/// A block that uploads pass through one after another, and how much of it they have taken. Their
/// sources are then free at once, and the host waits only when it comes round to the start.
#[derive(Default)]
pub struct Ring(Mutex<(Option<LockedBlock>, usize)>);

impl Ring {
    pub fn upload(&self, stream: &Arc<Stream>, target: u64, source: &[u8]) -> Result<()> {
        let len = source.len();
        let start = |from: *const u8| {
            // SAFETY: both ranges hold `len` bytes, and the source stays as it is until a wait.
            let copy =
                || unsafe { sys::cuMemcpyHtoDAsync_v2(target, from.cast(), len, stream.handle.0) };
            stream.context.enter(|| check(copy(), "copy to the GPU"))
        };
        if len == 0 {
            return Ok(());
        }
        if len <= RING_BYTES / 2 {
            let (block, taken) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
            *block = block.take().or_else(|| LockedBlock::new(stream, RING_BYTES).ok());
            if let Some(block) = block {
                if *taken + len > RING_BYTES {
                    stream.wait()?;
                    *taken = 0;
                }
                let offset = std::mem::replace(taken, (*taken + len).next_multiple_of(ALIGNMENT));
                block.write(offset, source)?;
                return start(block.start.0.wrapping_add(offset));
            }
        }
        start(source.as_ptr()).and(stream.wait())
    }
}
