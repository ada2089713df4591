//! What the targets share: mutations that keep an input's structure, and the bounds on a trial.

mod number;
pub mod text;
mod trial;
pub mod wire;

pub use number::awkward;
pub use trial::trial;

/// A mutation of `input`, which may borrow from a `donor`. It gives nothing if it cannot be made.
pub type Mutation = fn(input: &[u8], donor: &[u8], random: &mut fastrand::Rng) -> Option<Vec<u8>>;

/// Makes a [`Mutation`] the target's own. One time in eight, libFuzzer changes bytes instead.
#[macro_export]
macro_rules! mutate_with {
    ($mutation:expr) => {
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
            let input = data[..size].to_vec();
            $crate::apply($mutation, [&input, &input], &mut data[..most], seed)
                .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(data, size, most))
        });
        libfuzzer_sys::fuzz_crossover!(|input: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
            $crate::apply($mutation, [input, donor], out, seed).unwrap_or(0)
        });
    };
}

/// Writes a mutation to `out`, and gives its length.
pub fn apply(mutation: Mutation, inputs: [&[u8]; 2], out: &mut [u8], seed: u32) -> Option<usize> {
    let ([input, donor], mut random) = (inputs, fastrand::Rng::with_seed(seed.into()));
    let attempts = if random.u8(..8) == 0 { 0 } else { 8 };
    let changed = (0..attempts)
        .find_map(|_| mutation(input, donor, &mut random).filter(|changed| changed != input))?;
    out.get_mut(..changed.len())?.copy_from_slice(&changed);
    Some(changed.len())
}

/// One of libFuzzer's own mutations, which know the values that the target has compared.
pub fn mutate_bytes(bytes: &[u8]) -> Vec<u8> {
    let mut room = [bytes, &[0; 16]].concat();
    let most = room.len();
    let size = libfuzzer_sys::fuzzer_mutate(&mut room, bytes.len(), most);
    room.truncate(size);
    room
}
