//! What a text calls a function's inputs, their sizes, and its results.
//!
//! `jax.export` leaves the names on an inner function, to which `main` passes its arguments and
//! their sizes. So a value with no name of its own takes that of the parameter that it is passed to.

use std::collections::HashMap;

use eyrie_mlir_text::ValueId;

use crate::prelude::*;
use crate::program::Program;

/// The attributes of an argument or a result that may name it.
const NAMING: &[&str] =
    &["iree.abi.name", "jax.arg_info", "jax.result_info", "ml_program.identifier"];

#[derive(Default)]
pub struct Names {
    pub inputs: HashMap<ValueId, String>,
    /// By input and axis.
    pub sizes: HashMap<(ValueId, usize), String>,
}

impl Names {
    pub fn of(program: &Program, function: &Operation) -> Self {
        let mut names = Self::default();
        for (position, &value) in parameters(function).iter().enumerate() {
            names
                .inputs
                .extend(parameter_name(program, function, position).map(|name| (value, name)));
        }
        function.walk(&mut |op| {
            let callee = op.attribute("callee").and_then(|name| program.symbol(name.as_str()?));
            callee.into_iter().for_each(|callee| names.learn(program, op, callee));
        });
        names
    }

    fn learn(&mut self, program: &Program, call: &Operation, callee: &Operation) {
        for (position, &value) in call.operands.iter().enumerate() {
            let constant = annotation(callee, "arg_attrs", position, &["jax.global_constant"]);
            if let Some((axis, name)) = measured_axis(program, value).zip(constant) {
                self.sizes.entry(axis).or_insert(name);
            } else if let Some(name) = parameter_name(program, callee, position) {
                self.inputs.entry(value).or_insert(name);
            }
        }
    }
}

pub fn parameters(function: &Operation) -> &[ValueId] {
    let entry = function.regions.first().and_then(|region| region.blocks.first());
    entry.map_or(&[], |block| &block.arguments)
}

pub fn result_name(function: &Operation, position: usize) -> Option<String> {
    annotation(function, "res_attrs", position, NAMING)
}

fn parameter_name(program: &Program, function: &Operation, position: usize) -> Option<String> {
    let location = program.document.location_of(*parameters(function).get(position)?);
    annotation(function, "arg_attrs", position, NAMING)
        .or(location.name.map(|name| name.to_string()))
}

/// The first of `keys` that the argument or the result at `position` of `list` has.
fn annotation(function: &Operation, list: &str, position: usize, keys: &[&str]) -> Option<String> {
    let Attribute::Array(all) = function.attribute(list)? else { return None };
    let found = keys.iter().find_map(|key| all.get(position)?.field(key)?.to::<String>());
    found.filter(|name| !name.is_empty())
}

/// The tensor and the axis whose size `value` is.
fn measured_axis(program: &Program, value: ValueId) -> Option<(ValueId, usize)> {
    let mut op = program.definition(value)?;
    if &*op.name == "stablehlo.convert" {
        op = program.definition(*op.operands.first()?)?;
    }
    let axis = op.attribute("dimension").filter(|_| &*op.name == "stablehlo.get_dimension_size")?;
    Some((*op.operands.first()?, axis.to()?))
}
