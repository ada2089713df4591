//! The public interface, on a module whose bytecode and kernel are written by hand.

mod calls;
mod concurrency;
mod files;
mod fixture;
mod imports;
mod signatures;
mod untrusted;
