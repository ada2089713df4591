//! A tensor taken apart: into literals, and complex numbers into real ones.

use crate::{AlignedBytes, Bytes, ElementType, Literal, Tensor, TensorError};

/// A [`Tensor`] as eyrie reads and makes one whose type is known only at run time.
pub trait TensorExt: Sized {
    /// A tensor of `values` in row-major order, each of which has the type `element`. Here and
    /// in what follows, a complex element is two literals.
    fn from_literals(
        element: ElementType,
        shape: &[usize],
        values: impl IntoIterator<Item = Literal>,
    ) -> Result<Self, TensorError>;

    /// The element at a row-major position, if there is one.
    fn literal(&self, position: usize) -> Option<Literal>;

    /// Every element, in row-major order.
    fn literals(&self) -> impl ExactSizeIterator<Item = Literal> + Clone + '_;

    /// A complex tensor as a real one with a last axis of 2. Any other stays as it is.
    fn to_parts(&self) -> Self;

    /// The complex tensor whose [parts](Self::to_parts) these are, if they can be.
    fn to_complex(&self) -> Option<Self>;
}

impl TensorExt for Tensor {
    fn from_literals(
        element: ElementType,
        shape: &[usize],
        values: impl IntoIterator<Item = Literal>,
    ) -> Result<Self, TensorError> {
        let mut bytes = Vec::new();
        for value in values {
            if value.ty() != element.part() {
                return Err(TensorError::Type { expected: element.part(), actual: value.ty() });
            }
            bytes.extend_from_slice(&value.bits().to_le_bytes()[..value.ty().bytes()]);
        }
        let data = AlignedBytes::copy_of(&bytes).ok_or(TensorError::OutOfMemory(bytes.len()))?;
        Self::new(element, shape, Bytes::new(data))
    }

    fn literal(&self, position: usize) -> Option<Literal> {
        let ty = self.element_type().part();
        self.bytes().chunks_exact(ty.bytes()).nth(position).map(|bytes| read(ty, bytes))
    }

    fn literals(&self) -> impl ExactSizeIterator<Item = Literal> + Clone + '_ {
        let ty = self.element_type().part();
        self.bytes().chunks_exact(ty.bytes()).map(move |bytes| read(ty, bytes))
    }

    fn to_parts(&self) -> Self {
        let element = self.element_type();
        let shape = [self.shape(), if element.is_complex() { &[2] } else { &[] }].concat();
        Self::new(element.part(), &shape, self.bytes().clone()).expect("the length is the same")
    }

    fn to_complex(&self) -> Option<Self> {
        let (element, shape) = (self.element_type().complex()?, self.shape().strip_suffix(&[2])?);
        Self::new(element, shape, self.bytes().clone()).ok()
    }
}

fn read(ty: ElementType, bytes: &[u8]) -> Literal {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    match ty {
        ElementType::Bool => Literal::from_int(ty, word[0].into()),
        _ => Literal::from_bits(ty, u64::from_le_bytes(word)),
    }
}
