//! `eyrie verify`, on models that really diverge: by rounded weights, and by Winograd's method.

use eyrie_compiler::internal::OptionsExt;
use eyrie_onnx::proto::{Dimension, Graph, Tensor};
use serde_json::{Value, json};

use crate::onnx::{self, FLOAT, Line};
use crate::sandbox::Sandbox;

/// Numbers between -1 and 1 that no fewer bits can hold.
fn weights(name: &str, dims: &[i64]) -> Tensor {
    let mut random = fastrand::Rng::with_seed(name.len() as u64);
    let float_data = (0..dims.iter().product()).map(|_| 2.0 * random.f32() - 1.0).collect();
    Tensor {
        name: name.into(),
        data_type: FLOAT,
        dims: dims.into(),
        float_data,
        ..Tensor::default()
    }
}

/// From `x: f32[n, sizes…]` to the last line's output.
fn graph(sizes: &[i64], lines: &[Line], initializer: Vec<Tensor>) -> Graph {
    let mut graph = Graph { initializer, ..onnx::graph(FLOAT, &["x"], lines) };
    graph.output.drain(..lines.len() - 1);
    let ty = graph.input[0].r#type.as_mut().and_then(|ty| ty.tensor_type.as_mut()).unwrap();
    let size = |&size| Dimension { dim_value: Some(size), ..Dimension::default() };
    ty.shape.as_mut().unwrap().dim.extend(sizes.iter().map(size));
    graph
}

/// Three layers, of which only the middle one is large enough for `--weights` to round.
fn layers() -> Sandbox {
    let lines: [Line; 8] = [
        ("Concat", &["x", "x"], "twice"),
        ("MatMul", &["twice", "w"], "first"),
        ("Tanh", &["first"], "bent"),
        ("Transpose", &["large"], "turned"),
        ("MatMul", &["bent", "turned"], "middle"),
        ("Add", &["middle", "bent"], "sum"),
        ("Relu", &["sum"], "positive"),
        ("MatMul", &["positive", "last"], "y"),
    ];
    let all = [weights("w", &[8, 128]), weights("large", &[128, 128]), weights("last", &[128, 4])];
    let mut graph = graph(&[8], &lines, all.into());
    let axis =
        eyrie_onnx::proto::Attribute { name: "axis".into(), i: Some(0), ..Default::default() };
    graph.node[0].attribute.push(axis);
    let sandbox = Sandbox::new();
    sandbox.write("m.onnx", onnx::encode(graph));
    sandbox
}

fn names(nodes: &Value) -> Vec<&str> {
    nodes.as_array().unwrap().iter().map(|node| node["name"].as_str().unwrap()).collect()
}

/// The command that a report gives for its reduced model.
fn rerun(report: &Value) -> String {
    let words = report["reduced"]["arguments"].as_array().unwrap();
    shlex::try_join(words.iter().map(|word| word.as_str().unwrap())).unwrap()
}

#[test]
fn a_right_module_agrees_on_generated_and_on_given_inputs() {
    let sandbox = layers();
    let text = sandbox.stdout("verify m.onnx");
    assert!(text.starts_with("main(x: 2x8xf32)\n  y: the largest error is "), "{text}");
    let report = sandbox.json("verify digits.onnx --input=@seven.npy --target=portable", 0);
    assert_eq!(
        (&report["tolerance"], &report["results"][1]["agrees"]),
        (&json!(1e-3), &json!(true))
    );
    assert!(report["results"][1]["error"].as_f64().unwrap() < 1e-5);
    assert!(!sandbox.path("reduced-1").exists());
}

#[test]
fn the_rounded_layer_is_named_and_its_reduced_model_shows_the_difference() {
    let sandbox = layers();
    let report = sandbox.json("verify m.onnx --weights=int4 -o 'where é'", 1);
    assert_eq!(report["error"]["kind"], "differs");
    assert_eq!(report["node"], json!({ "kind": "MatMul", "name": "make_middle" }));
    assert_eq!(names(&report["reduced"]["nodes"]), ["make_middle"]);
    // Its rows are `2*n`, so it needs a second input to give `n`.
    assert_eq!(sandbox.list("where é"), ["input_0.npy", "input_1.npy", "model.ir"]);

    std::fs::remove_file(sandbox.path("m.onnx")).unwrap();
    assert_eq!(sandbox.json(&rerun(&report), 1)["node"], report["node"]);
    sandbox.stdout(&rerun(&report).replace("int4", "exact"));
}

#[test]
fn the_tolerance_can_be_set_and_no_folder_is_overwritten() {
    let sandbox = layers();
    sandbox.stdout("verify m.onnx --weights=int8 --tolerance=0.1");
    for folder in ["reduced-1", "reduced-2"] {
        sandbox.fails("verify m.onnx --weights=int8", 1, &["result \"y\" differs in"]);
        assert!(sandbox.path(folder).join("model.ir").exists());
    }
    sandbox.fails("verify m.onnx -o reduced-1", 2, &["reduced-1 is not a new or empty folder"]);
    sandbox.fails("verify m.onnx --tolerance=nan", 2, &["--tolerance"]);
    sandbox.fails("verify m.onnx --device=reference", 2, &["--device=reference"]);
    sandbox.fails("run reduced-1/model.ir", 2, &["text, but not MLIR"]);
    sandbox.stdout("compile m.onnx -o m.eyr");
    sandbox.fails("verify m.eyr", 2, &["verify needs a model"]);
}

/// The product and the sum are a contraction, whose weights are rounded, only once they are fused.
#[test]
fn a_fault_that_a_tap_hides_is_found_all_the_same() {
    let lines: [Line; 4] = [
        ("Tanh", &["x"], "bent"),
        ("Mul", &["bent", "w"], "product"),
        ("ReduceSum", &["product", "axes"], "sum"),
        ("Neg", &["sum"], "y"),
    ];
    let axes = Tensor { name: "axes".into(), data_type: 7, dims: vec![1], ..Tensor::default() };
    let all = vec![weights("w", &[128, 128]), Tensor { int64_data: vec![1], ..axes }];
    let sandbox = Sandbox::new();
    sandbox.write("m.onnx", onnx::encode(graph(&[128, 1], &lines, all)));
    sandbox.stdout("verify m.onnx --weights=int4 --tap=product");
    let report = sandbox.json("verify m.onnx --weights=int4", 1);
    assert_eq!(report["node"]["name"], "make_sum");
    assert_eq!(names(&report["reduced"]["nodes"]), ["make_product", "make_sum"]);
    sandbox.json(&rerun(&report), 1);
}

#[test]
fn a_nan_that_winograds_method_spreads_is_traced_to_its_convolution() {
    let lines: [Line; 3] =
        [("Neg", &["x"], "negated"), ("Conv", &["negated", "w"], "conv"), ("Abs", &["conv"], "y")];
    let sandbox = Sandbox::new();
    let model = graph(&[32, 34, 34], &lines, vec![weights("w", &[32, 32, 3, 3])]);
    sandbox.write("m.onnx", onnx::encode(model));
    let image = (0..32 * 34 * 34).map(|n| if n == 5 * 34 + 5 { f32::NAN } else { 0.5 });
    sandbox.write("x.bin", Vec::from_iter(image.flat_map(f32::to_le_bytes)));
    let command = "verify m.onnx --input=1x32x34x34xf32=@x.bin";
    if eyrie_compiler::Options::default().fallback_reason().is_some() {
        // Only native code uses the large tiles, which spread a NaN.
        return assert_eq!(sandbox.json(command, 0)["results"][0]["agrees"], true);
    }
    let report = sandbox.json(command, 1);
    assert_eq!(names(&report["reduced"]["nodes"]), ["make_conv"]);
    assert!(report["error"]["message"].as_str().unwrap().contains("is NaN, not"), "{report}");
    sandbox.stdout(&format!("{} --direct-convolution", rerun(&report)));
}

#[test]
fn in_mlir_the_line_is_named_though_the_function_has_state_and_narrow_inputs() {
    let numbers = weights("w", &[128, 128]).float_data.into_iter().flat_map(f32::to_le_bytes);
    let hex: String = numbers.map(|byte| format!("{byte:02X}")).collect();
    let text = format!(
        r#"util.global private mutable @last = dense<0.5> : tensor<2x128xf32>
        func.func @step(%x: tensor<2x128xbf16>) -> tensor<2x128xf32> {{
          %w = stablehlo.constant dense<"0x{hex}"> : tensor<128x128xf32>
          %old = util.global.load @last : tensor<2x128xf32>
          %wide = stablehlo.convert %x : (tensor<2x128xbf16>) -> tensor<2x128xf32>
          %sum = stablehlo.add %wide, %old : tensor<2x128xf32>
          %dot = stablehlo.dot_general %sum, %w, contracting_dims = [1] x [0] : (tensor<2x128xf32>, tensor<128x128xf32>) -> tensor<2x128xf32>
          %y = stablehlo.negate %dot : tensor<2x128xf32>
          util.global.store %y, @last : tensor<2x128xf32>
          return %y : tensor<2x128xf32>
        }}"#
    );
    let sandbox = Sandbox::new();
    sandbox.write("m.mlir", text);
    sandbox.stdout("verify m.mlir");
    let report = sandbox.json("verify m.mlir --weights=int4", 1);
    assert_eq!(report["node"]["kind"], "stablehlo.dot_general");
    assert!(report["node"]["name"].as_str().unwrap().starts_with("m.mlir:7:"), "{report}");
    sandbox.json(&rerun(&report), 1);
}

#[test]
fn nans_that_agree_are_not_passed_off_as_a_comparison() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "log.mlir",
        "func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
          %y = math.log %x : tensor<3xf32>
          return %y : tensor<3xf32>
        }",
    );
    let line = "verify log.mlir --input=3xf32=-1,2,-3";
    assert!(sandbox.stdout(line).contains(", apart from 2 NaNs; "));
    assert_eq!(sandbox.json(line, 0)["results"][0]["nans"], 2);
    assert!(!sandbox.stdout("verify log.mlir --input=3xf32=1,2,3").contains("NaN"));
}
