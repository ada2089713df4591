//! Pooled allocation under a limit, for any driver's memory.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use eyrie_types::ALIGNMENT;

use crate::memory::{Block, DeviceHeap, HostBlock};
use crate::sync::{Mutex, lock};
use crate::{Buffer, Error, Result};

/// Freed blocks are kept while all blocks together take at most twice the peak in use, plus this.
const CACHE_ALLOWANCE: usize = 16 << 20;

/// A pool of buffers with a limit on the bytes in use. Clones share both.
#[derive(Clone)]
pub struct Allocator(Arc<Shared>);

struct Shared {
    /// `None` for host memory.
    heap: Option<Arc<dyn DeviceHeap>>,
    limit: usize,
    poisons: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    usage: MemoryUsage,
    /// Freed blocks, by capacity.
    bins: BTreeMap<usize, Bin>,
}

#[derive(Default)]
struct Bin {
    /// The last one is the likeliest to be in cache.
    blocks: Vec<Block>,
    /// [`MemoryUsage::fresh_blocks`] when a block last came back: a clock for eviction.
    last_used: u64,
}

/// An allocator's accounts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryUsage {
    /// The bytes in live buffers.
    pub in_use: usize,
    /// The most that `in_use` has been.
    pub peak: usize,
    /// The bytes in freed blocks that are kept for reuse.
    pub cached: usize,
    /// How many requests the pool could not serve, and passed to the system.
    pub fresh_blocks: u64,
}

impl Allocator {
    /// An allocator of 64-byte aligned host memory, without a limit.
    pub fn host() -> Self {
        Self::new(None, usize::MAX)
    }

    /// An allocator of a device's own memory, without a limit.
    pub fn on_heap(heap: Arc<dyn DeviceHeap>) -> Self {
        Self::new(Some(heap), usize::MAX)
    }

    /// A separate pool of the same kind of memory, with at most `limit` bytes in use: a session's.
    pub fn with_limit(&self, limit: usize) -> Self {
        Self::new(self.0.heap.clone(), limit)
    }

    /// A separate pool that sets every bit of each buffer that it hands out, for tests: what is
    /// read before it is written is then a NaN, or −1.
    pub fn poisoning(&self) -> Self {
        let (heap, limit) = (self.0.heap.clone(), self.0.limit);
        Self(Arc::new(Shared { heap, limit, poisons: true, state: Mutex::default() }))
    }

    fn new(heap: Option<Arc<dyn DeviceHeap>>, limit: usize) -> Self {
        Self(Arc::new(Shared { heap, limit, poisons: false, state: Mutex::default() }))
    }

    /// Whether the host can address its memory.
    pub fn is_host(&self) -> bool {
        self.0.heap.is_none()
    }

    /// A writable buffer of `len` bytes, which hold whatever they held last. Its memory returns to
    /// the pool with its last handle.
    pub fn allocate(&self, len: usize) -> Result<Buffer> {
        let buffer = Buffer::leased(len, self.lease(len)?);
        if self.0.poisons {
            buffer.write(0, &vec![0xFF; len])?;
        }
        Ok(buffer)
    }

    /// A writable buffer with a copy of `bytes`.
    pub fn allocate_copy(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = self.allocate(bytes.len())?;
        buffer.write(0, bytes)?;
        Ok(buffer)
    }

    /// The accounts as they stand.
    pub fn usage(&self) -> MemoryUsage {
        lock(&self.0.state).usage
    }

    /// Gives every freed block back to the system.
    pub fn trim(&self) {
        let evicted = lock(&self.0.state).evict_down_to(0);
        drop(evicted);
    }

    pub(crate) fn lease(&self, len: usize) -> Result<Lease> {
        let limit = self.0.limit;
        let mut state = lock(&self.0.state);
        let in_use = state.usage.in_use;
        if len > limit - in_use {
            return Err(Error::MemoryLimit { requested: len, in_use, limit });
        }
        let capacity = size_class(len).ok_or(Error::OutOfMemory(len))?;
        state.usage.in_use += len;
        // From here on, dropping the lease undoes the charge.
        let mut lease = Lease { allocator: self.clone(), len, capacity, block: None };
        lease.block = state.bins.get_mut(&capacity).and_then(|bin| bin.blocks.pop());
        if lease.block.is_some() {
            state.usage.cached -= capacity;
        } else {
            state.usage.fresh_blocks += 1;
            let peak = state.usage.peak.max(in_use + len);
            let budget = peak.saturating_mul(2).saturating_add(CACHE_ALLOWANCE).min(limit);
            let evicted = state.evict_down_to(budget - (in_use + len));
            drop(state);
            drop(evicted);
            let mut block = self.fresh_block(capacity);
            if matches!(block, Err(Error::OutOfMemory(_))) {
                self.trim();
                block = self.fresh_block(capacity);
            }
            lease.block = Some(block.map_err(|error| match error {
                Error::OutOfMemory(_) => Error::OutOfMemory(len),
                error => error,
            })?);
            state = lock(&self.0.state);
        }
        state.usage.peak = state.usage.peak.max(in_use + len);
        drop(state);
        Ok(lease)
    }

    fn fresh_block(&self, capacity: usize) -> Result<Block> {
        match &self.0.heap {
            Some(heap) => heap.allocate(capacity).map(Block::Device),
            None => HostBlock::new(capacity).map(Block::Host).ok_or(Error::OutOfMemory(capacity)),
        }
    }
}

impl fmt::Debug for Allocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Allocator").field(&self.usage()).finish()
    }
}

impl State {
    /// Removes the stalest blocks until at most `cached` bytes are left. The caller frees them,
    /// outside the lock.
    fn evict_down_to(&mut self, cached: usize) -> Vec<Block> {
        let mut evicted = Vec::new();
        while self.usage.cached > cached {
            let filled = self.bins.iter_mut().filter(|(_, bin)| !bin.blocks.is_empty());
            let Some((capacity, bin)) = filled.min_by_key(|(_, bin)| bin.last_used) else { break };
            evicted.extend(bin.blocks.pop());
            self.usage.cached -= capacity;
        }
        evicted
    }
}

/// Rounds `len` up by at most an eighth, so that sizes that creep up (a decoder's) reuse blocks.
fn size_class(len: usize) -> Option<usize> {
    let step = (len.checked_next_power_of_two()? / 16).max(ALIGNMENT);
    len.max(1).checked_next_multiple_of(step).filter(|&class| isize::try_from(class).is_ok())
}

/// A block in use, charged to its allocator until dropped.
pub(crate) struct Lease {
    allocator: Allocator,
    len: usize,
    capacity: usize,
    pub block: Option<Block>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let state = &mut *lock(&self.allocator.0.state);
        state.usage.in_use -= self.len;
        if let Some(block) = self.block.take() {
            let bin = state.bins.entry(self.capacity).or_default();
            bin.blocks.push(block);
            bin.last_used = state.usage.fresh_blocks;
            state.usage.cached += self.capacity;
        }
    }
}
