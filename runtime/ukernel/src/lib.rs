//! Microkernels: stateless loops over bytes, which allocate nothing and check their arguments once.
//!
//! Internal to eyrie. Each has a generic form for every shape, and tuned forms for the usual
//! shapes that read the same format, so data packed on one machine serves on any other.

mod generic;
mod isa;
mod mmt4d;
mod pack;
pub mod peak;
mod tuned;
mod types;

pub use isa::Isa;
pub use mmt4d::{Extents, Mmt4d, Strides, Tile};
pub use pack::Packing;
pub use types::{Mmt4dType, TypeId};

/// Why a microkernel did not run. Nothing has been written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("mmt4d does not take these element types")]
    Types,
    #[error("a tile or an element has no size, or is too large")]
    Tile,
    #[error("the {0} is smaller than its sizes and strides say")]
    Bounds(&'static str),
}

/// Checks that `len` bytes hold a strided array: `run` bytes at each position of `axes`, which
/// are counts and strides in bytes. No count is zero.
fn check_bounds(
    name: &'static str,
    len: usize,
    run: usize,
    axes: &[(usize, usize)],
) -> Result<(), Error> {
    let end = axes
        .iter()
        .fold(run, |end, &(count, stride)| end.saturating_add((count - 1).saturating_mul(stride)));
    if end <= len { Ok(()) } else { Err(Error::Bounds(name)) }
}
