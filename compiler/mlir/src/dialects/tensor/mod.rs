//! The `tensor` dialect.

pub mod create;
pub mod element;
pub mod shape;
pub mod slice;

use eyrie_mlir_text::DYNAMIC;

use crate::prelude::*;

pub const FAMILIES: super::Families =
    &[create::ENTRIES, element::ENTRIES, shape::ENTRIES, slice::ENTRIES];

/// The list `name`, in which each dynamic entry is the operand at `next`, which then moves on.
pub fn mixed(n: &mut Node, name: &str, next: &mut usize) -> Result<Vec<Size>> {
    let written: Vec<i64> = n.get(name)?;
    fill_in(n, written.into_iter().map(|size| (size != DYNAMIC).then_some(size)), next)
}

/// The declared shape of the result, in which each `?` is an operand, from `first` on.
pub fn shape_from_operands(n: &mut Node, mut first: usize) -> Result<Vec<Size>> {
    let declared = n.result_type(0)?.shape().iter().map(|size| size.map(|size| size as i64));
    let shape = fill_in(n, declared, &mut first)?;
    checked_shape(n, &shape)
}

/// `shape`, once it is sure that no size in it is negative.
pub fn checked_shape(n: &mut Node, shape: &[Size]) -> Result<Vec<Size>> {
    shape.iter().try_for_each(|size| n.b.check_extent(size))?;
    Ok(n.b.resolve_all(shape))
}

fn fill_in(
    n: &mut Node,
    sizes: impl Iterator<Item = Option<i64>>,
    next: &mut usize,
) -> Result<Vec<Size>> {
    let size = |size: Option<i64>| match size {
        Some(size) => Ok(size.into()),
        None => {
            *next += 1;
            n.size(*next - 1)
        }
    };
    sizes.map(size).collect()
}
