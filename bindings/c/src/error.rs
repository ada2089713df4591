//! Failures as values, panics included.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use eyrie_runtime::ErrorKind;

use crate::pointer::c_string;

/// What kind of thing went wrong. Later releases may add kinds.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EyrieStatus {
    /// Nothing: the error is NULL.
    Ok = 0,
    /// A file could not be read.
    Io = 1,
    /// The bytes are not a module, or are truncated or damaged.
    InvalidModule = 2,
    /// The module needs something that this machine, library or session lacks.
    Unsupported = 3,
    /// An input, a buffer, a name or an option is wrong.
    InvalidArgument = 4,
    /// An allocation failed, or would pass the session's limit.
    OutOfMemory = 5,
    /// The device could not be started, or was lost.
    Device = 6,
    /// A bug in eyrie.
    Internal = 7,
}

/// A failure. The handles that it concerns work as before.
pub struct EyrieError {
    status: EyrieStatus,
    message: CString,
}

pub type Result<T> = std::result::Result<T, EyrieError>;

impl EyrieError {
    fn new(status: EyrieStatus, message: &str) -> Self {
        Self { status, message: c_string(message) }
    }

    pub fn invalid(message: impl AsRef<str>) -> Self {
        Self::new(EyrieStatus::InvalidArgument, message.as_ref())
    }

    pub fn out_of_memory(bytes: usize) -> Self {
        Self::new(EyrieStatus::OutOfMemory, &format!("cannot allocate {bytes} bytes"))
    }

    /// The same failure, led by where it happened.
    pub fn at(self, place: std::fmt::Arguments) -> Self {
        Self::new(self.status, &format!("{place}: {}", self.message.to_string_lossy()))
    }
}

impl From<eyrie_runtime::Error> for EyrieError {
    fn from(error: eyrie_runtime::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Io => EyrieStatus::Io,
            ErrorKind::InvalidModule => EyrieStatus::InvalidModule,
            ErrorKind::Unsupported => EyrieStatus::Unsupported,
            ErrorKind::InvalidArgument => EyrieStatus::InvalidArgument,
            ErrorKind::OutOfMemory => EyrieStatus::OutOfMemory,
            ErrorKind::Device => EyrieStatus::Device,
            // C has no imports, deadlines or cancellation that could cause the others.
            _ => EyrieStatus::Internal,
        };
        Self::new(status, &error.to_string())
    }
}

/// Runs the body of an exported function, which a panic must not leave.
pub fn guard(body: impl FnOnce() -> Result<()>) -> Option<Box<EyrieError>> {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref().copied()).unwrap_or("a panic");
        Err(EyrieError::new(EyrieStatus::Internal, &format!("a bug in eyrie: {message}")))
    });
    outcome.err().map(Box::new)
}

/// Like [`guard`], for a function that makes a handle.
pub fn make<T>(
    out: Option<&mut MaybeUninit<Option<Box<T>>>>,
    body: impl FnOnce() -> Result<T>,
) -> Option<Box<EyrieError>> {
    guard(|| {
        let out = crate::pointer::required(out, "out")?.write(None);
        *out = Some(Box::new(body()?));
        Ok(())
    })
}

/// Drops a handle. C has no way to hear of a panic in that.
pub fn free<T>(handle: Option<Box<T>>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
}

/// The kind of an error.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_error_status(error: Option<&EyrieError>) -> EyrieStatus {
    error.map_or(EyrieStatus::Ok, |error| error.status)
}

/// Text that names the cause and the place. It is empty for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_error_message(error: Option<&EyrieError>) -> *const c_char {
    error.map_or(c"".as_ptr(), |error| error.message.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn eyrie_error_free(error: Option<Box<EyrieError>>) {
    free(error);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_error_and_makes_no_handle() {
        let mut out = MaybeUninit::new(Some(Box::new(())));
        let error = make(Some(&mut out), || panic!("no\0{}", "way")).unwrap();
        assert_eq!(
            (error.status, &*error.message),
            (EyrieStatus::Internal, c"a bug in eyrie: no\\0way")
        );
        // SAFETY: it was made initialised.
        assert!(unsafe { out.assume_init() }.is_none());
    }
}
