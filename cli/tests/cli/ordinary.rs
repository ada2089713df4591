//! Files as other programs and other systems write them, and names that are not plain.

use std::fs;

use assert_cmd::prelude::OutputAssertExt;

use crate::onnx::{self, FLOAT};
use crate::sandbox::{Sandbox, repository};

/// NumPy wrote these: `savez_compressed(b=[1, 2], a=[5, 7])`, with `a` big-endian, and
/// `savez([5, 7], [1, 2])`.
fn with_archives() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["named.npz", "ordered.npz"] {
        fs::copy(repository().join("cli/tests/files").join(name), sandbox.path(name)).unwrap();
    }
    sandbox
}

#[test]
fn the_arrays_of_an_npz_file_go_by_name_or_else_in_order() {
    let sandbox = with_archives();
    for inputs in [
        "--input=@named.npz",
        "--input=*ordered.npz",
        "--input=a=@named.npz --input=2xf32=1,2",
        "--input=b=@named.npz --input=a=@named.npz",
    ] {
        let printed = sandbox.stdout(&format!("run pair.onnx --device=reference {inputs}"));
        assert_eq!(printed, "sum: 2xf32=6.0 9.0\ndifference: 2xf32=4.0 5.0\n", "{inputs}");
    }
}

#[test]
fn an_npz_file_that_does_not_fit_is_refused() {
    let sandbox = with_archives();
    let mut bytes = sandbox.read("ordered.npz");
    let seven = bytes.windows(4).position(|word| word == 7.0_f32.to_le_bytes()).unwrap();
    bytes[seven] ^= 1;
    sandbox.write("damaged.npz", bytes);
    sandbox.write("x.onnx", onnx::identity(FLOAT));
    for (arguments, cause) in [
        ("x.onnx --input=@named.npz", "no input is named \"b\""),
        ("x.onnx --input=x=@named.npz", "has no array \"x\""),
        ("pair.onnx --input=a=2xf32 --input=@named.npz", "\"a\" takes exactly one value"),
        ("pair.onnx --input=@damaged.npz", "cannot be read"),
    ] {
        sandbox.fails(&format!("run {arguments} --device=reference"), 2, &[cause]);
    }
}

#[test]
fn text_from_windows_and_names_in_capitals_work() {
    let sandbox = Sandbox::new();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (from, to) in [("softmax.mlir", "MODÈLE 1.MLIR"), ("one_dispatch.mlir", "SCRIPT.MLIR")] {
        let text = fs::read_to_string(repository().join("examples/softmax").join(from)).unwrap();
        sandbox.write(to, windows(&text));
    }
    sandbox.stdout("verify 'MODÈLE 1.MLIR' --transform=SCRIPT.MLIR");

    let check = "// -----\nfunc.func @f() {\n  %0 = util.unfoldable_constant dense<2> : tensor<i32>
        check.expect_eq_const(%0, dense<2> : tensor<i32>) : tensor<i32>\n  return\n}\n";
    sandbox.write("C.MLIR", windows(&check.repeat(2)));
    assert!(sandbox.stdout("check C.MLIR").starts_with("2 checks passed"));
    let program = fs::read_to_string(repository().join("runtime/vm/tests/programs/control.vmasm"));
    sandbox.write("C.VMASM", windows(&program.unwrap()));
    sandbox.stdout("check C.VMASM");
    sandbox.fails(
        "compile pair.onnx -o m.eyr --export-parameters=W.GGUF",
        2,
        &["only safetensors"],
    );
}

#[test]
fn a_name_reaches_the_terminal_and_the_ir_as_text() {
    let [input, size, node, output] =
        ["x", "n", "add", "y"].map(|name| format!("{name}\u{1b}[2J\u{9b}\r\nFORGED\"\\"));
    let mut graph = onnx::graph(FLOAT, &[&input], &[("Sqrt", &[&input], &output)]);
    graph.node[0].name = node;
    let ty = graph.input[0].r#type.as_mut().and_then(|ty| ty.tensor_type.as_mut()).unwrap();
    ty.shape.as_mut().unwrap().dim[0].dim_param = size;
    let sandbox = Sandbox::new();
    sandbox.write("m.onnx", onnx::encode(graph.clone()));
    graph.node[0].op_type = input;
    sandbox.write("unknown.onnx", onnx::encode(graph));

    let phases = ["input", "global-opt", "flow", "executables", "stream", "vm"];
    let listings = phases.map(|phase| format!("compile m.onnx --trap-nan --compile-to={phase}"));
    let commands = [
        ("inspect m.onnx", 0),
        ("run m.onnx --input=1xf32=4", 0),
        ("bench m.onnx --seconds=0", 0),
        ("verify m.onnx", 0),
        ("run m.onnx --input=1xf32=4 --expected_output=1xf32=3", 1),
        ("run m.onnx", 2),
        ("run m.onnx --input=1x1xf32", 2),
        ("run m.onnx --input=1x1xf32 --device=reference", 2),
        ("run m.onnx --input=1xf32=-1 --trap-nan", 2),
        ("run m.onnx --tap=FORGE", 2),
        ("run m.onnx --dim m=1", 2),
        ("inspect unknown.onnx", 2),
    ];
    for (command, status) in listings.iter().map(|it| (it.as_str(), 0)).chain(commands) {
        let done = sandbox.command(command).assert().code(status).get_output().clone();
        let text = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
        let is_inert = text.chars().all(|c| c == '\n' || !c.is_control());
        assert!(text.contains("FORGED"), "{command}\n{text:?}");
        assert!(is_inert && !text.contains("\nFORGED"), "{command}\n{text:?}");
    }
}

#[test]
fn damage_to_a_modules_weights_is_found_by_inspect() {
    let sandbox = Sandbox::new();
    sandbox.stdout("compile digits.onnx --target=portable -o m.eyr");
    assert!(sandbox.stdout("inspect m.eyr --verify").contains("its weights are intact"));
    let mut bytes = sandbox.read("m.eyr");
    let weight = bytes.len() - 1000;
    bytes[weight] ^= 1;
    sandbox.write("m.eyr", bytes);
    sandbox.stdout("inspect m.eyr");
    sandbox.fails("inspect m.eyr --verify", 2, &["m.eyr", "weights fail their checksum"]);
    sandbox.fails("inspect digits.onnx --verify", 2, &["--verify needs a module"]);
}

/// A limit on the size of files stops a write half way: by a kill, or if that signal is ignored, by
/// an error as a full disk does.
#[test]
#[cfg(unix)]
fn a_write_that_is_cut_short_leaves_the_older_module_whole() {
    let sandbox = Sandbox::new();
    sandbox.stdout("compile pair.onnx --target=portable -o m.eyr");
    let (older, files) = (sandbox.read("m.eyr"), sandbox.list("."));
    for (signal, status) in [("trap '' XFSZ;", Some(2)), ("", None)] {
        let script = format!("{signal} ulimit -c 0; ulimit -f 8; exec \"$@\"");
        let mut shell = std::process::Command::new("sh");
        shell
            .args(["-c", &script, "sh", env!("CARGO_BIN_EXE_eyrie")])
            .current_dir(sandbox.path("."));
        let done =
            shell.args(["compile", "digits.onnx", "--target=portable", "-o", "m.eyr"]).output();
        assert_eq!(done.unwrap().status.code(), status);
        assert_eq!(sandbox.read("m.eyr"), older);
        assert!(status.is_none() || sandbox.list(".") == files);
    }
}
