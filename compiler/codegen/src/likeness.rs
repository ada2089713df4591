//! Recognises dispatches that differ only in their tensors, so that one is planned and emitted.

use eyrie_graph::{Configuration, Dispatch, Node, Structured, Type, Value, Values};

/// All that a dispatch's kernel depends on, with its tensors numbered in order of appearance.
#[derive(PartialEq, Eq, Hash)]
pub struct Likeness {
    ops: Vec<Structured>,
    /// Each tensor's type, and its position among the dispatch's results.
    tensors: Vec<(Type, Option<usize>)>,
    division: Option<(Vec<usize>, usize, Configuration)>,
}

impl Likeness {
    /// With the tensors that the numbers stand for.
    pub fn of(dispatch: &Dispatch, results: &[Value], values: &Values) -> (Self, Vec<Value>) {
        let mut tensors: Vec<_> = dispatch.ops.iter().flat_map(|op| op.results.clone()).collect();
        let mut ops: Vec<_> =
            dispatch.ops.iter().filter_map(|op| op.as_structured().cloned()).collect();
        for (node, _) in ops.iter_mut().flat_map(|op| op.body.nodes.values_mut()) {
            if let Node::Load(load) = node {
                let number = tensors.iter().take_while(|&&known| known != load.tensor).count();
                if number == tensors.len() {
                    tensors.push(load.tensor);
                }
                load.tensor = Value::from_u32(number as u32);
            }
        }
        let describe =
            |&tensor: &Value| (values[tensor].clone(), results.iter().position(|&r| r == tensor));
        let division = dispatch
            .workgroups
            .as_ref()
            .map(|w| (w.stages.clone(), w.shared_axes, w.configuration));
        (Self { ops, tensors: tensors.iter().map(describe).collect(), division }, tensors)
    }
}
