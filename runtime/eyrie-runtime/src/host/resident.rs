//! Tensors in a GPU's memory. Every result starts as one, and a global stays one.

use std::sync::OnceLock;

use eyrie_hal::{Arguments, Buffer, CommandBuffer, Span};
use eyrie_types::{Bytes, BytesExt, ElementType, Tensor};

use super::arguments::check_room;
use super::engine::Resources;
use super::room::{Full, Prefix};
use crate::error::error;
use crate::view::Shape;
use crate::{Error, OutputBuffer, Result, TensorSpec};

/// The first `len` bytes of a buffer that nothing writes any more.
struct Resident {
    buffer: Buffer,
    len: usize,
    on_host: OnceLock<Bytes>,
}

impl AsRef<[u8]> for Resident {
    fn as_ref(&self) -> &[u8] {
        let read = || self.buffer.read_start(self.len);
        self.on_host.get_or_init(|| read().expect("the device that holds a result is not lost"))
    }
}

impl Resources {
    /// Whether the device has memory of its own.
    pub fn is_remote(&self) -> bool {
        !self.allocator.is_host()
    }

    /// The tensor at the start of `buffer`, which stays where it is.
    pub fn tensor(&self, buffer: Buffer, element: ElementType, shape: &[usize]) -> Result<Tensor> {
        if !self.is_remote() {
            return buffer.into_tensor(0, element, shape).map_err(Error::from_hal);
        }
        let len = Tensor::byte_len(element, shape).filter(|&len| len <= buffer.len());
        let len = len.ok_or_else(|| error!(Internal, "a result is larger than its buffer"))?;
        let resident = Resident { buffer, len, on_host: OnceLock::new() };
        Ok(Tensor::new(element, shape, Bytes::deferred(resident, len))?)
    }

    /// The same tensor, in the device's memory.
    pub fn place(&self, tensor: &Tensor) -> Result<Tensor> {
        if !self.is_remote() {
            return Ok(tensor.clone());
        }
        let buffer = self.import(&tensor.into(), || Buffer::from_bytes(tensor.bytes().clone()))?;
        self.tensor(buffer, tensor.element_type(), tensor.shape())
    }

    /// A buffer that starts with `bytes`, if they are on a device. A cache's runs are put side by side.
    pub fn dense(&self, bytes: &Bytes) -> Result<Option<Buffer>> {
        if let Some(Resident { buffer, .. }) =
            bytes.owner().or_else(|| bytes.owner::<Full>()?.0.owner())
        {
            return Ok(Some(buffer.clone()));
        }
        let Some(Prefix { room, end, .. }) = bytes.owner().filter(|_| self.is_remote()) else {
            return Ok(None);
        };
        let gather = || {
            let source = self.device.import(room.buffer.clone(), &self.allocator)?;
            let (target, mut commands) =
                (self.allocator.allocate(room.runs * end)?, CommandBuffer::new());
            let extent = (room.runs - 1) * room.stride + end;
            commands.copy_runs(
                Span::new(&source, 0, extent as i64),
                Span::whole(&target),
                room.runs,
                *end,
            );
            self.device.start(&commands, &Arguments::default()).map(|()| Some(target))
        };
        gather().map_err(Error::from_hal)
    }

    /// Waits for the commands that have been started.
    pub fn wait(&self) -> Result<()> {
        self.fetch(&mut [], |_| true)
    }

    /// Waits, and moves the `wanted` ones of `tensors` to the host if they are on a device.
    pub fn fetch(&self, tensors: &mut [Tensor], wanted: fn(&Bytes) -> bool) -> Result<()> {
        let (mut parts, mut moved) = (Vec::new(), Vec::new());
        for tensor in tensors.iter_mut().filter(|tensor| wanted(tensor.bytes())) {
            if let Some(buffer) = self.dense(tensor.bytes())? {
                let buffer =
                    self.device.import(buffer, &self.allocator).map_err(Error::from_hal)?;
                parts.push((buffer, tensor.bytes().len()));
                moved.push(tensor);
            }
        }
        for (tensor, bytes) in
            moved.into_iter().zip(self.device.finish(&parts).map_err(Error::from_hal)?)
        {
            let is_full = tensor.bytes().owner::<Full>().is_some();
            let bytes = if is_full { Full::mark(bytes) } else { bytes };
            *tensor = Tensor::new(tensor.element_type(), tensor.shape(), bytes)?;
        }
        Ok(())
    }

    /// Ends a call once the device has. The first results are the caller's `own`. They are copied to
    /// `lent`; or else moved to the host, unless they are to be kept or are caches that come back.
    pub fn conclude(
        &self,
        mut results: Vec<Tensor>,
        own: &[TensorSpec],
        lent: &mut [OutputBuffer],
    ) -> Result<Vec<Tensor>> {
        if !self.is_remote() {
            return Ok(results);
        }
        let wanted: fn(&Bytes) -> bool = match lent {
            [] if self.keeps_results => |_| false,
            [] => |bytes| bytes.owner::<Prefix>().is_none(),
            _ => |_| true,
        };
        self.fetch(&mut results[..own.len()], wanted)?;
        for ((spec, result), output) in own.iter().zip(&results).zip(&*lent) {
            check_room(spec, result.bytes().len(), output.bytes.len())?;
        }
        for (result, output) in results.drain(..lent.len()).zip(lent) {
            output.bytes[..result.bytes().len()].copy_from_slice(result.bytes());
            output.shape = Shape::from_slice(result.shape());
        }
        Ok(results)
    }
}
