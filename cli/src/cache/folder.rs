//! The cache's files: entries, the locks of those being compiled, and what killed writers left.

use std::fs::{self, DirBuilder, DirEntry, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use std::{env, io};

use blake3::Hash;
use eyrie_compiler::Compiled;
use eyrie_runtime::Module;

use super::Entry;
use crate::failure::{Failure, Result};
use crate::progress;

const LIMIT_VARIABLE: &str = "EYRIE_CACHE_LIMIT";
const DEFAULT_LIMIT: u64 = 4 << 30;
/// How the names of locks and of unfinished files begin.
const TEMPORARY: &str = ".eyrie-";
/// A temporary file that has not grown for this long has lost its writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub struct Folder {
    pub path: PathBuf,
    /// The most bytes that the entries may take together.
    pub limit: u64,
}

/// A file in the folder.
pub struct Listed {
    pub path: PathBuf,
    pub bytes: u64,
    pub used: SystemTime,
}

/// The right to compile an entry. The system takes it back from a process that is killed.
pub struct Turn {
    path: PathBuf,
    _locked: File,
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Folder {
    pub fn of_user() -> Result<Self> {
        let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
        let path = setting("EYRIE_CACHE_DIR").map(PathBuf::from);
        let path = path.or_else(|| Some(dirs::cache_dir()?.join("eyrie")));
        // Nothing can be made there, so a user without a home is told what to set.
        let path = path.map_or("/dev/null/$EYRIE_CACHE_DIR".into(), |path| {
            std::path::absolute(&path).unwrap_or(path)
        });
        let limit = setting(LIMIT_VARIABLE).map_or(Ok(DEFAULT_LIMIT), |text| {
            parse_size::parse_size(text.to_string_lossy().trim()).map_err(|_| {
                Failure::invalid(format!("{LIMIT_VARIABLE}={text:?}: write a size, as in 10GB"))
            })
        })?;
        Ok(Self { path, limit })
    }

    fn entry(&self, key: &Hash) -> PathBuf {
        self.path.join(format!("{key}.eyr"))
    }

    /// The entry, unless it is absent or damaged.
    pub(super) fn reuse(&self, key: &Hash) -> Option<Entry> {
        let path = self.entry(key);
        let module = Module::load(&path).ok()?;
        module.verify().ok()?;
        // Entries are evicted by this time. A cache that is read-only is still of use.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(Entry { path, module, is_reused: true })
    }

    /// Waits for any process that is compiling the same entry.
    pub(super) fn take_turn(&self, key: &Hash) -> io::Result<Turn> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.path)?;
        let path = self.path.join(format!("{TEMPORARY}{key}.lock"));
        let file = File::create(&path)?;
        // Where files cannot be locked, both compile, and write equal files.
        let _ = progress::waiting("for another process that compiles this model", || file.lock());
        Ok(Turn { path, _locked: file })
    }

    pub(super) fn store(&self, key: &Hash, compiled: &Compiled) -> io::Result<Entry> {
        let path = self.entry(key);
        eyrie_runtime::internal::write_atomically(&path, |out| compiled.write(out))?;
        let module = Module::load(&path).map_err(io::Error::other)?;
        self.evict(key)?;
        Ok(Entry { path, module, is_reused: false })
    }

    /// The modules, the most recently used first.
    pub fn entries(&self) -> io::Result<Vec<Listed>> {
        self.list(|name| name.strip_suffix(".eyr").is_some_and(|key| Hash::from_hex(key).is_ok()))
    }

    /// Removes every module, and gives those that it removed.
    pub fn clear(&self) -> io::Result<Vec<Listed>> {
        let entries = self.entries()?;
        entries.iter().chain(&self.abandoned()?).try_for_each(remove)?;
        Ok(entries)
    }

    /// Removes the least recently used entries until the rest fit. `newest` stays whatever its
    /// size, since its path is about to be used.
    fn evict(&self, newest: &Hash) -> io::Result<()> {
        let (newest, mut entries) = (self.entry(newest), self.entries()?);
        entries.sort_by_key(|entry| entry.path != newest);
        let mut total = 0;
        entries.retain(|entry| {
            total += entry.bytes;
            total > self.limit && entry.path != newest
        });
        entries.iter().chain(&self.abandoned()?).try_for_each(remove)
    }

    fn abandoned(&self) -> io::Result<Vec<Listed>> {
        let mut files = self.list(|name| name.starts_with(TEMPORARY))?;
        files.retain(|file| file.used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER));
        Ok(files)
    }

    fn list(&self, is_wanted: impl Fn(&str) -> bool) -> io::Result<Vec<Listed>> {
        let describe = |file: DirEntry| {
            file.file_name().to_str().filter(|name| is_wanted(name))?;
            let metadata = file.metadata().ok()?;
            Some(Listed {
                path: file.path(),
                bytes: metadata.len(),
                used: metadata.modified().ok()?,
            })
        };
        let mut files = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            files => files?.flatten().filter_map(describe).collect(),
        };
        files.sort_by_key(|file| std::cmp::Reverse(file.used));
        Ok(files)
    }
}

fn remove(file: &Listed) -> io::Result<()> {
    match fs::remove_file(&file.path) {
        // Another process was quicker.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eviction_takes_old_entries_and_abandoned_files_only() {
        let folder = tempfile::tempdir().unwrap();
        let entry = |n: u8| format!("{}.eyr", blake3::hash(&[n]));
        let files = [
            (entry(0), 0, true),
            (entry(1), 3, false),
            (entry(2), 2, true),
            ("mine.eyr".into(), 9, true),
            (".eyrie-writing".into(), 0, true),
            (".eyrie-killed".into(), 2, false),
        ];
        for (name, hours, _) in &files {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(100).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_hours(*hours)).unwrap();
        }
        Folder { path: folder.path().into(), limit: 250 }.evict(&blake3::hash(&[0])).unwrap();
        for (name, _, stays) in files {
            assert_eq!(folder.path().join(&name).exists(), stays, "{name}");
        }
    }
}
