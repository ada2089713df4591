//! A call on the reference interpreter, with all that passed between the model's nodes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use eyrie_graph::{
    BodyBuilder, ElementType, Function, Op, OpKind, Size, Source, Structured, Symbol, Tensor,
    TensorExt, Type, Value,
};

use super::nodes::{Node, add_outputs, fixed_values, nodes_of};
use crate::{Error, Reference, Result};

/// What every node of a function gave in one call.
pub struct Trace {
    /// With constants in place of its weights, so that a part of it stands alone.
    pub(super) function: Function,
    pub(super) nodes: Vec<Node>,
    /// What comes of constants and sizes alone. A part computes that again, since the compiler
    /// treats it otherwise than an input.
    pub(super) fixed: HashSet<Value>,
    /// The inputs, the outputs, and the nodes' results that are not fixed.
    pub(super) tensors: HashMap<Value, Tensor>,
    pub(super) symbols: BTreeMap<Symbol, i64>,
    results: Vec<eyrie_runtime::Value>,
}

impl Trace {
    /// Calls the function of this name.
    pub fn record(
        reference: Reference,
        name: &str,
        inputs: &[eyrie_runtime::Value],
    ) -> Result<Self> {
        let mut function = reference.function(name)?.clone();
        let (nodes, fixed) = (nodes_of(&function.body), fixed_values(&function.body));
        let between = nodes.iter().flat_map(|node| &node.results).filter(|it| !fixed.contains(it));
        let ports = function.body.parameters.iter().chain(&function.body.results);
        let (values, symbols) = (Vec::from_iter(ports.chain(between).copied()), symbols(&function));

        let mut tapped = function.clone();
        let sizes = Vec::from_iter(symbols.iter().map(|symbol| measure(&mut tapped, symbol)));
        let taps = values.iter().chain(&sizes).map(|&value| (value.to_string(), value));
        add_outputs(&mut tapped, taps.collect());
        let reference = reference.replacing(tapped)?;
        let mut results = reference.call_values(name, inputs)?;

        let taps = results.split_off(results.len() - values.len() - sizes.len());
        let taps = taps.into_iter().map(|tap| match tap {
            eyrie_runtime::Value::Tensor(tensor) => Ok(tensor),
            _ => Err(Error::bug("a tap is not a tensor")),
        });
        let mut taps = taps.collect::<Result<Vec<_>>>()?.into_iter();
        let tensors = values.into_iter().zip(&mut taps).collect();
        let sizes = taps.flat_map(|size| size.literal(0)).map(|size| size.to_int() as i64);
        let symbols = symbols.into_iter().zip(sizes).collect();
        reference.inline_weights(&mut function);
        Ok(Self { function, nodes, fixed, tensors, symbols, results })
    }

    /// What the call returned.
    pub fn results(&self) -> &[eyrie_runtime::Value] {
        &self.results
    }

    /// The float types that the function computes in. Those that only store weights do not count.
    pub fn float_types(&self) -> HashSet<ElementType> {
        let mut values = self.function.body.results.clone();
        self.function.body.walk(&mut |op| {
            values.extend(op.results.iter().filter(|result| !self.fixed.contains(result)));
        });
        let types = values.into_iter().map(|value| self.function.values[value].element);
        types.filter(|element| element.is_float()).collect()
    }
}

/// The symbols that have a value when `function` returns.
fn symbols(function: &Function) -> BTreeSet<Symbol> {
    let sizes = function.body.parameters.iter().flat_map(|&input| &function.values[input].shape);
    let bound = function.body.ops.iter().flat_map(Op::bound_symbols);
    sizes.filter_map(Size::as_symbol).chain(bound).cloned().collect()
}

/// Adds a last operation, whose result is the value of `symbol`.
fn measure(function: &mut Function, symbol: &Symbol) -> Value {
    let mut e = BodyBuilder::new(&function.values);
    let size = e.index(symbol.clone());
    let body = e.finish(&[size]);
    let map = Structured { parallel: Vec::new(), reduced: Vec::new(), body, reduction: None };
    let result = function.values.push(Type { element: ElementType::I64, shape: Vec::new() });
    let (kind, source) = (OpKind::Structured(map), Source::default());
    function.body.ops.push(Op { kind, results: vec![result], source });
    result
}
