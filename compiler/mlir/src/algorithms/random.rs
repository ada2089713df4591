//! The counter-based generators of Salmon, Moraes, Dror and Shaw (2011), laid out as XLA's are.

use eyrie_graph::ElementType::{U32, U64};
use eyrie_graph::build::Flag;
use eyrie_graph::formula;

use crate::formulas::bits::{as_unsigned, integer_type, reinterpret};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generator {
    ThreeFry,
    Philox,
}

/// The low and the high word.
pub fn split(e: &mut BodyBuilder, x: Scalar) -> [Scalar; 2] {
    [x, formula!(e, shr(x, 32.0))].map(|half| e.cast(half, U32))
}

pub fn join(e: &mut BodyBuilder, words: [Scalar; 2]) -> Scalar {
    let [low, high] = words.map(|word| e.cast(word, U64));
    formula!(e, or(low, shl(high, 32.0)))
}

/// Threefry 2×32, with 20 rounds.
pub fn three_fry(e: &mut BodyBuilder, key: Scalar, counter: Scalar) -> [Scalar; 2] {
    const ROTATIONS: [[f64; 4]; 2] = [[13.0, 15.0, 26.0, 6.0], [17.0, 29.0, 16.0, 24.0]];
    let ([k0, k1], [x, y]) = (split(e, key), split(e, counter));
    let keys = [k0, k1, formula!(e, xor(xor(k0, k1), { f64::from(0x1BD1_1BDA) }))];
    let (mut x, mut y) = (e.add(x, k0), e.add(y, k1));
    for group in 1..=5 {
        for by in ROTATIONS[(group - 1) % 2] {
            x = e.add(x, y);
            y = formula!(e, xor(x, or(shl(y, by), shr(y, { 32.0 - by }))));
        }
        x = e.add(x, keys[group % 3]);
        y = formula!(e, add(y, add({ keys[(group + 1) % 3] }, { group as f64 })));
    }
    [x, y]
}

/// Philox 4×32, with 10 rounds.
fn philox(e: &mut BodyBuilder, key: Scalar, counter: [Scalar; 2]) -> [Scalar; 4] {
    const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];
    const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
    let (mut key, [[a, b], [c, d]]) = (split(e, key), counter.map(|half| split(e, half)));
    let mut x = [a, b, c, d];
    for _ in 0..10 {
        let [[low0, high0], [low1, high1]] = [0, 1].map(|n| {
            let wide = e.cast(x[2 * n], U64);
            let product = formula!(e, mul(wide, { f64::from(MULTIPLIERS[n]) }));
            split(e, product)
        });
        let mixed = [(high1, 0), (high0, 1)]
            .map(|(high, n)| formula!(e, xor(xor(high, { x[2 * n + 1] }), { key[n] })));
        x = [mixed[0], low1, mixed[1], low0];
        key = [0, 1].map(|n| formula!(e, add({ key[n] }, { f64::from(KEY_STEPS[n]) })));
    }
    x
}

/// A vector of 64-bit words: the key, and then the counter. IREE also takes two words as four
/// halves, the key's low one first but the counter's high one.
struct State {
    vector: Value,
    /// How many elements make a word: 1 or 2.
    pieces: usize,
    words: usize,
}

impl State {
    fn word(&self, e: &mut BodyBuilder, n: usize) -> Scalar {
        let [low, high] = [0, 1].map(|half| {
            let piece = e.load(self.vector, &[(n * self.pieces + (half + n) % self.pieces).into()]);
            as_unsigned(e, piece)
        });
        if self.pieces == 1 { low } else { join(e, [low, high]) }
    }

    /// The 128-bit counter after `steps`. With no third word, the key stands for its upper half.
    fn counter(&self, e: &mut BodyBuilder, steps: &Size) -> [Scalar; 2] {
        let ([low, high], steps) = ([1, 2 % self.words].map(|n| self.word(e, n)), e.index(steps));
        let steps = e.cast(steps, U64);
        let moved = e.add(low, steps);
        [moved, formula!(e, select(lt(moved, low), add(high, 1.0), high))]
    }

    fn advanced(&self, b: &mut Builder, steps: &Size) -> Result<Value> {
        let ty = b.element(self.vector);
        b.map(&b.shape(self.vector), |e, index| {
            let (word, piece) = index[0].div_mod(&self.pieces.into());
            let half = (piece + &word).modulo(self.pieces);
            let [word, shift] = [word, half * 32].map(|size| e.index(size));
            let (key, [low, high]) = (self.word(e, 0), self.counter(e, steps));
            let shift = e.cast(shift, U64);
            let whole = formula!(e, select(eq(word, 0.0), key, select(eq(word, 1.0), low, high)));
            let piece = e.shr(whole, shift);
            e.cast(piece, ty)
        })
    }
}

/// The next state, and a tensor of `shape` whose elements have random bits.
pub fn generate(
    b: &mut Builder,
    generator: Generator,
    vector: Value,
    ty: ElementType,
    shape: &[Size],
) -> Result<[Value; 2]> {
    let (length, element) = (b.ty(vector).static_shape(), b.element(vector));
    let (pieces, words) = match (element.bits(), length.as_deref()) {
        (64, Some(&[words @ (2 | 3)])) if element.is_integer() => (1, words),
        (32, Some(&[4])) if element.is_integer() => (2, 2),
        _ => return Err(b.error("the state must be two or three words of 64 bits")),
    };
    let Some(bits) = integer_type(ty.bits(), false) else {
        return Err(b.error(format!("there are no random bits of type {ty}")));
    };
    let state = State { vector, pieces, words };
    // Each counter gives `group` neighbours along the middle axis of this view.
    let [outer, length, inner] = match generator {
        Generator::ThreeFry if bits != U64 => halved_axis(shape),
        _ => [Size::ONE, Size::product(shape), Size::ONE],
    };
    let group = if generator == Generator::Philox { 4 } else { 2 } >> u32::from(bits == U64);
    let counters = [outer.clone(), length.ceil_div(group), inner.clone()];
    let drawn = b.structured(&counters, &[], None, |e, index, _| {
        let steps = eyrie_graph::size::linearize(index, &counters);
        let (key, counter) = (state.word(e, 0), state.counter(e, &steps));
        let words = match generator {
            Generator::ThreeFry => three_fry(e, key, counter[0]).to_vec(),
            Generator::Philox => philox(e, key, counter).to_vec(),
        };
        match bits {
            U64 => words.as_chunks().0.iter().map(|&pair| join(e, pair)).collect(),
            _ => words.into_iter().map(|word| e.cast(word, bits)).collect(),
        }
    })?;
    let output = b.map(&[outer, length, inner], |e, index| {
        let (counter, member) = index[1].div_mod(&Size::from(group));
        let (source, member) = ([index[0].clone(), counter, index[2].clone()], e.index(member));
        let first = e.load(drawn[0], &source);
        let chosen = drawn.iter().enumerate().skip(1).fold(first, |chosen, (n, &words)| {
            let word = e.load(words, &source);
            formula!(e, select(eq(member, { n as f64 }), word, chosen))
        });
        reinterpret(e, chosen, ty)
    })?;
    Ok([state.advanced(b, &Size::product(&counters))?, b.reshape(output, shape)?])
}

/// The sizes before, at and after the first even axis, or with none the first of the longest.
fn halved_axis(shape: &[Size]) -> [Size; 3] {
    let views = (0..shape.len()).map(|axis| {
        [Size::product(&shape[..axis]), shape[axis].clone(), Size::product(&shape[axis + 1..])]
    });
    let chosen = views.reduce(|best, next| {
        let [best_is_even, is_even] = [&best, &next].map(|view| Flag::equal(&view[1].modulo(2), 0));
        let is_better = Flag::any([is_even, Flag::less(&best[1], &next[1])]);
        let stays = Flag::any([best_is_even, !is_better]);
        [0, 1, 2].map(|n| stays.select(&best[n], &next[n]))
    });
    chosen.unwrap_or([Size::ONE; 3])
}
