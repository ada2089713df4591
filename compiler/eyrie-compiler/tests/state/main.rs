//! What outlasts a call: globals, named parameters, and outputs that extend inputs.

mod extension;
mod globals;
mod parameters;
mod resident;
mod targets;

use eyrie_compiler::internal::ModelExt;
use eyrie_compiler::{Model, Options, Target};
use eyrie_runtime::{Module, Result, Session, Tensor, TensorView};

fn model(text: &str) -> Model {
    Model::from_graph(eyrie_graph::text::parse(text).unwrap())
}

fn compile(text: &str, target: Target) -> Module {
    model(text).compile(&Options::default().target(target)).unwrap().to_module().unwrap()
}

fn floats(shape: &[usize], values: impl IntoIterator<Item = i32>) -> Tensor {
    Tensor::from_slice(shape, &Vec::from_iter(values.into_iter().map(|n| n as f32))).unwrap()
}

fn call(session: &Session, function: &str, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
    session.function(function)?.call(&Vec::from_iter(inputs.iter().map(|&t| TensorView::from(t))))
}
