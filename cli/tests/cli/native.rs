//! Compiling to native code and running it, directly and through the cache.

use std::process::Stdio;

use assert_cmd::prelude::OutputAssertExt;
use eyrie_compiler::Phase;

use crate::onnx;
use crate::sandbox::{Sandbox, no_warning};

const INPUTS: &str = "--input=2xf32=5,7 --input=2xf32=1,2";
const RESULTS: &str = "sum: 2xf32=6.0 9.0\ndifference: 2xf32=4.0 5.0\n";

#[test]
fn one_module_serves_every_size_on_every_device() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.stdout("compile digits.onnx -o m.eyr"), "");
    for batch in [0, 1, 3] {
        let ink = String::from_iter((0..batch * 64).map(|n| format!("{},", n * n % 17)));
        let run = format!("run --input={batch}x8x8xf32={ink}");
        sandbox.stdout(&format!(
            "{run} digits.onnx --device=reference --output=@y.npy --output=+y.npy"
        ));
        for device in ["", "--device=local-sync", "--threads=1", "--threads=5"] {
            sandbox.stdout(&format!("{run} m.eyr {device} --expected_output=*y.npy"));
        }
    }
}

#[test]
fn a_wrong_input_gets_its_name_what_was_expected_and_what_came() {
    let sandbox = Sandbox::new();
    for device in ["local-task", "reference"] {
        let run = format!("run --device={device}");
        for (input, came) in
            [("1x8x8xf64", "f64[1, 8, 8]"), ("8x8xf32", "f32[8, 8]"), ("1x8x9xf32", "f32[1, 8, 9]")]
        {
            let words = ["\"image\"", "f32[batch, 8, 8]", came];
            sandbox.fails(&format!("{run} digits.onnx --input={input}"), 2, &words);
        }
        sandbox.fails(
            &format!("{run} pair.onnx --input=2xf32 --input=3xf32"),
            2,
            &["\"b\"", "f32[3]"],
        );
    }
}

#[test]
fn each_phase_prints_its_own_text() {
    let sandbox = Sandbox::new();
    let mut texts = std::collections::HashSet::from([String::new()]);
    for phase in Phase::ALL {
        let text = sandbox.stdout(&format!("compile digits.onnx --compile-to={phase}"));
        sandbox.stdout(&format!("compile digits.onnx --compile-to={phase} -o ir.txt"));
        assert_eq!(sandbox.read("ir.txt"), text.as_bytes(), "{phase}");
        assert!(texts.insert(text.trim().to_owned()), "{phase}");
    }
}

#[test]
#[ignore = "needs libLLVM"]
fn any_machine_compiles_for_each_x86_level() {
    let sandbox = Sandbox::new();
    for (target, has_avx512) in [("x86-64-v3", false), ("x86-64-v4", true)] {
        sandbox.stdout(&format!("compile digits.onnx --target={target} -o m.eyr"));
        let facts = sandbox.stdout("inspect m.eyr");
        assert!(facts.contains(target) && facts.contains("avx2"), "{facts}");
        assert_eq!(facts.contains("avx512f"), has_avx512, "{facts}");
    }
}

#[test]
fn a_module_goes_to_standard_output_as_it_goes_to_a_file() {
    let sandbox = Sandbox::new();
    sandbox.stdout("compile pair.onnx -o m.eyr");
    sandbox.command("compile pair.onnx -o -").assert().success().stdout(sandbox.read("m.eyr"));
    sandbox.fails("compile pair.onnx -o absent/m.eyr", 2, &["cannot write absent/m.eyr"]);
}

#[test]
fn the_cache_is_used_and_a_damaged_entry_is_replaced() {
    let sandbox = Sandbox::new();
    let run = format!("run pair.onnx {INPUTS}");
    assert_eq!(sandbox.stdout(&run), RESULTS);
    let entry = format!("cache/{}", sandbox.list("cache")[0]);
    let good = sandbox.read(&entry);

    let both = &["a", "b"];
    sandbox.write(
        "other.onnx",
        onnx::encode(onnx::graph(onnx::FLOAT, both, &[("Mul", both, "product")])),
    );
    sandbox.stdout(&format!("compile other.onnx -o {entry}"));
    assert_eq!(sandbox.stdout(&run), "product: 2xf32=5.0 14.0\n");

    sandbox.write(&entry, &good[..good.len() / 2]);
    assert_eq!(sandbox.stdout(&run), RESULTS);
    assert_eq!(sandbox.read(&entry), good);
}

#[test]
fn changed_external_weights_are_never_served_from_the_cache() {
    let sandbox = Sandbox::new();
    sandbox.write("m.onnx", onnx::scaled_by_external_weight());
    for scale in [2.0_f32, 3.0, 2.0] {
        sandbox.write("weights.bin", scale.to_le_bytes());
        assert_eq!(sandbox.stdout("run m.onnx --input=1xf32=1"), format!("y: 1xf32={scale:?}\n"));
    }
    assert_eq!(sandbox.list("cache").len(), 2);
}

#[test]
fn processes_share_the_cache() {
    let sandbox = Sandbox::new();
    let start = |_| {
        let mut command = sandbox.command(&format!("run pair.onnx {INPUTS}"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in Vec::from_iter((0..6).map(start)) {
        child.wait_with_output().unwrap().assert().success().stdout(RESULTS).stderr(no_warning());
    }
    assert_eq!(sandbox.list("cache").len(), 1);
}

#[test]
fn a_cache_that_cannot_be_written_is_only_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("cache", "a file, not a folder");
    let done =
        sandbox.command(&format!("run pair.onnx {INPUTS}")).assert().success().stdout(RESULTS);
    assert!(done.get_output().stderr.starts_with(b"warning: cannot keep the module"));
}

#[test]
#[ignore = "needs libLLVM"]
fn a_list_of_targets_makes_one_module_that_runs_here() {
    let sandbox = Sandbox::new();
    sandbox.stdout("compile pair.onnx --target=portable,aarch64 --target=x86-64-v3 -o m.eyr");
    let facts = sandbox.stdout("inspect m.eyr");
    let targets = facts.lines().filter_map(|line| line.strip_prefix("target ")?.split(':').next());
    assert_eq!(Vec::from_iter(targets), ["x86-64-v3", "aarch64", "portable"]);
    assert_eq!(sandbox.stdout(&format!("run m.eyr {INPUTS}")), RESULTS);
    sandbox.fails("compile pair.onnx --target=host,vax -o m.eyr", 2, &["vax"]);
}
