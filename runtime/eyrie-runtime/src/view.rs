//! The caller's memory, lent to a call.

use std::fmt;

use eyrie_types::{Bytes, Element, ElementType, Number, Tensor, slice};
use smallvec::SmallVec;

use crate::Result;

/// Sizes that stay off the heap at any usual rank.
pub(crate) type Shape = SmallVec<[usize; 6]>;

/// A borrowed, dense, row-major tensor: an input that a call reads in place.
#[derive(Clone)]
pub struct TensorView<'a> {
    element: ElementType,
    shape: Shape,
    data: Data<'a>,
}

#[derive(Clone, Copy)]
enum Data<'a> {
    Slice(&'a [u8]),
    /// A tensor's, which may not lie side by side until they are asked for.
    Shared(&'a Bytes),
}

impl<'a> TensorView<'a> {
    /// A view of `values`. It is an error if `shape` has another number of elements.
    pub fn new<T: Element>(shape: &[usize], values: &'a [T]) -> Result<Self> {
        Self::from_bytes(T::TYPE, shape, bytemuck::cast_slice(values))
    }

    /// A view of little-endian elements, which need not be aligned.
    pub fn from_bytes(element: ElementType, shape: &[usize], bytes: &'a [u8]) -> Result<Self> {
        slice::check_length(element, shape, bytes.len())?;
        Ok(Self { element, shape: Shape::from_slice(shape), data: Data::Slice(bytes) })
    }

    /// The type of the elements.
    pub fn element_type(&self) -> ElementType {
        self.element
    }

    /// The size of each axis, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &'a [u8] {
        match self.data {
            Data::Slice(bytes) => bytes,
            Data::Shared(bytes) => bytes,
        }
    }

    /// The bytes with their owner, if this is a view of a [`Tensor`].
    pub(crate) fn shared(&self) -> Option<&'a Bytes> {
        if let Data::Shared(bytes) = self.data { Some(bytes) } else { None }
    }

    /// The elements, in place.
    pub fn as_slice<T: Element>(&self) -> Result<&'a [T]> {
        Ok(slice::cast(self.element, self.bytes())?)
    }
}

impl<'a> From<&'a Tensor> for TensorView<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        let shape = Shape::from_slice(tensor.shape());
        Self { element: tensor.element_type(), shape, data: Data::Shared(tensor.bytes()) }
    }
}

/// The type, without the elements: `f32[2, 3]`.
impl fmt::Debug for TensorView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.element, self.shape())
    }
}

/// The caller's memory for one result. It may be longer than the result, which then fills its
/// start: some results have a size that only the call can tell.
pub struct OutputBuffer<'a> {
    pub(crate) element: ElementType,
    pub(crate) shape: Shape,
    pub(crate) bytes: &'a mut [u8],
}

impl<'a> OutputBuffer<'a> {
    /// A buffer over `values`. For `bool` results, use [`OutputBuffer::from_bytes`].
    pub fn new<T: Number>(values: &'a mut [T]) -> Self {
        Self::from_bytes(T::TYPE, bytemuck::cast_slice_mut(values))
    }

    /// A buffer for little-endian elements. It must be aligned to the size of one.
    pub fn from_bytes(element: ElementType, bytes: &'a mut [u8]) -> Self {
        Self { element, shape: Shape::from_slice(&[0]), bytes }
    }

    /// The type of the elements.
    pub fn element_type(&self) -> ElementType {
        self.element
    }

    /// The shape of the result that the buffer holds; `[0]` if it holds none.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The result that the buffer holds.
    pub fn view(&self) -> TensorView<'_> {
        let bytes = &self.bytes[..self.filled()];
        TensorView { element: self.element, shape: self.shape.clone(), data: Data::Slice(bytes) }
    }

    /// The result's bytes, for an import to write.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let filled = self.filled();
        &mut self.bytes[..filled]
    }

    /// The result's elements, for an import to write.
    pub fn as_mut_slice<T: Number>(&mut self) -> Result<&mut [T]> {
        Ok(slice::cast_mut(self.element, self.bytes_mut())?)
    }

    pub(crate) fn clear(&mut self) {
        self.shape.clear();
        self.shape.push(0);
    }

    fn filled(&self) -> usize {
        Tensor::byte_len(self.element, &self.shape).expect("the result fits its buffer")
    }
}

impl fmt::Debug for OutputBuffer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} in {} bytes", self.view(), self.bytes.len())
    }
}
