//! The portable target, asked for and fallen back on.

use assert_cmd::prelude::OutputAssertExt;

use crate::sandbox::Sandbox;

const CLASSIFY: &str = "--input=@seven.npy --expected_output=1xi64=7 '--expected_output=(ignored)'";

/// What a command writes to standard error with LLVM hidden. It must exit with `status`.
fn without_llvm(sandbox: &Sandbox, line: &str, status: i32) -> String {
    let done = sandbox.command(line).env("EYRIE_LLVM", "none").assert().code(status);
    String::from_utf8(done.get_output().stderr.clone()).unwrap()
}

#[test]
fn a_portable_module_needs_no_llvm_and_no_cpu_feature() {
    let sandbox = Sandbox::new();
    assert_eq!(without_llvm(&sandbox, "compile digits.onnx --target=portable -o m.eyr", 0), "");
    assert_eq!(without_llvm(&sandbox, &format!("run m.eyr {CLASSIFY}"), 0), "");
    let description = sandbox.stdout("inspect m.eyr");
    assert!(description.contains("target portable") && !description.contains("needs"));
}

#[test]
fn the_default_target_falls_back_and_says_so_each_time() {
    let sandbox = Sandbox::new();
    let run = format!("run digits.onnx {CLASSIFY}");
    for line in ["compile digits.onnx -o m.eyr", &run, &run] {
        let notice = without_llvm(&sandbox, line, 0);
        assert!(notice.starts_with("note: using the slower portable target"), "{notice}");
        assert_eq!(notice.lines().count(), 1, "{notice}");
    }
    assert!(sandbox.stdout("inspect m.eyr").contains("target portable"));
    assert_eq!(sandbox.list("cache").len(), 1);
}

#[test]
fn a_precision_that_the_target_lacks_says_so_each_time() {
    let sandbox = Sandbox::new();
    let run = format!("run digits.onnx --target=portable --precision=bf16 {CLASSIFY}");
    for _ in 0..2 {
        let notice = without_llvm(&sandbox, &run, 0);
        assert!(notice.starts_with("note: --precision=bf16 has no effect"), "{notice}");
    }
}

#[test]
fn an_error_comes_before_the_note() {
    let text = without_llvm(&Sandbox::new(), "run digits.onnx --input=1xf32=0", 2);
    assert!(text.starts_with("error: ") && text.contains("\nnote: using the slower"), "{text}");
}

#[test]
fn a_named_target_does_not_fall_back() {
    let error = without_llvm(&Sandbox::new(), "compile digits.onnx --target=x86-64-v3 -o m.eyr", 2);
    assert!(error.contains("LLVM"), "{error}");
}
