//! The `tosa` dialect.

pub const FAMILIES: super::Families = &[];
