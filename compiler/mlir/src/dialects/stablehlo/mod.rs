//! StableHLO.

mod accumulate;
mod axes;
mod bitcast;
mod combiner;
mod control;
mod convolution;
mod custom;
mod dot;
pub mod elementwise;
mod gather;
mod normalize;
mod reduce;
mod shape;
mod slice;
mod structure;
mod window;

pub const FAMILIES: super::Families = &[
    bitcast::ENTRIES,
    control::ENTRIES,
    convolution::ENTRIES,
    custom::ENTRIES,
    dot::ENTRIES,
    elementwise::ENTRIES,
    gather::ENTRIES,
    normalize::ENTRIES,
    reduce::ENTRIES,
    shape::ENTRIES,
    slice::ENTRIES,
    structure::ENTRIES,
];
