//! Why a module was refused or a call failed.

use std::fmt;

use eyrie_types::TensorError;

/// The result of loading or calling a module.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read.
    Io,
    /// The bytes are not a module, or are truncated or damaged.
    InvalidModule,
    /// The module needs something that this machine, build or session lacks.
    Unsupported,
    /// An input, an output buffer, a name or an option is wrong.
    InvalidArgument,
    /// A function that the host registered failed.
    Import,
    /// An allocation failed, or would pass the session's limit.
    OutOfMemory,
    /// The call was cancelled.
    Cancelled,
    /// The call ran past its deadline.
    DeadlineExceeded,
    /// The device could not be started, or was lost.
    Device,
    /// A bug in eyrie, or a fault in the code of a module that eyrie did not make.
    Internal,
}

impl ErrorKind {
    /// Whether a sound request was stopped, so that it might succeed if it were tried again.
    pub fn is_stop(self) -> bool {
        matches!(self, Self::OutOfMemory | Self::Cancelled | Self::DeadlineExceeded | Self::Device)
    }
}

/// A failure, whose text names the cause and the place.
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    source: Option<Box<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, source: None }))
    }

    /// The same failure, led by where it happened.
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    pub(crate) fn caused_by(mut self, source: Box<dyn std::error::Error + Send + Sync>) -> Self {
        self.0.source = Some(source);
        self
    }

    /// Not a `From`, so that the VM's types stay out of the public interface.
    pub(crate) fn from_vm(error: eyrie_vm::Error) -> Self {
        use eyrie_vm::ErrorKind as Vm;
        error.into_host().unwrap_or_else(|error| {
            let kind = match error.kind() {
                Vm::Malformed => ErrorKind::InvalidModule,
                Vm::Unsupported | Vm::Unresolved => ErrorKind::Unsupported,
                Vm::Exhausted => ErrorKind::OutOfMemory,
                Vm::Cancelled => ErrorKind::Cancelled,
                Vm::DeadlineExceeded => ErrorKind::DeadlineExceeded,
                Vm::Invalid | Vm::Failed(_) | Vm::Host => ErrorKind::Internal,
            };
            Self::new(kind, error.to_string())
        })
    }

    pub(crate) fn from_hal(error: eyrie_hal::Error) -> Self {
        use eyrie_hal::Error as Hal;
        let kind = match error {
            Hal::OutOfMemory(_) | Hal::MemoryLimit { .. } => ErrorKind::OutOfMemory,
            Hal::Cancelled => ErrorKind::Cancelled,
            Hal::DeadlineExceeded => ErrorKind::DeadlineExceeded,
            Hal::DeviceLost(_) => ErrorKind::Device,
            Hal::Unsupported(_) => ErrorKind::Unsupported,
            Hal::Invalid(_) | Hal::Kernel { .. } => ErrorKind::Internal,
        };
        Self::new(kind, error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

impl From<TensorError> for Error {
    fn from(error: TensorError) -> Self {
        let kind = match error {
            TensorError::OutOfMemory(_) => ErrorKind::OutOfMemory,
            _ => ErrorKind::InvalidArgument,
        };
        Self::new(kind, error.to_string())
    }
}

/// An [`Error`] of the given kind, with a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns an [`Error`] of the given kind unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error::error!($($error)+));
        }
    };
}

pub(crate) use {ensure, error};
