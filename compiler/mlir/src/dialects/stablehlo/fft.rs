//! Fourier transforms over the last one, two or three axes.

use eyrie_graph::formula;

use crate::algorithms::fourier::{half_spectrum, real_signal, transform};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[Entry::tensor("stablehlo.fft", FFT, fft)];

const FFT: Syntax = Format("% , type = $fft_type , length = $fft_length <attrs> : <signature>");

fn fft(n: &mut Node) -> Result<Array> {
    let (mut x, kind) = (n.array(0)?, n.get::<String>("fft_type")?);
    let (shape, lengths) = (n.shape(x), n.get::<Vec<usize>>("fft_length")?);
    let fits = (1..=shape.len()).contains(&lengths.len());
    n.ensure(fits, "there must be a length for at least one axis, and at most for all")?;
    let (first, last) = (shape.len() - lengths.len(), shape.len() - 1);
    let sizes: Vec<Size> = lengths.iter().map(|&length| length.into()).collect();
    sizes.iter().try_for_each(|size| n.b.check_extent(size))?;
    let whole = lengths.len() - usize::from(kind == "IRFFT");
    n.b.equate_all(&shape[first..][..whole], &sizes[..whole], "the lengths must be the axes'")?;
    let inverse = kind.starts_with('I');
    x = match (kind.as_str(), x) {
        ("FFT" | "IFFT", Array::Complex(..)) => transform(n.b, x, last, inverse)?,
        ("RFFT", Array::Real(signal)) => half_spectrum(n.b, signal)?,
        ("IRFFT", Array::Complex(..)) => x,
        _ => return Err(n.error(format!("there is no {kind} of {}", n.operand_type(0)?))),
    };
    for axis in first..last {
        x = transform(n.b, x, axis, inverse)?;
    }
    if let ("IRFFT", Array::Complex(re, im)) = (kind.as_str(), x) {
        x = real_signal(n.b, [re, im], &sizes[whole])?.into();
    }
    if !inverse {
        return Ok(x);
    }
    let count: f64 = lengths.iter().map(|&length| length as f64).product();
    x.try_map(|part| n.b.elementwise([part], |e, [x]| formula!(e, div(x, count))))
}
