//! ONNX models: decoded, lowered, and the graph verified.
#![no_main]

mod graph;
mod parts;

use eyrie_fuzz::{mutate_with, trial, wire};
use eyrie_onnx::Options;
use eyrie_onnx::proto::Model;
use eyrie_types::Bytes;
use fastrand::Rng;
use prost::Message;

libfuzzer_sys::fuzz_target!(|input: &[u8]| trial(input, 1000, read));
mutate_with!(mutate);

fn read(input: &[u8]) {
    let options = Options { extern_domains: ["host".into()].into(), ..Options::default() };
    if let Ok(module) = eyrie_onnx::import_bytes(Bytes::new(input.to_vec()), &options) {
        eyrie_graph::verify_module(&module).unwrap_or_else(|error| panic!("{error}"));
    }
}

fn mutate(input: &[u8], donor: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let (mut model, other) = (Model::decode(input).ok()?, Model::decode(donor).ok()?);
    match random.u8(..24) {
        0 | 1 => return wire::mutate(input, donor, random),
        2 => random.choice(&mut model.opset_import)?.version = random.i64(1..=29),
        _ => graph::mutate(model.graph.as_mut()?, other.graph.as_ref()?, random)?,
    }
    Some(model.encode_to_vec())
}
