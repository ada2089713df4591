//! The `eyrie` binary, run as a user runs it, on files in a folder of the test's own.

mod bench;
mod check;
mod containers;
mod inputs;
mod iree;
mod manual;
mod models;
mod modules;
mod native;
mod onnx;
mod outputs;
mod parameters;
mod portable;
mod profile;
mod sandbox;
mod transform;
