//! Opening models: good ones, unsupported ones, and files that are something else.

use serde_json::{Value, json};

use crate::onnx;
use crate::sandbox::Sandbox;

#[test]
fn a_model_is_known_by_its_content() {
    let sandbox = Sandbox::new();
    sandbox.write("modèle 1.eyr", onnx::identity(onnx::FLOAT));
    let printed = sandbox.stdout("run 'modèle 1.eyr' --device=reference --input=1xf32=3");
    assert_eq!(printed, "y: 1xf32=3.0\n");
}

#[test]
#[cfg(unix)]
fn a_model_may_come_through_a_pipe() {
    let sandbox = Sandbox::new();
    let command = sandbox.command("run /dev/stdin --device=reference --input=1xf32=3 --output=-");
    let mut command = assert_cmd::Command::from_std(command);
    command.write_stdin(onnx::identity(onnx::FLOAT)).assert().success().stdout("y: 1xf32=3.0\n");
}

#[test]
fn inspect_shows_a_models_signature() {
    let sandbox = Sandbox::new();
    let text = sandbox.stdout("inspect pair.onnx");
    assert!(text.contains("input  b: f32[n]\n  result sum: f32[n]"), "{text}");
    let facts: Value = serde_json::from_str(&sandbox.stdout("inspect pair.onnx --json")).unwrap();
    let input = json!({ "name": "a", "type": "f32", "shape": ["n"] });
    assert_eq!(facts["functions"][0]["inputs"][0], input);
    assert_eq!(facts["file_bytes"], sandbox.read("pair.onnx").len());
}

#[test]
fn one_message_lists_every_unsupported_operator() {
    let sandbox = Sandbox::new();
    let lines: [onnx::Line; 4] = [
        ("Frob", &["x"], "a"),
        ("Relu", &["a"], "b"),
        ("Frob", &["b"], "c"),
        ("Twiddle", &["c"], "d"),
    ];
    sandbox.write("m.onnx", onnx::encode(onnx::graph(onnx::FLOAT, &["x"], &lines)));
    for command in ["compile m.onnx -o m.eyr", "run m.onnx", "bench m.onnx", "inspect m.onnx"] {
        sandbox.fails(command, 2, &["Frob (2 nodes", "make_a", "Twiddle (1 node", "make_d"]);
    }
    assert!(!sandbox.path("m.eyr").exists());
}

#[test]
fn a_truncated_or_foreign_file_is_refused_with_its_name_and_the_cause() {
    let sandbox = Sandbox::new();
    let (model, array) = (sandbox.read("digits.onnx"), sandbox.read("seven.npy"));
    let files: [(&[u8], &str); 15] = [
        (b"", "empty"),
        (&model[..model.len() / 2], "cut short"),
        (&[0xFF, 0, 0xFF], "not an ONNX model"),
        (&array, "NumPy array"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        (b"\xEF\xBB\xBF\r\n<!DOCTYPE html><title>model.onnx</title>", "web page"),
        (b"Not Found\n", "text, but not MLIR"),
        (b"PK\x03\x04\0\0", "PyTorch"),
        (b"\x80\x02\x8a\x0a", "PyTorch"),
        (b"ML\xefR\x0d", "MLIR bytecode; print it as text"),
        (&[&b"PK\x03\x04"[..], &[0; 26], b"module.fb"].concat(), "IREE compiled"),
        (b"\x38\x88\0\0\x08\0\0\0IREE", "IREE compiled"),
        (b"\xff\xfem\0o\0", "save it as UTF-8"),
        (b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        (b"\x10\0\0\0\0\0\0\0{\"w\":{}}", "safetensors"),
    ];
    for (content, cause) in files {
        sandbox.write("m.onnx", content);
        for command in ["compile m.onnx -o m.eyr", "run m.onnx", "inspect m.onnx"] {
            sandbox.fails(command, 2, &["m.onnx", cause]);
        }
    }
    sandbox.fails("run absent.onnx", 2, &["cannot read absent.onnx"]);
    sandbox.fails("compile . -o m.eyr", 2, &["cannot read ."]);
}

#[test]
fn compiling_never_overwrites_the_model_or_its_weights() {
    let sandbox = Sandbox::new();
    sandbox.write("m.onnx", onnx::scaled_by_external_weight());
    sandbox.fails("compile m.onnx -o m.eyr", 2, &["weights.bin"]);
    sandbox.write("weights.bin", 2.0_f32.to_le_bytes());
    for file in ["./m.onnx", "weights.bin"] {
        sandbox.fails(
            &format!("compile m.onnx -o {file}"),
            2,
            &[file, "would overwrite the model"],
        );
    }
}

#[test]
fn dim_fixes_a_size_that_the_model_has() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stdout("compile pair.onnx --compile-to=input --dim n=37").contains("f32[37]"));
    sandbox.fails("compile pair.onnx --compile-to=input --dim m=1", 2, &["\"m\"", "\"n\""]);
    sandbox.fails("compile pair.onnx --compile-to=input --dim n=1 --dim n=2", 2, &["1 and as 2"]);
    sandbox.fails("compile pair.onnx -o m.eyr --dim n=18446744073709551615", 2, &[]);
}

#[test]
fn a_wrong_flag_is_named() {
    let sandbox = Sandbox::new();
    for flag in [
        "--dim=n",
        "--dim=n=-1",
        "--threads=0",
        "--device=tpu",
        "--target=z80",
        "--compile-to=hal",
        "--seconds=-1",
        "--seconds=nan",
        "--inputs=1",
    ] {
        sandbox.fails(&format!("bench pair.onnx {flag}"), 2, &[flag.split('=').next().unwrap()]);
    }
    sandbox.fails("compile pair.onnx", 2, &["needs -o <FILE>"]);
    sandbox.fails("run pair.onnx --device=reference --function=f", 2, &["\"f\"", "\"main\""]);
}

#[test]
fn a_phase_is_printed_for_the_target_that_the_device_implies() {
    let sandbox = Sandbox::new();
    let phase = |line: &str| sandbox.stdout(&format!("{line} pair.onnx --compile-to=executables"));
    let expected = phase("compile --target=vulkan");
    assert_ne!(phase("run"), expected);
    assert_eq!(phase("run --device=vulkan"), expected);
    assert_eq!(phase("verify --device=vulkan"), expected);
}
