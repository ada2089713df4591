//! Raw blocks of memory, on the host or on a device.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use eyrie_types::ALIGNMENT;
use memmap2::MmapMut;

use crate::Result;

/// A driver's source of memory that the host cannot address.
pub trait DeviceHeap: Send + Sync {
    /// A block of `capacity` bytes, or `OutOfMemory` if the device has no room.
    fn allocate(&self, capacity: usize) -> Result<Arc<dyn DeviceMemory>>;
}

/// A block from a [`DeviceHeap`]. Ranges are checked before these are called.
pub trait DeviceMemory: Any + Send + Sync {
    /// Copies bytes to the host, and waits for them.
    fn read(&self, offset: usize, target: &mut [u8]) -> Result<()>;
    /// Copies bytes from the host, in time for any work submitted later.
    fn write(&self, offset: usize, source: &[u8]) -> Result<()>;
}

/// What an allocator hands out and takes back.
pub(crate) enum Block {
    Host(HostBlock),
    Device(Arc<dyn DeviceMemory>),
}

const HUGE_PAGE: usize = 2 << 20;

/// Host memory, aligned to [`ALIGNMENT`] and zeroed when new.
pub(crate) struct HostBlock {
    start: NonNull<u8>,
    origin: Origin,
}

enum Origin {
    Heap(Layout),
    Mapped { _pages: MmapMut },
}

// SAFETY: the block owns its memory, and never touches it.
unsafe impl Send for HostBlock {}
// SAFETY: a shared block gives out only its address.
unsafe impl Sync for HostBlock {}

impl HostBlock {
    pub fn new(capacity: usize) -> Option<Self> {
        if capacity >= HUGE_PAGE {
            return Self::map(capacity);
        }
        let layout = Layout::from_size_align(capacity.max(1), ALIGNMENT).ok()?;
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some(Self { start, origin: Origin::Heap(layout) })
    }

    /// Maps a huge page too many, so as to start on a boundary. The excess is never touched.
    fn map(capacity: usize) -> Option<Self> {
        let mut pages = MmapMut::map_anon(capacity.checked_add(HUGE_PAGE)?).ok()?;
        let skip = pages.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        // Only advice: a kernel without transparent huge pages refuses it.
        #[cfg(target_os = "linux")]
        let _ = pages.advise_range(memmap2::Advice::HugePage, skip, capacity);
        let start = NonNull::new(pages[skip..].as_mut_ptr())?;
        Some(Self { start, origin: Origin::Mapped { _pages: pages } })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        if let Origin::Heap(layout) = self.origin {
            // SAFETY: `new` allocated `start` with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), layout) }
        }
    }
}
