//! Where this copy of eyrie is, which is the running program unless another program carries it.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, io};

/// The files that stand for eyrie. Each is the running program by default.
#[derive(Debug, Default)]
pub struct Installation {
    /// What `eyrie shims` links to.
    pub command: Option<PathBuf>,
    /// The file that holds the compiler. Cached modules are not reused once it has changed.
    pub code: Option<PathBuf>,
}

static CURRENT: OnceLock<Installation> = OnceLock::new();

pub fn set(installation: Installation) {
    CURRENT.get_or_init(|| installation);
}

pub fn command() -> io::Result<PathBuf> {
    CURRENT.get().and_then(|it| it.command.clone()).map_or_else(env::current_exe, Ok)
}

pub fn code() -> io::Result<PathBuf> {
    CURRENT.get().and_then(|it| it.code.clone()).map_or_else(env::current_exe, Ok)
}
