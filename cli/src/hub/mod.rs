//! Files on the Hugging Face Hub, fetched into the cache that its other clients use too.

mod client;
mod name;
mod settings;
mod store;

use std::io;
use std::path::{Path, PathBuf};

use self::client::{Client, Remote};
use self::name::{Name, is_commit};
use self::settings::Settings;
use self::store::Store;
use crate::failure::{Failure, Result};
use crate::terminal::close_with;

/// The local path of what an argument names. For `hf:OWNER/REPO/PATH`, that is in the hub's cache,
/// beside any external data from the same commit.
pub fn resolve(argument: &Path) -> Result<PathBuf> {
    let Some(name) = argument.to_str().and_then(Name::parse) else {
        return Ok(argument.to_owned());
    };
    let name = name.map_err(|why| Failure::invalid(why).at(argument.display()))?;
    let fetched = Settings::from_environment().and_then(|settings| fetch(&name, &settings));
    fetched.map_err(|cause| Failure::io("fetch", argument, cause))
}

fn fetch(name: &Name, settings: &Settings) -> io::Result<PathBuf> {
    let store = Store::new(&settings.cache, name);
    let cached = store.commit_of(&name.revision).map(|commit| store.snapshot(&commit, &name.path));
    let cached = cached.filter(|path| {
        path.is_file() && external_data(name, path).all(|(_, beside)| beside.is_file())
    });
    match cached {
        // A commit never changes.
        Some(path) if settings.is_offline || is_commit(&name.revision) => return Ok(path),
        None if settings.is_offline => {
            let cache = settings.cache.display();
            return Err(io::Error::other(format!("HF_HUB_OFFLINE is set, and {cache} lacks it")));
        }
        _ => {}
    }
    let client = Client::new(settings);
    match (client.ask(name), cached) {
        (Ok(remote), _) => fetch_commit(name, &remote, &client, &store),
        (Err(cause), Some(path)) if cause.kind() != io::ErrorKind::NotFound => {
            close_with("warning", format!("using the cached copy of {}: {cause}", name.path));
            Ok(path)
        }
        (Err(cause), _) => Err(cause),
    }
}

fn fetch_commit(
    name: &Name,
    remote: &Remote,
    client: &Client,
    store: &Store,
) -> io::Result<PathBuf> {
    let keep = |name: &Name, remote: &Remote| {
        store.keep(&name.path, remote, |file| client.download(name, remote, file))
    };
    let pinned = Name { revision: remote.commit.clone(), ..name.clone() };
    let model = keep(&pinned, remote)?;
    for (data, _) in external_data(&pinned, &model).filter(|(_, beside)| !beside.is_file()) {
        client.ask(&data).and_then(|remote| keep(&data, &remote)).map_err(|cause| {
            io::Error::new(cause.kind(), format!("its external data, {:?}: {cause}", data.path))
        })?;
    }
    // Last, so that the revision names an older, whole snapshot until this one is whole.
    store.remember(&name.revision, &remote.commit)?;
    Ok(model)
}

/// The files that the model at `path` takes weights from, by name and by path. What is no ONNX
/// model has none, and the importer refuses a location outside the model's folder.
fn external_data(name: &Name, path: &Path) -> impl Iterator<Item = (Name, PathBuf)> {
    let locations = eyrie_onnx::external_locations(path).unwrap_or_default();
    let both = |location: String| Some((name.beside(&location)?, path.with_file_name(location)));
    locations.into_iter().filter_map(both)
}
