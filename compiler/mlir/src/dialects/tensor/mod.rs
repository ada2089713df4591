//! The `tensor` dialect.

pub const FAMILIES: super::Families = &[];
