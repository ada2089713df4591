//! A function's inputs and outputs, as the runtime's users see them.

use std::collections::BTreeMap;

use eyrie_graph::{Function, Role, Size, Value};
use eyrie_runtime::{Dim, Signature, TensorSpec};

/// The function's name, inputs and outputs.
pub fn signature(function: &Function) -> Signature {
    let specs = |names: &[String], values: &[Value], roles: &BTreeMap<usize, Role>| {
        let specs = names.iter().zip(values).enumerate().map(|(position, (name, &value))| {
            let ty = &function.values[value];
            let (mut element, mut shape) = (ty.element, Vec::from_iter(ty.shape.iter().map(dim)));
            if roles.get(&position) == Some(&Role::Complex) {
                element = element.complex().expect("the parts were verified");
                shape.pop();
            }
            TensorSpec::new(name, element, shape)
        });
        specs.collect()
    };
    let inputs = specs(&function.input_names, &function.body.parameters, &function.input_roles);
    let outputs = specs(&function.output_names, &function.body.results, &function.output_roles);
    Signature::new(&function.name, inputs, outputs)
        .grouped(&function.input_roles, &function.output_roles)
}

pub(crate) fn dim(size: &Size) -> Dim {
    match (size.as_usize(), size.as_symbol()) {
        (Some(fixed), _) => Dim::Fixed(fixed),
        (_, Some(symbol)) => Dim::Symbol(symbol.name.to_string()),
        _ => Dim::Expression(size.to_string()),
    }
}
