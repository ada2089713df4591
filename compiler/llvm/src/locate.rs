//! Finds libLLVM, once for the process.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, iter};

use crate::library::Library;
use crate::{Error, Result};

/// Names the library or its folder, or is `none`.
const VARIABLE: &str = "EYRIE_LLVM";

const SYSTEM_FOLDERS: &[&str] = &[
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib/riscv64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/lib",
    "/opt/homebrew/opt/llvm/lib",
    "/usr/local/opt/llvm/lib",
    "/opt/local/lib",
];

pub fn library() -> Result<&'static Library> {
    static LIBRARY: LazyLock<Result<Library>> = LazyLock::new(find);
    LIBRARY.as_ref().map_err(Error::clone)
}

fn find() -> Result<Library> {
    let context = match chosen() {
        Some(path) if path == Path::new("none") => format!("{VARIABLE} is `none`"),
        Some(path) => format!("{VARIABLE} is `{}`", path.display()),
        None => format!(
            "none was found beside eyrie, in the Rust toolchain or in the system's folders; \
             install LLVM, or set {VARIABLE} to the library's path"
        ),
    };
    open_first(candidates(), context)
}

fn chosen() -> Option<PathBuf> {
    env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The files that are tried as libLLVM, in order. None of them is opened.
pub fn candidates() -> Box<dyn Iterator<Item = PathBuf>> {
    match chosen() {
        None => Box::new(usual_folders().flat_map(|folder| libraries_in(&folder))),
        Some(path) if path == Path::new("none") => Box::new(iter::empty()),
        Some(path) if path.is_dir() => Box::new(libraries_in(&path).into_iter()),
        Some(path) => Box::new(iter::once(path)),
    }
}

/// Opens the first candidate that serves. The error is `context`, and why each was passed over.
fn open_first(candidates: impl IntoIterator<Item = PathBuf>, context: String) -> Result<Library> {
    let mut message = context;
    for path in candidates {
        match Library::open(&path) {
            Ok(library) => return Ok(library),
            Err(reason) => message += &format!("\n  {}: {reason}", path.display()),
        }
    }
    Err(Error::NoLibrary(message))
}

fn usual_folders() -> impl Iterator<Item = PathBuf> {
    let beside = env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
    let toolchain = iter::once_with(|| {
        let output = Command::new("rustc").args(["--print", "sysroot"]).output().ok()?;
        let root = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
        Some(Path::new(root.trim()).join("lib"))
    });
    beside.into_iter().chain(toolchain.flatten()).chain(system_folders())
}

fn system_folders() -> Vec<PathBuf> {
    if !cfg!(windows) {
        return SYSTEM_FOLDERS.iter().map(PathBuf::from).collect();
    }
    let installed =
        env::var_os("ProgramFiles").map(|root| Path::new(&root).join("LLVM").join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    installed.into_iter().chain(env::split_paths(&path).filter(|it| it.is_absolute())).collect()
}

/// The newest first.
fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter_map(|entry| Some((version_in(entry.file_name().to_str()?)?, entry.path())))
        .collect();
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

/// The version in the name of a shared libLLVM, or 0 if the name has none.
fn version_in(name: &str) -> Option<u32> {
    // What LLVM's own installer for Windows has of it.
    let name = if name == "LLVM-C.dll" { "libLLVM.dll" } else { name };
    let rest = name.strip_prefix("libLLVM").filter(|rest| rest.starts_with(['-', '.']))?;
    let version = rest.split(['-', '.']).find_map(|part| part.parse().ok());
    rest.split('.').any(|part| matches!(part, "so" | "dylib" | "dll")).then(|| version.unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_shared_libraries_are_candidates() {
        assert_eq!(version_in("libLLVM.so.22.1-rust-1.95.0-stable"), Some(22));
        assert_eq!(version_in("libLLVM-15.so.1"), Some(15));
        assert_eq!(version_in("libLLVM.dylib"), Some(0));
        assert_eq!(version_in("LLVM-C.dll"), Some(0));
        assert_eq!(version_in("libLLVM-21.dll"), Some(21));
        assert_eq!(version_in("libLLVMCore.a"), None);
        assert_eq!(version_in("libLLVMSPIRVLib.so.15"), None);
    }

    #[test]
    fn a_file_that_is_no_library_is_named() {
        let error = open_first([PathBuf::from("./Cargo.toml")], "asked for".into()).err().unwrap();
        assert!(error.to_string().starts_with("no usable libLLVM: asked for\n  ./Cargo.toml: "));
    }
}
