//! MLIR text in; values, signatures and errors out.

mod checks;
mod damaged;
mod errors;
mod exported;
mod harness;
mod linalg;
mod numerical;
mod ports;
mod rules;
