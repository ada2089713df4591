//! Weights outside the module, and state inside it.

use crate::sandbox::{Sandbox, repository};

const COUNTER: &str = r#"
util.global private @matrix = #flow.parameter.named<"model"::"matrix"> : tensor<2x3xf32>
util.global private mutable @total = dense<1.0> : tensor<2x3xf32>
func.func @main() -> tensor<2x3xf32> {
  %matrix = util.global.load @matrix : tensor<2x3xf32>
  %total = util.global.load @total : tensor<2x3xf32>
  %sum = stablehlo.add %matrix, %total : tensor<2x3xf32>
  util.global.store %sum, @total : tensor<2x3xf32>
  return %sum : tensor<2x3xf32>
}"#;

#[test]
fn every_format_serves_every_device() {
    let sandbox = Sandbox::new();
    sandbox.write("counter.mlir", COUNTER);
    for (format, device) in
        [("safetensors", "local-task"), ("gguf", "local-sync"), ("irpa", "reference")]
    {
        let sample = repository().join(format!("runtime/parameters/tests/files/sample.{format}"));
        sandbox.write("weights", std::fs::read(sample).unwrap());
        let flags = format!("counter.mlir --parameters=model=weights --device={device}");
        sandbox.stdout(&format!("run {flags} --expected_output=2x3xf32=1,2,3,4,5,6"));
        // One call that is not counted, and three that are.
        sandbox
            .stdout(&format!("bench {flags} --seconds=0 --expected_output=2x3xf32=1,5,9,13,17,21"));
    }
    let facts = sandbox.stdout("inspect counter.mlir");
    assert!(
        facts.ends_with("global total: f32[2, 3]\nparameter model::matrix: f32[2, 3]\n"),
        "{facts}"
    );
    sandbox.fails("run counter.mlir", 2, &["parameter \"matrix\" of scope \"model\"", "missing"]);
    assert_eq!(
        sandbox.json("run counter.mlir --parameters=model=absent", 2)["error"]["kind"],
        "io"
    );
    sandbox.fails("run counter.mlir --parameters=model=seven.npy", 2, &["seven.npy: not a"]);
}

#[test]
fn exported_weights_come_back_as_parameters() {
    let sandbox = Sandbox::new();
    sandbox.stdout("compile digits.onnx -o m.eyr --export-parameters=a=b.safetensors");
    let printed = sandbox.stdout("run m.eyr --parameters=a=b.safetensors --input=@seven.npy");
    assert!(printed.starts_with("digit: 1xi64=7\nconfidence: 1xf32=0.9999"), "{printed}");
    sandbox.fails("run m.eyr --input=@seven.npy", 2, &["parameter", "no parameter file"]);
}

#[test]
fn a_failed_export_writes_neither_file() {
    let sandbox = Sandbox::new();
    let before = sandbox.list("");
    for (flags, word) in [
        ("-o absent/m.eyr --export-parameters=w", "absent/m.eyr"),
        ("-o m.eyr --export-parameters=absent/w", "absent/w"),
        ("-o m.eyr --export-parameters=./m.eyr", "a file of its own"),
        ("-o m.eyr --export-parameters=w.irpa", "only safetensors"),
        ("-o m.eyr --export-parameters=digits.onnx", "would overwrite"),
    ] {
        sandbox.fails(&format!("compile digits.onnx {flags}"), 2, &[word]);
        assert_eq!(sandbox.list(""), before);
    }
}
