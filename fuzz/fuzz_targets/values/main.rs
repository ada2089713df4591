//! What the command reads besides models: flag files, values as text, `.npy`, `.npz` and `.pb`.
//! Those modules are private to it, so they are compiled again here.
#![no_main]

#[allow(dead_code)]
#[path = "../../../cli/src/iree/arguments.rs"]
mod arguments;
mod failure;
mod mutate;
#[allow(dead_code)]
#[path = "../../../cli/src/terminal.rs"]
mod terminal;
#[allow(dead_code)]
#[path = "../../../cli/src/values/mod.rs"]
mod values;

use std::sync::LazyLock;

use eyrie_fuzz::{mutate_with, trial};
use eyrie_runtime::internal::TensorSpecExt;
use eyrie_runtime::{ElementType, TensorSpec, Value};
use eyrie_types::Bytes;
use tempfile::TempDir;

use crate::arguments::Arguments;
use crate::failure::Result;
use crate::values::assign::Ports;
use crate::values::read::{Given, Reader};
use crate::values::text::Printed;

libfuzzer_sys::fuzz_target!(|input: &[u8]| trial(input, 16, read));
mutate_with!(mutate::mutate);

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// The input is the only file in the folder where it is read. Text is first of all a flag file.
fn read(input: &[u8]) {
    let home = std::env::current_dir().unwrap();
    std::env::set_current_dir(FOLDER.path()).unwrap();
    std::fs::write("file", input).unwrap();
    let _ = match str::from_utf8(input) {
        // It could name any file of the machine.
        Ok(text) if text.contains('/') => Ok(()),
        Ok(_) => read_flags(),
        Err(_) => read_inputs(&["*file".into()]).or_else(|_| read_inputs(&["b=+file".into()])),
    };
    std::env::set_current_dir(home).unwrap();

    let sequence = |bytes: &[u8]| eyrie_onnx::decode_sequence(bytes).map(Value::Sequence);
    let tensor = eyrie_onnx::decode_tensor(Bytes::new(input.to_vec())).map(Value::Tensor);
    let optional = eyrie_onnx::decode_optional(input, true).ok().flatten().map(|it| sequence(&it));
    [tensor, sequence(input)].into_iter().chain(optional).flatten().for_each(show);
}

fn read_flags() -> Result<()> {
    let mut arguments = Arguments::parse(["--flagfile=file".into()].into_iter())?;
    let _ = (arguments.switch("flag"), arguments.number::<u8>("count"));
    let inputs = arguments.all("input")?;
    arguments.positional();
    read_inputs(&inputs)
}

fn read_inputs(inputs: &[String]) -> Result<()> {
    let spec = TensorSpec::new("a", ElementType::F16, Vec::new());
    for names in [vec!["a"], vec!["a", "b"]] {
        let (ports, mut reader) =
            (Ports { flag: "input", noun: "input", names }, Reader::default());
        if let Ok(given) = ports.assign_keyed(inputs, |text| reader.read(text), Given::key) {
            return given
                .into_iter()
                .flatten()
                .try_for_each(|it| it.value("input", &spec).map(show));
        }
    }
    Err(failure::Failure::invalid("the values fit no function"))
}

fn show(value: Value) {
    for tensor in values::tensors(&value).iter().filter(|tensor| tensor.len() < 512) {
        Printed::abridged_if_long(tensor).to_string();
    }
}
