//! What a name means in a function or a subgraph, and what their uses must not share.

use eyrie_onnx::proto;

use crate::model::{assert_close, failure, input, model, node, refused, run};

/// A function of `x` that gives `y`.
fn function(domain: &str, name: &str, nodes: &[&str]) -> proto::Function {
    let (input, output) = (vec!["x".into()], vec!["y".into()]);
    let node = nodes.iter().copied().map(node).collect();
    proto::Function {
        domain: domain.into(),
        name: name.into(),
        input,
        output,
        node,
        ..Default::default()
    }
}

/// The model `text`, where the node at `position` has the subgraph `body`.
fn with_body(text: &str, position: usize, body: &str) -> proto::Model {
    let mut outer = model(text);
    let body = proto::Attribute { name: "body".into(), g: model(body).graph, ..Default::default() };
    outer.graph.as_mut().unwrap().node[position].attribute.push(body);
    outer
}

#[test]
fn each_use_of_a_function_or_a_subgraph_draws_its_own_numbers() {
    let mut calls = model("input x f32[4]; a = mine.Noise x; b = mine.Noise x; y = Equal a b");
    calls.functions.push(function("mine", "Noise", &["y = RandomUniformLike x"]));
    assert_close(&run(&calls, &["f32[4] 0"]).unwrap(), &["i1[4] 0"]);
    let text = "input x f32[4]; const first i64[] 0; const last i64[] 1
        both = SequenceConstruct x x; drawn = SequenceMap both
        a = SequenceAt drawn first; b = SequenceAt drawn last; y = Equal a b";
    for seed in ["", "seed=1.0"] {
        let mapped = with_body(text, 1, &format!("input e f32[4]; r = RandomUniformLike e {seed}"));
        assert_close(&run(&mapped, &["f32[4] 0"]).unwrap(), &["i1[4] 0"]);
    }
}

#[test]
fn a_function_keeps_a_name_that_a_later_opset_took() {
    let mut model = model("opset 17; input x f32[1]; y = Swish x");
    model.functions.push(function("", "Swish", &["y = Neg x"]));
    assert_close(&run(&model, &["f32[1] 2"]).unwrap(), &["f32[1] -2"]);
    model.functions[0].opset_import.push(proto::Opset { domain: String::new(), version: 1000 });
    refused(&model, "opset 1000 is too new");
}

#[test]
fn a_function_sees_only_what_it_is_given() {
    let mut extra = model("input x f32[1]; y = mine.Flip x x");
    extra.functions.push(function("mine", "Flip", &["y = Neg x"]));
    refused(&extra, "the function has no input 1");
    let mut captured = with_body("input x f32[1]; input z f32[1]; y = mine.Flip z", 0, "r = Neg x");
    captured.functions = extra.functions;
    refused(&captured, "a graph that is passed to a function cannot read \"x\"");
}

#[test]
fn an_initialiser_does_not_replace_a_carried_value() {
    let body = "input trip i64[]; input go i1[]; input sum i64[]; const sum i64[] 100
        next = Add sum trip; output go; output next";
    let model = with_body("input n i64[]; y = Loop n _ n", 0, body);
    assert_close(&run(&model, &["i64[] 4"]).unwrap(), &["i64[] 10"]);
}

#[test]
fn a_name_has_one_meaning() {
    let text = "input x f32[1]; const w f32[1] 1; y = Add x w; w = Neg x; output y";
    assert!(failure(text, &[]).contains("\"w\" is already an input or an initialiser"));
}

#[test]
fn an_output_has_the_element_type_that_is_declared() {
    let mut model = model("input x f32[1]; y = IsNaN x");
    model.graph.as_mut().unwrap().output = vec![input("y", "f32[1]")];
    refused(&model, "output \"y\": it is declared as f32, but is i1");
}
