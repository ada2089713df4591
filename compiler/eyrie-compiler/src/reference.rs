//! A model on the reference interpreter.

use eyrie_graph::{Module, Role, interpret};
use eyrie_runtime::{Signature, Tensor, Value};

use crate::error::contain;
use crate::{Error, Result};

/// A model as it was imported, on an interpreter that shares nothing with code generation. It is
/// very slow, and is there to say what a compiled module's results should be.
#[derive(Debug)]
pub struct Reference {
    module: Module,
    signatures: Vec<Signature>,
}

impl Reference {
    pub(crate) fn new(module: Module) -> Self {
        Self { signatures: module.functions.iter().map(eyrie_stream::signature).collect(), module }
    }

    /// The functions that can be called.
    pub fn functions(&self) -> &[Signature] {
        &self.signatures
    }

    /// Calls the function of this name with its inputs in order, and returns its outputs in order.
    pub fn call(&self, function: &str, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let position = self.position(function)?;
        self.signatures[position].check_plain().map_err(refusal)?;
        self.run(position, inputs)
    }

    /// As [`Reference::call`], for any function, such as one with sequences or optionals.
    pub fn call_values(&self, function: &str, inputs: &[Value]) -> Result<Vec<Value>> {
        let position = self.position(function)?;
        let signature = &self.signatures[position];
        let results = self.run(position, &signature.pack(inputs).map_err(refusal)?)?;
        signature.unpack(results).map_err(Error::from_runtime)
    }

    fn position(&self, function: &str) -> Result<usize> {
        let found = self.signatures.iter().position(|candidate| candidate.name() == function);
        found.ok_or_else(|| Error::invalid(format!("the model has no function {function:?}")))
    }

    fn run(&self, position: usize, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let function = &self.module.functions[position];
        let inputs: Vec<_> = inputs.iter().map(Tensor::to_parts).collect();
        let mut results = contain(|| interpret::run(function, &inputs).map_err(Error::from_graph))?;
        for (&n, _) in function.output_roles.iter().filter(|(_, role)| **role == Role::Complex) {
            results[n] = results[n].to_complex().expect("the parts were verified");
        }
        Ok(results)
    }
}

fn refusal(error: eyrie_runtime::Error) -> Error {
    match error.kind() {
        eyrie_runtime::ErrorKind::InvalidArgument => Error::invalid(error),
        _ => Error::from_runtime(error),
    }
}
