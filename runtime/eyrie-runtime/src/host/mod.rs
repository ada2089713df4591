//! Running a host program: the VM on one side, a device on the other.

mod arguments;
mod call;
mod custom;
mod engine;
mod extension;
mod frame;
mod imports;
pub(crate) mod observe;
mod resident;
mod room;
mod start;
mod state;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub(crate) use self::arguments::check_count;
pub(crate) use self::custom::HostFunction;
pub use self::custom::ImportError;
pub(crate) use self::engine::Engine;
pub use self::room::with_room;

/// What may stop a call early, in the forms that the VM and a device take.
#[derive(Clone, Default)]
pub(crate) struct Interruption {
    pub deadline: Option<Instant>,
    pub cancel: Option<eyrie_vm::CancelToken>,
    interrupt: Option<eyrie_hal::Interrupt>,
}

impl Interruption {
    pub fn new(deadline: Option<Instant>, cancel: Option<eyrie_vm::CancelToken>) -> Self {
        let token = cancel.clone();
        let interrupt = move || {
            if token.as_ref().is_some_and(eyrie_vm::CancelToken::is_cancelled) {
                Err(eyrie_hal::Error::Cancelled)
            } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                Err(eyrie_hal::Error::DeadlineExceeded)
            } else {
                Ok(())
            }
        };
        Self { deadline, cancel, interrupt: Some(Arc::new(interrupt)) }
    }
}

/// What these locks guard is valid between any two statements, so a panic poisons nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
