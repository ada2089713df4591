//! Stands in for the command's own failures, which would bring the whole compiler with them.

use std::fmt::Display;
use std::path::Path;

use eyrie_types::{TensorError, npy};

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn invalid(message: impl Display) -> Self {
        Self { message: message.to_string() }
    }

    pub fn io(verb: &str, path: &Path, error: std::io::Error) -> Self {
        Self::invalid(format!("cannot {verb} {}: {error}", path.display()))
    }

    pub fn at(self, place: impl Display) -> Self {
        Self::invalid(format!("{place}: {}", self.message))
    }
}

impl From<TensorError> for Failure {
    fn from(error: TensorError) -> Self {
        Self::invalid(error)
    }
}

impl From<npy::Error> for Failure {
    fn from(error: npy::Error) -> Self {
        Self::invalid(error)
    }
}
