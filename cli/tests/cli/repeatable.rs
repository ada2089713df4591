//! The same model and flags give the same file, and the same module and inputs the same bits.

use crate::onnx::{self, FLOAT, Line};
use crate::sandbox::Sandbox;

/// Long sums, whose bits depend on how they are divided.
fn with_sums() -> Sandbox {
    let lines: [Line; 4] = [
        ("ReduceSum", &["a"], "total"),
        ("MatMul", &["a", "b"], "dot"),
        ("Softmax", &["a"], "shares"),
        ("ReduceL2", &["shares"], "length"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("sums.onnx", onnx::encode(onnx::graph(FLOAT, &["a", "b"], &lines)));
    sandbox
}

#[test]
fn every_process_writes_the_same_file() {
    let sandbox = with_sums();
    for arguments in ["digits.onnx", "digits.onnx --target=portable,vulkan", "sums.onnx"] {
        let [first, later @ ..] = [0, 1, 2].map(|n| {
            sandbox.stdout(&format!("compile {arguments} -o {n}.eyr"));
            sandbox.read(&format!("{n}.eyr"))
        });
        assert!(later.iter().all(|file| *file == first), "{arguments}");
    }
}

#[test]
fn every_thread_count_gives_the_same_bits() {
    let sandbox = with_sums();
    for (model, size, results) in [("sums", "n=300007", 4), ("digits", "batch=67", 2)] {
        for target in ["host", "portable"] {
            sandbox.stdout(&format!("compile {model}.onnx --target={target} -o m.eyr"));
            let outputs = format!("--output=@y.bin{}", " --output=+y.bin".repeat(results - 1));
            let devices = ["--device=local-sync", "--threads=2", "--threads=3", "--threads=8"];
            let [first, later @ ..] = devices.map(|device| {
                sandbox.stdout(&format!("bench m.eyr --seconds=0 --dim {size} {device} {outputs}"));
                sandbox.read("y.bin")
            });
            assert!(later.iter().all(|bits| *bits == first), "{model} for {target}");
        }
    }
}
