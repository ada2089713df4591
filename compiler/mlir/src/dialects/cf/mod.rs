//! The `cf` dialect: jumps between blocks.

use crate::prelude::*;

pub const FAMILIES: super::Families = &[];

/// What a `region` of several blocks yields for `arguments`.
pub fn run(n: &mut Node, _region: &Region, _arguments: Vec<Item>) -> Result<Vec<Item>> {
    Err(n.error("a region of several blocks is not supported"))
}
