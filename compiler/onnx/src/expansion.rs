//! Finds the model's own functions, and measures what inlining them would make of a graph, so that
//! too much is refused before any is done.

use std::collections::HashMap;

use eyrie_graph::limits::Expansion;
use eyrie_graph::{Error, Result, Source};

use crate::graph::label;
use crate::{ops, proto};

/// The functions that a model defines, but for the contributed operators that the importer has. In
/// the default domain the model's own wins, since a later opset may have taken its name.
pub struct Functions<'m>(HashMap<[&'m str; 3], &'m proto::Function>);

/// The functions that have been measured. One that is being measured has no size yet.
type Measured = HashMap<*const proto::Function, Option<Expansion>>;

impl<'m> Functions<'m> {
    pub fn of(model: &'m proto::Model) -> Self {
        let is_own = |f: &&proto::Function| {
            ops::is_default(&f.domain) || ops::find(&f.domain, &f.name).is_none()
        };
        let own = model.functions.iter().rev().filter(is_own);
        Self(own.map(|f| ([&*f.domain, &*f.name, &*f.overload], f)).collect())
    }

    /// The function that `node` calls.
    pub fn find(&self, node: &'m proto::Node) -> Option<&'m proto::Function> {
        self.0.get(&[&*node.domain, &*node.op_type, &*node.overload]).copied()
    }

    /// The size of `graph`, unless it is too large or a function in it is recursive.
    pub fn expansion(&self, graph: &'m proto::Graph) -> Result<Expansion> {
        self.measure(&graph.node, 0, &mut Measured::new())
    }

    fn measure(
        &self,
        nodes: &'m [proto::Node],
        level: usize,
        measured: &mut Measured,
    ) -> Result<Expansion> {
        let mut total = Expansion::default();
        for node in nodes {
            let refuse = |message| Error::new(&Source::new(&node.op_type, label(node)), message);
            total.add(Expansion::NODE.check(level).map_err(refuse)?, 0);
            for graph in node.attribute.iter().flat_map(|attribute| &attribute.g) {
                total.add(self.measure(&graph.node, level + 1, measured)?, 1);
            }
            if let Some(function) = self.find(node) {
                let size = match measured.insert(function, None) {
                    Some(None) => return Err(refuse("it calls itself without end".to_owned())),
                    Some(Some(size)) => size,
                    None => self.measure(&function.node, level + 1, measured)?,
                };
                measured.insert(function, Some(size));
                total.add(size, 1);
            }
            total.check(level).map_err(refuse)?;
        }
        Ok(total)
    }
}
