//! The file or the stream that an argument names, and the model in it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use eyrie_compiler::Model;
use eyrie_runtime::internal::MAGIC;

use crate::failure::{Failure, Result};
use crate::hub;

/// What an argument names.
pub enum Input {
    File(PathBuf),
    /// All that came through a pipe, which can be read only once.
    Piped(Vec<u8>),
}

impl Input {
    /// `-` is standard input, and `hf:…` is fetched.
    pub fn find(argument: &Path) -> Result<Self> {
        let argument = &*hub::resolve(argument)?;
        if argument.is_file() && argument != "-" {
            return Ok(Self::File(argument.to_owned()));
        }
        let mut bytes = Vec::new();
        let read = match argument == "-" {
            true => io::stdin().read_to_end(&mut bytes),
            false => File::open(argument).and_then(|mut file| file.read_to_end(&mut bytes)),
        };
        read.map_err(|cause| Failure::io("read", argument, cause))?;
        Ok(Self::Piped(bytes))
    }

    /// Whether it begins as a module does, however short it is cut.
    pub fn is_module(&self) -> Result<bool> {
        let begins =
            |start: &[u8]| !start.is_empty() && start.iter().zip(MAGIC).all(|(a, b)| a == b);
        let path = match self {
            Self::Piped(bytes) => return Ok(begins(bytes)),
            Self::File(path) => path,
        };
        let mut start = Vec::new();
        let read =
            File::open(path).and_then(|it| it.take(MAGIC.len() as u64).read_to_end(&mut start));
        read.map_err(|cause| Failure::io("read", path, cause))?;
        Ok(begins(&start))
    }

    pub fn into_model(self) -> Result<Source> {
        Ok(match self {
            Self::File(path) => {
                Source { model: Model::open(&path)?, path: Some(path), piped: None }
            }
            Self::Piped(bytes) => {
                let piped = Some(blake3::hash(&bytes));
                Source { model: Model::from_bytes(bytes)?, path: None, piped }
            }
        })
    }
}

/// A model, and where it came from.
pub struct Source {
    pub model: Model,
    pub path: Option<PathBuf>,
    /// What the cache knows it by, if it came through a pipe.
    pub piped: Option<blake3::Hash>,
}

impl Source {
    pub fn open(argument: &Path) -> Result<Self> {
        Input::find(argument)?.into_model()
    }
}

impl From<Model> for Source {
    fn from(model: Model) -> Self {
        Self { model, path: None, piped: None }
    }
}
