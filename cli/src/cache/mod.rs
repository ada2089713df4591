//! Keeps compiled modules, so that a model is compiled once.
//!
//! An entry is named by a hash of all that went into it, arrives by a rename, and is checked when it
//! is reused. So neither a race nor a kill can make it wrong; the lock only saves repeated work.

mod folder;
mod key;

use std::io;
use std::path::PathBuf;

use eyrie_compiler::internal::OptionsExt;
use eyrie_compiler::{Compiled, Options};
use eyrie_runtime::Module;

pub use self::folder::Folder;
use self::key::Key;
use crate::failure::{Failure, Result};
use crate::flags::announce_fallback;
use crate::progress;
use crate::source::Source;
use crate::terminal::close_with;

/// A module in the cache.
pub struct Entry {
    pub path: PathBuf,
    pub module: Module,
    /// Whether it was there already.
    pub is_reused: bool,
}

enum Outcome {
    Kept(Entry),
    /// With why the cache could not keep it, unless it is of a kind that is never kept.
    Loose(Compiled, Option<Failure>),
}

/// The model's module. Trouble with the cache's files costs time, and never fails the command.
pub fn module(source: &Source, options: &Options) -> Result<Module> {
    match find_or_compile(source, options)? {
        Outcome::Kept(entry) => Ok(entry.module),
        Outcome::Loose(compiled, why) => {
            why.into_iter().for_each(|why| close_with("warning", why.message));
            Ok(compiled.to_module()?)
        }
    }
}

/// Like [`module`], for a caller that needs the file.
pub fn entry(source: &Source, options: &Options) -> Result<Entry> {
    match find_or_compile(source, options)? {
        Outcome::Kept(entry) => Ok(entry),
        Outcome::Loose(_, why) => {
            Err(why.unwrap_or_else(|| Failure::invalid("such a model cannot be cached")))
        }
    }
}

fn find_or_compile(source: &Source, options: &Options) -> Result<Outcome> {
    let compile = || progress::compiling(|| source.model.compile(options));
    let (folder, Some(key)) = (Folder::of_user()?, Key::new(source, options)?) else {
        announce_fallback(options);
        return Ok(Outcome::Loose(compile()?, None));
    };
    let reuse = || folder.reuse(&key.hash).filter(|_| !options.may_print());
    if let Some(entry) = reuse() {
        return Ok(Outcome::Kept(entry));
    }
    if announce_fallback(options) {
        // It is kept under its own key, so that installing LLVM takes effect.
        return find_or_compile(source, &options.clone().targets(options.usable_targets()));
    }
    let turn = folder.take_turn(&key.hash);
    if let Some(entry) = reuse() {
        return Ok(Outcome::Kept(entry));
    }
    let compiled = compile()?;
    let stored = turn.and_then(|_turn| match key.still_holds() {
        true => folder.store(&key.hash, &compiled),
        false => Err(io::Error::other("the model changed while it was being compiled")),
    });
    let refusal = |cause| Failure::io("keep the module in", &folder.path, cause);
    Ok(stored.map_or_else(|why| Outcome::Loose(compiled, Some(refusal(why))), Outcome::Kept))
}
