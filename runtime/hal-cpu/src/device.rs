//! The device: an executor, and a queue in front of it.

use std::sync::Arc;

use eyrie_hal::{
    Allocator, Buffer, DeferredQueue, Device, Error, Executable, Executor, Result, Submission,
};
use eyrie_task::{Pool, available_threads};
use eyrie_types::Bytes;

use crate::executor::CpuExecutor;
use crate::{NativeExecutable, portable};

/// More than any machine has cores; a larger request is a mistake.
const MAX_THREADS: usize = 4096;

/// The host's CPU as a device.
pub struct CpuDevice {
    name: &'static str,
    queue: DeferredQueue,
    executor: Arc<CpuExecutor>,
}

impl CpuDevice {
    /// The `local-task` driver. `threads` share each dispatch, the calling one included; by default
    /// as many as the process may use.
    pub fn local_task(threads: Option<usize>) -> Result<Self> {
        Self::new(
            "local-task",
            threads.unwrap_or_else(available_threads),
            DeferredQueue::threaded(),
        )
    }

    /// The `local-sync` driver, which never starts a thread.
    pub fn local_sync() -> Self {
        Self::new("local-sync", 1, DeferredQueue::inline()).expect("one thread is always there")
    }

    fn new(name: &'static str, threads: usize, queue: DeferredQueue) -> Result<Self> {
        if !(1..=MAX_THREADS).contains(&threads) {
            let reason = format!("the thread count must be from 1 to {MAX_THREADS}, not {threads}");
            return Err(Error::Invalid(reason));
        }
        let pool = Pool::new(threads).map_err(|error| {
            Error::DeviceLost(format!("cannot start {threads} threads: {error}"))
        })?;
        Ok(Self {
            name,
            queue,
            executor: Arc::new(CpuExecutor { pool, allocator: Allocator::host() }),
        })
    }

    /// How many threads share a dispatch, the calling one included.
    pub fn threads(&self) -> usize {
        self.executor.pool.threads()
    }
}

impl Device for CpuDevice {
    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> String {
        let (threads, architecture) = (self.threads(), std::env::consts::ARCH);
        format!("{architecture}, {threads} thread{}", if threads == 1 { "" } else { "s" })
    }

    fn allocator(&self) -> &Allocator {
        &self.executor.allocator
    }

    fn import(&self, buffer: Buffer, _: &Allocator) -> Result<Buffer> {
        if buffer.pin()?.host().is_null() {
            return buffer.into_bytes().map(Buffer::from_bytes);
        }
        Ok(buffer)
    }

    fn load(&self, format: &str, data: &Bytes) -> Result<Executable> {
        match format {
            NativeExecutable::FORMAT => NativeExecutable::from_bytes(data)?.load(),
            portable::FORMAT => portable::load(data),
            _ => Err(Error::Unsupported(format!("{} cannot run `{format}` code", self.name))),
        }
    }

    fn executor(&self) -> &dyn Executor {
        &*self.executor
    }

    fn submit(&self, submission: Submission) {
        submission.enqueue(&self.queue, self.executor.clone());
    }
}
