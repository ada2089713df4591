//! StableHLO.

mod basic;
mod bitcast;
pub mod elementwise;

pub const FAMILIES: super::Families = &[basic::ENTRIES, bitcast::ENTRIES, elementwise::ENTRIES];
