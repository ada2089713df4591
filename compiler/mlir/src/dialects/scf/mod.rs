//! The `scf` dialect.

pub const FAMILIES: super::Families = &[];
