//! The `linalg` dialect.

pub const FAMILIES: super::Families = &[];
