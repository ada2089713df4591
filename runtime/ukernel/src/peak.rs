//! Loops that do nothing but multiply or read, to measure what the hardware can do.
#![allow(unsafe_code)]

use std::hint::black_box;

use crate::Isa;
use crate::isa::Level;

/// Runs `$rounds` of `$chains` independent multiply-adds on registers alone.
macro_rules! spin {
    ($rounds:expr, $features:literal, $chains:literal x $vector:ty, $fma:path) => {{
        #[target_feature(enable = $features)]
        fn spin(rounds: usize, [a, b]: [$vector; 2], mut sums: [$vector; $chains]) {
            for _ in 0..rounds {
                for sum in &mut sums {
                    *sum = $fma(*sum, a, b);
                }
            }
            black_box(sums.map(|sum| sum));
        }
        // SAFETY: zeros are valid vectors, and an `Isa` proves that the CPU has the features.
        unsafe { spin($rounds, black_box(std::mem::zeroed()), black_box(std::mem::zeroed())) };
        $rounds * $chains * size_of::<$vector>() / size_of::<f32>()
    }};
}

/// Keeps the `f32` multipliers busy for some cycles a round, and counts the multiply-adds.
pub fn multiply_add(isa: Isa, rounds: usize) -> usize {
    #[cfg(target_arch = "aarch64")]
    use std::arch::aarch64::*;
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::*;
    match isa.0 {
        Level::Generic => {
            let ([a, b], mut sums) = black_box(([0.0f32; 2], [0.0f32; 48]));
            (0..rounds).for_each(|_| sums.iter_mut().for_each(|sum| *sum = *sum * a + b));
            rounds * black_box(sums).len()
        }
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => spin!(rounds, "fma", 12 x __m256, _mm256_fmadd_ps),
        #[cfg(target_arch = "x86_64")]
        _ => spin!(rounds, "avx512f", 24 x __m512, _mm512_fmadd_ps),
        #[cfg(target_arch = "aarch64")]
        Level::Neon => spin!(rounds, "neon", 24 x float32x4_t, vfmaq_f32),
    }
}

/// Pulls every cache line of `words` from memory, in several streams at once as kernels do.
pub fn read(words: &[u64]) {
    const STREAMS: usize = 4;
    const LINE: usize = 8;
    let (length, mut sum) = (words.len() / STREAMS, 0);
    for start in (0..length).step_by(LINE) {
        (0..STREAMS).for_each(|stream| sum ^= words[stream * length + start]);
    }
    black_box(sum);
}
