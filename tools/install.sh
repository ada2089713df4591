#!/usr/bin/env bash
# Installs eyrie as a stranger would, from the last commit by its git URL, and runs MiniLM with it:
# first the command, and then a new crate that depends on eyrie-runtime.
#
#     install.sh ZOO [--debug]
#
# ZOO is a folder in which zoo.py has built minilm. --debug is quicker, as is a warm $CARGO_TARGET_DIR.
set -euo pipefail
[[ $# = 1 || ($# = 2 && $2 = --debug) ]] || { sed -n '2,7s/^# \?//p' "$0" >&2; exit 2; }
model=$(realpath --canonicalize-existing "$1/minilm")
[ $# = 2 ] && profile=dev || profile=release
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
source=(--git "file://$repository" --rev "$(git -C "$repository" rev-parse HEAD)")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export EYRIE_CACHE_DIR=$work/cache

cargo install --quiet --locked --profile $profile "${source[@]}" --root . eyrie
bin/eyrie compile "$model/model.onnx" -o minilm.eyr
bin/eyrie run minilm.eyr "--input=@$model"/3x37/input_{0,1,2}.npy --output= \
    "--expected_output=@$model/3x37/expected_0.npy"
echo "the installed command agrees with ONNX Runtime"

cargo new --quiet --vcs none user
cd user
cargo add --quiet eyrie-runtime "${source[@]}"
cargo add --quiet npyz
cat >src/main.rs <<'RUST'
use eyrie_runtime::{Module, Session, TensorView};

fn read<T: npyz::Deserialize>(name: &str) -> Vec<T> {
    let path = format!("{}/{name}.npy", std::env::args().nth(1).unwrap());
    npyz::NpyFile::new(std::fs::File::open(path).unwrap()).unwrap().into_vec().unwrap()
}

fn main() -> eyrie_runtime::Result<()> {
    let inputs = ["input_0", "input_1", "input_2"].map(read::<i64>);
    let views = inputs.each_ref().map(|input| TensorView::new(&[3, 37], input).unwrap());
    let results = Session::new(&Module::load("../minilm.eyr")?)?.call(&views)?;

    let (got, expected) = (results[0].as_slice::<f32>()?, read::<f32>("expected_0"));
    assert_eq!(got.len(), expected.len());
    assert!(got.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-4 * (1.0 + b.abs())));
    println!("the new crate agrees with ONNX Runtime on {} elements", got.len());
    Ok(())
}
RUST
cargo run --quiet --profile $profile -- "$model/3x37"
