//! The device's memory. A block that exceeds the largest buffer is made of several.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use eyrie_hal::{Buffer, DeviceHeap, DeviceMemory, Error, Pinned, Result, Runs};
use eyrie_types::{AlignedBytes, Bytes};

use super::download::{self, Piece};
use super::gpu::{Gpu, PIECE_BYTES};
use super::job::Window;
use super::{run, transfer};

/// Kernels read to the end of a row of so many bytes.
const ROW_BYTES: usize = 16;
/// A multiple of every device's alignment for bindings.
const PART_ALIGNMENT: usize = 256;

pub struct Heap(pub Arc<Gpu>);

pub struct Memory {
    gpu: Arc<Gpu>,
    /// All but the last have `part_bytes`.
    parts: Vec<wgpu::Buffer>,
    part_bytes: usize,
}

/// A byte of some memory.
#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub memory: &'a Memory,
    pub offset: usize,
}

impl DeviceHeap for Heap {
    fn allocate(&self, capacity: usize) -> Result<Arc<dyn DeviceMemory>> {
        Memory::new(&self.0, capacity).map(|memory| Arc::new(memory) as _)
    }
}

impl Memory {
    fn new(gpu: &Arc<Gpu>, capacity: usize) -> Result<Self> {
        if capacity as u64 > gpu.memory_bytes {
            return Err(Error::OutOfMemory(capacity));
        }
        let capacity = capacity.max(1).next_multiple_of(ROW_BYTES);
        let largest = usize::try_from(gpu.limits.max_buffer_size).unwrap_or(usize::MAX);
        let part_bytes = largest / PART_ALIGNMENT * PART_ALIGNMENT;
        let starts = (0..capacity).step_by(part_bytes);
        let parts = starts.map(|start| gpu.storage(part_bytes.min(capacity - start)));
        Ok(Self { parts: parts.collect::<Result<_>>()?, gpu: gpu.clone(), part_bytes })
    }

    /// What is behind a buffer, which must be on this `gpu`.
    pub fn of(buffer: &Pinned, gpu: &Arc<Gpu>) -> Result<Arc<Self>> {
        let memory = buffer.device_memory().map(|memory| memory as Arc<dyn Any + Send + Sync>);
        let own = memory.and_then(|memory| memory.downcast::<Self>().ok());
        own.filter(|memory| Arc::ptr_eq(&memory.gpu, gpu))
            .ok_or_else(|| Error::Invalid("a buffer is not in the Vulkan device's memory".into()))
    }

    pub fn at(&self, offset: usize) -> Address<'_> {
        Address { memory: self, offset }
    }

    /// Cuts `len` bytes at `offset` into pieces that each lie in one part and can be staged.
    fn pieces(&self, offset: usize, len: usize) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let room = self.part_bytes - (offset + start) % self.part_bytes;
            let piece = start..len.min(start + room.min(PIECE_BYTES));
            start = piece.end;
            (!piece.is_empty()).then_some(piece)
        })
    }

    fn downloads<'a>(
        &'a self,
        offset: usize,
        mut target: &'a mut [u8],
    ) -> impl Iterator<Item = Piece<'a>> {
        self.pieces(offset, target.len()).map(move |piece| {
            let (source, offset) = self.at(offset + piece.start).in_part();
            let target =
                target.split_off_mut(..piece.len()).expect("the pieces make up the target");
            Piece { source, offset, target }
        })
    }

    fn write_words(&self, offset: usize, source: &[u8]) -> Result<()> {
        for piece in self.pieces(offset, source.len()) {
            let (buffer, start) = self.at(offset + piece.start).in_part();
            let (bytes, queue) = (&source[piece], &self.gpu.queue);
            self.gpu.allocating(Some(bytes.len()), || {
                queue.write_buffer(buffer, start as u64, bytes)
            })?;
            // Otherwise the whole of a model's weights would be staged at once.
            if self.gpu.staged.fetch_add(bytes.len(), Relaxed) + bytes.len() >= PIECE_BYTES {
                self.gpu.staged.store(0, Relaxed);
                self.gpu.submit(|_| {}).and_then(|()| self.gpu.wait())?;
            }
        }
        Ok(())
    }

    /// wgpu writes only whole words, so fewer bytes than that go by way of one.
    fn write_bytes(&self, offset: usize, source: &[u8]) -> Result<()> {
        if source.is_empty() {
            return Ok(());
        }
        let (word, mut jobs) = (Self::new(&self.gpu, 4)?, Vec::new());
        word.write_words(0, &[source, &[0; 3]].concat()[..4])?;
        transfer::copy(&self.gpu, &mut jobs, [word.at(0), self.at(offset)], one_run(source.len()))?;
        run::start_own(&self.gpu, &jobs)
    }
}

impl DeviceMemory for Memory {
    fn read(&self, offset: usize, target: &mut [u8]) -> Result<()> {
        download::all(&self.gpu, &mut Vec::from_iter(self.downloads(offset, target)))
    }

    fn write(&self, offset: usize, source: &[u8]) -> Result<()> {
        let (head, rest) = source.split_at(source.len().min(offset.wrapping_neg() % 4));
        let (words, tail) = rest.split_at(rest.len() / 4 * 4);
        self.write_bytes(offset, head)?;
        self.write_words(offset + head.len(), words)?;
        self.write_bytes(offset + head.len() + words.len(), tail)
    }
}

impl<'a> Address<'a> {
    pub fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    /// The buffer that it is in, and where.
    pub fn in_part(self) -> (&'a wgpu::Buffer, usize) {
        let Memory { parts, part_bytes, .. } = self.memory;
        (&parts[self.offset / part_bytes], self.offset % part_bytes)
    }

    /// A binding that holds the `len` bytes from here on, and how far into it they start. There is
    /// none if they are too many, or lie in two parts.
    pub fn window(self, len: usize) -> Option<(Window, usize)> {
        let ((buffer, offset), limits) = (self.in_part(), &self.memory.gpu.limits);
        let skipped = offset % ROW_BYTES.max(limits.min_storage_buffer_offset_alignment as usize);
        let (start, len) = (offset - skipped, (skipped + len).next_multiple_of(ROW_BYTES));
        let (start, len) = (start as u64, len as u64);
        let fits = len <= limits.max_storage_buffer_binding_size && start + len <= buffer.size();
        fits.then(|| (Window { buffer: buffer.clone(), start, len }, skipped))
    }
}

/// The first so many bytes of each buffer.
pub fn read_all(gpu: &Arc<Gpu>, results: &[(Buffer, usize)]) -> Result<Vec<Bytes>> {
    let (mut sources, mut targets) = (Vec::new(), Vec::new());
    for &(ref buffer, len) in results {
        let mut target = AlignedBytes::zeroed(len).ok_or(Error::OutOfMemory(len))?;
        let pinned = buffer.pin()?;
        let memory = Memory::of(&pinned, gpu).ok().filter(|_| len <= buffer.len());
        if memory.is_none() {
            buffer.read(0, &mut target)?;
        }
        sources.push((memory, pinned));
        targets.push(target);
    }
    let own = sources.iter().zip(&mut targets).filter_map(|((it, _), to)| Some((it.as_ref()?, to)));
    download::all(gpu, &mut Vec::from_iter(own.flat_map(|(it, to)| it.downloads(0, to))))?;
    Ok(targets.into_iter().map(Bytes::new).collect())
}

pub fn one_run(len: usize) -> Runs {
    Runs { count: 1, len, strides: [len; 2] }
}
