//! The `arith` dialect.

pub const FAMILIES: super::Families = &[];
