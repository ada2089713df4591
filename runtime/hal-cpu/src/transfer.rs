//! Copies and fills, shared among the workers when they are large.
#![allow(unsafe_code)]

use std::ptr;

use eyrie_hal::{Pattern, Runs};
use eyrie_task::Pool;

/// The least that is worth another thread's while: a few microseconds of work.
const PIECE: usize = 128 << 10;

/// An address that workers use at disjoint offsets.
struct Shared(*mut u8);

// SAFETY: each worker writes only the pieces that it was given.
unsafe impl Sync for Shared {}

impl Shared {
    fn at(&self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }
}

/// Calls `body(offset, len)` on pieces that cover `len` bytes, and start at multiples of [`PIECE`].
fn in_pieces(pool: &Pool, len: usize, body: impl Fn(usize, usize) + Sync) {
    let count = u32::try_from(len / PIECE).unwrap_or(u32::MAX).max(1);
    pool.for_each(count, &|_, pieces| {
        let start = pieces.start as usize * PIECE;
        let end = if pieces.end == count { len } else { pieces.end as usize * PIECE };
        body(start, end - start);
    });
}

/// # Safety
/// The runs of `source` must be readable and those of `target` writable, and none may overlap.
pub unsafe fn copy(pool: &Pool, source: *mut u8, target: *mut u8, runs: Runs) {
    let (source, target) = (Shared(source), Shared(target));
    // The pieces are of the runs laid end to end.
    in_pieces(pool, runs.count * runs.len, |offset, mut left| {
        let (mut run, mut within) = (offset / runs.len, offset % runs.len);
        while left > 0 {
            let len = left.min(runs.len - within);
            let [from, to] = runs.strides.map(|stride| run * stride + within);
            // SAFETY: the bytes lie within one run of each side.
            unsafe { ptr::copy_nonoverlapping(source.at(from), target.at(to), len) };
            (run, within, left) = (run + 1, 0, left - len);
        }
    });
}

/// # Safety
/// `target` must be writable for `len` bytes.
pub unsafe fn fill(pool: &Pool, target: *mut u8, len: usize, pattern: Pattern) {
    let (target, word) = (Shared(target), pattern.repeated());
    // SAFETY: the whole words and the tail lie within the piece, and a byte array needs no alignment.
    in_pieces(pool, len, |offset, len| unsafe {
        let piece = target.at(offset);
        if word == [word[0]; 8] {
            return piece.write_bytes(word[0], len);
        }
        (0..len / 8).for_each(|index| piece.cast::<[u8; 8]>().add(index).write(word));
        ptr::copy_nonoverlapping(word.as_ptr(), piece.add(len - len % 8), len % 8);
    });
}
