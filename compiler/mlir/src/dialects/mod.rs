//! The operations that are understood: a table for each family of each dialect.

mod affine;
mod arith;
pub mod cf;
pub mod check;
mod chlo;
mod complex;
mod flow;
mod func;
mod index;
mod linalg;
mod linalg_ext;
mod math;
mod scf;
mod shape;
mod stablehlo;
mod tensor;
mod tosa;
pub mod transform;
pub mod util;

use std::collections::HashMap;
use std::sync::LazyLock;

use eyrie_mlir_text::Block;

use crate::entry::OnTensors;
use crate::prelude::*;

/// A dialect's tables.
pub type Families = &'static [&'static [Entry]];

const DIALECTS: &[Families] = &[
    affine::FAMILIES,
    arith::FAMILIES,
    cf::FAMILIES,
    check::FAMILIES,
    chlo::FAMILIES,
    complex::FAMILIES,
    flow::FAMILIES,
    func::FAMILIES,
    index::FAMILIES,
    linalg::FAMILIES,
    linalg_ext::FAMILIES,
    math::FAMILIES,
    scf::FAMILIES,
    shape::FAMILIES,
    stablehlo::FAMILIES,
    tensor::FAMILIES,
    tosa::FAMILIES,
    transform::FAMILIES,
    util::FAMILIES,
];

fn entries() -> impl Iterator<Item = &'static Entry> {
    DIALECTS.iter().copied().flatten().copied().flatten()
}

pub fn find(name: &str) -> Option<&'static Entry> {
    static BY_NAME: LazyLock<HashMap<&str, &Entry>> =
        LazyLock::new(|| entries().map(|entry| (entry.name, entry)).collect());
    BY_NAME.get(name).copied()
}

/// The entry of the operation at `site`.
pub fn entry<'a>(site: &impl Site<'a>) -> Result<&'static Entry> {
    find(&site.operation().name).ok_or_else(|| site.error("this operation is not supported"))
}

/// The operations of `block` before its terminator, and that, if it has one.
pub fn split_terminator(block: &Block) -> (&[Operation], Option<&Operation>) {
    let ends = |op: &Operation| {
        find(&op.name).is_some_and(|entry| matches!(entry.on_tensors, OnTensors::Terminator))
    };
    match block.operations.split_last() {
        Some((last, rest)) if ends(last) => (rest, Some(last)),
        _ => (&block.operations, None),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_operation_has_two_entries() {
        let mut seen = std::collections::HashSet::new();
        super::entries().for_each(|entry| assert!(seen.insert(entry.name), "{}", entry.name));
    }
}
