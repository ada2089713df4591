//! `--tap` and `--trap-nan`.

use crate::onnx::{self, FLOAT, Line};
use crate::sandbox::Sandbox;

/// `y = relu(sqrt(-x) + x)`, and a node that no output needs.
fn roots() -> Sandbox {
    let lines: [Line; 5] = [
        ("Shape", &["x"], "shape"),
        ("Neg", &["x"], "negated"),
        ("Sqrt", &["negated"], "root"),
        ("Add", &["root", "x"], "sum"),
        ("Relu", &["sum"], "y"),
    ];
    let mut graph = onnx::graph(FLOAT, &["x"], &lines);
    graph.output.drain(..4);
    let sandbox = Sandbox::new();
    sandbox.write("m.onnx", onnx::encode(graph));
    sandbox
}

/// Takes 1 from `x` and then its root, three times over.
const LOOP: &str = r#"func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %one = stablehlo.constant dense<1.0> : tensor<2xf32>
  %twice = stablehlo.add %x, %x : tensor<2xf32> loc("doubled")
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %y = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %twice) -> tensor<2xf32> {
    %less = stablehlo.subtract %a, %one : tensor<2xf32>
    %root = stablehlo.sqrt %less : tensor<2xf32>
    scf.yield %root : tensor<2xf32>
  }
  return %y : tensor<2xf32>
}"#;

#[test]
fn an_onnx_node_or_tensor_becomes_a_further_result() {
    let sandbox = roots();
    let (taps, input) = ("--tap make_root --tap=shape --tap=y", "--input=2xf32=-4,-9");
    let printed = "y: 2xf32=0.0 0.0\nmake_root: 2xf32=2.0 3.0\nshape: 1xi64=2\n";
    sandbox.stdout(&format!("compile m.onnx {taps} -o m.eyr"));
    for program in
        ["m.eyr", &format!("m.onnx {taps}"), &format!("m.onnx {taps} --device=reference")]
    {
        assert_eq!(sandbox.stdout(&format!("run {program} {input}")), printed, "{program}");
    }
    assert_eq!(sandbox.stdout(&format!("run m.onnx {input}")), "y: 2xf32=0.0 0.0\n");
    sandbox.fails("run m.onnx --tap=make_ro", 2, &["cannot tap \"make_ro\"", "\"make_root\""]);
    sandbox.fails("run m.eyr --tap=root", 2, &["--tap needs a model"]);
}

#[test]
fn a_line_or_a_location_of_mlir_does_too() {
    let sandbox = Sandbox::new();
    sandbox.write("m.mlir", LOOP);
    for tap in ["3", "m.mlir:3", "doubled"] {
        let printed = sandbox.stdout(&format!("run m.mlir --input=2xf32=50,13 --tap={tap}"));
        assert!(printed.ends_with(&format!("\n{tap}: 2xf32=100.0 26.0\n")), "{printed}");
    }
    sandbox.fails("run m.mlir --tap=9", 2, &["inside a branch or a loop"]);
}

#[test]
fn the_node_that_makes_the_first_nan_is_named() {
    let sandbox = roots();
    sandbox.stdout("compile m.onnx --trap-nan -o m.eyr");
    for program in
        ["m.eyr", "m.onnx --trap-nan --target=portable", "m.onnx --trap-nan --device=reference"]
    {
        let run = |input| format!("run {program} --input=3xf32={input}");
        assert_eq!(sandbox.stdout(&run("-0.25")), "y: 3xf32=0.25 0.25 0.25\n");
        sandbox.fails(&run("1,-1,1"), 2, &["Sqrt \"make_root\"", "first NaN", "2 is more"]);
        sandbox.fails(&run("-inf"), 2, &["Add \"make_sum\"", "first NaN"]);
        sandbox.fails(&run("1,nan,1"), 2, &["input \"x\"", "first NaN"]);
    }
}

#[test]
fn a_nan_is_trapped_inside_a_loop() {
    let sandbox = Sandbox::new();
    sandbox.write("m.mlir", LOOP);
    let plain = sandbox.stdout("run m.mlir --input=2xf32=50,13");
    assert_eq!(sandbox.stdout("run m.mlir --input=2xf32=50,13 --trap-nan"), plain);
    sandbox.fails("run m.mlir --input=2xf32=50,1 --trap-nan", 2, &["stablehlo.sqrt", "m.mlir:9:"]);
}
