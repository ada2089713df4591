//! Makes intermediate tensors outputs, by the model's own names for them or for their nodes.

use crate::proto::{Model, Node, ValueInfo};

/// Adds an output for each of `taps` that the main graph has, under the tap's name. A node with
/// several outputs numbers them: `split#0`, `split#1`.
pub fn add_outputs(mut model: Model, taps: &[String]) -> Model {
    let Some(graph) = &mut model.graph else { return model };
    for tap in taps.iter().filter(|tap| !tap.is_empty()) {
        let is_tensor = graph.node.iter().any(|node| node.output.contains(tap));
        let tensors = match graph.node.iter().find(|node| node.name == *tap) {
            _ if is_tensor => vec![tap.clone()],
            Some(node) => node.output.clone(),
            None => Vec::new(),
        };
        for (n, tensor) in tensors.iter().enumerate().filter(|(_, tensor)| !tensor.is_empty()) {
            let name = if tensors.len() == 1 { tap.clone() } else { format!("{tap}#{n}") };
            if graph.output.iter().any(|output| output.name == name) {
                continue;
            }
            if name != *tensor {
                let (input, output) = (vec![tensor.clone()], vec![name.clone()]);
                graph.node.push(Node {
                    op_type: "Identity".into(),
                    input,
                    output,
                    ..Node::default()
                });
            }
            graph.output.push(ValueInfo { name, r#type: None });
        }
    }
    model
}
