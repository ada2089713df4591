//! The numbers at which sizes, axes and counts go wrong.

use fastrand::Rng;

/// A number in place of `old`: mostly a small one or a neighbour, and else one at a power of two.
pub fn awkward(old: i64, random: &mut Rng) -> i64 {
    match random.u8(..10) {
        0 => 0,
        1..=3 => random.i64(-4..=9),
        4 => old.wrapping_add(random.i64(-2..=2)),
        5 => [old.wrapping_neg(), old.wrapping_mul(2), old / 2][random.usize(..3)],
        6 => [i64::MAX, i64::MIN, i64::MAX - 1, i64::MIN + 1][random.usize(..4)],
        _ => {
            let bits = [7, 8, 16, 20, 24, 30, 31, 32, 33, 40, 47, 48, 61, 62][random.usize(..14)];
            ((1 << bits) + random.i64(-1..=1)) * if random.u8(..4) == 0 { -1 } else { 1 }
        }
    }
}
