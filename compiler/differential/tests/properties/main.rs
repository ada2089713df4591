//! A short run of the fuzzer, tests of the fuzzer itself, and the programs that it has found faulty.

mod found;
mod fuzzer;
mod rounds;
