//! What each crate may depend on, and which crates are public.

use std::path::Path;
use std::process::Command;

use assert_cmd::prelude::OutputAssertExt;
use serde_json::{Value, json};

use crate::sandbox::repository;

/// The workspace's packages, with every dependency that they declare for any feature or system.
fn packages() -> Vec<Value> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let done = cargo.current_dir(repository()).assert().success();
    let metadata: Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
    metadata["packages"].as_array().unwrap().clone()
}

fn is_in(package: &Value, folder: &str) -> bool {
    Path::new(package["manifest_path"].as_str().unwrap()).starts_with(repository().join(folder))
}

/// The edges by which the runtime or `libeyrie` reaches any other crate of the workspace. A test's
/// dependencies count too, so that the runtime is tested without the compiler.
fn upward_edges(packages: &[Value]) -> Vec<String> {
    let is_above =
        |name: &Value| packages.iter().any(|it| it["name"] == *name && !is_in(it, "runtime"));
    let mut edges = Vec::new();
    for package in packages.iter().filter(|it| is_in(it, "runtime") || is_in(it, "bindings/c")) {
        let names = package["dependencies"].as_array().unwrap().iter().map(|it| &it["name"]);
        let above = names.filter(|name| is_above(name));
        edges.extend(above.map(|name| format!("{} needs {name}", package["name"])));
    }
    edges
}

#[test]
fn no_runtime_crate_depends_on_the_compiler() {
    assert_eq!(upward_edges(&packages()), [""; 0]);
}

#[test]
fn such_a_dependency_would_be_found() {
    for (from, to) in
        [("eyrie-hal", "eyrie-graph"), ("eyrie-c", "eyrie-compiler"), ("eyrie-vm", "eyrie")]
    {
        let mut packages = packages();
        let package = packages.iter_mut().find(|package| package["name"] == from).unwrap();
        package["dependencies"].as_array_mut().unwrap().push(json!({ "name": to, "kind": "dev" }));
        assert_eq!(upward_edges(&packages), [format!("{from:?} needs {to:?}")]);
    }
}

#[test]
fn every_other_crate_says_that_it_is_internal() {
    let is_internal =
        |it: &Value| it["description"].as_str().unwrap().starts_with("Internal to eyrie");
    let public = packages().into_iter().filter(|package| !is_internal(package));
    let mut names = Vec::from_iter(public.map(|it| it["name"].as_str().unwrap().to_owned()));
    names.sort();
    assert_eq!(names, ["eyrie", "eyrie-c", "eyrie-compiler", "eyrie-runtime"]);
}
