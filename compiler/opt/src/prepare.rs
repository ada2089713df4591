//! Moves the work on weights that cannot be done when compiling, such as packing a named parameter,
//! into an initialiser. What several functions need is computed, and held, once.

use std::collections::{HashMap, HashSet};

use cranelift_entity::SecondaryMap;
use eyrie_graph::{
    Function, Global, Module, Op, OpKind, Ordered, Role, Structured, Tensor, Type, Value, Weight,
};

use crate::rewrite::is_constant;

/// Adds the initialiser, if there is such work. It takes the work on constants alone too, if `all`.
pub fn prepare_weights(module: &mut Module, all: bool) {
    let mut work = Work {
        function: Function { name: "prepare weights".into(), ..Function::default() },
        names: module.globals.iter().map(|global| global.name.clone()).collect(),
        ..Work::default()
    };
    for function in &mut module.functions {
        let mut has_weights = false;
        function.body.walk(&mut |op| has_weights |= matches!(op.kind, OpKind::Weight(_)));
        if all || has_weights {
            work.take_from(function);
        }
    }
    let Work { mut function, .. } = work;
    if !function.body.results.is_empty() {
        function.body.remove_dead_ops();
        let stored = function.stored_state();
        module.globals.extend(stored.map(|(name, v)| Global::of(name, &function.values[v])));
        module.initializers.push(function);
    }
}

/// The initialiser so far.
#[derive(Default)]
pub(crate) struct Work {
    function: Function,
    /// The results of its operations, so that equal ones are added once.
    results: HashMap<Key, Vec<Value>>,
    /// The constants that start with these bytes.
    constants: HashMap<Vec<u8>, Vec<Tensor>>,
    /// The global that each result is stored to.
    stored: HashMap<Value, String>,
    /// Of all the module's globals.
    names: HashSet<String>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// How it starts, and its position among those that start so.
    Constant(Vec<u8>, usize),
    Weight(Weight, Type),
    Reshape(Value, Type),
    Structured(Structured),
    Ordered(Ordered),
}

impl Work {
    /// Adds the constant operations of `function`, and gives the copy of each of their results.
    pub(crate) fn copy(&mut self, function: &Function) -> HashMap<Value, Value> {
        let (mut constant, mut copies) = (SecondaryMap::new(), HashMap::new());
        function.body.walk(&mut |op| {
            if is_constant(op, &function.values, &constant) {
                op.results.iter().for_each(|&result| constant[result] = true);
                let mut copy = op.clone();
                copy.replace_operands(&|operand| copies[&operand]);
                let types = op.results.iter().map(|&r| function.values[r].clone()).collect();
                copies.extend(op.results.iter().copied().zip(self.add(copy, types)));
            }
        });
        copies
    }

    fn take_from(&mut self, function: &mut Function) {
        let (copies, body) = (self.copy(function), &mut function.body);
        // Each computed value becomes a weight without a name yet; those still in use then get one.
        let unnamed = Weight::Global(String::new());
        let mut replaced = HashSet::new();
        body.for_each_block(&mut |block| {
            for op in std::mem::take(&mut block.ops) {
                let is_computed = matches!(op.kind, OpKind::Structured(_) | OpKind::Ordered(_));
                if !is_computed || !copies.contains_key(&op.results[0]) {
                    block.ops.push(op);
                    continue;
                }
                replaced.extend(op.results.iter().copied());
                block.ops.extend(op.results.iter().map(|&result| Op {
                    kind: OpKind::Weight(unnamed.clone()),
                    results: vec![result],
                    source: op.source.clone(),
                }));
            }
        });
        body.remove_dead_ops();
        body.for_each_block(&mut |block| {
            for op in &mut block.ops {
                if let Some(result) = op.results.first().filter(|r| replaced.contains(r)) {
                    op.kind = OpKind::Weight(Weight::Global(self.store(copies[result])));
                }
            }
        });
    }

    /// The results of `op`, whose operands are the initialiser's own.
    fn add(&mut self, mut op: Op, types: Vec<Type>) -> Vec<Value> {
        let key = match &op.kind {
            OpKind::Constant(tensor) => Some(self.key_of(tensor)),
            OpKind::Weight(weight) => Some(Key::Weight(weight.clone(), types[0].clone())),
            OpKind::Reshape(value) => Some(Key::Reshape(*value, types[0].clone())),
            OpKind::Structured(structured) => Some(Key::Structured(structured.clone())),
            OpKind::Ordered(ordered) => Some(Key::Ordered(Ordered::clone(ordered))),
            _ => None,
        };
        if let Some(results) = key.as_ref().and_then(|key| self.results.get(key)) {
            return results.clone();
        }
        let results = Vec::from_iter(types.into_iter().map(|ty| self.function.values.push(ty)));
        op.results.clone_from(&results);
        self.results.extend(key.map(|key| (key, results.clone())));
        self.function.body.ops.push(op);
        results
    }

    /// Hashing all of it would read every weight of the model.
    fn key_of(&mut self, tensor: &Tensor) -> Key {
        const START: usize = 256;
        let start = Vec::from_iter(tensor.bytes().iter().copied().take(START));
        let alike = self.constants.entry(start.clone()).or_default();
        let position = alike.iter().position(|known| known == tensor).unwrap_or_else(|| {
            alike.push(tensor.clone());
            alike.len() - 1
        });
        Key::Constant(start, position)
    }

    /// The name of the global that holds a value of the initialiser's.
    fn store(&mut self, value: Value) -> String {
        let Self { function, stored, names, .. } = self;
        let name = stored.entry(value).or_insert_with(|| {
            let position = function.output_names.len();
            let mut candidates = (position..).map(|number| format!("prepared_{number}"));
            let name = candidates.find(|name| names.insert(name.clone())).expect("numbers go on");
            function.output_roles.insert(position, Role::State);
            function.output_names.push(name.clone());
            function.body.results.push(value);
            name
        });
        name.clone()
    }
}
