//! Calling a function that the host registered. Its tensors are copied to and from the device.

use std::sync::Arc;

use eyrie_types::{AlignedBytes, ElementType, ElementTypeExt, Tensor};
use eyrie_vm::Call;

use super::frame::Frame;
use super::imports::{size, sizes};
use crate::error::{ensure, error};
use crate::view::Shape;
use crate::{Error, OutputBuffer, Result, TensorView};

/// Why an import failed. It becomes the [`source`](std::error::Error::source) of the call's error.
pub type ImportError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type HostFunction =
    Arc<dyn Fn(&[TensorView], &mut [OutputBuffer]) -> Result<(), ImportError> + Send + Sync>;

/// A tensor on the device, and its copy on the host.
struct Staged {
    buffer: usize,
    offset: usize,
    element: ElementType,
    shape: Shape,
    bytes: AlignedBytes,
}

pub(super) fn call(
    name: &str,
    function: &HostFunction,
    frame: &mut Frame,
    call: &mut Call,
) -> Result<()> {
    let (inputs, outputs) = (places(call)?, places(call)?);
    let mut sizes = (0..call.count()).map(|_| size(call)).collect::<Result<Vec<_>>>()?.into_iter();
    let mut stage_all = |places: Vec<[usize; 4]>| -> Result<Vec<_>> {
        places.into_iter().map(|place| stage(frame, place, &mut sizes)).collect()
    };
    let (mut inputs, mut outputs) = (stage_all(inputs)?, stage_all(outputs)?);

    // An output's memory may be that of a value which recorded commands still read.
    frame.flush()?;
    let mut views = Vec::new();
    for Staged { buffer, offset, element, shape, bytes } in &mut inputs {
        frame.read(*buffer, *offset, bytes)?;
        views.push(TensorView::from_bytes(*element, shape, bytes)?);
    }
    let buffers = outputs.iter_mut().map(|Staged { element, shape, bytes, .. }| OutputBuffer {
        element: *element,
        shape: shape.clone(),
        bytes,
    });
    let mut buffers: Vec<_> = buffers.collect();
    let span = tracing::trace_span!("import", name);
    span.in_scope(|| function(&views, &mut buffers))
        .map_err(|cause| error!(Import, "import {name:?} failed: {cause}").caused_by(cause))?;
    drop(buffers);
    outputs.iter().try_for_each(|Staged { buffer, offset, bytes, .. }| {
        frame.buffer(*buffer)?.write(*offset, bytes).map_err(Error::from_hal)
    })
}

fn places(call: &mut Call) -> Result<Vec<[usize; 4]>> {
    (0..call.count()).map(|_| sizes(call)).collect()
}

fn stage(
    frame: &Frame,
    [buffer, offset, element, rank]: [usize; 4],
    sizes: &mut impl Iterator<Item = usize>,
) -> Result<Staged> {
    let malformed = || error!(Internal, "the host program passes a malformed tensor to an import");
    let element = ElementType::from_code(element).ok_or_else(malformed)?;
    let shape: Shape = sizes.take(rank).collect();
    ensure!(shape.len() == rank, Internal, "the host program passes an import too few sizes");
    let room = frame.buffer(buffer)?.len();
    let len = Tensor::byte_len(element, &shape).filter(|&len| len <= room).ok_or_else(malformed)?;
    let bytes = AlignedBytes::zeroed(len).ok_or(eyrie_types::TensorError::OutOfMemory(len))?;
    Ok(Staged { buffer, offset, element, shape, bytes })
}
