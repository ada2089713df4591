//! The GPU's memory.
#![allow(unsafe_code)]

use std::any::Any;
use std::sync::Arc;

use cudarc::driver::sys;
use eyrie_hal::{DeviceHeap, DeviceMemory, Error, Pinned, Result};

use super::context::{Stream, check, check_allocation};
use super::locked::Ring;

/// Blocks of the GPU's memory. Every transfer takes its turn in the stream, so a block may go back
/// to its pool while work that uses it is still queued.
pub struct GpuHeap {
    pub stream: Arc<Stream>,
    pub ring: Arc<Ring>,
}

struct GpuBlock {
    stream: Arc<Stream>,
    ring: Arc<Ring>,
    address: u64,
}

impl DeviceHeap for GpuHeap {
    fn allocate(&self, capacity: usize) -> Result<Arc<dyn DeviceMemory>> {
        let (context, mut address) = (self.stream.context, 0);
        if capacity > context.memory_bytes {
            return Err(Error::OutOfMemory(capacity));
        }
        // SAFETY: it writes an address.
        let mut allocate = || unsafe { sys::cuMemAlloc_v2(&mut address, capacity) };
        context.enter(|| check_allocation(allocate(), capacity))?;
        Ok(Arc::new(GpuBlock { stream: self.stream.clone(), ring: self.ring.clone(), address }))
    }
}

impl DeviceMemory for GpuBlock {
    fn read(&self, offset: usize, target: &mut [u8]) -> Result<()> {
        // SAFETY: `target` is borrowed until the copy has ended.
        unsafe { start_download(&self.stream, self.address + offset as u64, target)? };
        self.stream.wait()
    }

    fn write(&self, offset: usize, source: &[u8]) -> Result<()> {
        self.ring.upload(&self.stream, self.address + offset as u64, source)
    }
}

impl Drop for GpuBlock {
    fn drop(&mut self) {
        // SAFETY: the block is ours.
        self.stream.release(|| unsafe { sys::cuMemFree_v2(self.address) });
    }
}

fn block(buffer: &Pinned) -> Option<Arc<GpuBlock>> {
    (buffer.device_memory()? as Arc<dyn Any + Send + Sync>).downcast().ok()
}

/// Where a buffer starts on the GPU, if it is there.
pub fn address(buffer: &Pinned) -> Option<u64> {
    block(buffer).map(|block| block.address)
}

/// The stream in which a buffer's transfers take their turn, if it is on the GPU.
pub fn home(buffer: &Pinned) -> Option<Arc<Stream>> {
    block(buffer).map(|block| block.stream.clone())
}

/// # Safety
/// `target` must stay writable until the stream has been waited for.
pub unsafe fn start_download(stream: &Stream, source: u64, target: *mut [u8]) -> Result<()> {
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
