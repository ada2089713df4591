//! Buffers: counted handles to memory, which stays put for as long as it is pinned.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::{fmt, ptr};

use eyrie_task::Event;
use eyrie_types::{AlignedBytes, Bytes, ElementType, Tensor};

use crate::allocator::Lease;
use crate::memory::{Block, DeviceMemory};
use crate::sync::{Mutex, lock};
use crate::{Allocator, Error, Result};

/// A run of bytes that commands read and write. Clones are handles to the same bytes.
///
/// As on any device, ordering the uses of those bytes is the user's job: a read that no barrier or
/// semaphore orders after a write gives unspecified values.
#[derive(Clone)]
pub struct Buffer(Option<Arc<Header>>);

#[derive(Default)]
struct Header {
    len: usize,
    writable: bool,
    /// [`ABSENT`], plus [`PIN`] for each pin.
    state: AtomicUsize,
    /// The first byte, or null if the host cannot address it.
    host: AtomicPtr<u8>,
    backing: Mutex<Backing>,
    unpinned: Event,
}

/// There is no memory, or soon will be none: new pins are refused.
const ABSENT: usize = 1;
const PIN: usize = 2;

#[derive(Default)]
enum Backing {
    /// Waiting for a queue-ordered allocation.
    Reserved,
    Leased(Lease),
    Shared(Bytes),
    Lent,
    #[default]
    Gone,
}

thread_local! {
    /// Headers without handles, kept so that making a buffer does not allocate.
    static SPARE_HEADERS: RefCell<Vec<Arc<Header>>> = const { RefCell::new(Vec::new()) };
}
const MAX_SPARE_HEADERS: usize = 1024;

impl Buffer {
    fn new(len: usize, writable: bool, host: *mut u8, backing: Backing) -> Self {
        let state = AtomicUsize::new(if matches!(backing, Backing::Reserved) { ABSENT } else { 0 });
        let (host, backing) = (AtomicPtr::new(host), Mutex::new(backing));
        let header = Header { len, writable, state, host, backing, unpinned: Event::default() };
        if let Ok(Some(mut spare)) = SPARE_HEADERS.try_with(|spares| spares.borrow_mut().pop())
            && let Some(room) = Arc::get_mut(&mut spare)
        {
            *room = header;
            return Self(Some(spare));
        }
        Self(Some(Arc::new(header)))
    }

    /// A read-only buffer over `bytes` (mapped weights, say), at their own alignment, without a copy.
    pub fn from_bytes(bytes: Bytes) -> Self {
        let host: &[u8] = &bytes;
        Self::new(host.len(), false, host.as_ptr().cast_mut(), Backing::Shared(bytes))
    }

    /// A buffer that has no memory until an [`Operation::Allocate`](crate::Operation) gives it some.
    /// It can be recorded and submitted before then.
    pub fn reserve(len: usize) -> Self {
        Self::new(len, true, ptr::null_mut(), Backing::Reserved)
    }

    pub(crate) fn leased(len: usize, lease: Lease) -> Self {
        Self::new(len, true, host_address(&lease), Backing::Leased(lease))
    }

    /// A buffer over memory that someone else owns.
    ///
    /// # Safety
    /// `bytes` must stay readable, and writable if `writable`, until [`Buffer::release`] returns.
    pub(crate) unsafe fn lent(bytes: *mut [u8], writable: bool) -> Self {
        Self::new(bytes.len(), writable, bytes.cast(), Backing::Lent)
    }

    fn header(&self) -> &Arc<Header> {
        self.0.as_ref().expect("only `drop` takes the header")
    }

    /// The size in bytes.
    pub fn len(&self) -> usize {
        self.header().len
    }

    /// Whether the size is 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether commands and the host may write to it.
    pub fn is_writable(&self) -> bool {
        self.header().writable
    }

    /// Whether this is the only handle.
    pub fn is_unique(&self) -> bool {
        Arc::strong_count(self.header()) == 1
    }

    /// Whether both are handles to one buffer.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.header(), other.header())
    }

    /// Holds the memory in place, for a driver to use.
    pub fn pin(&self) -> Result<Pinned> {
        let add_pin = |state| (state & ABSENT == 0).then_some(state + PIN);
        match self.header().state.fetch_update(Acquire, Relaxed, add_pin) {
            Ok(_) => Ok(Pinned(self.clone())),
            Err(_) => Err(Error::Invalid(match *lock(&self.header().backing) {
                Backing::Reserved => "the buffer is used before its allocation".into(),
                _ => "the buffer is used after it was freed, or after its loan ended".into(),
            })),
        }
    }

    /// Gives memory to a buffer from [`Buffer::reserve`]. For drivers.
    pub fn commit(&self, allocator: &Allocator) -> Result<()> {
        let header = self.header();
        let lease = allocator.lease(header.len)?;
        let mut backing = lock(&header.backing);
        if !matches!(*backing, Backing::Reserved) {
            return Err(Error::Invalid("only a reserved buffer can be allocated, once".into()));
        }
        header.host.store(host_address(&lease), Relaxed);
        *backing = Backing::Leased(lease);
        header.state.store(0, Release);
        Ok(())
    }

    /// Takes the memory from every handle, waiting for the work that has it pinned. Any later use
    /// is an error.
    pub fn release(&self) {
        let header = self.header();
        let mut backing = lock(&header.backing);
        if header.state.fetch_or(ABSENT, Acquire) >= PIN {
            drop(backing);
            header.unpinned.wait_until(|| header.state.load(Acquire) == ABSENT);
            backing = lock(&header.backing);
        }
        let memory = std::mem::take(&mut *backing);
        drop(backing);
        drop(memory);
    }

    /// Copies the bytes at `offset` to `target`.
    pub fn read(&self, offset: usize, target: &mut [u8]) -> Result<()> {
        self.check_range(offset, target.len())?;
        let pinned = self.pin()?;
        if let Some(memory) = pinned.device_memory() {
            return memory.read(offset, target);
        }
        // SAFETY: the range lies in pinned host memory.
        unsafe { ptr::copy(pinned.host().add(offset), target.as_mut_ptr(), target.len()) };
        Ok(())
    }

    /// Copies `source` to the bytes at `offset`.
    pub fn write(&self, offset: usize, source: &[u8]) -> Result<()> {
        self.check_range(offset, source.len())?;
        self.check_writable()?;
        let pinned = self.pin()?;
        if let Some(memory) = pinned.device_memory() {
            return memory.write(offset, source);
        }
        // SAFETY: the range lies in pinned, writable host memory.
        unsafe { ptr::copy(source.as_ptr(), pinned.host().add(offset), source.len()) };
        Ok(())
    }

    /// The contents, as immutable host bytes.
    ///
    /// There is no copy if the buffer came from [`Buffer::from_bytes`], or if this is the only
    /// handle to allocated host memory, which then returns to its pool with the last of the bytes.
    /// Memory that could still change or vanish is copied, so clear commands and arguments first.
    pub fn into_bytes(self) -> Result<Bytes> {
        // Tested first: once there is no other handle, nothing else can change the backing.
        let is_unique = self.is_unique();
        let is_ours = match &*lock(&self.header().backing) {
            Backing::Shared(bytes) => return Ok(bytes.clone()),
            Backing::Leased(lease) => is_unique && matches!(lease.block, Some(Block::Host(_))),
            _ => false,
        };
        if is_ours {
            std::sync::atomic::fence(Acquire);
            return Ok(Bytes::new(Frozen(self)));
        }
        self.read_start(self.len())
    }

    /// A copy of the first `len` bytes.
    pub fn read_start(&self, len: usize) -> Result<Bytes> {
        self.check_range(0, len)?;
        let mut copy = AlignedBytes::zeroed(len).ok_or(Error::OutOfMemory(len))?;
        self.read(0, &mut copy)?;
        Ok(Bytes::new(copy))
    }

    /// A copy in another `allocator`'s memory.
    pub fn copy_to(&self, allocator: &Allocator) -> Result<Buffer> {
        let pinned = self.pin()?;
        if pinned.host().is_null() {
            return allocator.allocate_copy(&self.read_start(self.len())?);
        }
        // SAFETY: that is the whole of pinned host memory.
        allocator.allocate_copy(unsafe { std::slice::from_raw_parts(pinned.host(), self.len()) })
    }

    /// The tensor that starts at `offset`, without a copy where [`Buffer::into_bytes`] makes none.
    pub fn into_tensor(self, offset: usize, ty: ElementType, shape: &[usize]) -> Result<Tensor> {
        let len = Tensor::byte_len(ty, shape).unwrap_or(usize::MAX);
        self.check_range(offset, len)?;
        let mut bytes = self.into_bytes()?;
        if len < bytes.len() {
            bytes = bytes.slice(offset..offset + len).expect("the range was checked");
        }
        Tensor::new(ty, shape, bytes).map_err(|error| Error::Invalid(error.to_string()))
    }

    pub(crate) fn check_range(&self, offset: usize, len: usize) -> Result<()> {
        let size = self.len();
        if offset > size || len > size - offset {
            let reason = format!("{len} bytes at offset {offset} overrun a buffer of {size} bytes");
            return Err(Error::Invalid(reason));
        }
        Ok(())
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        if !self.is_writable() {
            return Err(Error::Invalid("the buffer is read-only".into()));
        }
        Ok(())
    }
}

fn host_address(lease: &Lease) -> *mut u8 {
    match &lease.block {
        Some(Block::Host(block)) => block.start(),
        _ => ptr::null_mut(),
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // If two last handles race, neither may see itself alone; the header is then just freed.
        if self.is_unique()
            && let Some(mut spare) = self.0.take()
            && let Some(header) = Arc::get_mut(&mut spare)
        {
            header.backing = Mutex::default();
            let _ = SPARE_HEADERS.try_with(|spares| {
                let mut spares = spares.borrow_mut();
                if spares.len() < MAX_SPARE_HEADERS {
                    spares.push(spare);
                }
            });
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<buffer of {} bytes>", self.len())
    }
}

/// A handle under which the buffer's memory cannot be released.
#[derive(Debug)]
pub struct Pinned(Buffer);

impl Pinned {
    /// The buffer.
    pub fn buffer(&self) -> &Buffer {
        &self.0
    }

    /// The first byte, or null if the memory is a device's own.
    pub fn host(&self) -> *mut u8 {
        self.0.header().host.load(Relaxed)
    }

    /// The memory, if it is a device's own.
    pub fn device_memory(&self) -> Option<Arc<dyn DeviceMemory>> {
        if self.host().is_null()
            && let Backing::Leased(lease) = &*lock(&self.0.header().backing)
            && let Some(Block::Device(memory)) = &lease.block
        {
            return Some(memory.clone());
        }
        None
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let header = self.0.header();
        if header.state.fetch_sub(PIN, Release) == ABSENT + PIN {
            header.unpinned.notify();
        }
    }
}

/// The only handle to a buffer of allocated host memory.
struct Frozen(Buffer);

impl AsRef<[u8]> for Frozen {
    fn as_ref(&self) -> &[u8] {
        let header = self.0.header();
        // SAFETY: the block is initialised and holds `len` bytes, and without another handle
        // nothing can write or release it.
        unsafe { std::slice::from_raw_parts(header.host.load(Relaxed), header.len) }
    }
}
