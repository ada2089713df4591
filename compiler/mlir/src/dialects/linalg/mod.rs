//! The `linalg` dialect, on tensors.

mod accumulate;
mod contraction;
mod elementwise;
mod generic;
mod pack;
mod softmax;
pub mod space;
pub mod syntax;
mod window;

pub use accumulate::lower;

pub const FAMILIES: super::Families = &[
    contraction::ENTRIES,
    elementwise::ENTRIES,
    generic::ENTRIES,
    pack::ENTRIES,
    softmax::ENTRIES,
    window::ENTRIES,
];

/// Entries with the usual pretty form, and one lowering that reads each operation's name.
macro_rules! named {
    ($lower:expr; $($name:ident)*) => {
        &[$(Entry::general(concat!("linalg.", stringify!($name)), super::syntax::NAMED, $lower)),*]
    };
}
use named;
