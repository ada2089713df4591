//! The device: a [gpu], and a queue in front of it.
//!
//! Commands are first [planned](plan) as [jobs](job) on wgpu's buffers, which is where anything
//! that the device cannot take is refused. Then they are [run] in batches.

mod adapter;
mod download;
mod gpu;
mod job;
mod kernels;
mod memory;
mod plan;
mod probe;
mod run;
mod timing;
mod transfer;

use std::sync::Arc;

use eyrie_hal::{
    Allocator, Buffer, DeferredQueue, Device, Error, Executable, Executor, Result, Submission,
};
use eyrie_types::Bytes;

use self::gpu::Gpu;
use self::kernels::Kernels;
use self::memory::{Heap, Memory};
use self::plan::VulkanExecutor;
use crate::{FORMAT, Program};

/// The best of this machine's Vulkan adapters, as a device.
pub struct VulkanDevice {
    queue: DeferredQueue,
    executor: Arc<VulkanExecutor>,
}

impl VulkanDevice {
    /// All that one process opens share a connection, so each can use the others' buffers.
    /// `Unsupported` says why no adapter will do.
    pub fn new() -> Result<Self> {
        Gpu::shared().map(Self::on)
    }

    /// For tests: a connection of its own, under the validation layers, which speak through `log`.
    /// It takes the device to have no higher limits than these.
    pub fn validated(limits: impl FnOnce(&mut wgpu::Limits)) -> Result<Self> {
        Gpu::open(true, limits).map(|gpu| Self::on(Arc::new(gpu)))
    }

    /// For tests: another device on this one's connection.
    pub fn sibling(&self) -> Self {
        Self::on(self.executor.gpu.clone())
    }

    /// For tests: loses the connection, as a reset of the hardware would.
    pub fn lose(&self) {
        self.executor.gpu.device.destroy();
    }

    fn on(gpu: Arc<Gpu>) -> Self {
        let allocator = Allocator::on_heap(Arc::new(Heap(gpu.clone())));
        let executor = Arc::new(VulkanExecutor { gpu, allocator });
        Self { queue: DeferredQueue::threaded(), executor }
    }

    /// Whether the adapter is a program on the CPU, such as lavapipe.
    pub fn is_software(&self) -> bool {
        self.executor.gpu.is_software()
    }
}

impl Device for VulkanDevice {
    fn name(&self) -> &str {
        "vulkan"
    }

    fn description(&self) -> String {
        let wgpu::AdapterInfo { name, driver, driver_info, .. } = &self.executor.gpu.info;
        format!("{name}, {driver} {driver_info}")
    }

    fn allocator(&self) -> &Allocator {
        &self.executor.allocator
    }

    fn import(&self, buffer: Buffer, allocator: &Allocator) -> Result<Buffer> {
        if Memory::of(&buffer.pin()?, &self.executor.gpu).is_ok() {
            return Ok(buffer);
        }
        buffer.copy_to(allocator)
    }

    fn load(&self, format: &str, data: &Bytes) -> Result<Executable> {
        if format != FORMAT {
            return Err(Error::Unsupported(format!("vulkan cannot run `{format}` code")));
        }
        let program = Program::from_bytes(data).map_err(Error::Invalid)?;
        Kernels::load(&self.executor.gpu, program).map(Executable::new)
    }

    fn executor(&self) -> &dyn Executor {
        &*self.executor
    }

    fn finish(&self, results: &[(Buffer, usize)]) -> Result<Vec<Bytes>> {
        memory::read_all(&self.executor.gpu, results)
    }

    fn submit(&self, submission: Submission) {
        submission.enqueue(&self.queue, self.executor.clone());
    }
}
