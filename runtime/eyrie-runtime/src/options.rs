//! The choices that a session is made with.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use eyrie_hal::{Executable, Observer};

use crate::host::HostFunction;
use crate::host::observe::RecordingObserver;
use crate::parameters::Parameters;
use crate::{
    Device, ImportError, Module, OutputBuffer, ParameterFile, Result, Session, TensorView,
};

/// Makes a [`Session`] with other than the default options. See [`Session::builder`].
#[derive(Clone, Default)]
#[must_use]
pub struct SessionBuilder {
    pub(crate) device: Option<Device>,
    pub(crate) keeps_results_on_device: bool,
    pub(crate) threads: Option<usize>,
    pub(crate) memory_limit: Option<usize>,
    pub(crate) refuses_native_code: bool,
    pub(crate) start_timeout: Option<Duration>,
    pub(crate) imports: Vec<(String, HostFunction)>,
    pub(crate) parameters: Parameters,
    pub(crate) observer: Option<Observer>,
    pub(crate) recording_observer: Option<RecordingObserver>,
    pub(crate) kernels: Option<(usize, Executable)>,
    pub(crate) poisons: bool,
}

impl SessionBuilder {
    /// Sets the device. The default is [`Device::LocalTask`], unless the module has no code that this
    /// CPU can run: then it is the first GPU that can run it.
    pub fn device(mut self, device: Device) -> Self {
        self.device = Some(device);
        self
    }

    /// Leaves results in a GPU's memory, where later calls take them as inputs without a copy. A
    /// result is brought to the host by [`Session::fetch`], or else when its bytes are first read,
    /// which panics if the device has been lost since the call.
    pub fn keep_results_on_device(mut self) -> Self {
        self.keeps_results_on_device = true;
        self
    }

    /// Sets how many threads share a kernel on [`Device::LocalTask`], the calling one included.
    /// The default is as many as the process may use.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Bounds the memory of all running calls, of their results that are not yet dropped, and of the
    /// globals that the session computes. Weights that are read in place and the caller's own buffers
    /// do not count. A call that would pass it fails.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// Passes over the targets that hold machine code, for a module that you do not trust. Every
    /// memory access of the `portable` target is checked.
    pub fn refuse_native_code(mut self) -> Self {
        self.refuses_native_code = true;
        self
    }

    /// Makes [`build`](Self::build) fail if the module's initialisers take longer than this. Those of
    /// a module that you do not trust may never end.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.start_timeout = Some(timeout);
        self
    }

    /// Supplies a function that the module imports by this name. It reads its inputs, and fills
    /// outputs whose shapes are already set. It runs on the thread that made the call.
    pub fn import(
        mut self,
        name: &str,
        function: impl Fn(&[TensorView<'_>], &mut [OutputBuffer<'_>]) -> Result<(), ImportError>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.imports.push((name.into(), Arc::new(function)));
        self
    }

    /// Supplies the module's named parameters of one scope; the default scope is `""`. A scope may
    /// have several files, if no parameter is in two of them.
    pub fn parameters(mut self, scope: &str, file: &ParameterFile) -> Self {
        self.parameters.add(scope, file);
        self
    }

    /// Starts the device, loads the first of the module's targets that it can run, and runs the
    /// module's initialisers.
    pub fn build(&self, module: &Module) -> Result<Session> {
        Session::start(module, self)
    }
}

impl fmt::Debug for SessionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionBuilder")
            .field("device", &self.device)
            .field("threads", &self.threads)
            .field("memory_limit", &self.memory_limit)
            .finish_non_exhaustive()
    }
}
