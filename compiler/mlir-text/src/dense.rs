//! Constant tensors.

use std::sync::{Arc, OnceLock};

use eyrie_types::{Literal, Tensor, TensorExt};

use crate::Type;

/// `dense<…>` or `dense_resource<…>`, decoded.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    /// A tensor type with a static shape, whose elements have a [storage](Type::storage) type.
    pub ty: Type,
    /// A resource's bytes come at the end of the text, and are put here then.
    pub(crate) stored: Arc<OnceLock<Tensor>>,
}

impl Dense {
    /// The elements as a vector, with the parts of a complex one side by side. A splat has one.
    ///
    /// # Panics
    /// For a resource, until its document has been parsed.
    pub fn stored(&self) -> &Tensor {
        self.stored.get().expect("every resource is resolved when parsing ends")
    }

    pub fn shape(&self) -> Vec<usize> {
        self.ty.shape().iter().flatten().copied().collect()
    }

    /// How many elements the type has.
    pub fn count(&self) -> usize {
        self.ty.shape().iter().flatten().fold(1, |count, &size| size.saturating_mul(count))
    }

    /// How many numbers make an element.
    pub fn parts(&self) -> usize {
        1 + usize::from(self.ty.is_complex())
    }

    /// Whether one element stands for all.
    pub fn is_splat(&self) -> bool {
        self.stored().len() == self.parts()
    }

    /// Every number in row-major order, with a splat repeated.
    pub fn literals(&self) -> impl Iterator<Item = Literal> + '_ {
        let stored = self.stored.get().into_iter().flat_map(Tensor::literals);
        stored.cycle().take(self.count() * self.parts())
    }
}
