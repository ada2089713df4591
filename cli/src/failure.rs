//! Why a command failed, and the exit status that says so.

use std::fmt::Display;
use std::path::Path;

use eyrie_types::{TensorError, npy};

/// The exit status of a command that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// A result differed from what was expected.
    Differs = 1,
    /// The model, module, inputs or flags are wrong or unsupported.
    Invalid = 2,
    /// Out of memory, past a deadline, or the device was lost.
    Stopped = 3,
    /// A fault in eyrie.
    Bug = 70,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub status: Status,
    /// Its first line names the cause and the place.
    pub message: String,
    /// Whether a file or the network is at fault, and not what was in them.
    is_io: bool,
    /// What `--json` prints beside the error.
    report: Option<Box<serde_json::Value>>,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string(), is_io: false, report: None }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(Status::Invalid, message)
    }

    /// The file at `path` could not be read or written, as `verb` says.
    pub fn io(verb: &str, path: &Path, error: std::io::Error) -> Self {
        let out_of_memory = error.kind() == std::io::ErrorKind::OutOfMemory;
        let status = if out_of_memory { Status::Stopped } else { Status::Invalid };
        Self {
            is_io: true,
            ..Self::new(status, format!("cannot {verb} {}: {error}", path.display()))
        }
    }

    /// The same failure, led by where it happened.
    pub fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// The same failure, with an object of what the command found out.
    pub fn with_report(self, report: serde_json::Value) -> Self {
        Self { report: Some(Box::new(report)), ..self }
    }

    /// What `--json` prints in place of a report.
    pub fn to_json(&self) -> serde_json::Value {
        let kind = match self.status {
            Status::Differs => "differs",
            Status::Invalid if self.is_io => "io",
            Status::Invalid => "invalid",
            Status::Stopped => "stopped",
            Status::Bug => "bug",
        };
        let (status, message) = (self.status as u8, &self.message);
        let mut object = self.report.as_deref().cloned().unwrap_or_default();
        object["error"] = serde_json::json!({ "kind": kind, "status": status, "message": message });
        object
    }
}

impl From<TensorError> for Failure {
    fn from(error: TensorError) -> Self {
        match error {
            TensorError::OutOfMemory(_) => Self::new(Status::Stopped, error),
            _ => Self::invalid(error),
        }
    }
}

impl From<npy::Error> for Failure {
    fn from(error: npy::Error) -> Self {
        match error {
            npy::Error::Tensor(error) => error.into(),
            _ => Self::invalid(error),
        }
    }
}

impl From<eyrie_compiler::Error> for Failure {
    fn from(error: eyrie_compiler::Error) -> Self {
        match error.kind() {
            eyrie_compiler::ErrorKind::Internal => Self::new(Status::Bug, error),
            eyrie_compiler::ErrorKind::Io => Self { is_io: true, ..Self::invalid(error) },
            eyrie_compiler::ErrorKind::OutOfMemory => Self::new(Status::Stopped, error),
            _ => Self::invalid(error),
        }
    }
}

impl From<eyrie_runtime::Error> for Failure {
    fn from(error: eyrie_runtime::Error) -> Self {
        match error.kind() {
            eyrie_runtime::ErrorKind::Internal => {
                Self::new(Status::Bug, error).at("a bug in eyrie, at run time")
            }
            eyrie_runtime::ErrorKind::Io => Self { is_io: true, ..Self::invalid(error) },
            kind if kind.is_stop() => Self::new(Status::Stopped, error),
            _ => Self::invalid(error),
        }
    }
}
