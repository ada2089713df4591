//! Cuts some nodes out of a traced function, as a model of their own.

use std::collections::{BTreeSet, HashSet};

use eyrie_graph::{ElementType, Function, Module, Op, Size, Symbol, Tensor, Type, Value, verify};

use super::Trace;
use crate::internal::ModelExt;
use crate::{Compiled, Model, Options, Result};

/// Some nodes of a model. What the others gave them in a [`Trace`] has become inputs.
///
/// Sizes stay symbols and weights stay constants, so it compiles as those nodes do in the whole.
pub struct Part {
    function: Function,
    /// Positions in the trace's nodes.
    pub(super) nodes: BTreeSet<usize>,
    /// What to call it with.
    pub inputs: Vec<Tensor>,
    /// What the reference interpreter gives for those.
    pub expected: Vec<Tensor>,
}

impl Part {
    /// What computes `outputs`, of the `allowed` nodes and any that make constants for those.
    /// `None` if that cannot stand alone, because a size that it needs would have no value.
    pub(super) fn cut(trace: &Trace, allowed: &BTreeSet<usize>, outputs: &[Value]) -> Option<Self> {
        let mut needed = HashSet::<Value>::from_iter(outputs.iter().copied());
        let (mut nodes, mut kept) = (BTreeSet::new(), Vec::new());
        for (position, node) in trace.nodes.iter().enumerate().rev() {
            let is_allowed = allowed.contains(&position);
            for op in trace.function.body.ops[node.ops.clone()].iter().rev() {
                let is_needed = |result| {
                    needed.contains(result) && (is_allowed || trace.fixed.contains(result))
                };
                // An input can give a symbol its value only if that is not negative.
                let must_bind = |symbol| is_allowed && trace.symbols[symbol] < 0;
                if op.results.iter().any(is_needed) || op.bound_symbols().any(must_bind) {
                    needed.extend(op.operands());
                    nodes.extend(is_allowed.then_some(position));
                    kept.push(op.clone());
                }
            }
        }
        kept.reverse();
        let mut part = Self::of(trace, kept, outputs, nodes)?;
        part.bind_symbols(trace).then_some(part)
    }

    fn of(trace: &Trace, ops: Vec<Op>, outputs: &[Value], nodes: BTreeSet<usize>) -> Option<Self> {
        let Function { name, values, .. } = &trace.function;
        let mut function =
            Function { name: name.clone(), values: values.clone(), ..Default::default() };
        (function.body.ops, function.body.results) = (ops, outputs.to_vec());
        function.body.parameters =
            BTreeSet::from_iter(function.body.captures()).into_iter().collect();
        let names =
            |prefix, values: &[Value]| (0..values.len()).map(|n| format!("{prefix}_{n}")).collect();
        function.input_names = names("input", &function.body.parameters);
        function.output_names = names("result", outputs);
        let tensors = |values: &[Value]| {
            values.iter().map(|value| trace.tensors.get(value).cloned()).collect::<Option<_>>()
        };
        let (inputs, expected) = (tensors(&function.body.parameters)?, tensors(outputs)?);
        Some(Self { function, nodes, inputs, expected })
    }

    /// Gives each symbol that needs one an empty input of that size, and says if that suffices.
    fn bind_symbols(&mut self, trace: &Trace) -> bool {
        if verify(&self.function).is_ok() {
            return true;
        }
        let ops = self.function.body.ops.iter();
        let bound = BTreeSet::from_iter(ops.flat_map(Op::bound_symbols).cloned());
        let first = self.inputs.len();
        for (symbol, &size) in trace.symbols.iter().filter(|(symbol, _)| !bound.contains(symbol)) {
            usize::try_from(size).into_iter().for_each(|size| self.add_size(symbol, size));
        }
        for n in (first..self.inputs.len()).rev() {
            let input = self.function.body.parameters.remove(n);
            let name = self.function.input_names.remove(n);
            if verify(&self.function).is_ok() {
                self.inputs.remove(n);
            } else {
                self.function.body.parameters.insert(n, input);
                self.function.input_names.insert(n, name);
            }
        }
        verify(&self.function).is_ok()
    }

    fn add_size(&mut self, symbol: &Symbol, size: usize) {
        let ty = Type::new(ElementType::U8, [Size::ZERO, symbol.clone().into()]);
        self.function.body.parameters.push(self.function.values.push(ty));
        self.function.input_names.push(format!("size of {}", symbol.name));
        self.inputs.push(Tensor::from_slice::<u8>(&[0, size], &[]).expect("it is empty"));
    }

    pub(super) fn outputs(&self) -> &[Value] {
        &self.function.body.results
    }

    /// Compiles it as the whole was compiled with `options`.
    pub fn compile(&self, options: &Options) -> Result<Compiled> {
        // Importing the whole has seen to these.
        let (dims, taps) = Default::default();
        let options = Options { dims, taps, trap_nan: false, ..options.clone() };
        Model::from_graph(Module::from(self.function.clone())).compile(&options)
    }

    /// The graph with all its constants, which [`open_part`](super::open_part) reads.
    pub fn text(&self) -> String {
        format!("{:#}", self.function)
    }
}
