//! A function's inputs and outputs, as the runtime's users see them.

use std::collections::{BTreeMap, HashMap};

use eyrie_graph::{Extend, Function, OpKind, Role, Size, Type, Value};
use eyrie_runtime::internal::{SignatureExt, TensorSpecExt};
use eyrie_runtime::{Dim, Signature, TensorSpec};

/// The function's name, inputs and outputs.
pub fn signature(function: &Function) -> Signature {
    let extensions = Extensions::of(function);
    let specs = |names: &[String], values: &[Value], roles: &BTreeMap<usize, Role>| {
        let specs = names.iter().zip(values).enumerate().map(|(position, (name, &value))| {
            let ty = extensions.filled_type(function, value);
            let (mut element, mut shape) = (ty.element, Vec::from_iter(ty.shape.iter().map(dim)));
            if roles.get(&position) == Some(&Role::Complex) {
                element = element.complex().expect("the parts were verified");
                shape.pop();
            }
            let spec = TensorSpec::new(name, element, shape);
            match extensions.0.get(&value) {
                Some(extend) => spec.extending(input_of(function, extend), extend.axis),
                None => spec,
            }
        });
        specs.collect()
    };
    let inputs = specs(&function.input_names, &function.body.parameters, &function.input_roles);
    let outputs = specs(&function.output_names, &function.body.results, &function.output_roles);
    Signature::new(&function.name, inputs, outputs)
        .grouped(&function.input_roles, &function.output_roles)
}

/// The operations of a function that extend inputs, by their results.
pub(crate) struct Extensions<'f>(HashMap<Value, &'f Extend>);

impl<'f> Extensions<'f> {
    pub fn of(function: &'f Function) -> Self {
        let extensions = function.body.ops.iter().filter_map(|op| match &op.kind {
            OpKind::Extend(extend) => Some((op.results[0], extend)),
            _ => None,
        });
        Self(extensions.collect())
    }

    /// The type of `value` without the room that it has to spare, if it extends an input.
    pub fn filled_type(&self, Function { values, .. }: &Function, value: Value) -> Type {
        let mut ty = values[value].clone();
        if let Some(&&Extend { base, rows, axis, .. }) = self.0.get(&value) {
            ty.shape[axis] = &values[base].shape[axis] + &values[rows].shape[axis];
        }
        ty
    }
}

/// The position of the input that is extended.
pub(crate) fn input_of(function: &Function, extend: &Extend) -> usize {
    let position = function.body.parameters.iter().position(|&input| input == extend.base);
    position.expect("only an input is extended")
}

pub(crate) fn dim(size: &Size) -> Dim {
    match (size.as_usize(), size.as_symbol()) {
        (Some(fixed), _) => Dim::Fixed(fixed),
        (_, Some(symbol)) => Dim::Symbol(symbol.name.to_string()),
        _ => Dim::Expression(size.to_string()),
    }
}
