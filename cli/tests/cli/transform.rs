//! `--transform` on ONNX, and the scripts that `tune` writes.

use assert_cmd::prelude::OutputAssertExt;

use crate::sandbox::{Sandbox, repository};

fn with_script(lines: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let start =
        "!op = !transform.any_op\ntransform.sequence failures(propagate) {\n^bb0(%all: !op):";
    sandbox.write("s.mlir", format!("{start}\n{lines}\n}}"));
    sandbox
}

#[test]
fn nodes_are_found_by_kind_name_and_neighbour() {
    let sandbox = with_script(
        r#"%pool = transform.structured.match ops{["MaxPool"]} attributes {strides = [2, 2]} in %all : (!op) -> !op
        %relu = transform.get_producer_of_operand %pool[0] : (!op) -> !op
        %conv = transform.eyrie.match names ["*conv2d_1"] in %all : (!op) -> !op
        %both = transform.merge_handles %conv, %relu : !op
        %start = transform.iree.wrap_in_dispatch_region %pool : (!op) -> !op
        %region = transform.iree.move_preceding_op_into_dispatch_region %both into %start : (!op, !op) -> !op
        transform.print %region {name = "formed"} : !op"#,
    );
    let run =
        "run digits.onnx --transform=s.mlir --input=@seven.npy --expected_output=digit=1xi64=7";
    // The second time would have come from the cache.
    for _ in 0..2 {
        let done = sandbox.command(run).assert().success();
        let printed = String::from_utf8_lossy(&done.get_output().stderr);
        let formed = "formed\n  flow.dispatch.region\n    MaxPool \"node_max_pool2d\"\n    Conv \"node_conv2d_1\"\n    Relu \"node_relu_1\"\n";
        assert!(printed.contains(formed), "{printed}");
    }
}

#[test]
fn a_script_that_changes_is_not_taken_from_the_cache() {
    let sandbox = with_script("");
    let run = "run digits.onnx --transform=s.mlir --input=@seven.npy";
    sandbox.stdout(run);
    sandbox.write("s.mlir", "\n  transform.structured.vectorize");
    sandbox.fails(run, 2, &["s.mlir:2:3", "transform.structured.vectorize is not supported"]);
}

#[test]
fn a_script_needs_a_file_and_a_model() {
    let sandbox = with_script("");
    sandbox.fails("compile pair.onnx -o m.eyr --transform=absent", 2, &["cannot read absent"]);
    sandbox.stdout("compile pair.onnx -o m.eyr");
    sandbox.fails("bench m.eyr --transform=s.mlir", 2, &["--transform needs a model"]);
    sandbox.fails("tune pair.onnx --transform=s.mlir", 2, &["tune does not take --transform"]);
    sandbox.fails("tune pair.onnx -o absent/s.mlir", 2, &["cannot write absent/s.mlir"]);
}

#[test]
fn a_tuned_script_serves_other_sizes_too() {
    let sandbox = Sandbox::new();
    sandbox.command("tune digits.onnx --dim batch=200 --seconds=0 -o t.mlir").assert().success();
    assert!(sandbox.read("t.mlir").starts_with(b"// Tuned for main(200x8x8xf32)"));
    sandbox.stdout("compile digits.onnx --dim batch=200 --transform=t.mlir -o t.eyr");
    sandbox
        .command("tune digits.onnx --input=200x8x8xf32 --seconds=0 -o t.mlir")
        .assert()
        .success();
    sandbox.stdout(
        "run digits.onnx --transform=t.mlir --input=@seven.npy --expected_output=digit=1xi64=7",
    );
}

#[test]
fn a_script_may_share_its_model_s_file() {
    let sandbox = Sandbox::new();
    let text = r#"func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %0 = stablehlo.negate %x : tensor<2xf32>
      return %0 : tensor<2xf32>
    }
    module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%all: !transform.any_op {transform.readonly})
          attributes {note = "}"} {
        %0 = transform.structured.match ops{["stablehlo.negate"]} in %all  // }
            : (!transform.any_op) -> !transform.op<"stablehlo.negate">
        transform.print %0 {name = "found"} : !transform.op<"stablehlo.negate">
        transform.yield
      }
    }"#;
    sandbox.write("both.mlir", text);
    let run = "run both.mlir --input=2xf32=3 --expected_output=2xf32=-3";
    for (flags, is_run) in [("", false), (" --transform=both.mlir", true)] {
        let done = sandbox.command(&format!("{run}{flags}")).assert().success();
        let printed = String::from_utf8_lossy(&done.get_output().stderr);
        assert_eq!(printed.contains("found\n  stablehlo.negate"), is_run, "{printed}");
    }
}

/// Runs `command` on the example's softmax, under its script.
fn scripted_softmax(command: &str, flags: &str) -> String {
    let folder = repository().join("examples/softmax");
    let [model, script] = ["softmax.mlir", "one_dispatch.mlir"].map(|name| folder.join(name));
    let (model, script) = (model.display(), script.display());
    Sandbox::new().stdout(&format!("{command} '{model}' --transform='{script}' {flags}"))
}

#[test]
fn the_softmax_is_one_dispatch_on_vulkan_too() {
    let printed = scripted_softmax("compile", "--target=vulkan --compile-to=executables");
    assert_eq!(printed.matches("= launch ").count(), 1, "{printed}");
}

#[test]
#[cfg(feature = "vulkan")]
#[ignore = "needs Vulkan"]
fn the_softmax_runs_on_vulkan() {
    let values = "--input=64x256xf32=3 --expected_output=64x256xf32=0.00390625";
    scripted_softmax("run", &format!("--device=vulkan {values}"));
}
