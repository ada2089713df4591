//! The `flow` dialect.

pub const FAMILIES: super::Families = &[];
