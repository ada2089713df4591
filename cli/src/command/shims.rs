//! `eyrie shims`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap::Args;

use crate::failure::{Failure, Result};
use crate::installation;
use crate::iree::TOOLS;
use crate::terminal::print;

#[derive(Args)]
#[command(after_help = "Examples:
  eyrie shims ~/.local/bin")]
pub struct Flags {
    /// The folder for the links, which is made if need be. Put it first on PATH
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn execute(Flags { folder }: &Flags) -> Result<()> {
    let program =
        installation::command().map_err(|cause| Failure::io("find", "eyrie".as_ref(), cause))?;
    let links = TOOLS.map(|tool| folder.join(tool.name).with_extension(env::consts::EXE_EXTENSION));
    // A link to some eyrie is an earlier shim. Anything else may be IREE's own tool.
    let is_shim = |link: &Path| {
        fs::read_link(link)
            .is_ok_and(|to| to == program || to.file_stem() == Some("eyrie".as_ref()))
    };
    let in_the_way = |link: &&PathBuf| link.symlink_metadata().is_ok() && !is_shim(link);
    if let Some(link) = links.iter().find(in_the_way) {
        return Err(Failure::invalid(format!(
            "{} exists and is not a link to eyrie; remove it, or choose another folder",
            link.display()
        )));
    }
    fs::create_dir_all(folder).map_err(|cause| Failure::io("make", folder, cause))?;
    for link in &links {
        replace(link, &program).map_err(|cause| Failure::io("write", link, cause))?;
        print(link.display())?;
    }
    Ok(())
}

fn replace(link: &Path, program: &Path) -> io::Result<()> {
    if link.is_symlink() {
        fs::remove_file(link)?;
    }
    #[cfg(unix)]
    return std::os::unix::fs::symlink(program, link);
    #[cfg(not(unix))]
    return fs::hard_link(program, link);
}
