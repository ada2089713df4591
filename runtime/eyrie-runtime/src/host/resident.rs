//! Tensors in a GPU's memory. Every result starts as one, and a global stays one.

use std::sync::OnceLock;

use eyrie_hal::Buffer;
use eyrie_types::{Bytes, ElementType, Tensor};

use super::arguments::check_room;
use super::engine::Resources;
use super::room::Full;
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

/// The buffer that starts with `bytes`, if they are on a device.
pub(super) fn buffer(bytes: &Bytes) -> Option<&Buffer> {
    let resident: &Resident = bytes.owner().or_else(|| bytes.owner::<Full>()?.0.owner())?;
    Some(&resident.buffer)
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

    /// Waits for the device, and moves those of `tensors` that are on it to the host.
    pub fn fetch(&self, tensors: &mut [Tensor]) -> Result<()> {
        let part = |tensor: &Tensor| Some((buffer(tensor.bytes())?.clone(), tensor.bytes().len()));
        let parts = Vec::from_iter(tensors.iter().filter_map(part));
        let fetched = self.device.finish(&parts).map_err(Error::from_hal)?;
        let resident = tensors.iter_mut().filter(|tensor| buffer(tensor.bytes()).is_some());
        for (tensor, bytes) in resident.zip(fetched) {
            let is_full = tensor.bytes().owner::<Full>().is_some();
            let bytes = if is_full { Full::mark(bytes) } else { bytes };
            *tensor = Tensor::new(tensor.element_type(), tensor.shape(), bytes)?;
        }
        Ok(())
    }

    /// Ends a call, even a failed one, once the device has. The first results are the caller's
    /// `own`: they are moved to the host unless they are to be kept, or else copied to `lent`.
    pub fn conclude(
        &self,
        outcome: Result<Vec<Tensor>>,
        own: &[TensorSpec],
        lent: &mut [OutputBuffer],
    ) -> Result<Vec<Tensor>> {
        if !self.is_remote() {
            return outcome;
        }
        let mut results = outcome.inspect_err(|_| drop(self.device.finish(&[])))?;
        let is_kept = self.keeps_results && lent.is_empty();
        self.fetch(&mut results[..if is_kept { 0 } else { own.len() }])?;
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
