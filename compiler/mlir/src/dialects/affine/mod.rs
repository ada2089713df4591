//! The `affine` dialect.

pub const FAMILIES: super::Families = &[];
