//! The runtime's errors as the exceptions of `eyrie/_errors.py`.

use std::error::Error as _;

use eyrie_runtime::{Error, ErrorKind};
use pyo3::prelude::*;

pyo3::import_exception!(eyrie._errors, InputError);
pyo3::import_exception!(eyrie._errors, InternalError);
pyo3::import_exception!(eyrie._errors, LoadError);
pyo3::import_exception!(eyrie._errors, StoppedError);

/// What a custom operator raised passes through as it is.
pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    if let Some(raised) = error.source().and_then(|source| source.downcast_ref::<PyErr>()) {
        return Python::attach(|py| raised.clone_ref(py));
    }
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Io | ErrorKind::InvalidModule | ErrorKind::Unsupported => {
            LoadError::new_err(message)
        }
        ErrorKind::InvalidArgument => InputError::new_err(message),
        kind if kind.is_stop() => StoppedError::new_err(message),
        _ => InternalError::new_err(format!("a bug in eyrie, at run time: {message}")),
    }
}

/// Runs `work` without the GIL. A panic in it is an exception like any other.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    py.detach(|| std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        InternalError::new_err(format!("a bug in eyrie, at run time: {text}"))
    })
}

/// Leads the message of an [`InputError`] with the place of the value that it is about.
pub fn at(py: Python<'_>, error: PyErr, place: impl std::fmt::Display) -> PyErr {
    if !error.is_instance_of::<InputError>(py) {
        return error;
    }
    let placed = InputError::new_err(format!("{place}: {}", error.value(py)));
    placed.set_cause(py, error.cause(py));
    placed
}

/// An [`InputError`] for what another library raised about a value, unless that was an interrupt.
pub fn blame_input(py: Python<'_>, cause: PyErr) -> PyErr {
    if !cause.is_instance_of::<pyo3::exceptions::PyException>(py) {
        return cause;
    }
    let error = InputError::new_err(cause.value(py).to_string());
    error.set_cause(py, Some(cause));
    error
}
