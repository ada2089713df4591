//! Bytes as a tensor's elements, for the tensors that own them and for those that borrow.

use crate::{Element, ElementType, Number, Tensor, TensorError};

/// Fails unless a tensor of this type and shape takes so many `bytes`.
#[inline]
pub fn check_length(
    element: ElementType,
    shape: &[usize],
    bytes: usize,
) -> Result<(), TensorError> {
    if Tensor::byte_len(element, shape) == Some(bytes) {
        return Ok(());
    }
    Err(TensorError::Length { element, shape: shape.to_vec(), bytes })
}

/// The elements that `bytes` hold, in place.
pub fn cast<T: Element>(element: ElementType, bytes: &[u8]) -> Result<&[T], TensorError> {
    check_type::<T>(element)?;
    match bytes {
        // An empty slice need not be aligned.
        [] => Ok(&[]),
        _ => bytemuck::checked::try_cast_slice(bytes).or(Err(TensorError::Layout(element))),
    }
}

/// As [`cast`], for writing.
pub fn cast_mut<T: Number>(
    element: ElementType,
    bytes: &mut [u8],
) -> Result<&mut [T], TensorError> {
    check_type::<T>(element)?;
    match bytes {
        [] => Ok(&mut []),
        _ => bytemuck::try_cast_slice_mut(bytes).or(Err(TensorError::Layout(element))),
    }
}

fn check_type<T: Element>(actual: ElementType) -> Result<(), TensorError> {
    if T::TYPE == actual { Ok(()) } else { Err(TensorError::Type { expected: T::TYPE, actual }) }
}
