//! The fast Fourier transform, by Stockham's stages: each is one reduction, and none reorders.
//! A length with a large prime factor goes by Bluestein's convolution.

use std::f64::consts::TAU;

use super::{BodyBuilder, Builder};
use crate::{
    ElementType, Literal, Reduction, Result, Scalar, ScalarOp, Size, Symbol, Value, formula,
};

/// Sums of more terms than this are taken in `f64`.
const SHORT_SUM: i64 = 64;

/// The largest radix that takes less time than the three transforms of a convolution.
const LARGEST_RADIX: i64 = 128;

impl Builder {
    /// The unscaled transform of each column of a complex matrix, given as its two parts.
    pub fn fourier(&mut self, parts: [Value; 2], inverse: bool) -> Result<[Value; 2]> {
        let length = self.shape(parts[0]).remove(0);
        let radices = radices(self, &length)?;
        match length.as_usize() {
            Some(length) if radices.iter().any(|radix| !radix.is_at_most(LARGEST_RADIX)) => {
                by_convolution(self, parts, length, inverse)
            }
            _ => by_stages(self, parts, &radices, inverse),
        }
    }
}

/// The point `turn / whole` of the way round the unit circle: clockwise, unless `inverse`.
fn root(e: &mut BodyBuilder, turn: Scalar, whole: &Size, inverse: bool) -> [Scalar; 2] {
    let whole = e.index(whole);
    let [turn, whole] = [turn, whole].map(|n| e.cast(n, ElementType::F64));
    // Whole quarters are taken out first, so that the roots on the axes are exact.
    let quarters = formula!(e, round_even(div(mul(turn, 4.0), whole)));
    let angle = formula!(e, mul(div(sub(turn, mul(mul(quarters, 0.25), whole)), whole), TAU));
    let mut point = [e.cos(angle), e.sin(angle)];
    for quarter in [1.0, 2.0, 3.0, 4.0] {
        let (turns, [x, y]) = (formula!(e, le(quarter, quarters)), point);
        point = [formula!(e, select(turns, neg(y), x)), e.select(turns, x, y)];
    }
    [point[0], if inverse { point[1] } else { e.neg(point[1]) }]
}

fn product(e: &mut BodyBuilder, [a, b]: [Scalar; 2], [c, d]: [Scalar; 2]) -> Vec<Scalar> {
    vec![formula!(e, sub(mul(a, c), mul(b, d))), formula!(e, add(mul(a, d), mul(b, c)))]
}

/// As 2jk = j² + k² − (k − j)², the transform is a convolution with the chirp `exp(iπj² / n)`,
/// which transforms of any greater length can compute.
fn by_convolution(
    b: &mut Builder,
    parts: [Value; 2],
    length: usize,
    inverse: bool,
) -> Result<[Value; 2]> {
    let (shape, real) = (b.shape(parts[0]), b.element(parts[0]));
    let padded = [Size::from((2 * length - 1).next_power_of_two()), shape[1].clone()];
    let pair = |b: &mut Builder,
                shape: &[Size],
                element: &dyn Fn(&mut BodyBuilder, &[Size]) -> Vec<Scalar>| {
        let parts = b.structured(shape, &[], None, |e, index, _| element(e, index))?;
        Ok([parts[0], parts[1]])
    };
    let chirp = pair(b, &shape[..1], &|e, index| {
        let (j, whole) = (e.index(&index[0]), &shape[0] * 2);
        let period = e.index(&whole);
        let turn = formula!(e, rem(mul(j, j), period));
        root(e, turn, &whole, inverse).map(|part| e.cast(part, real)).to_vec()
    })?;
    let load = |e: &mut BodyBuilder, parts: [Value; 2], index: &[Size]| {
        let zero = e.literal(Literal::zero(real));
        parts.map(|part| e.load_padded(part, index, zero))
    };
    let signal = pair(b, &padded, &|e, index| {
        let (x, w) = (load(e, parts, index), load(e, chirp, &index[..1]));
        product(e, x, w)
    })?;
    let filter = pair(b, &[padded[0].clone(), Size::ONE], &|e, index| {
        let [re, im] = load(e, chirp, &[index[0].at_most(&padded[0] - &index[0])]);
        let scale = 1.0 / padded[0].estimate() as f64;
        vec![formula!(e, mul(re, scale)), formula!(e, mul(neg(im), scale))]
    })?;
    let (signal, filter) = (b.fourier(signal, false)?, b.fourier(filter, false)?);
    let spectrum = pair(b, &padded, &|e, index| {
        let (x, h) = (load(e, signal, index), load(e, filter, &[index[0].clone(), Size::ZERO]));
        product(e, x, h)
    })?;
    let convolved = b.fourier(spectrum, true)?;
    pair(b, &shape, &|e, index| {
        let (y, w) = (load(e, convolved, index), load(e, chirp, &index[..1]));
        product(e, y, w)
    })
}

/// After stages whose radices multiply to `done`, element `[k, j]` of a column is bin `k` of the
/// `done`-point transform of every `length / done`th sample from `j` on.
fn by_stages(
    b: &mut Builder,
    mut parts: [Value; 2],
    radices: &[Size],
    inverse: bool,
) -> Result<[Value; 2]> {
    let (shape, real) = (b.shape(parts[0]), b.element(parts[0]));
    let (length, columns) = (&shape[0], &shape[1]);
    let roots = b.structured(&shape[..1], &[], None, |e, index, _| {
        let turn = e.index(&index[0]);
        root(e, turn, length, inverse).map(|part| e.cast(part, real)).to_vec()
    })?;
    for (stage, radix) in radices.iter().enumerate() {
        let (done, rest) = (Size::product(&radices[..stage]), Size::product(&radices[stage + 1..]));
        let from = [done.clone(), radix.clone(), &rest * columns];
        let (re, im) = (b.reshape(parts[0], &from)?, b.reshape(parts[1], &from)?);
        let wide = if radix.is_at_most(SHORT_SUM) { real } else { ElementType::F64 };
        let combiner =
            b.binary_body(&[wide; 2], |e, a, b| vec![e.add(a[0], b[0]), e.add(a[1], b[1])]);
        let sum = Reduction { init: vec![Literal::zero(wide); 2], combiner, reorder: true };
        let to = [radix.clone(), done.clone(), &rest * columns];
        let sums = b.structured(&to, &to[..1], Some(sum), |e, index, term| {
            let (bin, term) = (&index[0] * &done + &index[1], &term[0]);
            let root = [(bin * term).modulo(&done * radix) * &rest];
            let sample = [index[1].clone(), term.clone(), index[2].clone()];
            let factors = [(re, &sample[..]), (im, &sample), (roots[0], &root), (roots[1], &root)];
            let [x, y, cos, sin] = factors.map(|(tensor, index)| {
                let factor = e.load(tensor, index);
                e.cast(factor, wide)
            });
            product(e, [x, y], [cos, sin])
        })?;
        parts = [b.cast(sums[0], real)?, b.cast(sums[1], real)?];
    }
    Ok([b.reshape(parts[0], &shape)?, b.reshape(parts[1], &shape)?])
}

/// Factors of `length`. A stage takes `length * radix` steps.
fn radices(b: &mut Builder, length: &Size) -> Result<Vec<Size>> {
    let Some(mut rest) = length.as_usize() else {
        let [small, large] = split(b, length)?;
        return Ok([split(b, &small)?, split(b, &large)?].concat());
    };
    let mut radices = Vec::new();
    for radix in [4].into_iter().chain(2..=rest.isqrt()) {
        while rest > 1 && rest % radix == 0 {
            radices.push(radix.into());
            rest /= radix;
        }
    }
    radices.extend((rest > 1).then(|| rest.into()));
    Ok(radices)
}

/// The two factors of `length` that are nearest to each other, found at run time.
fn split(b: &mut Builder, length: &Size) -> Result<[Size; 2]> {
    let greatest = Reduction::by(ScalarOp::Max, Literal::from_int(ElementType::I64, 1));
    let small = b.reduce(&[], std::slice::from_ref(length), greatest, |e, _, trial| {
        let (trial, length) = (e.index(&trial[0] + 1), e.index(length));
        let other = e.div(length, trial);
        formula!(e, select(and(le(trial, other), eq(mul(trial, other), length)), trial, 1.0))
    })?;
    let factors = b.map(&[2.into()], |e, index| {
        let (small, length, which) = (e.load(small, &[]), e.index(length), e.index(&index[0]));
        formula!(e, select(eq(which, 0.0), small, div(length, small)))
    })?;
    Ok([0, 1].map(|position| {
        let symbol = b.symbol("radix", 1, Symbol::LARGEST_SIZE);
        b.bind(symbol, factors, position)
    }))
}
