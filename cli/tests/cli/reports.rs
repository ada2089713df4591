//! `--json`, `--help` and completions, across the commands.

use assert_cmd::prelude::OutputAssertExt;
use serde_json::json;

use crate::onnx;
use crate::sandbox::Sandbox;

#[test]
fn run_gives_every_element_unless_it_goes_to_a_file() {
    let sandbox = Sandbox::new();
    let line = "run pair.onnx --input='3xf32=1.5 inf inf' --input='3xf32=1 0 -inf'";
    let sum = json!({ "type": "f32", "shape": [3], "elements": [2.5, "inf", "NaN"] });
    assert_eq!(sandbox.json(line, 0)["results"][0], json!({ "name": "sum", "value": sum }));
    let written = sandbox.json(&format!("{line} --output=sum=@sum.npy"), 0);
    assert_eq!(written["results"][0]["value"], json!({ "type": "f32", "shape": [3] }));

    let extremes = [
        (onnx::BOOL, "2xi1=1 0", json!([true, false])),
        (7, "1xi64=-9223372036854775808", json!([i64::MIN])),
        (13, "1xui64=18446744073709551615", json!([u64::MAX])),
    ];
    for (element, input, elements) in extremes {
        sandbox.write("m.onnx", onnx::identity(element));
        let report = sandbox.json(&format!("run m.onnx --device=reference '--input={input}'"), 0);
        assert_eq!(report["results"][0]["value"]["elements"], elements);
    }
}

#[test]
fn compile_check_and_tune_report_too() {
    let sandbox = Sandbox::new();
    let compiled = sandbox.json("compile pair.onnx -o m.eyr --target=portable", 0);
    assert_eq!(
        (&compiled["module"], &compiled["targets"]),
        (&json!("m.eyr"), &json!(["portable"]))
    );
    sandbox.write("t.vmasm", crate::check::GOOD);
    assert_eq!(sandbox.json("check t.vmasm", 0), json!({ "passed": 2, "dispatches": 0 }));
    let tuned = sandbox.json("tune digits.onnx --seconds=0 -o t.mlir", 0);
    assert_eq!(tuned["script"].as_str().unwrap().as_bytes(), sandbox.read("t.mlir"));
}

#[test]
fn a_failure_is_one_object_of_a_kind() {
    let sandbox = Sandbox::new();
    sandbox.write("cache", "a file, not a folder");
    let run = "run pair.onnx --input=1xf32=1 --input=1xf32=1";
    for (line, status, kind, word) in [
        ("inspect absent.onnx", 2, "io", "absent.onnx"),
        ("compile pair.onnx --cache", 2, "io", "cannot keep"),
        ("compile seven.npy --cache", 2, "invalid", "NumPy"),
        ("compile pair.onnx -o -", 2, "invalid", "--json"),
        ("bench pair.onnx --threads=0", 2, "invalid", "--threads"),
        (&format!("{run} --output=sum=-"), 2, "invalid", "--output=-"),
        (&format!("{run} --expected_output=sum=1xf32=3"), 1, "differs", "sum"),
    ] {
        let error = &sandbox.json(line, status)["error"];
        assert_eq!((&error["status"], &error["kind"]), (&json!(status), &json!(kind)), "{line}");
        assert!(error["message"].as_str().unwrap().contains(word), "{error}");
    }
}

#[test]
fn every_command_has_examples_and_is_completed() {
    let sandbox = Sandbox::new();
    let (help, script) = (sandbox.stdout("--help"), sandbox.stdout("completions bash"));
    let lines = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let lines = lines.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names = Vec::from_iter(lines.filter_map(|line| line.split_whitespace().next()));
    assert!(names.len() > 10, "{help}");
    for name in names.into_iter().filter(|&name| name != "help") {
        let help = sandbox.stdout(&format!("{name} --help"));
        assert!(help.contains(&format!("Examples:\n  eyrie {name}")), "{help}");
        assert!(script.contains(&format!("eyrie,{name})")), "{name}");
    }
    sandbox.command("").assert().code(2).stderr(predicates::str::contains("Commands:"));
}
