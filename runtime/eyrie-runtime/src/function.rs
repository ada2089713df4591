//! One function of a session, and the ways to call it.

use std::fmt;
use std::time::Instant;

use eyrie_types::Tensor;
use smallvec::SmallVec;

use crate::error::{ensure, error};
use crate::host::Interruption;
use crate::internal::SignatureExt;
use crate::signature::quoted;
use crate::value::{pack, unpack};
use crate::{OutputBuffer, PendingCall, Result, Session, Signature, TensorSpec, TensorView, Value};

/// Stops calls from another thread. Clones are the same token.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(eyrie_vm::CancelToken);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops every call that has this token, now or later.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether [`CancelToken::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// A function of a [`Session`], which it keeps alive. It is cheap to clone.
#[derive(Clone)]
pub struct Function {
    session: Session,
    index: usize,
    interruption: Interruption,
}

impl Function {
    pub(crate) fn new(session: Session, index: usize) -> Self {
        Self { session, index, interruption: Interruption::default() }
    }

    /// The session that it belongs to.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The name, the inputs and the outputs.
    pub fn signature(&self) -> &Signature {
        &self.session.module().functions()[self.index]
    }

    /// The same function, whose calls stop, between workgroups, once `deadline` has passed.
    #[must_use]
    pub fn with_deadline(&self, deadline: Instant) -> Self {
        let interruption = Interruption::new(Some(deadline), self.interruption.cancel.clone());
        Self { interruption, ..self.clone() }
    }

    /// The same function, whose calls stop, between workgroups, once `token` is cancelled.
    #[must_use]
    pub fn with_cancel_token(&self, token: &CancelToken) -> Self {
        let interruption = Interruption::new(self.interruption.deadline, Some(token.0.clone()));
        Self { interruption, ..self.clone() }
    }

    /// Calls the function with its inputs in order, and returns its outputs in order.
    pub fn call(&self, inputs: &[TensorView<'_>]) -> Result<Vec<Tensor>> {
        self.signature().check_plain()?;
        self.session.0.engine.call(self.index, &self.interruption, inputs)
    }

    /// As [`Function::call`], for any function: no other call takes or gives a sequence or an
    /// optional. The tensors of a sequence are copied on the way in.
    pub fn call_values(&self, inputs: &[Value]) -> Result<Vec<Value>> {
        let tensors = pack(self.signature(), inputs)?;
        let views: SmallVec<[_; 8]> = tensors.iter().map(TensorView::from).collect();
        let results = self.session.0.engine.call(self.index, &self.interruption, &views)?;
        unpack(self.signature(), results)
    }

    /// As [`Function::call`], with each input given once by its name, in any order.
    pub fn call_named(&self, inputs: &[(&str, TensorView<'_>)]) -> Result<Vec<Tensor>> {
        let specs = self.signature().inputs();
        let mut ordered = SmallVec::<[_; 8]>::from_elem(None, specs.len());
        for (name, view) in inputs {
            let position = specs.iter().position(|spec| spec.name() == *name).ok_or_else(|| {
                let names = quoted(specs.iter().map(TensorSpec::name));
                error!(InvalidArgument, "there is no input {name:?}; the inputs are {names}")
            })?;
            let is_new = ordered[position].replace(view).is_none();
            ensure!(is_new, InvalidArgument, "input {name:?} is given twice");
        }
        let views = specs.iter().zip(ordered).map(|(spec, view)| {
            let name = spec.name();
            let missing = || error!(InvalidArgument, "input {name:?} is missing: expected {spec}");
            view.cloned().ok_or_else(missing)
        });
        self.call(&views.collect::<Result<SmallVec<[_; 8]>>>()?)
    }

    /// As [`Function::call`], with one buffer for each output, which kernels write directly.
    /// After a failure the buffers hold no result, and their memory may have been written.
    pub fn call_into(
        &self,
        inputs: &[TensorView<'_>],
        outputs: &mut [OutputBuffer<'_>],
    ) -> Result<()> {
        self.signature().check_plain()?;
        self.session.0.engine.call_into(self.index, &self.interruption, inputs, outputs)
    }

    /// Queues a call and returns at once. A thread of the session's runs such calls in order.
    pub fn call_async(&self, inputs: Vec<Tensor>) -> PendingCall {
        self.session.0.queue.push(self.clone(), inputs)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Function({})", self.signature())
    }
}
