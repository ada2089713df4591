//! eyrie under the names of IREE's tools. `tools/shims.py` compares it with the tools themselves.

use std::fs::File;
use std::process::Command;

use assert_cmd::prelude::OutputAssertExt;
use predicates::str::{contains, starts_with};

use crate::sandbox::Sandbox;

const RUN: &str = "iree-run-module --module=pair.vmfb '--input=3xf32=1 2.5 1e7' --input=3xf32=1";

/// A sandbox with the shims in `bin`, and the module `pair.vmfb`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.stdout("shims bin");
    let compile = "iree-compile pair.onnx --iree-hal-target-backends=vmvx -o pair.vmfb";
    shim(&sandbox, compile).assert().success().stderr("");
    sandbox
}

fn shim(sandbox: &Sandbox, line: &str) -> Command {
    let words = shlex::split(line).unwrap();
    let mut command = Command::new(sandbox.path("bin").join(&words[0]));
    command.args(&words[1..]).current_dir(sandbox.path(""));
    command
}

#[test]
fn links_are_made_again_but_replace_nothing_else() {
    let sandbox = sandbox();
    assert_eq!(sandbox.stdout("shims bin").lines().count(), 4);
    sandbox.write("iree-run-module", "the real one");
    sandbox.fails("shims .", 2, &["iree-run-module exists"]);
    assert_eq!(sandbox.read("iree-run-module"), b"the real one");
    assert!(!sandbox.path("iree-compile").exists());
}

#[test]
fn results_are_printed_written_and_compared() {
    let sandbox = sandbox();
    let run = |flags: &str| shim(&sandbox, &format!("{RUN} {flags}")).assert();
    run("--device=local-sync://").success().stdout(
        "EXEC @main\nresult[0]: hal.buffer_view\n3xf32=2 3.5 1E+07\n\
         result[1]: hal.buffer_view\n3xf32=0 1.5 1E+07\n",
    );
    let directed = run("--output=@y.npy --output=- --output_max_element_count=2");
    directed.success().stdout("EXEC @main\nhal.buffer_view\n3xf32=0 1.5...\n");
    assert_eq!(sandbox.load("y.npy"), [[2.0, 3.5, 10000001.0]]);

    let expect = "'--expected_output=3xf32=2 3.501 1e7' '--expected_output=(ignored)'";
    run(expect).code(1).stdout(contains("[FAILED] result[0]: element at index 1 (3.5) does not"));
    run(&format!("{expect} --expected_f32_threshold=0.01")).success().stdout(contains("[SUCCESS]"));
}

#[test]
fn a_value_without_elements_is_zeros() {
    let line = "iree-run-module --module=pair.vmfb --input=2xf32= --input=2xf32=1";
    shim(&sandbox(), line).assert().success().stdout(contains("2xf32=-1 -1\n"));
}

#[test]
fn flag_files_and_standard_input_are_read() {
    let sandbox = sandbox();
    let mut compile = shim(&sandbox, "iree-compile --iree-hal-target-device=local");
    let done = compile.stdin(File::open(sandbox.path("pair.onnx")).unwrap()).assert().success();
    sandbox.write("inner", "--input=1xf32=3\r\n");
    sandbox.write("flags", "# comment\n--module=-\n\n--input=\"1xf32=4\"\n--flagfile=inner\n");
    let mut run = assert_cmd::Command::from_std(shim(&sandbox, "iree-run-module --flagfile=flags"));
    run.write_stdin(done.get_output().stdout.clone());
    run.assert().success().stdout(contains("1xf32=7\n")).stdout(contains("1xf32=1\n"));

    sandbox.write("inner", "--flagfile=flags");
    run.assert().code(2).stderr(contains("include each other"));
}

#[test]
fn a_warning_follows_the_error_and_a_missing_target_is_refused() {
    let sandbox = sandbox();
    let compile = |flags: &str| shim(&sandbox, &format!("iree-compile pair.onnx {flags}")).assert();
    compile("-o x --iree-hal-target-backends vmvx --iree-opt-level=O3 --iree-stream-fuse=false")
        .success()
        .stderr("warning: --iree-stream-fuse has no effect\n");
    let refusal = compile("--iree-other --bogus").code(2);
    refusal.stderr(starts_with("error: unexpected argument '--bogus'"));
    compile("--iree-hal-target-backends=rocm").code(2).stderr(contains("compile for rocm"));
    compile("--iree-llvmcpu-target-triple=wasm32-wasi").code(2).stderr(contains("for wasm32"));
    compile("--compile-to=dispatch-creation").success().stdout(contains("dispatch"));
}

#[test]
fn a_compiled_modules_checks_run_as_tests() {
    let sandbox = sandbox();
    let test = |name: &str, expected: i32| {
        format!(
            "func.func @{name}() {{
               %0 = util.unfoldable_constant dense<3> : tensor<2xi32>
               %1 = arith.muli %0, %0 : tensor<2xi32>
               check.expect_eq_const(%1, dense<{expected}> : tensor<2xi32>) : tensor<2xi32>
               return
             }}"
        )
    };
    sandbox.write("checks.mlir", test("good", 9) + &test("bad", 6));
    shim(&sandbox, "iree-compile checks.mlir -o checks.vmfb").assert().success();
    let check = |flags| shim(&sandbox, &format!("iree-check-module --module=checks.vmfb {flags}"));
    let both = check("").assert().code(1).stdout(contains("[       OK ] module.good"));
    both.stdout(contains("checks.mlir:9")).stdout(contains("[  FAILED  ] module.bad\n"));
    check("--gtest_filter=*good").assert().success().stdout(contains("[  PASSED  ] 1 test."));
    check("--expect_failure").assert().success();
    check("--gtest_filter=none").assert().code(2);
}

#[test]
fn a_benchmark_reports_each_repetition_and_their_statistics() {
    let flags = "--benchmark_repetitions=2 --benchmark_min_time=5x --benchmark_format=json";
    let line = format!("{} {flags}", RUN.replace("run", "benchmark"));
    let done = shim(&sandbox(), &line).assert().success();
    let report: serde_json::Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
    let rows = report["benchmarks"].as_array().unwrap();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["iterations"])), [5, 5, 2, 2, 2, 2]);
    assert_eq!(rows[3]["name"], "BM_main/process_time/real_time_median");
}
