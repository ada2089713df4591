//! A model on the reference interpreter.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use eyrie_graph::{
    Function, Initial, Module, OpKind, Parameter, Role, TensorExt, Type, Weight, interpret,
};
use eyrie_runtime::internal::{Parameters, SignatureExt, TensorSpecExt, pack, unpack};
use eyrie_runtime::{Global, ParameterFile, Signature, Tensor, Value};

use crate::error::contain;
use crate::{Error, Result};

/// A model as it was imported, on an interpreter that shares nothing with code generation. It is
/// very slow, and is there to say what a compiled module's results should be.
///
/// Like a session, it keeps the model's globals from call to call. The first call sets them up.
#[derive(Debug)]
pub struct Reference {
    module: Module,
    signatures: Vec<Signature>,
    globals: Vec<Global>,
    parameters: Parameters,
    state: Mutex<Option<State>>,
}

#[derive(Debug, Default)]
struct State {
    globals: HashMap<String, Tensor>,
    /// A model may read one name as several types.
    parameters: HashMap<(Parameter, Type), Tensor>,
}

impl Reference {
    pub(crate) fn new(module: Module) -> Self {
        Self {
            signatures: module.functions.iter().map(eyrie_stream::signature).collect(),
            globals: eyrie_stream::globals(&module),
            parameters: Parameters::default(),
            state: Mutex::default(),
            module,
        }
    }

    /// Supplies the model's named parameters of one scope, as `SessionBuilder::parameters` does.
    #[must_use]
    pub fn parameters(mut self, scope: &str, file: &ParameterFile) -> Self {
        self.parameters.add(scope, file);
        self
    }

    /// The functions that can be called.
    pub fn functions(&self) -> &[Signature] {
        &self.signatures
    }

    /// The globals and the named parameters that the functions use.
    pub fn globals(&self) -> &[Global] {
        &self.globals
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
        let results = self.run(position, &pack(signature, inputs).map_err(refusal)?)?;
        unpack(signature, results).map_err(Error::from_runtime)
    }

    pub(crate) fn function(&self, name: &str) -> Result<&Function> {
        Ok(&self.module.functions[self.position(name)?])
    }

    /// With `function` in place of the one of its name.
    pub(crate) fn replacing(mut self, function: Function) -> Result<Self> {
        let position = self.position(&function.name)?;
        self.signatures[position] = eyrie_stream::signature(&function);
        self.module.functions[position] = function;
        Ok(self)
    }

    /// Makes constants of the weights in `function`, once a call has set those up.
    pub(crate) fn inline_weights(&self, function: &mut Function) {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        function.body.for_each_block(&mut |block| {
            for op in &mut block.ops {
                if let (OpKind::Weight(weight), Some(state)) = (&op.kind, &*state)
                    && let Some(tensor) = state.weight(weight, &function.values[op.results[0]])
                {
                    op.kind = OpKind::Constant(tensor);
                }
            }
        });
    }

    fn position(&self, function: &str) -> Result<usize> {
        let found = self.signatures.iter().position(|candidate| candidate.name() == function);
        found.ok_or_else(|| Error::invalid(format!("the model has no function {function:?}")))
    }

    fn run(&self, position: usize, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let state = match &mut *state {
            Some(state) => state,
            unset => unset.insert(self.start()?),
        };
        state.call(&self.module.functions[position], inputs)
    }

    fn start(&self) -> Result<State> {
        let mut state = State::default();
        for global in &self.globals {
            let (spec, name) = (global.spec(), global.spec().name());
            let declared = self.module.global(name).map(|declared| &declared.initial);
            let tensor = match (global.parameter(), declared) {
                (Some((scope, key)), _) => {
                    let tensor = self.parameters.get(scope, key, spec).map_err(refusal)?;
                    let parameter = Parameter { scope: scope.into(), key: key.into() };
                    state.parameters.insert((parameter.clone(), Type::of(&tensor)), tensor.clone());
                    // A parameter that is no global goes by its key, which a global may have too.
                    if declared != Some(&Initial::Parameter(parameter)) {
                        continue;
                    }
                    tensor
                }
                (None, Some(Initial::Constant(tensor))) => tensor.clone(),
                (None, _) => spec.zeros().map_err(refusal)?,
            };
            state.globals.entry(name.to_owned()).or_insert(tensor);
        }
        self.module
            .initializers
            .iter()
            .try_for_each(|function| state.call(function, &[]).map(drop))?;
        Ok(state)
    }
}

impl State {
    fn weight(&self, weight: &Weight, ty: &Type) -> Option<Tensor> {
        match weight {
            Weight::Global(name) => self.globals.get(name).cloned(),
            Weight::Parameter(name) => self.parameters.get(&(name.clone(), ty.clone())).cloned(),
        }
    }

    fn call(&mut self, function: &Function, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let loaded = function.loaded_state().map(|(name, _)| self.globals[name].clone());
        let own =
            &function.input_names[..function.input_names.len() - function.loaded_state().count()];
        if own.len() != inputs.len() {
            let (name, count) = (&function.name, inputs.len());
            return Err(Error::invalid(format!(
                "{name} takes the inputs {own:?}, but was given {count}"
            )));
        }
        let is_complex = |n| function.input_roles.get(&n) == Some(&Role::Complex);
        let parts = |(n, input): (usize, &Tensor)| match is_complex(n) {
            true => input.to_parts(),
            false => input.clone(),
        };
        let inputs: Vec<_> = inputs.iter().enumerate().map(parts).chain(loaded).collect();
        let weights = |weight: &Weight, ty: &Type| self.weight(weight, ty);
        let run = || interpret::run_with_weights(function, &inputs, &weights);
        let mut results = contain(|| run().map_err(Error::from_graph))?;

        let stored = results.split_off(results.len() - function.stored_state().count());
        self.globals.extend(function.stored_state().map(|(name, _)| name.to_owned()).zip(stored));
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
