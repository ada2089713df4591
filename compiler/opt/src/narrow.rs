//! Finds weights that a 16-bit float holds exactly. Stored so, they halve the time of a
//! contraction that waits for memory, and change no result.

use eyrie_graph::{ElementType, OpKind, Scalar, Structured, Tensor};

use crate::rewrite::Rewriter;

/// With more rows than this, arithmetic hides the time that the weights take to arrive.
const MOST_ROWS: i64 = 32;
/// Fewer bytes than this stay in a cache between calls.
const FEWEST_BYTES: usize = 1 << 16;

/// The narrow type that holds every value of `scalar`, if it is a weight of `op` that may be read
/// for only a few `rows`.
pub fn exact_type(
    rewriter: &Rewriter,
    op: &Structured,
    scalar: Scalar,
    rows: i64,
) -> Option<ElementType> {
    let load = op.body.load(scalar).filter(|load| load.guard.is_none() && rows <= MOST_ROWS)?;
    match &rewriter.producer(load.tensor)?.kind {
        OpKind::Constant(tensor) if tensor.bytes().len() >= FEWEST_BYTES => narrowest(tensor),
        _ => None,
    }
}

fn narrowest(tensor: &Tensor) -> Option<ElementType> {
    if tensor.element_type() != ElementType::F32 {
        return None;
    }
    // A run at a time, so that the test is vectorised and still ends early.
    let all = |holds: fn(u32) -> bool| {
        let run_holds =
            |run: &[[u8; 4]]| run.iter().fold(true, |all, &x| all & holds(u32::from_le_bytes(x)));
        tensor.bytes().as_chunks().0.chunks(1 << 10).all(run_holds)
    };
    let bf16 = all(is_bf16).then_some(ElementType::Bf16);
    bf16.or_else(|| all(is_f16).then_some(ElementType::F16))
}

fn is_bf16(bits: u32) -> bool {
    bits & 0xFFFF == 0 && !f32::from_bits(bits).is_nan()
}

/// Eleven significant bits, in range, and a multiple of the least subnormal, 2⁻²⁴: the last bit
/// of a sum with 0.5 weighs that.
fn is_f16(bits: u32) -> bool {
    let x = f32::from_bits(bits).abs();
    (bits & 0x1FFF == 0) & (x <= 65504.0) & ((x >= 0.5) | ((x + 0.5) - 0.5 == x))
}

#[cfg(test)]
mod tests {
    use eyrie_graph::Literal;

    use super::*;

    #[test]
    fn a_value_is_narrow_just_if_it_survives_the_cast() {
        for bits in (0..=u32::MAX).step_by(1 << 12) {
            let x = Literal::from_bits(ElementType::F32, bits.into());
            let survives = |ty| x.to_f64().is_finite() && x.cast(ty).cast(ElementType::F32) == x;
            assert_eq!(is_f16(bits), survives(ElementType::F16), "{x:?}");
            assert_eq!(
                is_bf16(bits),
                survives(ElementType::Bf16) || x.to_f64().is_infinite(),
                "{x:?}"
            );
        }
    }
}
