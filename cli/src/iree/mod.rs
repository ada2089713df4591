//! Standing in for IREE's tools, when called by one of their names. `docs/iree.md` is the manual.
//!
//! Each translates its flags into those of an eyrie command, and prints what IREE's tool prints.

mod arguments;
mod benchmark;
mod check;
mod compile;
mod invoke;
mod print;
mod report;
mod run;

use std::ffi::OsString;
use std::path::Path;

use self::arguments::Arguments;
use crate::failure::Result;
use crate::terminal::print;

pub struct Tool {
    pub name: &'static str,
    usage: &'static str,
    main: fn(Arguments) -> Result<()>,
}

pub const TOOLS: [Tool; 4] = [
    Tool { name: "iree-compile", usage: compile::USAGE, main: compile::execute },
    Tool { name: "iree-run-module", usage: run::USAGE, main: run::execute },
    Tool { name: "iree-benchmark-module", usage: benchmark::USAGE, main: benchmark::execute },
    Tool { name: "iree-check-module", usage: check::USAGE, main: check::execute },
];

impl Tool {
    /// The tool whose name the program was started by.
    pub fn called_as(program: &OsString) -> Option<&'static Self> {
        let name = Path::new(program).file_stem()?;
        TOOLS.iter().find(|tool| name == tool.name)
    }

    pub fn execute(&self, words: impl Iterator<Item = OsString>) -> Result<()> {
        let mut arguments = Arguments::parse(words)?;
        let title = format!("eyrie {}, standing in for {}", env!("CARGO_PKG_VERSION"), self.name);
        if arguments.switch("help")? || arguments.switch("h")? {
            print(format_args!("{title}\n\nUsage: {} {}", self.name, self.usage))
        } else if arguments.switch("version")? {
            print(title)
        } else {
            (self.main)(arguments)
        }
    }
}
