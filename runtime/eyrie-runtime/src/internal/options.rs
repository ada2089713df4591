//! The options of a session that profilers and tests use.

use std::sync::Arc;

use eyrie_hal::{DispatchTiming, Executable};

use super::Recorded;
use crate::SessionBuilder;

/// What only eyrie asks of a [`SessionBuilder`].
pub trait SessionBuilderExt: Sized {
    /// Reports each dispatch once it has run, with its entry point's name.
    fn observe_dispatches(
        self,
        observer: impl Fn(&str, &DispatchTiming<'_>) + Send + Sync + 'static,
    ) -> Self;

    /// Reports each dispatch as it is recorded, and what the compiler has noted about it.
    fn observe_recording(self, observer: impl Fn(Recorded<'_>) + Send + Sync + 'static) -> Self;

    /// Runs the first target's host program with these kernels in place of its own.
    fn kernels(self, kernels: Executable) -> Self;

    /// Likewise for the target at this position.
    fn kernels_of(self, target: usize, kernels: Executable) -> Self;

    /// Sets every bit of each buffer before it is used, so that reading too early shows.
    fn poison(self) -> Self;
}

impl SessionBuilderExt for SessionBuilder {
    fn observe_dispatches(
        mut self,
        observer: impl Fn(&str, &DispatchTiming<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.observer = Some(Arc::new(move |timing| {
            observer(&timing.executable.entries()[timing.entry as usize], timing);
        }));
        self
    }

    fn observe_recording(
        mut self,
        observer: impl Fn(Recorded<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.recording_observer = Some(Arc::new(observer));
        self
    }

    fn kernels(self, kernels: Executable) -> Self {
        self.kernels_of(0, kernels)
    }

    fn kernels_of(mut self, target: usize, kernels: Executable) -> Self {
        self.kernels = Some((target, kernels));
        self
    }

    fn poison(mut self) -> Self {
        self.poisons = true;
        self
    }
}
