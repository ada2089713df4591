//! Keeps the README and the manual true. `docs/testing.md` says what a page may hold.

mod commands;
mod elsewhere;
mod names;
mod page;
mod references;

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::repository;

fn read(path: impl AsRef<Path>) -> String {
    let path = repository().join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// What a folder of the repository holds, but for hidden files and what a build leaves.
fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let names = fs::read_dir(repository().join(&folder)).unwrap();
    let names = names.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names = names.filter(|name| !name.starts_with(['.', '_']) || name.ends_with(".py"));
    let mut paths = Vec::from_iter(names.map(|name| folder.as_ref().join(name)));
    paths.retain(|path| !repository().join(path).join("CACHEDIR.TAG").exists());
    paths.sort();
    paths
}

/// The files at or below `path` that have one of `extensions`.
fn files(path: impl AsRef<Path>, extensions: &[&str]) -> Vec<PathBuf> {
    let path = path.as_ref();
    if repository().join(path).is_dir() {
        return entries(path).iter().flat_map(|entry| files(entry, extensions)).collect();
    }
    let is_wanted = path.extension().is_some_and(|own| extensions.iter().any(|it| own == *it));
    let is_wanted = is_wanted && repository().join(path).exists();
    Vec::from_iter(is_wanted.then(|| path.to_owned()))
}

/// Fails with every fault, so that one run shows all that a change has outdated.
#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}
