//! The table of what a session holds, made of the globals and parameters that are in use.

use std::collections::HashMap;

use eyrie_graph::{Global, Initial, Module, OpKind, Parameter, Type, Weight};
use eyrie_runtime::internal::{self, ConstantPool, Links, TensorSpecExt};
use eyrie_runtime::{Dim, TensorSpec};

use crate::Schedule;

/// What a session of `module` would hold, were it compiled as it stands.
pub fn globals(module: &Module) -> Vec<eyrie_runtime::Global> {
    let mut constants = ConstantPool::default();
    let mut table = Table::new(&module.globals, &mut constants);
    for function in module.all_functions() {
        for (name, _) in function.loaded_state().chain(function.stored_state()) {
            table.global(name);
        }
        function.body.walk(&mut |op| {
            if let OpKind::Weight(weight) = &op.kind {
                table.weight(weight, &function.values[op.results[0]]);
            }
        });
    }
    table.entries
}

pub(crate) struct Table<'a> {
    pub entries: Vec<eyrie_runtime::Global>,
    declared: HashMap<&'a str, &'a Global>,
    constants: &'a mut ConstantPool,
    globals: HashMap<String, usize>,
    parameters: HashMap<(Parameter, Type), usize>,
}

impl<'a> Table<'a> {
    /// It starts with the mutable globals, which the embedder may read even if no function does.
    pub fn new(declared: &'a [Global], constants: &'a mut ConstantPool) -> Self {
        let by_name = declared.iter().map(|global| (global.name.as_str(), global)).collect();
        let (entries, globals, parameters) = Default::default();
        let mut table = Self { entries, declared: by_name, constants, globals, parameters };
        for global in declared.iter().filter(|global| global.is_mutable) {
            table.global(&global.name);
        }
        table
    }

    pub fn links(&mut self, schedule: &Schedule) -> Links {
        let [loads, stores] = schedule
            .state
            .each_ref()
            .map(|names| names.iter().map(|name| self.global(name)).collect());
        let weights = schedule.weights.iter().map(|(weight, ty)| self.weight(weight, ty));
        Links { loads, stores, weights: weights.collect() }
    }

    fn global(&mut self, name: &str) -> usize {
        if let Some(&position) = self.globals.get(name) {
            return position;
        }
        self.globals.insert(name.to_owned(), self.entries.len());
        self.add(self.declared[name])
    }

    fn weight(&mut self, weight: &Weight, ty: &Type) -> usize {
        let parameter = match weight {
            Weight::Global(name) => return self.global(name),
            Weight::Parameter(parameter) => parameter,
        };
        let next = self.entries.len();
        let position = *self.parameters.entry((parameter.clone(), ty.clone())).or_insert(next);
        if position == next {
            let initial = Initial::Parameter(parameter.clone());
            self.add(&Global { initial, ..Global::of(&parameter.key, ty) });
        }
        position
    }

    fn add(&mut self, global: &Global) -> usize {
        let initial = match global.initial.clone() {
            Initial::Zeros => internal::Initial::Zeros,
            Initial::Constant(tensor) => {
                let (offset, shape) = (self.constants.add(tensor.bytes()), tensor.shape().to_vec());
                internal::Initial::Constant { offset, shape }
            }
            Initial::Parameter(Parameter { scope, key }) => {
                internal::Initial::Parameter { scope, key }
            }
        };
        self.entries.push(initial.into_global(spec(global), global.is_mutable));
        self.entries.len() - 1
    }
}

/// The name and the type of a global, as the runtime has them.
fn spec(global: &Global) -> TensorSpec {
    let dim = |size: &Option<usize>| size.map_or_else(|| Dim::Expression("?".into()), Dim::Fixed);
    TensorSpec::new(&global.name, global.element, global.shape.iter().map(dim).collect())
}
