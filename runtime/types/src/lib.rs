//! Element types and host tensors: the words that the compiler and the runtime share.
//!
//! Internal to eyrie. What users need is re-exported by `eyrie-runtime`, so every public method of
//! those types is a promise. What only eyrie needs of them goes in a trait named `…Ext`.

mod bytes;
pub mod container;
mod element;
mod float;
mod literal;
#[cfg(feature = "npy")]
pub mod npy;
mod parts;
pub mod slice;
mod tensor;

pub use bytes::{ALIGNMENT, AlignedBytes, Bytes, BytesExt};
pub use element::{Category, Element, ElementType, ElementTypeExt, Number};
pub use float::{FloatFormat, Specials};
pub use literal::Literal;
pub use parts::TensorExt;
pub use tensor::{Tensor, TensorError};
