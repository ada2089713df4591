//! The same bits as elements of another type. A wider element is its narrower ones, lowest first.

use eyrie_graph::formula;

use crate::formulas::bits::{as_unsigned, integer_type, reinterpret};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[Entry::tensor("stablehlo.bitcast_convert", PLAIN, bitcast_convert)
    .in_body(|p| {
        let ([x], ty) = (p.reals()?, p.storage(p.result_type(0)?)?);
        Ok(vec![reinterpret(p, x, ty).into()])
    })];

fn bitcast_convert(n: &mut Node) -> Result<Array> {
    let (x, result) = (n.array(0)?, n.result_type(0)?);
    let (from, to) = (n.b.element(x.first()), n.storage(result)?);
    let (parts, is_complex) = (x.parts(), result.is_complex());
    let (old, new) = (from.bits() * parts.len() as u32, to.bits() << u32::from(is_complex));
    if (old, from.bits()) == (new, to.bits()) {
        return x.try_map(|part| n.b.elementwise([part], |e, [x]| reinterpret(e, x, to)));
    }
    let fits = old.max(new) % old.min(new) == 0;
    n.ensure(fits, "one element's width must be a multiple of the other's")?;
    let mut outer = n.shape(x);
    if old < new {
        let last = outer.pop().ok_or_else(|| n.error("a scalar has too few bits"))?;
        n.b.equate(&last, &i64::from(new / old).into(), "the last axis must fill one element")?;
    }
    let ratio = i64::from(old.max(new) / old.min(new));
    let pieces = Vec::from_iter((old > new).then(|| Size::from(ratio)));
    n.map(&[&outer[..], &pieces].concat(), |p, index| {
        let (outer, piece) = index.split_at(outer.len());
        // The words of one wide element, as they lie in memory.
        let positions = (0..if old < new { ratio } else { 1 })
            .map(|k| outer.iter().cloned().chain((old < new).then(|| k.into())).collect());
        let words = positions.flat_map(|at: Vec<_>| parts.iter().map(move |&x| (x, at.clone())));
        let words: Vec<_> = words.map(|(part, at)| p.load(part, &at)).collect();
        let start = piece.first().map_or(Size::ZERO, |piece| piece * i64::from(new));
        let first = extract(p, &words, &start, to);
        Ok(match is_complex {
            true => [first, extract(p, &words, &(start + i64::from(to.bits())), to)].into(),
            false => first.into(),
        })
    })
}

/// The `ty` whose bits begin at bit `start` of `words`.
fn extract(e: &mut BodyBuilder, words: &[Scalar], start: &Size, ty: ElementType) -> Scalar {
    let width = e.ty(words[0]).bits();
    let wide = integer_type(width.max(ty.bits()), false).unwrap_or(ElementType::U8);
    let mut bits = e.literal(Literal::zero(wide));
    for (k, &word) in words.iter().enumerate() {
        let ahead = Size::from(k * width as usize) - start;
        let (op, by) =
            if width < ty.bits() { (ScalarOp::Shl, ahead) } else { (ScalarOp::Shr, -ahead) };
        // A shift by the width or more gives zero, and so does a negative one.
        let (word, by) = (as_unsigned(e, word), e.index(by));
        let operands = [word, by].map(|x| e.cast(x, wide));
        let moved = e.apply(op, &operands);
        bits = e.or(bits, moved);
    }
    match integer_type(ty.bits(), false) {
        Some(word) => {
            let word = e.cast(bits, word);
            reinterpret(e, word, ty)
        }
        None => {
            let bit = formula!(e, ne(and(bits, 1.0), 0.0));
            reinterpret(e, bit, ty)
        }
    }
}
