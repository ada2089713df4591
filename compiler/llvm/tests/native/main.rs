//! Kernels compiled by LLVM and run on this CPU, against the reference interpreter's arithmetic.
#![cfg(target_arch = "x86_64")]

mod accuracy;
mod control;
mod elementwise;
mod emulated;
mod harness;
mod instructions;
mod library;
mod memory;
mod samples;
