//! The `eyrie` binary.

use std::process::ExitCode;

fn main() -> ExitCode {
    eyrie_cli::main(std::env::args_os(), eyrie_cli::Installation::default()).into()
}
