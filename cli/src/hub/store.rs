//! One repository in the hub's cache, laid out and locked as the hub's own client does it.
//!
//! `refs/REVISION` holds a commit, and `snapshots/COMMIT/PATH` is a link to `blobs/TAG`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use eyrie_runtime::internal::write_atomically;
use ring::digest::{Context, SHA256};

use super::client::Remote;
use super::name::{Name, is_commit};
use crate::progress;

pub struct Store {
    folder: PathBuf,
    locks: PathBuf,
}

impl Store {
    pub fn new(cache: &Path, name: &Name) -> Self {
        let folder = format!("models--{}", name.repository.replace('/', "--"));
        Self { folder: cache.join(&folder), locks: cache.join(".locks").join(folder) }
    }

    /// The commit that a revision was when it was last fetched.
    pub fn commit_of(&self, revision: &str) -> Option<String> {
        if is_commit(revision) {
            return Some(revision.to_owned());
        }
        let commit = fs::read_to_string(self.folder.join("refs").join(revision)).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| is_commit(commit))
    }

    pub fn remember(&self, revision: &str, commit: &str) -> io::Result<()> {
        if self.commit_of(revision).is_some_and(|known| known == commit) {
            return Ok(());
        }
        let path = self.folder.join("refs").join(revision);
        make_folder_of(&path)?;
        write_atomically(&path, |out| out.write_all(commit.as_bytes()))
    }

    pub fn snapshot(&self, commit: &str, path: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit).join(path)
    }

    /// Puts a file in its snapshot. Unless the content is there already, `download` appends it to
    /// what an earlier attempt left.
    pub fn keep(
        &self,
        path: &str,
        remote: &Remote,
        download: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        let link = self.snapshot(&remote.commit, path);
        if link.is_file() {
            return Ok(link);
        }
        let blob = self.folder.join("blobs").join(&remote.tag);
        let lock = self.locks.join(&remote.tag).with_extension("lock");
        [&link, &blob, &lock].into_iter().try_for_each(|path| make_folder_of(path))?;
        let lock = File::create(lock)?;
        progress::waiting("for another process that downloads this file", || lock.lock())?;
        if !blob.is_file() {
            let partial = blob.with_extension("incomplete");
            let file = File::options().create(true).append(true).open(&partial)?;
            download(&file)?;
            if !is_whole(&partial, remote)? {
                fs::remove_file(&partial)?;
                return Err(io::Error::other("the download was damaged; try again"));
            }
            file.sync_all()?;
            fs::rename(partial, &blob)?;
        }
        if !link.is_file() {
            // It may be a link whose blob was deleted.
            let _ = fs::remove_file(&link);
            #[cfg(unix)]
            std::os::unix::fs::symlink(
                format!("{}blobs/{}", "../".repeat(1 + path.split('/').count()), remote.tag),
                &link,
            )?;
            #[cfg(not(unix))]
            fs::hard_link(&blob, &link)?;
        }
        Ok(link)
    }
}

fn make_folder_of(path: &Path) -> io::Result<()> {
    let Some(folder) = path.parent() else { return Ok(()) };
    fs::create_dir_all(folder).map_err(|cause| {
        io::Error::new(cause.kind(), format!("cannot make {}: {cause}", folder.display()))
    })
}

/// Whether a file has the size that the hub gave, and the hash, if the tag is one.
fn is_whole(path: &Path, remote: &Remote) -> io::Result<bool> {
    let length = path.metadata()?.len();
    if remote.bytes.is_some_and(|bytes| bytes != length) {
        return Ok(false);
    }
    if remote.tag.len() != 2 * SHA256.output_len() {
        return Ok(true);
    }
    let mut file = BufReader::with_capacity(1 << 20, File::open(path)?);
    let mut hash = Context::new(&SHA256);
    while let block @ [_, ..] = file.fill_buf()? {
        let length = block.len();
        hash.update(block);
        file.consume(length);
    }
    let digits = String::from_iter(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")));
    Ok(digits.eq_ignore_ascii_case(&remote.tag))
}
