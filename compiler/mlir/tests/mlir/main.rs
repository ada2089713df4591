//! MLIR text in; values, signatures and errors out.

mod checks;
mod damaged;
mod errors;
mod exported;
mod harness;
mod numerical;
mod ports;
mod rules;
