//! The `eyrie` command. `docs/cli.md` is its manual.
//!
//! Internal to eyrie: it is a library so that the Python package can carry the command too.

mod cache;
mod call;
mod command;
mod failure;
mod flags;
mod hub;
mod installation;
mod iree;
mod panics;
mod profile;
mod program;
mod progress;
#[cfg(test)]
mod snapshot;
mod source;
mod terminal;
mod tune;
mod values;
mod verify;

use std::ffi::OsString;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};

use crate::command::{bench, check, compile, inspect, run, shims};
use crate::failure::{Failure, Result};
pub use crate::installation::Installation;

/// Compiles machine-learning models to native code, and runs them.
#[derive(Parser)]
#[command(name = "eyrie", version, max_term_width = 100, after_help = EXAMPLES)]
enum Command {
    /// Compile a model into a module
    Compile(compile::Flags),
    /// Call a function, and print, write or check its results
    Run(run::Command),
    /// Measure how long a call takes
    Bench(bench::Flags),
    /// Show where a call's time goes, against this machine's roofline
    Profile(command::profile::Flags),
    /// Search for faster tile sizes on this machine, and write them as a transform script
    Tune(command::tune::Flags),
    /// Compare a compiled model with the reference interpreter, and find the node that differs
    Verify(command::verify::Flags),
    /// Run the tests in self-checking files
    Check(check::Flags),
    /// Show signatures, targets and sizes, or what a model uses that is unsupported
    Inspect(inspect::Flags),
    /// List the devices that can be used here, and why the others cannot
    Devices(command::devices::Flags),
    /// Make links by which eyrie stands in for iree-compile, iree-run-module and their kin
    Shims(shims::Flags),
    /// Show or clear the cache of compiled modules
    Cache(command::cache::Flags),
    /// Print a script that lets a shell complete eyrie's commands and flags
    Completions(command::completions::Flags),
}

const EXAMPLES: &str = "Examples:
  eyrie compile model.onnx -o model.eyr
  eyrie run model.eyr --input=@x.npy --output=@y.npy
  eyrie run model.onnx --input='x=2x2xf32=1 2 3 4'
  eyrie bench hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx --dim sequence_length=128";

impl Command {
    fn execute(&self) -> Result<()> {
        match self {
            Self::Compile(flags) => compile::execute(flags),
            Self::Run(flags) => run::execute(flags),
            Self::Bench(flags) => bench::execute(flags),
            Self::Profile(flags) => command::profile::execute(flags),
            Self::Tune(flags) => command::tune::execute(flags),
            Self::Verify(flags) => command::verify::execute(flags),
            Self::Check(flags) => check::execute(flags),
            Self::Inspect(flags) => inspect::execute(flags),
            Self::Devices(flags) => command::devices::execute(flags),
            Self::Shims(flags) => shims::execute(flags),
            Self::Cache(flags) => command::cache::execute(flags),
            Self::Completions(flags) => command::completions::execute(flags),
        }
    }
}

/// What to make of words that are no command to execute.
fn refuse(error: &clap::Error) -> Result<()> {
    match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::DisplayHelp | ErrorKind::DisplayVersion, _) => {
            // The reader may have gone.
            let _ = error.print();
            Ok(())
        }
        (ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand, _) => {
            Err(Failure::invalid(format!("a command is needed\n\n{error}")))
        }
        // clap would name them only below the first line.
        (ErrorKind::MissingRequiredArgument, Some(missing)) => {
            Err(Failure::invalid(format!("the command needs {missing}; see --help")))
        }
        _ => Err(Failure::invalid(error.to_string().trim_start_matches("error: ").trim_end())),
    }
}

fn execute(words: &[OsString]) -> Result<()> {
    match words.first().and_then(iree::Tool::called_as) {
        Some(tool) => tool.execute(words[1..].iter().cloned()),
        None => Command::try_parse_from(words).map_or_else(|why| refuse(&why), |it| it.execute()),
    }
}

/// Runs the command that `words` spell, the program's name first, and gives its exit status.
///
/// It replaces the panic hook, so it should have the process to itself.
pub fn main(words: impl IntoIterator<Item = OsString>, installation: Installation) -> u8 {
    installation::set(installation);
    let words = Vec::from_iter(words);
    let status = panics::contain(|| execute(&words)).err().map_or(0, |failure| {
        // Taken from the words, since it may be they that did not parse.
        let has = |flag| words.iter().any(|word| word == flag);
        if !(has("--json") && has("--quiet-errors")) {
            terminal::report("error", &failure);
        }
        if has("--json") {
            let _ = terminal::print(failure.to_json());
        }
        failure.status as u8
    });
    terminal::close();
    status
}
