//! `.eyr` files whose checksums are right: loaded, verified, and called if they are portable.
//! No machine code is ever run.
#![no_main]

use std::time::{Duration, Instant};

use eyrie_fuzz::{mutate_bytes, mutate_with, trial, wire};
use eyrie_runtime::internal::MAGIC;
use eyrie_runtime::{Bytes, Device, Dim, Module, Session, Tensor, TensorSpec, Value};
use fastrand::Rng;

libfuzzer_sys::fuzz_target!(|input: &[u8]| trial(input, 64, read));
mutate_with!(mutate);

/// The layout of `docs/format.md`.
const HEADER_BYTES: usize = 36;
const PAGE: usize = 4096;

fn read(input: &[u8]) {
    let Ok(module) = Module::from_bytes(input.to_vec()) else { return };
    let _ = (module.verify(), format!("{module:?}"));
    let patience = Duration::from_millis(5);
    let deadline = || Instant::now() + patience;
    let options = Session::builder().refuse_native_code().device(Device::LocalSync);
    let options = options.memory_limit(1 << 20).import("host.Op", |_, _| Ok(()));
    let Ok(session) = options.start_timeout(patience).build(&module) else { return };
    for signature in module.functions().iter().take(3) {
        let function = session.function(signature.name()).expect("the function is listed");
        let inputs = signature.inputs().iter().map(input_for).collect::<Option<Vec<_>>>();
        let Some(mut inputs) = inputs else { continue };
        // The second call has the globals and the results of the first, as a decoder's would.
        for _ in 0..2 {
            let Ok(results) = function.with_deadline(deadline()).call_values(&inputs) else {
                break;
            };
            let _ = results.clone() == results;
            inputs.iter_mut().rev().zip(results.into_iter().rev()).for_each(feed_back);
        }
    }
    for global in module.globals() {
        let _ = session.global(global.spec().name());
    }
}

/// A small value of the type. There is none if the type asks for a large one.
fn input_for(spec: &TensorSpec) -> Option<Value> {
    let size = |dim: &Dim| if let Dim::Fixed(size) = dim { *size } else { 3 };
    let (element, shape) = (spec.element_type(), Vec::from_iter(spec.shape().iter().map(size)));
    let len = Tensor::byte_len(element, &shape).filter(|&len| len < 1 << 16)?;
    let bytes = Vec::from_iter((0..len).map(|at| u8::from(at % element.bytes() == 0)));
    let tensor = Tensor::new(element, &shape, Bytes::new(bytes)).expect("the length is right");
    Some(if spec.is_sequence() { Value::Sequence(vec![tensor; 2]) } else { Value::Tensor(tensor) })
}

fn feed_back((input, result): (&mut Value, Value)) {
    if let (Value::Tensor(old), Value::Tensor(new)) = (&*input, &result)
        && (old.element_type(), old.shape().len()) == (new.element_type(), new.shape().len())
    {
        *input = result;
    }
}

fn mutate(input: &[u8], donor: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let ((description, constants), (donor, _)) = (open(input)?, open(donor)?);
    Some(match random.u8(..32) {
        0 => seal(description, &mutate_bytes(constants)),
        _ => seal(&wire::mutate(description, donor, random)?, constants),
    })
}

/// A module's description and its constants.
fn open(file: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = |at: usize| Some(usize::from_le_bytes(*file.get(at..)?.first_chunk()?));
    let (body, _checksum) = file.get(HEADER_BYTES..)?.split_last_chunk::<4>()?;
    Some((body.get(..length(16)?)?, &body[body.len().checked_sub(length(24)?)?..]))
}

fn seal(description: &[u8], constants: &[u8]) -> Vec<u8> {
    let checksum = |bytes: &[u8]| crc32fast::hash(bytes).to_le_bytes();
    let mut file = [&MAGIC[..], &1u32.to_le_bytes(), &checksum(description)].concat();
    file.extend([description, constants].map(|part| part.len().to_le_bytes()).as_flattened());
    file.extend(checksum(&file));
    file.extend(description);
    if !constants.is_empty() {
        file.resize(file.len().next_multiple_of(PAGE), 0);
    }
    [&file, constants, &checksum(constants)].concat()
}
