//! A transform script in the model's own file, which is no part of the model and is passed over.

use super::func::NOT_A_MEMBER;
use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    Entry::refused("transform.named_sequence", Custom(skip), NOT_A_MEMBER),
    Entry::refused("transform.sequence", Custom(skip), NOT_A_MEMBER),
]];

/// Whether the operation `name` belongs to a script.
pub fn owns(name: &str) -> bool {
    name.starts_with("transform.")
}

fn skip(p: &mut Parser, _: &mut Operation) -> Parsed {
    p.skip_through_region()
}
