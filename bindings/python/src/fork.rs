//! Makes `fork` wait for other threads' calls, whose locks nobody would release in the child.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use pyo3::prelude::*;

/// How many threads are in a call, and how many are forking. Both change under the GIL.
static CALLERS: AtomicUsize = AtomicUsize::new(0);
static FORKERS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// How many calls this thread is in: a custom operator may make another.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Holds off `fork` while it lives.
pub struct Running(());

impl Running {
    pub fn start(py: Python<'_>) -> Self {
        if DEPTH.get() == 0 {
            wait(py, || FORKERS.load(SeqCst) == 0);
            CALLERS.fetch_add(1, SeqCst);
        }
        DEPTH.set(DEPTH.get() + 1);
        Self(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        if DEPTH.get() == 0 {
            CALLERS.fetch_sub(1, SeqCst);
        }
    }
}

/// A custom operator that forks does not wait, since other calls may be waiting for its own.
#[pyfunction]
pub fn before_fork(py: Python<'_>) {
    FORKERS.fetch_add(1, SeqCst);
    wait(py, || DEPTH.get() > 0 || CALLERS.load(SeqCst) == 0);
}

#[pyfunction]
pub fn after_fork(is_child: bool) {
    if is_child {
        FORKERS.store(0, SeqCst);
        CALLERS.store(DEPTH.get().min(1), SeqCst);
    } else {
        FORKERS.fetch_sub(1, SeqCst);
    }
}

fn wait(py: Python<'_>, is_over: impl Fn() -> bool) {
    while !is_over() {
        py.detach(|| std::thread::sleep(Duration::from_micros(200)));
    }
}
