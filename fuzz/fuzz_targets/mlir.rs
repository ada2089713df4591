//! MLIR text: parsed, lowered as a model or as a self-checking file, and the graph verified.
#![no_main]

use eyrie_fuzz::{mutate_with, text, trial};

libfuzzer_sys::fuzz_target!(|input: &[u8]| trial(input, 1000, read));
mutate_with!(text::mutate);

fn read(input: &[u8]) {
    // A check's constants are inputs, and a model's are folded. The length picks one of the two.
    let module = match input.len() % 3 {
        0 => eyrie_mlir::import_checks("input", input).map(|suite| suite.module),
        _ => eyrie_mlir::import("input", input, &Default::default()),
    };
    if let Ok(module) = module {
        eyrie_graph::verify_module(&module).unwrap_or_else(|error| panic!("{error}"));
    }
}
