//! The dot products within a lane, where there is no instruction for them.

use eyrie_graph::ScalarOp;

use crate::term::Term;

const LOW_BYTES: i32 = 0x00FF_00FF;

/// A signed byte keeps its sign as the top of an `i16`, which is 256 times its value.
pub(super) fn quads<'a>(unsigned: Term<'a>, signed: Term<'a>) -> Term<'a> {
    let dot = |a: Term<'a>, b: Term<'a>| {
        Term::apply(ScalarOp::DotPairs, &[a & LOW_BYTES, b & !LOW_BYTES])
    };
    (dot(unsigned, signed << 8) + dot(unsigned >> 8, signed)) >> 8
}

/// A signed byte is its low seven bits, less its top one.
pub(super) fn signed_quads<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    const LOW_BITS: i32 = 0x7F7F_7F7F;
    quads(a & LOW_BITS, b) - quads(a & !LOW_BITS, b)
}

pub(super) fn bf16<'a>(a: Term<'a>, b: Term<'a>, sum: Term<'a>) -> Term<'a> {
    let high = |x: Term<'a>| (x.bits() & !0xFFFF).float();
    let low = |x: Term<'a>| (x.bits() << 16).float();
    low(a).fma(low(b), high(a).fma(high(b), sum))
}
