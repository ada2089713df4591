//! CHLO: broadcasting forms, special functions, and a few operations that StableHLO lacks.

mod broadcast;
mod functions;

pub const FAMILIES: super::Families = &[broadcast::ENTRIES, functions::ENTRIES];
