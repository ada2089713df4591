//! StableHLO.

mod basic;

pub const FAMILIES: super::Families = &[basic::ENTRIES];
