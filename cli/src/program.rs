//! What a command is given, a module or a model, and how either becomes something to call.

use std::path::Path;
use std::sync::Arc;

use eyrie_compiler::{Model, Reference};
use eyrie_runtime::internal::SignatureExt;
use eyrie_runtime::{Function, Module, Session, SessionBuilder, Signature, TensorView, Value};

use crate::cache;
use crate::failure::{Failure, Result};
use crate::flags::{CompilerFlags, Device, DeviceFlags};
use crate::source::{Input, Source};
use crate::terminal::report;
use crate::values::tensors;

pub enum Program {
    Module(Module),
    Model(Source),
}

/// All of a program's functions on a device, with the state that they share.
pub enum Loaded {
    Compiled(Session),
    Interpreted(Arc<Reference>),
}

/// A function on a device.
pub enum Callee {
    Compiled(Function),
    Interpreted(Arc<Reference>, Signature),
}

impl Program {
    /// Tells which it is by content.
    pub fn open(argument: &Path) -> Result<Self> {
        let input = Input::find(argument)?;
        Ok(match (input.is_module()?, input) {
            (true, Input::File(path)) => Self::Module(Module::load(path)?),
            (true, Input::Piped(bytes)) => Self::Module(Module::from_bytes(bytes)?),
            (false, input) => Self::Model(input.into_model()?),
        })
    }

    /// The model, which `flag` needs.
    pub fn model(&self, flag: &str) -> Result<&Model> {
        match self {
            Self::Model(source) => Ok(&source.model),
            Self::Module(_) => Err(already_compiled(flag)),
        }
    }

    /// The model on the reference interpreter, which `flag` needs.
    pub fn reference(
        &self,
        flag: &str,
        compiler: &CompilerFlags,
        device: &DeviceFlags,
    ) -> Result<Reference> {
        let options = compiler.options_for(device.device)?;
        let mut reference = self.model(flag)?.reference(&options)?;
        for (scope, file) in device.parameters(reference.globals())? {
            reference = reference.parameters(scope, &file);
        }
        Ok(reference)
    }

    /// Puts a function on a device, compiling it if need be. `session` has any further settings.
    pub fn callee(
        &self,
        function: Option<&str>,
        compiler: &CompilerFlags,
        device: &DeviceFlags,
        session: SessionBuilder,
    ) -> Result<Callee> {
        self.load(compiler, device, session)?.callee(function)
    }

    /// Like [`callee`](Self::callee), for all the functions.
    pub fn load(
        &self,
        compiler: &CompilerFlags,
        device: &DeviceFlags,
        session: SessionBuilder,
    ) -> Result<Loaded> {
        if device.device == Some(Device::Reference) {
            if compiler.weights.is_some() || compiler.precision.is_some() {
                report("warning", "--device=reference ignores --weights and --precision");
            }
            let reference = self.reference("--device=reference", compiler, device)?;
            return Ok(Loaded::Interpreted(Arc::new(reference)));
        }
        let module = match (self, compiler.needing_a_model()) {
            (Self::Model(source), _) => {
                cache::module(source, &compiler.options_for(device.device)?)?
            }
            (Self::Module(_), Some(flag)) => return Err(already_compiled(flag)),
            (Self::Module(module), None) => module.clone(),
        };
        Loaded::start(&module, device, session)
    }
}

fn already_compiled(flag: &str) -> Failure {
    Failure::invalid(format!("{flag} needs a model, and this is a module that is already compiled"))
}

impl Loaded {
    /// Puts a module on a device, which is not the reference interpreter.
    pub fn start(module: &Module, device: &DeviceFlags, session: SessionBuilder) -> Result<Self> {
        let mut session = match device.device {
            None => session,
            Some(Device::LocalTask) => session.device(eyrie_runtime::Device::LocalTask),
            Some(Device::LocalSync) => session.device(eyrie_runtime::Device::LocalSync),
            Some(Device::Cuda) => session.device(eyrie_runtime::Device::Cuda),
            Some(Device::Vulkan) => session.device(eyrie_runtime::Device::Vulkan),
            Some(Device::Reference) => {
                return Err(Failure::invalid("--device=reference needs a model"));
            }
        };
        if let Some(threads) = device.threads {
            session = session.threads(threads.get());
        }
        for (scope, file) in device.parameters(module.globals())? {
            session = session.parameters(scope, &file);
        }
        Ok(Self::Compiled(session.build(module)?))
    }

    pub fn functions(&self) -> &[Signature] {
        match self {
            Self::Compiled(session) => session.module().functions(),
            Self::Interpreted(reference) => reference.functions(),
        }
    }

    pub fn callee(&self, function: Option<&str>) -> Result<Callee> {
        let signature = choose(self.functions(), function)?;
        Ok(match self {
            Self::Compiled(session) => Callee::Compiled(session.function(signature.name())?),
            Self::Interpreted(reference) => {
                Callee::Interpreted(reference.clone(), signature.clone())
            }
        })
    }
}

/// The function of this name; or with none, the only one or `main`.
fn choose<'a>(functions: &'a [Signature], name: Option<&str>) -> Result<&'a Signature> {
    if let (None, [only]) = (name, functions) {
        return Ok(only);
    }
    let name = name.unwrap_or("main");
    functions.iter().find(|function| function.name() == name).ok_or_else(|| {
        let names: Vec<_> =
            functions.iter().map(|function| format!("{:?}", function.name())).collect();
        Failure::invalid(format!(
            "there is no function {name:?}; --function can be {}",
            names.join(", ")
        ))
    })
}

impl Callee {
    pub fn signature(&self) -> &Signature {
        match self {
            Self::Compiled(function) => function.signature(),
            Self::Interpreted(_, signature) => signature,
        }
    }

    /// A closure that calls the function on `inputs`, and does nothing else that could be timed.
    pub fn bind<'a>(&'a self, inputs: &'a [Value]) -> impl Fn() -> Result<Vec<Value>> + 'a {
        let views: Vec<_> = inputs.iter().flat_map(tensors).map(TensorView::from).collect();
        move || match self {
            Self::Compiled(function) if function.signature().is_plain() => {
                Ok(function.call(&views)?.into_iter().map(Value::Tensor).collect())
            }
            Self::Compiled(function) => Ok(function.call_values(inputs)?),
            Self::Interpreted(reference, signature) => {
                Ok(reference.call_values(signature.name(), inputs)?)
            }
        }
    }
}
