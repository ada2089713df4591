//! `eyrie cache`.

use clap::Args;
use serde_json::json;

use crate::cache::Folder;
use crate::failure::{Failure, Result};
use crate::flags::ReportFlags;
use crate::terminal::{count, print, size};

#[derive(Args)]
#[command(after_help = "Examples:
  eyrie cache
  eyrie cache --clear
  EYRIE_CACHE_DIR=/scratch/eyrie EYRIE_CACHE_LIMIT=20GB eyrie cache --json")]
pub struct Flags {
    /// Remove every module
    #[arg(long)]
    clear: bool,

    #[command(flatten)]
    report: ReportFlags,
}

pub fn execute(flags: &Flags) -> Result<()> {
    let folder = Folder::of_user()?;
    let (verb, entries) = match flags.clear {
        true => ("clear", folder.clear()),
        false => ("read", folder.entries()),
    };
    let entries = entries.map_err(|cause| Failure::io(verb, &folder.path, cause))?;
    let bytes: u64 = entries.iter().map(|entry| entry.bytes).sum();
    let (path, modules) = (folder.path.display(), count(entries.len(), "module"));
    if flags.report.json {
        return print(json!({
            "folder": path.to_string(),
            "modules": entries.len(),
            "bytes": bytes,
            "limit_bytes": folder.limit,
            "cleared": flags.clear,
        }));
    }
    let (bytes, limit) = (size(bytes as usize), size(folder.limit as usize));
    print(match flags.clear {
        true => format!("removed {modules} from {path}: {bytes}"),
        false => format!("{modules} in {path}: {bytes} of at most {limit}"),
    })
}
