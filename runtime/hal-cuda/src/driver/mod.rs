//! The device: one stream, and a queue in front of it.

mod context;
mod executor;
mod hazards;
mod kernels;
mod launch;
mod locked;
mod memory;
mod own;

use std::sync::Arc;

use eyrie_hal::{
    Allocator, Buffer, DeferredQueue, Device, Error, Executable, Executor, Result, Submission,
};
use eyrie_types::Bytes;

use self::context::{Context, Stream};
use self::executor::CudaExecutor;
use self::kernels::CudaCode;
pub use self::own::own_kernels;
use crate::CudaExecutable;

/// The most page-locked memory that results may hold. The system cannot swap it.
const LOCKED_BYTES: usize = 256 << 20;

/// The first GPU that `CUDA_VISIBLE_DEVICES` leaves. Two devices share its memory, and their work
/// may overlap.
pub struct CudaDevice {
    queue: DeferredQueue,
    executor: Arc<CudaExecutor>,
    locked: Allocator,
}

impl CudaDevice {
    /// The device, or `Unsupported` with the reason why there is none.
    pub fn new() -> Result<Self> {
        let stream = Arc::new(Stream::new(Context::get()?)?);
        let locked = Allocator::on_heap(Arc::new(locked::LockedHeap(stream.clone())));
        let (locked, executor) =
            (locked.with_limit(LOCKED_BYTES), Arc::new(CudaExecutor::new(stream)));
        Ok(Self { queue: DeferredQueue::threaded(), executor, locked })
    }
}

impl Device for CudaDevice {
    fn name(&self) -> &str {
        "cuda"
    }

    fn description(&self) -> String {
        let Context { name, capability, memory_bytes, .. } = self.executor.stream.context;
        format!("{name}, sm_{capability}, {} GiB", memory_bytes >> 30)
    }

    fn allocator(&self) -> &Allocator {
        &self.executor.allocator
    }

    fn import(&self, buffer: Buffer, allocator: &Allocator) -> Result<Buffer> {
        match memory::home(&buffer.pin()?) {
            Some(stream) if Arc::ptr_eq(&stream, &self.executor.stream) => Ok(buffer),
            // Nothing else orders this device's work after what the other has queued for it.
            Some(stream) => stream.wait().map(|()| buffer),
            None => buffer.copy_to(allocator),
        }
    }

    fn load(&self, format: &str, data: &Bytes) -> Result<Executable> {
        if format != CudaExecutable::FORMAT {
            return Err(Error::Unsupported(format!("cuda cannot run `{format}` code")));
        }
        CudaCode::new(self.executor.stream.context, CudaExecutable::from_bytes(data)?)
            .map(Executable::new)
    }

    fn executor(&self) -> &dyn Executor {
        &*self.executor
    }

    fn finish(&self, results: &[(Buffer, usize)]) -> Result<Vec<Bytes>> {
        locked::download(&self.executor.stream, &self.locked, results)
    }

    fn submit(&self, submission: Submission) {
        submission.enqueue(&self.queue, self.executor.clone());
    }
}
