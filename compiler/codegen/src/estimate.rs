//! Sizes as the cost models count them.

use eyrie_graph::Size;

/// About how large `size` is. That is at least 1, and leaves room to multiply by a tile's sizes.
pub fn estimate(size: &Size) -> usize {
    size.estimate().clamp(1, 1 << 40) as usize
}
