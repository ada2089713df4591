//! Models and tensors written as text.
//!
//! ```text
//! opset 13                         the default is 21
//! input x f32[batch,3]
//! const s i64[2] 0 -1
//! y = Reshape x s allowzero=1      `_` leaves an input out; the last node gives the outputs
//! ```

use eyrie_graph::{ElementType, Function, Literal, Result, Tensor, interpret, verify};
use eyrie_onnx::{Options, encode_tensor, import_bytes, proto};
use eyrie_types::{Bytes, TensorExt};
use prost::Message;

fn split_type(text: &str) -> (ElementType, impl Iterator<Item = &str>) {
    let (element, sizes) = text.trim_end_matches(']').split_once('[').unwrap();
    (ElementType::from_name(element).unwrap(), sizes.split_terminator(','))
}

/// `f32[2,2] 1 2 3 4`. Elements repeat until the shape is full.
pub fn tensor(text: &str) -> Tensor {
    let mut words = text.split_whitespace();
    let (ty, sizes) = split_type(words.next().unwrap());
    let shape: Vec<usize> = sizes.map(|size| size.parse().unwrap()).collect();
    let literal = |word: &str| match word.parse() {
        Ok(integer) => Literal::from_int(ty, integer),
        Err(_) => Literal::from_f64(ty, word.parse().unwrap()),
    };
    Tensor::from_literals(ty, &shape, words.map(literal).cycle().take(shape.iter().product()))
        .unwrap()
}

pub fn initializer(name: &str, text: &str) -> proto::Tensor {
    let message = proto::Tensor::decode(&*encode_tensor(&tensor(text)).unwrap()).unwrap();
    proto::Tensor { name: name.into(), ..message }
}

pub fn input(name: &str, text: &str) -> proto::ValueInfo {
    let (ty, sizes) = split_type(text);
    let dimension = |size: &str| match size.parse() {
        Ok(size) => proto::Dimension { dim_value: Some(size), ..Default::default() },
        Err(_) => proto::Dimension { dim_param: size.into(), ..Default::default() },
    };
    let tensor_type = proto::TensorType {
        elem_type: initializer("", &format!("{ty}[0]")).data_type,
        shape: Some(proto::Shape { dim: sizes.map(dimension).collect() }),
    };
    let mut info = proto::ValueInfo { name: name.into(), ..Default::default() };
    info.r#type.get_or_insert_default().tensor_type = Some(tensor_type);
    info
}

/// A number, a list with a comma in it, a string, or `@name` for a function's attribute.
fn attribute(name: &str, text: &str) -> proto::Attribute {
    let mut attribute = proto::Attribute { name: name.into(), ..Default::default() };
    if let Some(name) = text.strip_prefix('@') {
        attribute.ref_attr_name = name.into();
    } else if let Ok(integer) = text.parse() {
        attribute.i = Some(integer);
    } else if let Ok(float) = text.parse() {
        attribute.f = Some(float);
    } else if let Ok(list) = text.split_terminator(',').map(str::parse).collect() {
        attribute.ints = list;
    } else {
        attribute.s = Some(text.to_owned().into());
    }
    attribute
}

pub fn node(line: &str) -> proto::Node {
    let (outputs, call) = line.split_once(" = ").unwrap();
    let mut words = call.split_whitespace();
    let operator = words.next().unwrap();
    let (domain, op_type) = operator.rsplit_once('.').unwrap_or(("", operator));
    let output = outputs.split_whitespace().map(String::from).collect();
    let mut node = proto::Node {
        op_type: op_type.into(),
        domain: domain.into(),
        output,
        ..Default::default()
    };
    for word in words {
        match word.split_once('=') {
            Some((name, value)) => node.attribute.push(attribute(name, value)),
            None => node.input.push(if word == "_" { String::new() } else { word.into() }),
        }
    }
    node
}

/// Lines end at a line break or a `;`. An `output NAME` line overrides the last node's outputs.
pub fn model(text: &str) -> proto::Model {
    let (mut graph, mut version, mut outputs) = (proto::Graph::default(), 21, Vec::new());
    for line in text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty()) {
        match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["opset", number] => version = number.parse().unwrap(),
            ["input", name, ty] => graph.input.push(input(name, ty)),
            ["const", name, value] => graph.initializer.push(initializer(name, value)),
            ["output", name] => outputs.push(name.to_owned()),
            _ => graph.node.push(node(line)),
        }
    }
    if outputs.is_empty() {
        outputs.clone_from(&graph.node.last().unwrap().output);
    }
    graph.output =
        outputs.into_iter().map(|name| proto::ValueInfo { name, ..Default::default() }).collect();
    let opset_import = vec![proto::Opset { domain: String::new(), version }];
    proto::Model { graph: Some(graph), opset_import, ..Default::default() }
}

pub fn import(model: &proto::Model) -> Result<Function> {
    let mut module = import_bytes(Bytes::new(model.encode_to_vec()), &Options::default())?;
    let function = module.functions.remove(0);
    verify(&function).unwrap();
    Ok(function)
}

pub fn run(model: &proto::Model, inputs: &[&str]) -> Result<Vec<Tensor>> {
    interpret::run(&import(model)?, &inputs.iter().map(|text| tensor(text)).collect::<Vec<_>>())
}

/// Integers must be equal, and floats agree to five digits.
#[track_caller]
pub fn assert_close(found: &[Tensor], expected: &[&str]) {
    assert_eq!(found.len(), expected.len());
    for (found, text) in found.iter().zip(expected) {
        let (expected, ty) = (tensor(text), found.element_type());
        let agree = |(x, y): (Literal, Literal)| {
            let (a, b) = (x.to_f64(), y.to_f64());
            x == y
                || ty.is_float()
                    && (a.is_nan() && b.is_nan()
                        || b.is_finite() && (a - b).abs() <= 1e-5 * b.abs())
        };
        let same_type = (ty, found.shape()) == (expected.element_type(), expected.shape());
        let elements: Vec<_> = found.literals().map(|x| x.to_string()).collect();
        let is_close = same_type && found.literals().zip(expected.literals()).all(agree);
        assert!(is_close, "expected {text}, found {ty}{:?} {}", found.shape(), elements.join(" "));
    }
}

#[track_caller]
pub fn check(text: &str, inputs: &[&str], expected: &[&str]) {
    assert_close(&run(&model(text), inputs).unwrap(), expected);
}

/// Checks one node, whose operands are first constants and then inputs.
#[track_caller]
pub fn check_node(opset: i64, call: &str, operands: &[&str], expected: &[&str]) {
    let (operator, attributes) = call.split_once(' ').unwrap_or((call, ""));
    let name =
        |(k, text): (usize, &&str)| if *text == "_" { "_ ".into() } else { format!("x{k} ") };
    let names: String = operands.iter().enumerate().map(name).collect();
    let outputs: String = (0..expected.len()).map(|k| format!("y{k} ")).collect();
    let node = format!("opset {opset}; {outputs}= {operator} {names}{attributes}");
    let present = || operands.iter().copied().enumerate().filter(|(_, text)| *text != "_");
    let constants: String = present().map(|(k, text)| format!("const x{k} {text};")).collect();
    check(&(constants + &node), &[], expected);
    let declare =
        |(k, text): (usize, &str)| format!("input x{k} {};", text.split(' ').next().unwrap());
    let inputs: Vec<_> = present().map(|(_, text)| text).collect();
    check(&(present().map(declare).collect::<String>() + &node), &inputs, expected);
}

/// The message that importing or running fails with.
#[track_caller]
pub fn failure(text: &str, inputs: &[&str]) -> String {
    run(&model(text), inputs).unwrap_err().to_string()
}

/// Checks that importing `model` fails, with `words` in the message.
#[track_caller]
pub fn refused(model: &proto::Model, words: &str) {
    let error = import(model).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}
