//! The manual's commands that need more than Rust, and so are not run here. `names` checks their flags.

use self::Cover::{Ci, NotRun};

pub enum Cover {
    /// The step of `.ci/run` that does the same, at most with other paths or fewer cases.
    Ci(&'static str),
    /// Why no test runs it.
    NotRun(&'static str),
}

const C_TESTS: Cover = Ci("bindings/c/tests/run");
const WHEEL: Cover = Ci(r#"maturin" build --release"#);
const RACE: Cover = NotRun("needs the other engines, and takes many minutes. CI runs eyrie's part");
const READERS: Cover = NotRun("is for fuzzing, which takes an hour. CI lints the targets");
const GPU: Cover = NotRun("is for a machine with an NVIDIA GPU");

/// Each as a page has it, without quotes or a comment.
#[rustfmt::skip]
pub const ELSEWHERE: &[(&str, Cover)] = &[
    (".ci/run", Ci("all passed")),
    ("cargo install --locked --path cli", NotRun("would repeat CI's release build. tools/install.sh does it by git URL")),

    ("cargo build --release -p eyrie -p eyrie-c", Ci("cargo build --locked --release -p eyrie -p eyrie-c")),
    ("target/release/eyrie compile examples/digits/model.onnx -o digits.eyr", C_TESTS),
    ("cc bindings/c/examples/digit.c -I bindings/c/include target/release/libeyrie.a -lm -lpthread -ldl", C_TESTS),
    ("./a.out digits.eyr", C_TESTS),

    ("pip install .", WHEEL),
    ("maturin build --release", WHEEL),
    ("pip install -r bindings/python/tests/requirements.txt torch target/wheels/*.whl", Ci("-r bindings/python/tests/requirements.txt")),
    ("pytest", Ci("-m pytest")),

    ("tools/conformance.py onnx --match=tri", Ci("tools/conformance.py onnx")),
    ("tools/conformance.py onnx --flag=--target=vulkan --flag=--device=vulkan", Ci("--flag=--target=vulkan --flag=--device=vulkan")),
    ("python -m tools.fuzz --eyrie target/release/eyrie --seed 0 --count 1000", Ci("-m tools.fuzz")),
    ("python -m tools.fuzz --eyrie target/release/eyrie --target=host --target=portable --jobs=4", Ci("-m tools.fuzz")),
    ("fuzz/seeds.py", READERS),
    ("cargo fuzz run --dev --sanitizer=none onnx -- -max_total_time=600 -timeout=20 -max_len=8192", READERS),
    ("cargo run --release -p eyrie-differential -- --seed=1000 --count=5000 --devices=host/avx2,portable", Ci("cargo test --workspace")),
    ("tools/zoo.py zoo", Ci("tools/zoo.py")),

    ("tools/race.py zoo --engines=eyrie,ort,openvino,iree", RACE),
    ("tools/race.py zoo --threads=1 --rounds=1", RACE),
    ("tools/race.py zoo minilm --engines=eyrie,iree --target=vulkan --device=vulkan", RACE),
    ("eyrie run model.eyr --device=cuda --input=@x.npy", GPU),
    ("python -m tools.gpu pack kit", GPU),
    ("python -m tools.gpu check", GPU),
];
