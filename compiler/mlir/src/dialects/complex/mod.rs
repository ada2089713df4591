//! The `complex` dialect.

pub const FAMILIES: super::Families = &[];
