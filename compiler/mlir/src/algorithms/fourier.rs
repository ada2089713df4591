//! Fourier transforms along any axis. None is scaled.

use eyrie_graph::build::Stride;
use eyrie_graph::formula;

use crate::prelude::*;

/// The transform of `x`, which may be real, along `axis`.
pub fn transform(b: &mut Builder, x: Array, axis: usize, inverse: bool) -> Result<Array> {
    let (mut shape, ty) = (b.shape(x.first()), b.element(x.first()));
    if !matches!(ty, ElementType::F32 | ElementType::F64) {
        return Err(b.error(format!("there is no Fourier transform of {ty}")));
    }
    let (re, im) = match x {
        Array::Real(re) => (re, b.splat(&shape, Literal::zero(ty))?),
        Array::Complex(re, im) => (re, im),
    };
    if b.ty(re) != b.ty(im) {
        return Err(b.error("the real and the imaginary parts must have one type"));
    } else if shape.iter().any(|size| *size == 0) {
        return Ok(Array::Complex(re, im));
    }
    let mut order: Vec<_> = (0..shape.len()).collect();
    order.swap(0, axis);
    shape.swap(0, axis);
    let matrix = [shape[0].clone(), Size::product(&shape[1..])];
    let mut columns = |part| b.transpose(part, &order).and_then(|x| b.reshape(x, &matrix));
    let parts = [columns(re)?, columns(im)?];
    let [re, im] = b.fourier(parts, inverse)?;
    Array::Complex(re, im).try_map(|x| b.reshape(x, &shape).and_then(|x| b.transpose(x, &order)))
}

/// The bins of a real signal's transform along its last axis that the others mirror.
pub fn half_spectrum(b: &mut Builder, signal: Value) -> Result<Array> {
    let last = b.rank(signal) - 1;
    let length = b.shape(signal).remove(last);
    let bins = (length.floor_div(2) + 1).at_most(length);
    let spectrum = transform(b, signal.into(), last, false)?;
    spectrum.try_map(|part| b.slice_axis(part, last, Stride::run(0, &bins)))
}

/// The real signal of `length` whose [`half_spectrum`] is `half`, times that length.
pub fn real_signal(b: &mut Builder, half: [Value; 2], length: &Size) -> Result<Value> {
    let (mut shape, last) = (b.shape(half[0]), b.rank(half[0]) - 1);
    let bins = (length.floor_div(2) + 1).at_most(length);
    b.equate(&shape[last], &bins, "the last axis must hold half of the spectrum")?;
    shape[last] = length.clone();
    let whole = b.structured(&shape, &[], None, |e, index, _| {
        let bin = index[last].at_most(length - &index[last]);
        let (moved, source) = (e.index(&index[last] - &bin), [&index[..last], &[bin]].concat());
        let [re, im] = half.map(|part| e.load(part, &source));
        vec![re, formula!(e, select(eq(moved, 0.0), im, neg(im)))]
    })?;
    Ok(transform(b, Array::Complex(whole[0], whole[1]), last, true)?.first())
}
