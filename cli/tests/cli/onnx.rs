//! Small ONNX models for the tests.

use eyrie_onnx::proto::{
    Dimension, Entry, Graph, Model, Node, Opset, Shape, Tensor, TensorType, Type, ValueInfo,
};
use prost::Message;

pub const FLOAT: i32 = 1;
pub const BOOL: i32 = 9;
pub const BFLOAT16: i32 = 16;

/// A node's operator, its inputs and its output, after which it is named: `make_OUTPUT`.
pub type Line<'a> = (&'a str, &'a [&'a str], &'a str);

fn input(name: &str, element: i32, sizes: &[&str]) -> ValueInfo {
    let dim = |&size: &&str| Dimension { dim_param: size.into(), ..Default::default() };
    let shape = Some(Shape { dim: sizes.iter().map(dim).collect() });
    let tensor_type = Some(TensorType { elem_type: element, shape });
    ValueInfo { name: name.into(), r#type: Some(Type { tensor_type, ..Default::default() }) }
}

/// A graph whose inputs are all `element[n]`, and in which every node's output is a result.
pub fn graph(element: i32, inputs: &[&str], lines: &[Line]) -> Graph {
    let node = |&(operator, inputs, output): &Line| Node {
        op_type: operator.into(),
        name: format!("make_{output}"),
        input: inputs.iter().map(|&name| name.into()).collect(),
        output: vec![output.into()],
        ..Default::default()
    };
    Graph {
        input: inputs.iter().map(|name| input(name, element, &["n"])).collect(),
        output: lines.iter().map(|line| ValueInfo { name: line.2.into(), r#type: None }).collect(),
        node: lines.iter().map(node).collect(),
        ..Default::default()
    }
}

pub fn encode(graph: Graph) -> Vec<u8> {
    let opset_import = vec![Opset { domain: String::new(), version: 21 }];
    Model { graph: Some(graph), opset_import, ..Default::default() }.encode_to_vec()
}

/// `(a: f32[n], b: f32[n]) -> (sum, difference)`.
pub fn pair() -> Vec<u8> {
    let both = &["a", "b"];
    encode(graph(FLOAT, both, &[("Add", both, "sum"), ("Sub", both, "difference")]))
}

/// `(x: element[n]) -> y`, which is `x`.
pub fn identity(element: i32) -> Vec<u8> {
    encode(graph(element, &["x"], &[("Identity", &["x"], "y")]))
}

/// `(x: f32[n]) -> y`, which is `x` times the one `f32` in `weights.bin`.
pub fn scaled_by_external_weight() -> Vec<u8> {
    let mut graph = graph(FLOAT, &["x"], &[("Mul", &["x", "scale"], "y")]);
    graph.initializer.push(Tensor {
        name: "scale".into(),
        data_type: FLOAT,
        data_location: 1,
        external_data: vec![Entry { key: "location".into(), value: "weights.bin".into() }],
        ..Default::default()
    });
    encode(graph)
}

/// `(x: f32[batch, sequence_length]) -> y`, which is `x` times each of two weights.
pub fn weighted() -> Vec<u8> {
    let mut graph = graph(FLOAT, &[], &[("Mul", &["x", "w"], "y")]);
    graph.input.push(input("x", FLOAT, &["batch", "sequence_length"]));
    graph.initializer.push(Tensor {
        name: "w".into(),
        dims: vec![2, 1, 1],
        data_type: FLOAT,
        float_data: vec![2.0, 3.0],
        ..Default::default()
    });
    encode(graph)
}
