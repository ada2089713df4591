//! The `eyrie` binary, run as a user runs it, on files in a folder of the test's own.

mod bench;
mod cache;
mod check;
mod containers;
mod hub;
mod inputs;
mod iree;
mod layers;
#[cfg(unix)]
mod manual;
mod mock_hub;
mod models;
mod modules;
mod native;
mod onnx;
mod ordinary;
mod outputs;
mod parameters;
mod portable;
mod profile;
mod repeatable;
mod reports;
mod sandbox;
mod taps;
mod transform;
mod verify;
