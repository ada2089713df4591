//! The reference interpreter: slow, plainly right, and the oracle for every back end.
//!
//! It shares nothing with code generation, and never asks the simplifier of sizes for anything.

mod control;
mod index;
mod ordered;
mod scalar;
mod structured;

use std::collections::HashMap;

use index::Symbols;
pub use scalar::apply;

use crate::{
    Block, Check, Error, Function, Op, OpKind, Result, Source, Tensor, TensorExt, Type, Value,
    Values, Weight,
};

/// Calls `function`, which must be in a phase before `executables`.
///
/// # Panics
///
/// If a load is out of bounds, which is a bug in whatever made the function.
pub fn run(function: &Function, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    run_with_weights(function, inputs, &|_, _| None)
}

/// As [`run`], for a function that has weights.
pub fn run_with_weights(
    function: &Function,
    inputs: &[Tensor],
    weights: &dyn Fn(&Weight, &Type) -> Option<Tensor>,
) -> Result<Vec<Tensor>> {
    let mut frame = Frame {
        values: &function.values,
        symbols: Symbols::default(),
        tensors: HashMap::new(),
        weights,
    };
    frame.accept(function, inputs).map_err(|message| Error::new(&Source::default(), message))?;
    frame.block(&function.body)
}

/// The outcome of a step whose caller knows the source.
type Unlocated<T> = std::result::Result<T, String>;

/// The state of one call.
struct Frame<'a> {
    values: &'a Values,
    symbols: Symbols,
    tensors: HashMap<Value, Tensor>,
    weights: &'a dyn Fn(&Weight, &Type) -> Option<Tensor>,
}

impl Frame<'_> {
    fn get_all(&self, values: &[Value]) -> Vec<Tensor> {
        values.iter().map(|value| self.tensors[value].clone()).collect()
    }

    /// The results of `block`. Each of its own values is dropped after its last use.
    fn block(&mut self, block: &Block) -> Result<Vec<Tensor>> {
        let mut last_use: HashMap<_, _> = block.parameters.iter().map(|&v| (v, 0)).collect();
        for (position, op) in block.ops.iter().enumerate() {
            for operand in op.operands() {
                last_use.entry(operand).and_modify(|last| *last = position);
            }
            last_use.extend(op.results.iter().map(|&value| (value, position)));
        }
        block.results.iter().for_each(|result| _ = last_use.remove(result));
        for (position, op) in block.ops.iter().enumerate() {
            self.execute(op)?;
            for value in op.operands().iter().chain(&op.results) {
                if last_use.get(value) == Some(&position) {
                    self.tensors.remove(value);
                }
            }
        }
        Ok(self.get_all(&block.results))
    }

    /// Takes the symbols' values from `inputs`, and checks those against the signature.
    fn accept(&mut self, function: &Function, inputs: &[Tensor]) -> Unlocated<()> {
        let (names, parameters) = (&function.input_names, &function.body.parameters);
        if inputs.len() != parameters.len() {
            let (name, count) = (&function.name, inputs.len());
            return Err(format!("{name} takes the inputs {names:?}, but was given {count}"));
        }
        let arguments = || names.iter().zip(parameters).zip(inputs);
        let mismatch = |name: &str, ty: &Type, input: &Tensor| {
            format!("input {name:?} must be {ty}, but is {}", Type::of(input))
        };
        for ((name, &parameter), input) in arguments() {
            let ty = &self.values[parameter];
            if ty.element != input.element_type() || ty.shape.len() != input.shape().len() {
                return Err(mismatch(name, ty, input));
            }
            for (size, &actual) in ty.shape.iter().zip(input.shape()) {
                if let Some(symbol) = size.as_symbol().filter(|symbol| !self.symbols.has(symbol)) {
                    let bound = self.symbols.bind(symbol, actual as i64);
                    bound.map_err(|cause| format!("{}: {cause}", mismatch(name, ty, input)))?;
                }
            }
        }
        for ((name, &parameter), input) in arguments() {
            let ty = &self.values[parameter];
            for (size, &actual) in ty.shape.iter().zip(input.shape()) {
                let expected = self.symbols.value(size)?;
                if expected != actual as i64 {
                    let mismatch = mismatch(name, ty, input);
                    return Err(match size.as_const() {
                        Some(_) => mismatch,
                        None => format!("{mismatch}, and {size} is {expected} in this call"),
                    });
                }
            }
            self.tensors.insert(parameter, input.clone());
        }
        Ok(())
    }

    fn execute(&mut self, op: &Op) -> Result<()> {
        let located = |message: String| Error::new(&op.source, message);
        let results = match &op.kind {
            OpKind::Constant(tensor) => vec![tensor.clone()],
            OpKind::Weight(weight) => {
                let missing = || located(format!("the interpreter was not given the {weight}"));
                vec![(self.weights)(weight, &self.values[op.results[0]]).ok_or_else(missing)?]
            }
            OpKind::Structured(structured) => structured::run(structured, self, &op.source)?,
            OpKind::Ordered(ordered) => ordered::run(ordered, self, &op.source)?,
            OpKind::Reshape(value) => {
                let shape = self.symbols.shape(&self.values[op.results[0]].shape);
                let reshaped = self.tensors[value].reshape(&shape.map_err(located)?);
                vec![reshaped.map_err(|error| located(error.to_string()))?]
            }
            OpKind::Check(check) => return self.check(check).map_err(located),
            OpKind::Bind { symbol, tensor, position } => {
                let element = self.tensors[tensor].literal(*position);
                let element = element.expect("a bind reads an element that its tensor has");
                return self.symbols.bind(symbol, element.to_int() as i64).map_err(located);
            }
            OpKind::Append { base, rows } => vec![self.join(*base, *rows, 0).map_err(located)?],
            OpKind::Extend(extend) => {
                let joined = self.join(extend.base, extend.rows, extend.axis).map_err(located)?;
                let filled = joined.shape()[extend.axis] as i64;
                self.symbols.bind(&extend.capacity, filled).map_err(located)?;
                vec![joined]
            }
            OpKind::If(branch) => self.branch(op, branch)?,
            OpKind::While(repeat) => self.repeat(op, repeat)?,
            OpKind::Extern { name, .. } => {
                return Err(located(format!("the reference interpreter has no import {name:?}")));
            }
            OpKind::Dispatch(region) => {
                region.ops.iter().try_for_each(|inner| self.execute(inner))?;
                let results = self.get_all(&op.results);
                for value in region.ops.iter().flat_map(|inner| &inner.results) {
                    self.tensors.remove(value);
                }
                results
            }
            OpKind::Launch(_) => {
                return Err(located("a generated kernel cannot be interpreted".to_owned()));
            }
        };
        self.tensors.extend(op.results.iter().copied().zip(results));
        Ok(())
    }

    fn check(&self, Check { left, relation, right, message }: &Check) -> Unlocated<()> {
        let (left, right) = (self.symbols.value(left)?, self.symbols.value(right)?);
        if relation.holds(left, right) {
            Ok(())
        } else {
            Err(relation.explain(message, left, right))
        }
    }
}
