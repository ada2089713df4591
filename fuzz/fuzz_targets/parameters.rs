//! Safetensors, GGUF and `.irpa` files: indexed, and each entry taken as tensors of many types.
#![no_main]

use eyrie_fuzz::{awkward, mutate_with, text, trial};
use eyrie_parameters::Entry;
use eyrie_types::{Bytes, ElementType, TensorExt};
use fastrand::Rng;

libfuzzer_sys::fuzz_target!(|input: &[u8]| trial(input, 16, read));
mutate_with!(mutate);

fn read(input: &[u8]) {
    let Ok(index) = eyrie_parameters::read(&Bytes::new(input.to_vec())) else { return };
    for entry in index.values().take(8) {
        let own = match entry {
            Entry::Typed(tensor) => tensor.shape().to_vec(),
            Entry::Opaque { bytes, .. } | Entry::Raw(bytes) => vec![bytes.len()],
            Entry::Splat { len, .. } => vec![(*len).min(64) as usize],
            Entry::Unreadable(_) => Vec::new(),
        };
        let fixed = Vec::from_iter(own.iter().copied().map(Some));
        let count = own.iter().fold(1, |count, &size| size.saturating_mul(count));
        let others = [count / 4, count.saturating_mul(2), count.saturating_mul(4)];
        let shapes = others.map(|count| vec![Some(count)]).into_iter();
        for shape in shapes.chain([vec![None; own.len()], fixed]) {
            use ElementType::*;
            for element in [Bool, I2, U4, I8, F16, F32, I64, ComplexF32] {
                if let Ok(tensor) = entry.tensor(element, &shape) {
                    assert_eq!(
                        (tensor.element_type(), tensor.shape().len()),
                        (element, shape.len())
                    );
                    tensor.literals().take(4).for_each(drop);
                }
            }
        }
    }
}

/// Changes the JSON of a safetensors file as text, or a field of another as a number.
fn mutate(input: &[u8], donor: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    if let Some((json, data)) = split(input) {
        let json = text::mutate(json, split(donor).map_or(json, |(json, _)| json), random)?;
        let mut data = data.to_vec();
        if random.u8(..4) == 0 {
            data.resize(random.usize(..=2 * data.len()), 1);
        }
        return Some([&(json.len() as u64).to_le_bytes(), &json[..], &data].concat());
    }
    if random.bool() {
        return Some(eyrie_fuzz::mutate_bytes(input));
    }
    let mut changed = input.to_vec();
    let field = changed[random.usize(..=input.len())..].first_chunk_mut()?;
    let width = if random.bool() { 4 } else { 8 };
    let new = awkward(i64::from_le_bytes(*field), random).to_le_bytes();
    field[..width].copy_from_slice(&new[..width]);
    Some(changed)
}

/// A safetensors file's header and its data.
fn split(file: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = file.split_first_chunk()?;
    rest.split_at_checked(usize::from_le_bytes(*length))
}
