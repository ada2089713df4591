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
mod fft;
mod gather;
mod lapack;
mod normalize;
mod random;
mod reduce;
mod shape;
mod slice;
mod structure;
mod unpool;
mod window;

pub const FAMILIES: super::Families = &[
    bitcast::ENTRIES,
    control::ENTRIES,
    convolution::ENTRIES,
    custom::ENTRIES,
    dot::ENTRIES,
    elementwise::ENTRIES,
    fft::ENTRIES,
    gather::ENTRIES,
    lapack::ENTRIES,
    normalize::ENTRIES,
    random::ENTRIES,
    reduce::ENTRIES,
    shape::ENTRIES,
    slice::ENTRIES,
    structure::ENTRIES,
    unpool::ENTRIES,
];
