//! One module for each command: its flags, and what it does with them.

pub mod bench;
pub mod cache;
pub mod check;
pub mod compile;
pub mod completions;
pub mod devices;
pub mod inspect;
pub mod profile;
pub mod run;
pub mod shims;
pub mod tune;
pub mod verify;
