//! The `linalg_ext` dialect.

pub const FAMILIES: super::Families = &[];
