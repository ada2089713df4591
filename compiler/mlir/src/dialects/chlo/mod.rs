//! CHLO: broadcasting forms, special functions, and a few operations that StableHLO lacks.

mod broadcast;
mod functions;
pub mod ordered;
mod ragged;

pub const FAMILIES: super::Families =
    &[broadcast::ENTRIES, functions::ENTRIES, ordered::ENTRIES, ragged::ENTRIES];
