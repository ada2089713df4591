//! A module on a device.

use std::fmt;
use std::sync::Arc;

use eyrie_types::Tensor;

use crate::host::{Engine, Interruption};
use crate::internal::SignatureExt;
use crate::pending::CallQueue;
use crate::{Function, Module, Result, SessionBuilder, Target, TensorView};

/// A module that is ready to call, from any number of threads at once. Clones share it.
///
/// A session keeps its threads and the memory of earlier calls until its last clone and its last
/// [`Function`] are dropped. A failed call leaves it as good as before.
///
/// Each session has its own copy of the module's mutable [globals](crate::Global). Calls that change
/// those take turns, and what one stores takes effect all at once, when it has succeeded.
#[derive(Clone)]
pub struct Session(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub engine: Engine,
    pub queue: CallQueue,
}

impl Session {
    /// A session with the default options: on the CPU, with every core that the process may use,
    /// unless the module is only for a GPU.
    pub fn new(module: &Module) -> Result<Self> {
        Self::builder().build(module)
    }

    /// The default options, to change.
    pub fn builder() -> SessionBuilder {
        SessionBuilder::default()
    }

    pub(crate) fn start(module: &Module, options: &SessionBuilder) -> Result<Self> {
        let engine = Engine::new(module, options)?;
        Ok(Self(Arc::new(Shared { engine, queue: CallQueue::default() })))
    }

    /// The module.
    pub fn module(&self) -> &Module {
        &self.0.engine.module
    }

    /// The target whose code the session runs.
    pub fn target(&self) -> &Target {
        self.0.engine.target()
    }

    /// Brings results that are in a GPU's memory to the host, all at once. That is faster than
    /// reading each, and gives an error if the device has been lost.
    pub fn fetch(&self, results: &mut [Tensor]) -> Result<()> {
        self.0.engine.fetch(results)
    }

    /// The device that it runs on.
    pub fn device(&self) -> crate::Device {
        self.0.engine.device
    }

    /// The function with this name.
    pub fn function(&self, name: &str) -> Result<Function> {
        Ok(Function::new(self.clone(), self.module().find(Some(name))?))
    }

    /// The module's only function, or else the one named `main`.
    pub fn main(&self) -> Result<Function> {
        Ok(Function::new(self.clone(), self.module().find(None)?))
    }

    /// What a mutable global holds now. There is no copy, and later calls do not change the tensor.
    pub fn global(&self, name: &str) -> Result<Tensor> {
        self.0.engine.global(name)
    }

    /// Calls [`Session::main`], as [`Function::call`] does.
    pub fn call(&self, inputs: &[TensorView<'_>]) -> Result<Vec<Tensor>> {
        let main = self.module().find(None)?;
        self.module().functions()[main].check_plain()?;
        self.0.engine.call(main, &Interruption::default(), inputs)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut session = f.debug_struct("Session");
        session.field("module", self.module()).field("target", &self.target().name()).finish()
    }
}
