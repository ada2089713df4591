//! The `chlo` dialect.

pub const FAMILIES: super::Families = &[];
