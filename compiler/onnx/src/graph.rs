//! Walks a model's graph in dependency order, inlining functions and subgraphs.

use std::collections::HashMap;

use eyrie_graph::limits::Expansion;
use eyrie_graph::{Builder, Module, Result, Source, Value};

use crate::expansion::Functions;
use crate::fork::{Forks, Sequel, fork};
use crate::item::Item;
use crate::node::{Node, Reading};
use crate::ops::{self, Lowering};
use crate::order::{captures, sorted};
use crate::storage::Storage;
use crate::{Options, external, fault, proto, signature, support, tensor};

/// The names that a graph or a function's body can use.
#[derive(Clone)]
pub struct Scope<'a> {
    model: &'a proto::Model,
    functions: &'a Functions<'a>,
    pub storage: &'a Storage,
    pub forks: &'a Forks,
    opsets: &'a [proto::Opset],
    /// The attributes that the enclosing function was called with.
    arguments: &'a [(&'a str, &'a proto::Attribute)],
    /// `None` is an optional input that a function's caller left out.
    values: HashMap<&'a str, Option<Item>>,
    /// The types that the model states for them.
    types: [&'a [proto::ValueInfo]; 3],
    outer: Option<&'a Scope<'a>>,
    depth: usize,
    /// A hash of the way here, which differs for each call of a function or use of a subgraph.
    pub instance: u64,
}

/// The whole model.
pub fn lower(model: &proto::Model, storage: &Storage, options: &Options) -> Result<Module> {
    let graph = model.graph.as_ref().ok_or_else(|| fault("the model has no graph"))?;
    let (mut b, functions) = (Builder::new("main"), &Functions::of(model));
    b.expect(functions.expansion(graph)?);
    support::check(model, graph, functions, options)?;
    let inputs = signature::declare_inputs(&mut b, graph, options)?;
    let values = inputs.into_iter().map(|(name, x)| (name, Some(x))).collect();
    let opsets = &model.opset_import;
    let scope = Scope {
        model,
        functions,
        storage,
        forks: &Forks::default(),
        opsets,
        arguments: &[],
        values,
        types: [&[]; 3],
        outer: None,
        depth: 0,
        instance: 0,
    };
    for (output, item) in
        graph.output.iter().zip(scope.graph(&mut b, graph, &mut |_, items| Ok(items))?)
    {
        b.set_source(Source::new("output", &output.name));
        signature::declare_output(&mut b, output, item)?;
    }
    Ok(Module::from(b.finish_pruned()?))
}

/// FNV's hash of `names`, continued from `start`.
pub fn fingerprint(start: u64, names: &[String]) -> u64 {
    let bytes = names.iter().flat_map(|name| name.bytes());
    bytes.fold(start, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

/// What messages call a node: its name, or else its first output's.
pub fn label(node: &proto::Node) -> &str {
    [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty()).map_or("", |n| n)
}

impl<'a> Scope<'a> {
    /// What `sequel` makes of the outputs of a subgraph, which sees this scope's names.
    pub fn inline(
        &self,
        b: &mut Builder,
        graph: &proto::Graph,
        instance: u64,
        inputs: Vec<Item>,
        sequel: Sequel,
    ) -> Result<Vec<Item>> {
        if inputs.len() != graph.input.len() {
            let (expected, found) = (inputs.len(), graph.input.len());
            return Err(b.error(format!("its subgraph must take {expected} inputs, not {found}")));
        }
        let names = graph.input.iter().map(|input| input.name.as_str());
        let values = names.zip(inputs.into_iter().map(Some)).collect();
        Scope { values, outer: Some(self), depth: self.depth + 1, instance, ..*self }
            .graph(b, graph, sequel)
    }

    fn graph(
        mut self,
        b: &mut Builder,
        graph: &'a proto::Graph,
        sequel: Sequel,
    ) -> Result<Vec<Item>> {
        let storage = self.storage;
        self.types = [&graph.input, &graph.value_info, &graph.output];
        // An initialiser is only a default for an input of its name.
        let (inputs, mut dense) = (std::mem::take(&mut self.values), Vec::new());
        for initializer in &graph.initializer {
            b.set_source(Source::new("initializer", &initializer.name));
            match tensor::parameter(initializer).map_err(|cause| b.error(cause))? {
                Some((name, ty)) => {
                    let value = b.named_parameter(name, ty)?;
                    self.values.insert(&initializer.name, Some(Item::Tensor(b.admit(value)?)));
                }
                None => dense.push(initializer),
            }
        }
        let dense = dense.into_iter().map(|t| (&t.name, tensor::read(t, storage)));
        let sparse = graph.sparse_initializer.iter();
        let sparse =
            sparse.flat_map(|t| Some((&t.values.as_ref()?.name, tensor::read_sparse(t, storage))));
        for (name, tensor) in dense.chain(sparse) {
            b.set_source(Source::new("initializer", name));
            let value = b.constant(tensor.map_err(|cause| b.error(cause))?);
            self.values.insert(name, Some(Item::Tensor(b.admit(value)?)));
        }
        self.values.extend(inputs);
        let outputs: Vec<_> = graph.output.iter().map(|output| &output.name).collect();
        let nodes = sorted(&graph.node)?;
        self.nodes(b, &nodes, &outputs, sequel)
    }

    fn output(&self, name: &str) -> Result<Item> {
        let item = self.get(name).cloned().flatten();
        item.ok_or_else(|| fault(format!("nothing computes the output {name:?}")))
    }

    /// Every type that the model states for a name in sight, the innermost first.
    pub fn declared(&self) -> impl Iterator<Item = &proto::ValueInfo> {
        let scopes = std::iter::successors(Some(self), |scope| scope.outer);
        scopes.flat_map(|scope| scope.types).flatten()
    }

    /// The tensor that `name` stands for, if it has been lowered.
    pub fn tensor(&self, name: &str) -> Option<Value> {
        if let Some(Item::Tensor(value)) = self.get(name)? { Some(*value) } else { None }
    }

    fn get(&self, name: &str) -> Option<&Option<Item>> {
        self.values.get(name).or_else(|| self.outer?.get(name))
    }

    /// Lowers `nodes`, and gives what `sequel` makes of the items that `outputs` name.
    fn nodes(
        mut self,
        b: &mut Builder,
        nodes: &[&'a proto::Node],
        outputs: &[&String],
        sequel: Sequel,
    ) -> Result<Vec<Item>> {
        for (position, &node) in nodes.iter().enumerate() {
            match self.node(b, node) {
                Err(error) if self.forks.allows(node, &error) => {
                    return fork(b, &self, node, &mut |b, items| {
                        let mut rest = self.clone();
                        rest.define(b, node, items)?;
                        rest.nodes(b, &nodes[position + 1..], outputs, sequel)
                    });
                }
                outcome => outcome?,
            }
        }
        sequel(b, outputs.iter().map(|name| self.output(name)).collect::<Result<_>>()?)
    }

    fn node(&mut self, b: &mut Builder, proto: &'a proto::Node) -> Result<()> {
        let source = Source::new(&proto.op_type, label(proto));
        b.set_source(source.clone());
        b.begin_node()?;
        // A subgraph that is handed to a function may be inlined deeper than it was measured.
        Expansion::NODE.check(self.depth).map_err(|refusal| b.error(refusal))?;
        let inputs = proto.input.iter().map(|name| match self.get(name) {
            _ if name.is_empty() => Ok(None),
            Some(item) => Ok(item.clone()),
            None => Err(b.error(format!("nothing computes its input {name:?}"))),
        });
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let attributes = proto.attribute.iter().filter_map(|attribute| {
            let passed = self.arguments.iter().find(|(name, _)| *name == attribute.ref_attr_name);
            let value = if attribute.ref_attr_name.is_empty() { attribute } else { passed?.1 };
            Some((attribute.name.as_str(), value))
        });
        let attributes: Vec<_> = attributes.collect();
        let outputs = if let Some(function) = self.functions.find(proto) {
            self.call(b, proto, function, inputs, attributes)?
        } else {
            let opset = self.opset(&proto.domain);
            let opset =
                opset.ok_or_else(|| b.error("the model imports no opset for its domain"))?;
            let node = Node {
                scope: self,
                source: &source,
                opset,
                inputs,
                attributes,
                outputs: &proto.output,
                trips: b.trips().to_vec(),
                reading: Reading::default(),
            };
            let tensors = |values: Vec<Value>| values.into_iter().map(Item::Tensor).collect();
            let lowering = ops::find(&proto.domain, &proto.op_type).map(|op| op.lowering);
            node.vouch(match lowering {
                Some(Lowering::One(lower)) => lower(b, &node).map(|value| tensors(vec![value])),
                Some(Lowering::Many(lower)) => lower(b, &node).map(tensors),
                Some(Lowering::Items(lower)) => lower(b, &node),
                // Unless its domain is an external one, the model was refused before now.
                None => external::call(b, &node, proto).map(tensors),
            })?
        };
        self.define(b, proto, outputs)
    }

    fn define(
        &mut self,
        b: &mut Builder,
        proto: &'a proto::Node,
        outputs: Vec<Item>,
    ) -> Result<()> {
        b.set_source(Source::new(&proto.op_type, label(proto)));
        let mut outputs = outputs.into_iter();
        for name in &proto.output {
            let item = match outputs.next() {
                _ if name.is_empty() => continue,
                Some(Item::Tensor(value)) => {
                    let value = b.admit(value)?;
                    Item::Tensor(b.fold(value)?)
                }
                Some(item) => item,
                None => return Err(b.error(format!("it cannot compute the output {name:?}"))),
            };
            if self.values.insert(name, Some(item)).is_some() {
                return Err(
                    b.error(format!("its output {name:?} is already an input or an initialiser"))
                );
            }
        }
        Ok(())
    }

    fn call(
        &self,
        b: &mut Builder,
        caller: &proto::Node,
        function: &'a proto::Function,
        inputs: Vec<Option<Item>>,
        mut arguments: Vec<(&'a str, &'a proto::Attribute)>,
    ) -> Result<Vec<Item>> {
        if let Some(extra) = (function.input.len()..inputs.len()).find(|&k| inputs[k].is_some()) {
            return Err(b.error(format!("the function has no input {extra}")));
        }
        // The function would look it up among its own names.
        if let Some(name) = captures(caller).first() {
            return Err(
                b.error(format!("a graph that is passed to a function cannot read {name:?}"))
            );
        }
        arguments.extend(function.attribute_proto.iter().map(|default| (&*default.name, default)));
        let inputs = inputs.into_iter().chain(std::iter::repeat(None));
        let scope = Scope {
            opsets: &function.opset_import,
            arguments: &arguments,
            values: function.input.iter().map(String::as_str).zip(inputs).collect(),
            types: [&function.value_info, &[], &[]],
            outer: None,
            depth: self.depth + 1,
            instance: fingerprint(self.instance, &caller.output),
            ..*self
        };
        let outputs: Vec<_> = function.output.iter().collect();
        scope.nodes(b, &sorted(&function.node)?, &outputs, &mut |_, items| Ok(items))
    }

    fn opset(&self, domain: &str) -> Option<i64> {
        let same =
            |other: &str| other == domain || ops::is_default(other) && ops::is_default(domain);
        let mut opsets = self.opsets.iter().chain(&self.model.opset_import);
        let version = opsets.find(|opset| same(&opset.domain)).map(|opset| opset.version);
        // Optimisers add operators of their own without always importing the domain.
        version.or((!ops::is_default(domain)).then_some(1))
    }
}
