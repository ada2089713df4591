//! The GPU's memory, and the page-locked memory through which results reach the host.
#![allow(unsafe_code)]

use std::any::Any;
use std::ptr::{self, null_mut};
use std::sync::Arc;

use cudarc::driver::sys;
use eyrie_hal::{Allocator, Buffer, DeviceHeap, DeviceMemory, Error, Pinned, Result};
use eyrie_types::Bytes;

use super::context::{Handle, Stream, check};

/// Blocks of the GPU's memory. Every transfer takes its turn in the stream, so a block may go back
/// to its pool while work that uses it is still queued.
pub struct GpuHeap(pub Arc<Stream>);

struct GpuBlock {
    stream: Arc<Stream>,
    address: u64,
}

impl DeviceHeap for GpuHeap {
    fn allocate(&self, capacity: usize) -> Option<Arc<dyn DeviceMemory>> {
        let (context, mut address) = (self.0.context, 0);
        if capacity > context.memory_bytes {
            return None;
        }
        // SAFETY: it writes an address.
        let allocate = || check(unsafe { sys::cuMemAlloc_v2(&mut address, capacity) }, "allocate");
        context.enter(allocate).ok()?;
        Some(Arc::new(GpuBlock { stream: self.0.clone(), address }))
    }
}

impl DeviceMemory for GpuBlock {
    fn read(&self, offset: usize, target: &mut [u8]) -> Result<()> {
        // SAFETY: `target` is borrowed until the copy has ended.
        unsafe { start_download(&self.stream, self.address + offset as u64, target)? };
        self.stream.wait()
    }

    fn write(&self, offset: usize, source: &[u8]) -> Result<()> {
        if source.is_empty() {
            return Ok(());
        }
        let (to, from) = (self.address + offset as u64, source.as_ptr());
        // SAFETY: the range was checked. Ordinary memory has been read when the call returns, and
        // for memory that is known to CUDA we wait.
        self.stream.context.enter(|| unsafe {
            let status =
                sys::cuMemcpyHtoDAsync_v2(to, from.cast(), source.len(), self.stream.handle.0);
            check(status, "copy to the GPU")?;
            let (mut kind, what) =
                (0u32, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
            match sys::cuPointerGetAttribute((&raw mut kind).cast(), what, from.addr() as u64) {
                sys::CUresult::CUDA_SUCCESS => self.stream.wait(),
                _ => Ok(()),
            }
        })
    }
}

impl Drop for GpuBlock {
    fn drop(&mut self) {
        // SAFETY: the block is ours.
        self.stream.release(|| unsafe { sys::cuMemFree_v2(self.address) });
    }
}

/// Where a buffer starts on the GPU, if it is there.
pub fn address(buffer: &Pinned) -> Option<u64> {
    (&*buffer.device_memory()? as &dyn Any).downcast_ref().map(|block: &GpuBlock| block.address)
}

/// # Safety
/// `target` must stay writable until the stream has been waited for.
unsafe fn start_download(stream: &Stream, source: u64, target: *mut [u8]) -> Result<()> {
    if target.is_empty() {
        return Ok(());
    }
    stream.context.enter(|| {
        // SAFETY: the caller's promise.
        let status = unsafe {
            sys::cuMemcpyDtoHAsync_v2(target.cast(), source, target.len(), stream.handle.0)
        };
        check(status, "copy from the GPU")
    })
}

/// Blocks of host memory that the GPU can write by itself, at the full speed of the bus.
pub struct LockedHeap(pub Arc<Stream>);

struct LockedBlock {
    stream: Arc<Stream>,
    start: Handle<u8>,
}

impl DeviceHeap for LockedHeap {
    fn allocate(&self, capacity: usize) -> Option<Arc<dyn DeviceMemory>> {
        let mut start = null_mut();
        // SAFETY: it writes an address.
        let allocate =
            || check(unsafe { sys::cuMemHostAlloc(&mut start, capacity, 0) }, "allocate");
        self.0.context.enter(allocate).ok()?;
        // SAFETY: the block has that many bytes.
        unsafe { start.cast::<u8>().write_bytes(0, capacity) };
        Some(Arc::new(LockedBlock { stream: self.0.clone(), start: Handle(start.cast()) }))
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
