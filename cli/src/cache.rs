//! Keeps the modules that `run` and `bench` compile, so that a model is compiled once.
//!
//! An entry is named by a hash of all that went into it, and arrives by a rename. So processes
//! need no lock: two that compile the same model write equal files, and either may win.

use std::fs::{self, DirBuilder, DirEntry, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io};

use eyrie_compiler::{Compiled, Model, Options, Target};
use eyrie_runtime::Module;

use crate::failure::Result;
use crate::flags::announce_fallback;
use crate::terminal::report;

const MOST_BYTES: u64 = 4 << 30;
/// A temporary file that has not grown for this long has lost its writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// The model's module. Trouble with the cache costs time, and never fails the command.
pub fn compile(model: &Model, options: &Options) -> Result<Module> {
    let (Some(folder), Some(files)) = (folder().filter(|_| !options.may_print()), model.files()?)
    else {
        announce_fallback(options);
        return Ok(model.compile(options)?.to_module()?);
    };
    let entry = key(&files, options).map(|key| folder.join(format!("{key}.eyr")));
    if let Some(module) = entry.as_deref().ok().and_then(reuse) {
        return Ok(module);
    }
    if announce_fallback(options) {
        // It is kept under its own key, so that installing LLVM takes effect.
        return compile(model, &options.clone().target(Target::Portable));
    }
    let compiled = model.compile(options)?;
    match entry.and_then(|entry| store(&compiled, &folder, &entry)) {
        Ok(module) => Ok(module),
        Err(cause) => {
            report("warning", format!("cannot keep the module in {}: {cause}", folder.display()));
            Ok(compiled.to_module()?)
        }
    }
}

fn folder() -> Option<PathBuf> {
    let chosen = env::var_os("EYRIE_CACHE_DIR").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("eyrie")))
}

fn key(files: &[PathBuf], options: &Options) -> io::Result<blake3::Hash> {
    let binary = env::current_exe()?.metadata()?;
    let build = (env!("CARGO_PKG_VERSION"), binary.len(), binary.modified()?);
    let cpu = (env::consts::ARCH, eyrie_hal_cpu::host_features());
    // Such as the choice of LLVM.
    let is_ours = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b"EYRIE_");
    let mut settings: Vec<_> = env::vars_os().filter(|(name, _)| is_ours(name)).collect();
    settings.sort();
    let contents = files
        .iter()
        .map(|file| Ok(blake3::Hasher::new().update_reader(File::open(file)?)?.finalize()));
    let contents = contents.collect::<io::Result<Vec<_>>>()?;
    Ok(blake3::hash(format!("{build:?} {cpu:?} {settings:?} {options:?} {contents:?}").as_bytes()))
}

/// The module in an entry, unless that is absent or damaged.
fn reuse(entry: &Path) -> Option<Module> {
    let module = Module::load(entry).ok()?;
    module.verify().ok()?;
    // Entries are evicted by this time. A cache that is read-only is still of use.
    let _ = File::open(entry).and_then(|file| file.set_modified(SystemTime::now()));
    Some(module)
}

fn store(compiled: &Compiled, folder: &Path, entry: &Path) -> io::Result<Module> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    compiled.save(entry).map_err(io::Error::other)?;
    let module = Module::load(entry).map_err(io::Error::other)?;
    evict(folder, MOST_BYTES)?;
    Ok(module)
}

/// Removes the least recently used entries until the rest fit, and what killed writers left.
/// Other files are not the cache's to remove.
fn evict(folder: &Path, most_bytes: u64) -> io::Result<()> {
    let describe = |file: DirEntry| {
        let metadata = file.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), file.file_name().into_string().ok()?))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort();
    let mut kept = 0;
    for (used, bytes, name) in files.into_iter().rev() {
        let is_entry =
            name.strip_suffix(".eyr").is_some_and(|key| blake3::Hash::from_hex(key).is_ok());
        let is_abandoned =
            name.starts_with(".eyrie-") && used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER);
        if is_entry && kept + bytes <= most_bytes {
            kept += bytes;
        } else if is_entry || is_abandoned {
            // Another process may have been quicker.
            let _ = fs::remove_file(folder.join(name));
        }
    }
    Ok(())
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
        evict(folder.path(), 250).unwrap();
        for (name, _, stays) in files {
            assert_eq!(folder.path().join(&name).exists(), stays, "{name}");
        }
    }

    #[test]
    fn the_key_follows_contents_and_options_but_not_names() {
        let folder = tempfile::tempdir().unwrap();
        let key = |files: [(&str, &str); 2], options: &Options| {
            let paths = files.map(|(name, content)| {
                fs::write(folder.path().join(name), content).unwrap();
                folder.path().join(name)
            });
            key(&paths, options).unwrap()
        };
        let plain = Options::default();
        let first = key([("a", "graph"), ("b", "weights")], &plain);
        assert_eq!(first, key([("c", "graph"), ("d", "weights")], &plain));
        assert_ne!(first, key([("a", "graph"), ("b", "weighty")], &plain));
        assert_ne!(first, key([("a", "graphw"), ("b", "eights")], &plain));
        let scripted =
            |text| key([("a", "graph"), ("b", "weights")], &plain.clone().transform("s", text));
        assert_ne!(scripted("one"), scripted("other"));
        let (weights, precision) = (eyrie_compiler::Weights::Int8, eyrie_compiler::Precision::Bf16);
        for rounded in [plain.clone().weights(weights), plain.clone().precision(precision)] {
            assert_ne!(first, key([("a", "graph"), ("b", "weights")], &rounded));
        }
        assert_ne!(first, key([("a", "graph"), ("b", "weights")], &plain.dim("batch", 1)));
    }
}
