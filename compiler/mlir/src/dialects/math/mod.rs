//! The `math` dialect.

pub const FAMILIES: super::Families = &[];
