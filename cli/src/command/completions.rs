//! `eyrie completions`.

use clap::{Args, CommandFactory};
use clap_complete::aot::{Shell, generate};

use crate::failure::Result;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  eyrie completions bash > ~/.local/share/bash-completion/completions/eyrie
  eyrie completions zsh > ~/.zfunc/_eyrie
  eyrie completions fish > ~/.config/fish/completions/eyrie.fish")]
pub struct Flags {
    /// The shell that will read the script
    shell: Shell,
}

pub fn execute(flags: &Flags) -> Result<()> {
    // The generator would panic at a closed pipe.
    let mut script = Vec::new();
    generate(flags.shell, &mut crate::Command::command(), "eyrie", &mut script);
    terminal::write(|out| out.write_all(&script))
}
