//! `compile --cache`, and `eyrie cache`.

use std::fs;
use std::process::Stdio;

use assert_cmd::prelude::OutputAssertExt;
use serde_json::Value;

use crate::sandbox::Sandbox;

#[test]
fn a_file_and_its_bytes_on_standard_input_share_an_entry() {
    let sandbox = Sandbox::new();
    let first = sandbox.json("compile pair.onnx --cache", 0);
    assert_eq!((&first["reused"], &first["model"]), (&false.into(), &"pair.onnx".into()));
    let module = first["module"].as_str().unwrap();
    assert_eq!(first["bytes"], fs::metadata(module).unwrap().len());

    let mut piped = assert_cmd::Command::from_std(sandbox.command("compile - --cache"));
    piped.write_stdin(sandbox.read("pair.onnx")).assert().success().stdout(format!("{module}\n"));
    assert_ne!(sandbox.json("compile pair.onnx --cache --dim n=2", 0)["module"], module);
}

#[test]
fn another_llvm_in_the_same_place_compiles_again() {
    let mut sandbox = Sandbox::new();
    sandbox.set("EYRIE_LLVM", sandbox.path("").display().to_string());
    let reused = [Some("one"), None, Some("another"), None].map(|library| {
        library.into_iter().for_each(|content| sandbox.write("libLLVM.so", content));
        sandbox.json("compile pair.onnx --cache --target=portable", 0)["reused"] == true
    });
    assert_eq!(reused, [false, true, false, true]);
}

#[test]
fn of_processes_that_start_together_one_compiles() {
    let sandbox = Sandbox::new();
    let start = |_| {
        sandbox
            .command("compile digits.onnx --cache --json")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let reports = Vec::from_iter((0..4).map(start)).into_iter().map(|child| {
        serde_json::from_slice::<Value>(&child.wait_with_output().unwrap().stdout).unwrap()
    });
    assert_eq!(reports.filter(|report| report["reused"] != true).count(), 1);
}

#[test]
fn a_killed_compile_does_not_hold_up_the_next() {
    let sandbox = Sandbox::new();
    let mut child =
        sandbox.command("compile digits.onnx --cache").stdout(Stdio::null()).spawn().unwrap();
    let has_begun = || sandbox.path("cache").is_dir() && !sandbox.list("cache").is_empty();
    while !has_begun() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(sandbox.stdout("run digits.onnx --input=@seven.npy").starts_with("digit: 1xi64=7"));
}

#[test]
fn the_limit_keeps_the_most_recently_used() {
    let mut sandbox = Sandbox::new();
    let compile =
        |sandbox: &Sandbox, n| sandbox.json(&format!("compile pair.onnx --cache --dim n={n}"), 0);
    let bytes = compile(&sandbox, 1)["bytes"].as_u64().unwrap();
    sandbox.set("EYRIE_CACHE_LIMIT", format!("{} B", bytes * 5 / 2));
    let reused = [2, 1, 3, 1, 2].map(|n| compile(&sandbox, n)["reused"] == true);
    assert_eq!(reused, [false, true, false, true, false]);

    sandbox.set("EYRIE_CACHE_LIMIT", "0");
    assert!(fs::exists(compile(&sandbox, 4)["module"].as_str().unwrap()).unwrap());
    assert_eq!(sandbox.list("cache").len(), 1);
    sandbox.set("EYRIE_CACHE_LIMIT", "lots");
    sandbox.fails("cache", 2, &["EYRIE_CACHE_LIMIT", "lots"]);
}

#[test]
fn clearing_removes_the_modules_and_nothing_else() {
    let mut sandbox = Sandbox::new();
    sandbox.set("EYRIE_CACHE_LIMIT", "1.5 gb");
    assert!(sandbox.stdout("cache").ends_with("0 B of at most 1.5 GB\n"));
    let bytes = &sandbox.json("compile pair.onnx --cache", 0)["bytes"];
    sandbox.write("cache/mine.eyr", "not the cache's");
    let shown = sandbox.json("cache", 0);
    assert_eq!((&shown["modules"], &shown["bytes"]), (&1.into(), bytes));
    sandbox
        .command("cache --clear")
        .assert()
        .stdout(predicates::str::starts_with("removed 1 module "));
    assert_eq!(sandbox.list("cache"), ["mine.eyr"]);
}
