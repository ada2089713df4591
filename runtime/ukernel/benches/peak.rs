//! Prints each `mmt4d` tile's speed in cache, as a share of this core's measured `f32` FMA peak.

use std::time::{Duration, Instant};

use eyrie_types::AlignedBytes;
use eyrie_ukernel::{Extents, Isa, Mmt4d, Mmt4dType, Strides, Tile, peak};

const ROUNDS: usize = 10_000;

/// Billions of operations a second, in the best of many runs too short to be interrupted.
fn speed(multiply_adds: usize, mut run: impl FnMut()) -> f64 {
    let (begun, mut best) = (Instant::now(), Duration::MAX);
    while begun.elapsed() < Duration::from_millis(500) {
        let start = Instant::now();
        run();
        best = best.min(start.elapsed());
    }
    2e-9 * multiply_adds as f64 / best.as_secs_f64()
}

fn main() {
    let spin = || peak::multiply_add(Isa::best(), ROUNDS);
    let peak = speed(spin(), || _ = spin());
    println!("f32 FMA peak: {peak:.1} GFLOP/s");
    for (name, ty) in ["f32", "f16", "bf16", "i8", "u8×i8"].into_iter().zip(Mmt4dType::ALL) {
        let tile = Tile::tuned(ty);
        let (m, n, k) = (48, 128, 256);
        let extents = Extents { m1: m / tile.m0, n1: n / tile.n0, k1: k / tile.k0 };
        let strides = Strides::packed(tile, extents);
        let call = Mmt4d { ty, tile, extents, strides, accumulate: false };
        let [mut out, lhs, rhs] = [m * n, m * k, n * k].map(|count| {
            AlignedBytes::copy_of(&vec![0x3C; count * 4]).expect("the operands are small")
        });
        for isa in Isa::available() {
            let speed = speed(m * n * k, || call.run(isa, &mut out, &lhs, &rhs).expect("they fit"));
            let (isa, share) = (isa.to_string(), 100.0 * speed / peak);
            println!("{name:6} {isa:11} {speed:7.1} GOP/s {share:6.1}% of peak");
        }
    }
}
