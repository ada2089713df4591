//! IREE's `iree_linalg_ext` dialect.

mod attention;
mod indexed;
mod ordered;
mod transform;

use crate::prelude::*;

pub const FAMILIES: super::Families = &[
    &[Entry::terminator("iree_linalg_ext.yield", RETURN)],
    attention::ENTRIES,
    indexed::ENTRIES,
    ordered::ENTRIES,
    transform::ENTRIES,
];

/// The one real scalar that the operation's region yields for `arguments`.
fn yielded(p: &mut Point, arguments: &[Element]) -> Result<Scalar> {
    match &p.run(p.region(0)?, arguments)?[..] {
        [element] => p.real_of(element),
        _ => Err(p.error("the region must yield one value")),
    }
}
