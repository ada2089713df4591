//! The outline of a model in each format.

use std::collections::HashSet;

use eyrie_graph::{Block, ElementType, Literal, Module, Value};
use eyrie_mlir_text::{Attribute, Document, Operation, Text, ValueId};
use eyrie_onnx::proto;

use super::{NodeId, Outline, Wiring};

impl Outline {
    /// Of MLIR, which was parsed from `text`.
    pub fn of_mlir(text: &Text, documents: &[Document]) -> Self {
        let mut outline = Self::new("builtin.module");
        for document in documents {
            let mut wiring = Wiring(Vec::new());
            // The root stands for a module that is written out, as it does for one that is implied.
            let operations = match &document.operations[..] {
                [only] if &*only.name == "builtin.module" => only
                    .regions
                    .iter()
                    .flat_map(|region| &region.blocks)
                    .flat_map(|block| &block.operations)
                    .collect(),
                all => Vec::from_iter(all),
            };
            for op in operations {
                outline.add_mlir((Self::ROOT, 0), op, (text, document), &mut wiring);
            }
            outline.connect(&wiring);
        }
        outline
    }

    fn add_mlir(
        &mut self,
        within: (NodeId, usize),
        op: &Operation,
        (text, document): (&Text, &Document),
        wiring: &mut Wiring<ValueId>,
    ) {
        let id = self.add(Some(within), &op.name, &text.place(op.at));
        let (node, location) = (&mut self.nodes[id], document.resolve(&op.location));
        node.position = Some(node.origin.name.clone());
        (node.name, node.source_position) = (location.name, location.position);
        node.is_call = op.attribute("callee").is_some();
        node.attributes = op.attributes.clone();
        // Weights would stay in memory for nothing.
        node.attributes
            .retain(|_, value| !matches!(value, Attribute::Dense(dense) if dense.count() > 16));
        node.result_types.clone_from(&op.result_types);
        wiring.0.push((id, op.operands.clone(), op.results.clone()));
        for (n, block) in op.regions.iter().flat_map(|region| &region.blocks).enumerate() {
            block
                .operations
                .iter()
                .for_each(|op| self.add_mlir((id, n), op, (text, document), wiring));
        }
    }

    /// Of ONNX. A model's own function is a node of the kind `function`.
    pub fn of_onnx(model: &proto::Model) -> Self {
        let mut outline = Self::new("graph");
        let main = model.graph.iter().map(|graph| (Self::ROOT, &graph.node));
        let functions = model.functions.iter().map(|function| {
            let id = outline.add(Some((Self::ROOT, 1)), "function", &function.name);
            outline.nodes[id].name = Some(function.name.as_str().into());
            (id, &function.node)
        });
        for (parent, nodes) in Vec::from_iter(main.chain(functions)) {
            let mut wiring = Wiring(Vec::new());
            outline.add_onnx((parent, 0), nodes, &[], &mut wiring);
            outline.connect(&wiring);
        }
        let functions: HashSet<_> = model.functions.iter().map(|it| it.name.as_str()).collect();
        outline
            .nodes
            .values_mut()
            .for_each(|node| node.is_call = functions.contains(&*node.origin.kind));
        outline
    }

    /// Two subgraphs may use one name, so a value is known by its name and by the graph that has it.
    fn add_onnx<'m>(
        &mut self,
        within: (NodeId, usize),
        nodes: &'m [proto::Node],
        outer: &[&Scope<'m>],
        wiring: &mut Wiring<Option<((NodeId, usize), &'m str)>>,
    ) {
        let names = nodes.iter().flat_map(|node| &node.output).filter(|name| !name.is_empty());
        let scope = (within, names.map(String::as_str).collect());
        let scopes = [outer, &[&scope]].concat();
        for node in nodes {
            let id = self.add(Some(within), &node.op_type, eyrie_onnx::label(node));
            self.nodes[id].name = Some(eyrie_onnx::label(node).into());
            let attributes = node
                .attribute
                .iter()
                .filter_map(|it| Some((it.name.as_str().into(), attribute(it)?)));
            self.nodes[id].attributes = attributes.collect();
            let operand = |name: &'m String| {
                scopes
                    .iter()
                    .rfind(|(_, names)| names.contains(name.as_str()))
                    .map(|(graph, _)| (*graph, name.as_str()))
            };
            let results = node.output.iter().map(|name| Some((within, name.as_str())));
            wiring.0.push((id, node.input.iter().map(operand).collect(), results.collect()));
            for (n, graph) in node.attribute.iter().flat_map(|attribute| &attribute.g).enumerate() {
                self.add_onnx((id, n), &graph.node, &scopes, wiring);
            }
        }
    }

    /// Of a model that is a graph already. Each run of operations with one source is a node.
    pub fn of_graph(module: &Module) -> Self {
        let mut outline = Self::new("graph");
        for (n, function) in module.functions.iter().enumerate() {
            let mut wiring = Wiring(Vec::new());
            outline.add_block((Self::ROOT, n), &function.body, &mut wiring);
            outline.connect(&wiring);
        }
        outline
    }

    fn add_block(&mut self, within: (NodeId, usize), block: &Block, wiring: &mut Wiring<Value>) {
        for run in block.ops.chunk_by(|a, b| a.source == b.source) {
            let origin = run[0].source.origins().first();
            let (kind, name) = origin.map_or(("", ""), |origin| (&origin.kind, &origin.name));
            let id = self.add(Some(within), kind, name);
            self.nodes[id].name = origin.map(|origin| origin.name.clone());
            let mut operands = Vec::from_iter(run.iter().flat_map(|op| op.operands()));
            operands.retain(|operand| !run.iter().any(|op| op.results.contains(operand)));
            wiring.0.push((id, operands, run[run.len() - 1].results.clone()));
            for (n, block) in run.iter().flat_map(|op| op.blocks()).enumerate() {
                self.add_block((id, n), block, wiring);
            }
        }
    }
}

/// A graph of an ONNX model, and the names that its nodes compute.
type Scope<'m> = ((NodeId, usize), HashSet<&'m str>);

/// An ONNX attribute as a script would write it, unless it is a tensor or a graph.
fn attribute(attribute: &proto::Attribute) -> Option<Attribute> {
    let float = |x: f32| Attribute::from(Literal::from_f64(ElementType::F32, x.into()));
    let text = |bytes: &[u8]| Attribute::from(&*String::from_utf8_lossy(bytes));
    let floats = attribute.floats.iter().copied().map(float);
    let texts = attribute.strings.iter().map(|bytes| text(bytes));
    let list = Vec::from_iter(attribute.ints.iter().map(|&x| x.into()).chain(floats).chain(texts));
    let single = attribute.i.map(Attribute::from).or(attribute.f.map(float));
    single.or(attribute.s.as_deref().map(text)).or((!list.is_empty()).then(|| list.into()))
}
