//! A dense, row-major tensor in host memory.

use crate::{AlignedBytes, Bytes, Element, ElementType, slice};

/// Why bytes could not be taken as a tensor, or a tensor as a slice.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TensorError {
    /// The data is not as long as the shape says.
    #[error("a tensor of {element} with shape {shape:?} cannot be made of {bytes} bytes")]
    #[non_exhaustive]
    Length {
        /// The element type asked for.
        element: ElementType,
        /// The shape asked for.
        shape: Vec<usize>,
        /// The length of the data.
        bytes: usize,
    },
    /// The elements have another type.
    #[error("the tensor holds {actual}, not {expected}")]
    #[non_exhaustive]
    Type {
        /// The type asked for.
        expected: ElementType,
        /// The tensor's type.
        actual: ElementType,
    },
    /// The bytes are misaligned for the type, or one is no value of it.
    #[error("the tensor's bytes cannot be read in place as {0}")]
    Layout(ElementType),
    /// The allocator refused.
    #[error("out of memory for a tensor of {0} bytes")]
    OutOfMemory(usize),
}

/// A dense, row-major, immutable tensor. Clones share their elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    element: ElementType,
    shape: Vec<usize>,
    data: Bytes,
}

impl Tensor {
    /// A tensor over little-endian `data`, which is not copied.
    pub fn new(element: ElementType, shape: &[usize], data: Bytes) -> Result<Self, TensorError> {
        slice::check_length(element, shape, data.len())?;
        Ok(Self { element, shape: shape.to_vec(), data })
    }

    /// A tensor with a copy of `values`.
    pub fn from_slice<T: Element>(shape: &[usize], values: &[T]) -> Result<Self, TensorError> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let copy = AlignedBytes::copy_of(bytes).ok_or(TensorError::OutOfMemory(bytes.len()))?;
        Self::new(T::TYPE, shape, Bytes::new(copy))
    }

    /// How many bytes such a tensor takes, or `None` if that overflows.
    pub fn byte_len(element: ElementType, shape: &[usize]) -> Option<usize> {
        if shape.contains(&0) {
            return Some(0);
        }
        shape.iter().try_fold(element.bytes(), |bytes, &size| bytes.checked_mul(size))
    }

    /// The type of the elements.
    pub fn element_type(&self) -> ElementType {
        self.element
    }

    /// The size of each axis, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How many elements there are.
    pub fn len(&self) -> usize {
        self.data.len() / self.element.bytes()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &Bytes {
        &self.data
    }

    /// The elements, in place.
    pub fn as_slice<T: Element>(&self) -> Result<&[T], TensorError> {
        slice::cast(self.element, &self.data)
    }

    /// The same elements with another shape.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self, TensorError> {
        Self::new(self.element, shape, self.data.clone())
    }
}
