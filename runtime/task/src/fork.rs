//! A pool that outlives `fork`, which copies only the thread that calls it.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::pool;

/// How many forks lie between the process that made the first pool and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// Threads that help any number of callers through parallel loops. A child process starts its own
/// when it first needs them.
#[derive(Debug)]
pub struct Pool {
    /// Taken only when it is dropped.
    workers: Option<pool::Pool>,
    threads: usize,
    forks: u32,
    /// `None` within, if the child could not start threads.
    successor: OnceLock<Option<Box<Pool>>>,
}

impl Pool {
    /// A pool in which `threads` threads share each loop: the caller, and `threads - 1` new ones.
    pub fn new(threads: usize) -> io::Result<Self> {
        count_forks();
        let workers = pool::Pool::new(threads)?;
        let (threads, forks) = (workers.threads(), FORKS.load(Relaxed));
        Ok(Self { workers: Some(workers), threads, forks, successor: OnceLock::new() })
    }

    /// How many threads share a loop, the caller included.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `body(worker, items)` on disjoint ranges that cover `0..count`, and returns when all
    /// are done. `worker` is below [`Pool::threads`], and names one thread throughout the loop.
    pub fn for_each(&self, count: u32, body: &(dyn Fn(usize, Range<u32>) + Sync)) {
        if let Some(workers) = self.workers.as_ref().filter(|_| !self.is_inherited()) {
            return workers.for_each(count, body);
        }
        match self.successor.get_or_init(|| Self::new(self.threads).ok().map(Box::new)) {
            Some(successor) => successor.for_each(count, body),
            None => (0..count).for_each(|item| body(0, item..item + 1)),
        }
    }

    fn is_inherited(&self) -> bool {
        self.forks != FORKS.load(Relaxed)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.is_inherited() {
            // Its threads are not here to be joined, and one of them may have held a lock.
            std::mem::forget(self.workers.take());
        }
    }
}

fn count_forks() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
        }
        static REGISTER: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only adds to an atomic, which a child may do.
        REGISTER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}
