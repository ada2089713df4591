//! The hash of all that goes into a module.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use eyrie_compiler::Options;
use eyrie_compiler::internal::{ModelExt, llvm_candidates};

use crate::failure::{Failure, Result};
use crate::installation;
use crate::source::Source;

/// A file's length, and when it was written.
type Stamp = Option<(u64, SystemTime)>;

pub struct Key {
    pub hash: blake3::Hash,
    /// The model's files, as they were before they were hashed.
    files: Vec<(PathBuf, Stamp)>,
}

impl Key {
    /// `None` if the model's bytes or eyrie's own build cannot be told.
    pub fn new(source: &Source, options: &Options) -> Result<Option<Self>> {
        let files = source.model.files()?.unwrap_or_default();
        let Some(build) = installation::code().ok().and_then(|code| stamp(&code)) else {
            return Ok(None);
        };
        let stamps = Vec::from_iter(files.iter().map(|file| (file.clone(), stamp(file))));
        let contents = files.iter().map(|it| hash(it).map_err(|why| Failure::io("read", it, why)));
        let contents = contents.chain(source.piped.map(Ok)).collect::<Result<Vec<_>>>()?;

        let build = (env!("CARGO_PKG_VERSION"), build);
        let cpu = (env::consts::ARCH, eyrie_hal_cpu::host_features());
        // By its files, since loading it to ask for its version takes longer than most calls.
        let llvm = Vec::from_iter(llvm_candidates().map(|file| (stamp(&file), file)));
        let matters =
            |name: &[u8]| name.starts_with(b"EYRIE_") && !name.starts_with(b"EYRIE_CACHE_");
        let mut settings =
            Vec::from_iter(env::vars_os().filter(|it| matters(it.0.as_encoded_bytes())));
        settings.sort();
        let all = format!("{build:?} {cpu:?} {llvm:?} {settings:?} {options:?} {contents:?}");
        Ok((!contents.is_empty())
            .then(|| Self { hash: blake3::hash(all.as_bytes()), files: stamps }))
    }

    /// Whether the model's files are still those that were hashed.
    pub fn still_holds(&self) -> bool {
        self.files.iter().all(|(file, then)| stamp(file) == *then)
    }
}

fn stamp(file: &Path) -> Stamp {
    let metadata = file.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn hash(file: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(file)?)?.finalize())
}

#[cfg(test)]
mod tests {
    use eyrie_compiler::{Precision, Target, Weights};

    use super::*;
    use crate::source::Input;

    #[test]
    fn it_follows_contents_and_options_but_not_names() {
        let folder = tempfile::tempdir().unwrap();
        let key = |name: &str, text: &str, options: &Options| {
            std::fs::write(folder.path().join(name), text).unwrap();
            Key::new(&Source::open(&folder.path().join(name)).unwrap(), options).unwrap().unwrap()
        };
        let (text, plain) = ("module {}", Options::default);
        let first = key("a", text, &plain());
        assert_eq!(first.hash, key("b", text, &plain()).hash);
        let piped = Input::Piped(text.into()).into_model().unwrap();
        assert_eq!(first.hash, Key::new(&piped, &plain()).unwrap().unwrap().hash);

        let options = [
            plain().transform("s", "one"),
            plain().transform("s", "other"),
            plain().weights(Weights::Int8),
            plain().precision(Precision::Bf16),
            plain().target(Target::Portable),
            plain().dim("batch", 1),
            plain(),
        ];
        let hashes = options.iter().map(|options| key("b", text, options).hash);
        assert_eq!(std::collections::HashSet::<_>::from_iter(hashes).len(), options.len());

        assert!(first.still_holds());
        assert_ne!(first.hash, key("a", "module { }", &plain()).hash);
        assert!(!first.still_holds());
    }
}
