//! The `eyrie` command. `docs/cli.md` is its manual.

mod cache;
mod call;
mod command;
mod failure;
mod flags;
mod iree;
mod panics;
mod profile;
mod program;
mod terminal;
mod tune;
mod values;

use std::process::ExitCode;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};

use crate::command::{bench, check, compile, inspect, run, shims};
use crate::failure::{Failure, Result};

/// Compiles machine-learning models to native code, and runs them.
#[derive(Parser)]
#[command(name = "eyrie", version, max_term_width = 100, after_help = EXAMPLES)]
enum Command {
    /// Compile a model into a module
    Compile(compile::Flags),
    /// Call a function, and print, write or check its results
    Run(run::Flags),
    /// Measure how long a call takes
    Bench(bench::Flags),
    /// Show where a call's time goes, against this machine's roofline
    Profile(command::profile::Flags),
    /// Search for faster tile sizes on this machine, and write them as a transform script
    Tune(command::tune::Flags),
    /// Run the tests in self-checking files
    Check(check::Flags),
    /// Show signatures, targets and sizes, or what a model uses that is unsupported
    Inspect(inspect::Flags),
    /// Make links by which eyrie stands in for iree-compile, iree-run-module and their kin
    Shims(shims::Flags),
}

const EXAMPLES: &str = "Examples:
  eyrie compile model.onnx -o model.eyr
  eyrie run model.eyr --input=@x.npy --output=@y.npy
  eyrie run model.onnx --input='x=2x2xf32=1 2 3 4'
  eyrie bench model.onnx --dim batch=8";

impl Command {
    fn execute(&self) -> Result<()> {
        match self {
            Self::Compile(flags) => compile::execute(flags),
            Self::Run(flags) => run::execute(flags),
            Self::Bench(flags) => bench::execute(flags),
            Self::Profile(flags) => command::profile::execute(flags),
            Self::Tune(flags) => command::tune::execute(flags),
            Self::Check(flags) => check::execute(flags),
            Self::Inspect(flags) => inspect::execute(flags),
            Self::Shims(flags) => shims::execute(flags),
        }
    }
}

fn parse() -> Result<Command> {
    Command::try_parse().map_err(|error| match error.get(ContextKind::InvalidArg) {
        // clap would name them only below the first line.
        Some(missing) if error.kind() == ErrorKind::MissingRequiredArgument => {
            Failure::invalid(format!("the command needs {missing}; see --help"))
        }
        _ => error.exit(),
    })
}

fn execute() -> Result<()> {
    let mut words = std::env::args_os();
    match words.next().as_ref().and_then(iree::Tool::called_as) {
        Some(tool) => tool.execute(words),
        None => parse()?.execute(),
    }
}

fn main() -> ExitCode {
    let status = match panics::contain(execute) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            terminal::report("error", &failure);
            ExitCode::from(failure.status as u8)
        }
    };
    terminal::close();
    status
}
