//! The rules for what outlasts a call: globals, and outputs that extend inputs.

use std::collections::HashMap;

use super::{Verdict, verify};
use crate::{Extend, Function, Global, Initial, Module, Op, OpKind, Type, Weight};

/// The first rule that `module` breaks, in a function or between its functions and its globals.
pub fn verify_module(module: &Module) -> Result<(), String> {
    let mut globals = HashMap::new();
    for global in &module.globals {
        let name = global.name.as_str();
        ensure!(globals.insert(name, global).is_none(), "there are two globals {name:?}");
        if let Initial::Constant(tensor) = &global.initial {
            ensure!(global.accepts(&Type::of(tensor)), "{name:?} cannot hold its initial value");
        }
    }
    for (position, function) in module.all_functions().enumerate() {
        verify(function)?;
        let is_initializer = position < module.initializers.len();
        uses(function, &globals, is_initializer)
            .map_err(|fault| format!("function {}: {fault}", function.name))?;
    }
    Ok(())
}

fn uses(function: &Function, globals: &HashMap<&str, &Global>, is_initializer: bool) -> Verdict {
    let find = |name: &str| globals.get(name).ok_or_else(|| format!("there is no global {name:?}"));
    for (name, value) in function.loaded_state() {
        let (global, ty) = (find(name)?, &function.values[value]);
        let is_alike = (global.element, global.shape.len()) == (ty.element, ty.shape.len());
        ensure!(is_alike, "the global {name:?} is not {ty}");
    }
    for (name, value) in function.stored_state() {
        let (global, ty) = (find(name)?, &function.values[value]);
        ensure!(global.is_mutable || is_initializer, "the global {name:?} is not mutable");
        ensure!(global.accepts(ty), "the global {name:?} cannot hold {ty}");
    }
    let own = [
        function.body.parameters.len() - function.loaded_state().count(),
        function.body.results.len() - function.stored_state().count(),
    ];
    ensure!(!is_initializer || own == [0, 0], "an initialiser takes and gives only globals");

    let mut weights = Vec::new();
    function.body.walk(&mut |op| {
        if let OpKind::Weight(Weight::Global(name)) = &op.kind {
            weights.push((name, &function.values[op.results[0]]));
        }
    });
    for (name, ty) in weights {
        let global = find(name)?;
        let is_weight = !global.is_mutable && global.static_type().as_ref() == Some(ty);
        ensure!(is_weight, "the global {name:?} is not an immutable {ty}");
    }
    Ok(())
}

pub(super) fn extend(function: &Function, op: &Op, extend: &Extend) -> Verdict {
    let Extend { base, axis, capacity, .. } = extend;
    ensure!(function.body.parameters.contains(base), "{base} is extended, but is not an input");
    let readers = function.body.ops.iter().filter(|op| op.operands().contains(base)).count();
    let is_alone = readers == 1 && *base != extend.rows && !function.body.results.contains(base);
    ensure!(is_alone, "{base} is extended, so nothing else may use it");
    let result = op.results.first().filter(|result| function.body.results.contains(result));
    let size = result.and_then(|&result| function.values.get(result)?.shape.get(*axis));
    let has_capacity = size.is_some_and(|size| size.as_symbol() == Some(capacity));
    ensure!(has_capacity, "extending {base} must give an output with {capacity} on axis {axis}");
    Ok(())
}
