//! Small models that ask for too much, and long ones that must not.

use eyrie_compiler::{Model, Options, Target};
use eyrie_graph::limits::MOST_DEPTH;
use eyrie_onnx::proto;
use prost::Message;

use crate::model::{assert_close, failure, import, initializer, model, node, refused, run};
use crate::ordered::check;

/// `steps` of `text`, in which `OLD` is the last step's `NEW`. The first is `v0`, the last `y`.
fn chain(steps: usize, text: &str) -> String {
    let step = |n: usize| {
        let text = text.replace("OLD", &format!("v{n}")).replace("NEW", &format!("v{}", n + 1));
        text.replace('#', &n.to_string()) + ";"
    };
    String::from_iter((0..steps).map(step)) + &format!("y = Identity v{steps};")
}

/// A model whose functions each call the next so many times. The last negates.
fn calls(count: usize, each: usize) -> proto::Model {
    let mut model = model("input x f32[1]; y = mine.F0 x");
    model.functions.extend((0..count).map(|n| {
        let callee = if n + 1 < count { format!("mine.F{}", n + 1) } else { "Neg".into() };
        proto::Function {
            name: format!("F{n}"),
            domain: "mine".into(),
            input: vec!["v0".into()],
            output: vec![format!("v{each}")],
            node: (0..each).map(|k| node(&format!("v{} = {callee} v{k}", k + 1))).collect(),
            ..Default::default()
        }
    }));
    model
}

/// Loops that each carry a tensor that grows, which is found only by lowering the body twice.
fn nested_loops(depth: usize) -> proto::Model {
    let named = |name: &str| proto::ValueInfo { name: name.into(), ..Default::default() };
    let inner = (0..depth).fold(node("y = Identity x"), |inner, _| {
        let body = proto::Graph {
            input: ["trip", "go", "old"].map(named).into(),
            node: vec![inner, node("new = Concat old y axis=0")],
            output: ["go", "new"].map(named).into(),
            ..Default::default()
        };
        let body = proto::Attribute { name: "body".into(), g: Some(body), ..Default::default() };
        proto::Node { attribute: vec![body], ..node("y = Loop trips _ x") }
    });
    let mut model = model("input x f32[1]; const trips i64[] 1; output y");
    model.graph.as_mut().unwrap().node.push(inner);
    model
}

#[test]
fn rank_is_limited() {
    let ones = |count: usize| "1,".repeat(count);
    assert!(import(&model(&format!("input x f32[{}]; y = Neg x", ones(64)))).is_ok());
    let too_many = "a tensor can have 64 axes at most, not 65";
    let input = format!("input x f32[{}]; y = Neg x", ones(65));
    assert_eq!(failure(&input, &[]), format!("input \"x\": {too_many}"));
    let reshaped = "input x f32[1]; const shape i64[65] 1; y = Reshape x shape";
    assert_eq!(failure(reshaped, &[]), format!("Reshape \"y\": {too_many}"));
    refused(&model("input x f32[1]; const axes i64[64] 0; y = Unsqueeze x axes"), too_many);
    refused(&model(&format!("const x f32[{}] 0; y = Neg x", ones(65))), too_many);
}

#[test]
fn elements_and_steps_are_limited() {
    let filled = |side: u64| format!("const shape i64[2] {side}; x = ConstantOfShape shape;");
    assert!(import(&model(&filled(1 << 24))).is_ok());
    refused(&model(&filled(1 << 25)), "ConstantOfShape \"x\": a tensor can have 2^48 elements");
    refused(&model(&(filled(1 << 24) + "y = MatMul x x")), "an operation can have 2^56 steps");
    refused(&model("input x f32[4294967296,4294967296]; y = Shape x"), "2^48 elements");
    let doubled = chain(200, "NEW = Concat OLD OLD axis=0");
    refused(&model(&format!("input v0 f32[n]; {doubled}")), "2^48 elements");
    let sizes = String::from_iter((0..40).map(|axis| format!("n{axis},")));
    let padded = format!("input x f32[{sizes}]; const pads i64[80] 1; y = Pad x pads");
    refused(&model(&padded), "a product of sizes can have 16384 terms");
}

#[test]
fn calls_are_limited_in_depth_and_in_number() {
    assert_close(&run(&calls(MOST_DEPTH, 1), &["f32[1] 3"]).unwrap(), &["f32[1] -3"]);
    refused(&calls(MOST_DEPTH + 1, 1), "nested more than 128 deep");
    refused(&calls(60, 2), "more than 1048576 operations");
}

#[test]
fn nested_loops_are_limited_in_depth_and_in_work() {
    assert_close(&run(&nested_loops(6), &["f32[1] 3"]).unwrap(), &["f32[7] 3"]);
    refused(&nested_loops(30), "finding the sizes in nested loops and branches takes more than");
    refused(&nested_loops(34), "nested more than 30 deep");
}

#[test]
fn a_sparse_tensor_cannot_ask_for_gigabytes() {
    let mut model = model("y = Neg x");
    model.graph.as_mut().unwrap().sparse_initializer.push(proto::SparseTensor {
        values: Some(initializer("x", "f32[1] 1")),
        indices: Some(initializer("", "i64[1] 0")),
        dims: vec![1 << 30],
    });
    refused(&model, "initializer \"x\": made dense, sparse tensors can take 128 MiB");
}

#[test]
fn work_on_constants_that_is_too_large_is_left_for_the_call() {
    let range = "const zero f32[] 0; const one f32[] 1; const end f32[] 1099511627776
        input x f32[1]; ramp = Range zero end one; wave = Sin ramp;";
    for rest in ["y = Add x wave", "sum = ReduceSum wave; y = Add x sum"] {
        let model = Model::from_bytes(model(&format!("{range}{rest}")).encode_to_vec()).unwrap();
        let compiled = model.compile(&Options::default().target(Target::Portable)).unwrap();
        let mut bytes = Vec::new();
        compiled.write(&mut bytes).unwrap();
        assert!(bytes.len() < 1 << 20);
    }
}

#[test]
fn sizes_that_double_in_length_with_each_layer_stay_short() {
    // Each layer pads to a window of 7, cuts back, and takes half, rounded up, of 3 more.
    let layer = "h# = Shape OLD; r# = Mod h# seven; d# = Sub seven r#; p# = Mod d# seven
        pads# = Concat zero p# axis=0; padded# = Pad OLD pads#; rows# = Reshape padded# windows
        flat# = Reshape rows# open; cut# = Slice flat# zero h#; same# = Max cut# OLD
        long# = Concat same# b axis=0; l# = Shape long#; o# = Mod l# two; e# = Add l# o#
        half# = Div e# two; NEW = Slice long# zero half#";
    let start = "const zero i64[1] 0; const two i64[1] 2; const seven i64[1] 7
        const open i64[1] -1; const windows i64[2] -1 7; v0 = Identity a;";
    let text = start.to_owned() + &chain(24, layer);
    check(&text, &["i32[9] 1 2 3 4 5 6 7 8 9", "i32[3] -1"], &["i32[4] 1 2 3 4"]);
}

#[test]
fn arithmetic_on_sizes_wraps_as_its_type_does() {
    let size = 20i64;
    let cases = [
        (
            "m = Mul n big; y = Div m big",
            "const big i64[1] 1152921504606846976",
            size.wrapping_mul(1 << 60) / (1 << 60),
        ),
        (
            "m = Mul n big; y = Min m n",
            "const big i64[1] 500000000000000000",
            size.wrapping_mul(500_000_000_000_000_000),
        ),
        (
            "m = Mul n big; is = Cast m to=9; y = Cast is to=7",
            "const big i64[1] 4611686018427387904",
            0,
        ),
        (
            "n2 = Mul n n; n4 = Mul n2 n2; n8 = Mul n4 n4; m = Mul n8 n8; y = Div m n8",
            "",
            size.wrapping_pow(16) / size.pow(8),
        ),
    ];
    let narrow = "low = Cast n to=6; m = Mul low big; y = Cast m to=7";
    let narrow = (narrow, "const big i32[1] 1103515245", 20i32.wrapping_mul(1_103_515_245).into());
    for (nodes, constants, expected) in cases.into_iter().chain([narrow]) {
        let text = format!("{constants}; n = Shape a; {nodes}");
        check(&text, &[&format!("f32[{size}] 0")], &[&format!("i64[1] {expected}")]);
    }
}

#[test]
fn a_join_of_many_parts_keeps_their_order() {
    let parts =
        String::from_iter((0..300).map(|n| format!("const c{n} i32[1] {n}; p{n} = Add a c{n};")));
    let names = String::from_iter((0..300).map(|n| format!("p{n} ")));
    let expected = String::from_iter((0..300).map(|n| format!(" {n} {}", n + 1000)));
    check(
        &format!("{parts} y = Concat {names} axis=0"),
        &["i32[2] 0 1000"],
        &[&format!("i32[600]{expected}")],
    );
}

#[test]
fn a_list_of_sizes_is_refused_by_its_declared_length() {
    for call in ["Reshape x s", "Unsqueeze x s", "Pad x s", "Expand x s", "Col2Im x s s"] {
        let model = model(&format!("input x f32[1,5,5]; input s i64[60000]; y = {call}"));
        let message = import(&model).unwrap_err().to_string();
        assert!(message.ends_with(", not 60000"), "{call}: {message}");
    }
}

#[test]
fn a_choice_at_run_time_is_among_few_axes() {
    for (call, count) in [("Reshape x s", 40), ("Unsqueeze x s", 42)] {
        let model = model(&format!("input x f32[2,3]; input s i64[40]; y = {call}"));
        let message = import(&model).unwrap_err().to_string();
        assert!(message.ends_with(&format!("among 12 axes, not {count}")), "{call}: {message}");
    }
}
