//! Loading modules: damaged ones, ones for other machines, and ones with several functions.

use eyrie_graph::{Builder, ElementType, Size, Symbol, Type};
use eyrie_runtime::internal::{Image, NativeExecutable};
use serde_json::Value;

use crate::sandbox::Sandbox;

/// A module that needs `features`, each of whose `functions` gives back its `x: f32[n]` under the
/// function's own name.
fn module(functions: &[&str], features: &[&str]) -> Vec<u8> {
    let schedules = Vec::from_iter(functions.iter().map(|name| {
        let mut b = Builder::new(name);
        let x = b.input("x", Type::new(ElementType::F32, [Size::from(Symbol::size("n"))]));
        b.output(name, x);
        eyrie_stream::schedule(&b.finish())
    }));
    let code = NativeExecutable {
        architecture: eyrie_hal_cpu::HOST_ARCHITECTURE.into(),
        features: features.iter().map(|&feature| feature.into()).collect(),
        image: Vec::new(),
        entries: Vec::new(),
    };
    let (mut image, mut bytes) = (Image::default(), Vec::new());
    let program = eyrie_stream::emit(&schedules, &[], &mut image.constants);
    image.add_target("test", program, &code);
    image.write(&mut bytes).unwrap();
    bytes
}

#[test]
fn the_function_is_the_named_one_or_the_only_one_or_main() {
    let sandbox = Sandbox::new();
    for (functions, flag, called) in
        [(&["f"][..], "", "f"), (&["f", "main"], "", "main"), (&["main", "g"], "--function=g", "g")]
    {
        sandbox.write("m", module(functions, &[]));
        assert_eq!(
            sandbox.stdout(&format!("run m --input=1xf32=2 {flag}")),
            format!("{called}: 1xf32=2.0\n")
        );
    }
    sandbox.write("m", module(&["f", "g"], &[]));
    sandbox.fails("run m --input=1xf32", 2, &["--function", "\"f\", \"g\""]);
}

#[test]
fn a_module_for_another_cpu_is_refused_and_can_still_be_inspected() {
    let sandbox = Sandbox::new();
    sandbox.write("m.eyr", module(&["main"], &["avx4096"]));
    sandbox.fails("run m.eyr --input=1xf32", 2, &["avx4096"]);
    assert!(sandbox.stdout("inspect m.eyr").contains("needs  avx4096"));
    let facts: Value = serde_json::from_str(&sandbox.stdout("inspect m.eyr --json")).unwrap();
    assert_eq!(facts["targets"][0]["features"][0], "avx4096");
    assert_eq!(facts["file_bytes"], sandbox.read("m.eyr").len());
}

#[test]
fn a_truncated_or_damaged_module_is_refused() {
    let sandbox = Sandbox::new();
    let mut bytes = module(&["main"], &[]);
    for length in [3, 12, 100, bytes.len() - 1] {
        sandbox.write("m.eyr", &bytes[..length]);
        sandbox.fails("run m.eyr --input=1xf32", 2, &["m.eyr", "truncated"]);
    }
    bytes[100] ^= 1;
    sandbox.write("m.eyr", bytes);
    sandbox.fails("run m.eyr --input=1xf32", 2, &["m.eyr", "damaged"]);
}

#[test]
fn a_flag_that_a_module_cannot_honour_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("m.eyr", module(&["main"], &[]));
    for flag in [
        "--target=host",
        "--compile-to=vm",
        "--device=reference",
        "--weights=int8",
        "--precision=bf16",
    ] {
        let name = flag.split('=').next().unwrap();
        sandbox.fails(&format!("run m.eyr --input=1xf32 {flag}"), 2, &[name, "needs a model"]);
    }
    sandbox.fails("compile m.eyr -o again.eyr", 2, &["m.eyr is a compiled module"]);
    sandbox.fails("bench m.eyr --dim batch=2", 2, &["--dim batch", "f32[n]"]);
    sandbox.fails("run m.eyr --dim n=2 --input=3xf32", 2, &["--dim n=2", "3 in input \"x\""]);
    assert!(sandbox.stdout("bench m.eyr --dim n=5 --seconds=0").starts_with("main(x: 5xf32)\n"));
}
