//! A model as its author wrote it, which is what a script's handles point into.

mod formats;
pub(crate) mod pattern;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use eyrie_graph::Origin;
use eyrie_mlir_text::{Attributes, Type};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u32);
entity_impl!(NodeId);

/// The nodes of a model, how they are nested, and which reads which. The first is the root.
pub struct Outline {
    pub(crate) nodes: PrimaryMap<NodeId, Node>,
}

pub(crate) struct Node {
    /// The main origin of the operations that it is lowered to.
    pub origin: Origin,
    pub name: Option<Arc<str>>,
    /// Its `file:line:column` in the model's text.
    pub position: Option<Arc<str>>,
    /// The same, in the program that the model was exported from.
    pub source_position: Option<Arc<str>>,
    /// Whether it calls a function of the model, whose nodes then do its work.
    pub is_call: bool,
    pub attributes: Attributes,
    pub result_types: Vec<Type>,
    pub parent: Option<NodeId>,
    /// Which of its parent's blocks it is in.
    pub block: usize,
    pub children: Vec<NodeId>,
    /// For each operand, unless that is an input or a weight.
    pub producers: Vec<Option<NodeId>>,
    /// For each result, once for each use.
    pub consumers: Vec<Vec<NodeId>>,
}

/// The operands and the results of some nodes, by whatever names a format has for values.
struct Wiring<V>(Vec<(NodeId, Vec<V>, Vec<V>)>);

impl Outline {
    pub(crate) const ROOT: NodeId = NodeId(0);

    fn new(kind: &str) -> Self {
        let mut outline = Self { nodes: PrimaryMap::new() };
        outline.add(None, kind, "");
        outline
    }

    /// Adds a node to a block of its parent.
    fn add(&mut self, within: Option<(NodeId, usize)>, kind: &str, label: &str) -> NodeId {
        let id = self.nodes.push(Node {
            origin: Origin { kind: kind.into(), name: label.into() },
            name: None,
            position: None,
            source_position: None,
            is_call: false,
            attributes: Attributes::new(),
            result_types: Vec::new(),
            parent: within.map(|(parent, _)| parent),
            block: within.map_or(0, |(_, block)| block),
            children: Vec::new(),
            producers: Vec::new(),
            consumers: Vec::new(),
        });
        within.into_iter().for_each(|(parent, _)| self.nodes[parent].children.push(id));
        id
    }

    fn connect<V: Eq + Hash>(&mut self, Wiring(wiring): &Wiring<V>) {
        let mut definitions = HashMap::new();
        for (node, _, results) in wiring {
            definitions.extend(results.iter().enumerate().map(|(n, result)| (result, (*node, n))));
            self.nodes[*node].consumers = vec![Vec::new(); results.len()];
        }
        for (node, operands, _) in wiring {
            for definition in operands.iter().map(|operand| definitions.get(operand).copied()) {
                self.nodes[*node].producers.push(definition.map(|(producer, _)| producer));
                definition
                    .into_iter()
                    .for_each(|(producer, n)| self.nodes[producer].consumers[n].push(*node));
            }
        }
    }

    /// Adds the nodes within `node` to `found`, and then `node`, as MLIR walks.
    pub(crate) fn walk(&self, node: NodeId, found: &mut Vec<NodeId>) {
        self.nodes[node].children.iter().for_each(|&child| self.walk(child, found));
        found.push(node);
    }

    /// For each node that can be singled out, what makes `transform.eyrie.match` find just that.
    pub(crate) fn selectors(&self) -> HashMap<&Origin, String> {
        let mut holders = HashMap::<&str, usize>::new();
        self.nodes
            .values()
            .flat_map(|node| &node.name)
            .for_each(|name| *holders.entry(name).or_default() += 1);
        let selector = |node: &Node| match (&node.position, &node.name) {
            (Some(position), _) => {
                let start = position.rmatch_indices(':').nth(1).map_or(0, |(colon, _)| colon + 1);
                Some(format!("locations [\"{}\"]", &position[start..]))
            }
            (None, Some(name)) if holders[&**name] == 1 => {
                Some(format!("names [{}]", pattern::literal(name)))
            }
            _ => None,
        };
        self.nodes.values().filter_map(|node| Some((&node.origin, selector(node)?))).collect()
    }
}
