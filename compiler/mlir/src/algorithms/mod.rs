//! Numerical methods on whole tensors, real or complex, that several operations share.

pub mod factor;
pub mod fourier;
pub mod matrices;
pub mod random;
pub mod triangular;
