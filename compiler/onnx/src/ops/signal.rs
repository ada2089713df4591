//! Windows, Fourier transforms and mel filters.

use std::f64::consts::TAU;

use eyrie_graph::build::accumulator;
use eyrie_graph::{
    Builder, ElementType, Literal, Reduction, Relation, Result, Size, Value, formula,
};

use super::axes::Axes;
use super::interpolate::number;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("HannWindow", "output_datatype periodic", |b, n| cosine_window(b, n, [0.5, 0.5, 0.0])),
    op("BlackmanWindow", "output_datatype periodic", |b, n| cosine_window(b, n, [0.42, 0.5, 0.08])),
    op("HammingWindow", "alpha beta output_datatype periodic", |b, n| {
        let alpha = if n.opset < 29 { 25.0 / 46.0 } else { 0.54 };
        cosine_window(b, n, [n.float("alpha", alpha), n.float("beta", 1.0 - alpha), 0.0])
    }),
    op("MelWeightMatrix", "output_datatype", mel_weight_matrix),
    op("DFT", "axis inverse onesided", dft),
    op("STFT", "onesided", stft),
];

/// Up to this length one matrix product beats the stages of a fast transform.
const LONGEST_PRODUCT: i64 = 512;
const REAL: ElementType = ElementType::F64;

fn output_type(n: &Node) -> Result<ElementType> {
    Ok(n.element_type("output_datatype")?.unwrap_or(ElementType::F32))
}

/// An optional input that is one size.
fn extent(b: &mut Builder, n: &Node, position: usize) -> Result<Option<Size>> {
    n.scalar(b, position)?.map(|value| Ok(b.extents(value)?.remove(0))).transpose()
}

fn cosine_window(b: &mut Builder, n: &Node, [a0, a1, a2]: [f64; 3]) -> Result<Value> {
    let (size, ty) = (extent(b, n, 0)?.ok_or_else(|| n.missing("size"))?, output_type(n)?);
    let period = &size - i64::from(!n.flag("periodic", true));
    let real = if ty == REAL { REAL } else { ElementType::F32 };
    b.map(&[size], |e, index| {
        let (position, period) = (number(e, &index[0], real), number(e, period, real));
        let angle = formula!(e, mul(position, div(TAU, period)));
        let y = formula!(e, add(sub(a0, mul(cos(angle), a1)), mul(cos(mul(angle, 2.0)), a2)));
        e.cast(y, ty)
    })
}

/// Triangles whose corners are evenly spaced in log(1 + hertz / 700).
fn mel_weight_matrix(b: &mut Builder, n: &Node) -> Result<Value> {
    let [bands, length] = [0, 1].map(|k| extent(b, n, k)?.ok_or_else(|| n.missing("a size")));
    let [rate, low, high] =
        [2, 3, 4].map(|k| n.scalar(b, k)?.ok_or_else(|| n.missing("a frequency")));
    let (bands, length, frequencies, ty) = (bands?, length?, [rate?, low?, high?], output_type(n)?);
    b.map(&[length.floor_div(2) + 1, bands.clone()], |e, index| {
        let [rate, low, high] = frequencies.map(|frequency| {
            let frequency = e.load(frequency, &[]);
            e.cast(frequency, REAL)
        });
        let [low, high] = [low, high].map(|hertz| formula!(e, log1p(div(hertz, 700.0))));
        let [bin, points, bins] =
            [index[0].clone(), bands + 2, length + 1].map(|n| number(e, n, REAL));
        let [left, peak, right] = [0, 1, 2].map(|corner| {
            let point = number(e, &index[1] + corner, REAL);
            let hertz =
                formula!(e, mul(expm1(add(low, mul(point, div(sub(high, low), points)))), 700.0));
            formula!(e, floor(div(mul(bins, hertz), rate)))
        });
        let (rise, fall) = (
            formula!(e, div(sub(bin, left), sub(peak, left))),
            formula!(e, div(sub(right, bin), sub(right, peak))),
        );
        let weight =
            formula!(e, select(eq(bin, peak), 1.0, max(select(lt(bin, peak), rise, fall), 0.0)));
        e.cast(weight, ty)
    })
}

/// A Fourier transform of `length` points, on (real, imaginary) pairs.
struct Transform {
    length: Size,
    inverse: bool,
    /// The forward transform gives only half a spectrum, and the inverse takes only that.
    one_sided: bool,
}

impl Transform {
    /// The output's points, and how many parts each has.
    fn output(&self) -> [Size; 2] {
        match (self.one_sided, self.inverse) {
            (true, false) => [self.length.floor_div(2) + 1, 2.into()],
            (true, true) => [self.length.clone(), Size::ONE],
            _ => [self.length.clone(), 2.into()],
        }
    }

    /// The transform of `x`, which is `[outer, points, inner, parts]`, cut or padded to the length.
    fn apply(&self, b: &mut Builder, n: &Node, x: Value) -> Result<Value> {
        let (ty, [outer, points, inner, parts]) = (b.element(x), n.shape(b, x)?);
        n.ensure(ty.is_float(), "a signal must be of floats")?;
        b.check(&Size::ONE, Relation::AtMost, &self.length, "a transform needs a point")?;
        b.check(&Size::ONE, Relation::AtMost, &parts, "a signal is real or complex")?;
        b.check(&parts, Relation::AtMost, &2.into(), "a signal is real or complex")?;
        let [bins, new_parts] = self.output();
        let shape = [outer, bins, inner, new_parts];
        let result = if self.length.is_at_most(LONGEST_PRODUCT) {
            let matrix = self.matrix(b, &points, &parts, ty)?;
            b.reduce(&shape, &b.shape(matrix)[..2], Reduction::sum(accumulator(ty)), |e, at, k| {
                let x = e.load(x, &[&at[0], &k[0], &at[2], &k[1]].map(Size::clone));
                let entry = e.load(matrix, &[&k[0], &k[1], &at[1], &at[3]].map(Size::clone));
                e.wide_mul(x, entry)
            })?
        } else {
            self.by_stages(b, x, &shape)?
        };
        b.cast(result, ty)
    }

    fn by_stages(&self, b: &mut Builder, x: Value, shape: &[Size; 4]) -> Result<Value> {
        let (ty, length) = (b.element(x), &self.length);
        let columns = [length, &shape[0], &shape[2]].map(Size::clone);
        let parts = b.structured(&columns, &[], None, |e, at, _| {
            // The missing half of a real signal's spectrum is the conjugate of the other.
            let mirrored = self.one_sided && self.inverse;
            let point = if mirrored { at[0].at_most(length - &at[0]) } else { at[0].clone() };
            let [re, im] = [0, 1].map(|part| {
                let zero = e.literal(Literal::zero(ty));
                let source = [at[1].clone(), point.clone(), at[2].clone(), part.into()];
                let x = e.load_padded(x, &source, zero);
                e.widen(x)
            });
            let moved = e.index(&at[0] - point);
            vec![re, if mirrored { formula!(e, select(eq(moved, 0.0), im, neg(im))) } else { im }]
        })?;
        let matrix = [length.clone(), &shape[0] * &shape[2]];
        let parts = [b.reshape(parts[0], &matrix)?, b.reshape(parts[1], &matrix)?];
        let spectrum = b.fourier(parts, self.inverse)?;
        b.map(shape, |e, at| {
            let source = [at[1].clone(), &at[0] * &shape[2] + &at[2]];
            let ([re, im], part) = (spectrum.map(|x| e.load(x, &source)), e.index(&at[3]));
            let (y, count) =
                (formula!(e, select(eq(part, 0.0), re, im)), number(e, length, accumulator(ty)));
            if self.inverse { e.div(y, count) } else { y }
        })
    }

    /// Indexed by the input's point and part, and then the output's. A longer input is cut.
    fn matrix(
        &self,
        b: &mut Builder,
        points: &Size,
        parts: &Size,
        ty: ElementType,
    ) -> Result<Value> {
        let length = &self.length;
        let mirrored = self.one_sided && self.inverse;
        let points =
            points.at_most(if mirrored { length.floor_div(2) + 1 } else { length.clone() });
        b.map(&[[points, parts.clone()], self.output()].concat(), |e, index| {
            let [point, count, cross] =
                [&index[0], length, &(&index[3] - &index[1])].map(|n| number(e, n, REAL));
            let turns = number(e, (&index[0] * &index[2]).modulo(length), REAL);
            let angle =
                formula!(e, mul(div(turns, count), { if self.inverse { TAU } else { -TAU } }));
            let mut entry = formula!(e, select(eq(cross, 0.0), cos(angle), mul(cross, sin(angle))));
            if mirrored {
                let is_own_mirror = formula!(e, or(eq(point, 0.0), eq(add(point, point), count)));
                entry = formula!(e, select(is_own_mirror, entry, add(entry, entry)));
            }
            let entry = if self.inverse { e.div(entry, count) } else { entry };
            e.cast(entry, accumulator(ty))
        })
    }
}

fn dft(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let mut shape = n.shape_from(b, x, 2)?;
    let default = n.int("axis").unwrap_or(if n.opset < 20 { 1 } else { -2 });
    let axis = n.integer(b, 2)?.unwrap_or(default.into());
    let (axis, parts) = (Axes::new(b, n, &[axis], shape.len())?, shape.remove(shape.len() - 1));
    b.check(
        &axis.contains(shape.len()).into(),
        Relation::Equal,
        &Size::ZERO,
        "the last axis holds no signal",
    )?;
    let [outer, points, inner] = axis.around(b, &shape)?;
    let (inverse, one_sided) = (n.flag("inverse", false), n.flag("onesided", false));
    let length = extent(b, n, 1)?.unwrap_or(if inverse && one_sided {
        &points * 2 - 2
    } else {
        points.clone()
    });
    let transform = Transform { length, inverse, one_sided };
    let x = b.reshape(x, &[outer, points, inner, parts])?;
    let (spectrum, [bins, new_parts]) = (transform.apply(b, n, x)?, transform.output());
    let size = |(k, size)| axis.pick(k, std::slice::from_ref(&bins), size).at_least(0);
    let shape: Vec<_> = shape.iter().enumerate().map(size).chain([new_parts]).collect();
    b.reshape(spectrum, &shape)
}

fn stft(b: &mut Builder, n: &Node) -> Result<Value> {
    let (mut signal, window) = (n.input(0)?, n.optional(2)?);
    // PyTorch leaves out the last axis of a real signal.
    if b.rank(signal) == 2 {
        signal = b.reshape(signal, &[b.shape(signal), vec![Size::ONE]].concat())?;
    }
    let ([batch, samples, parts], ty) = (n.shape(b, signal)?, b.element(signal));
    let step = extent(b, n, 1)?.ok_or_else(|| n.missing("frame_step"))?;
    let length = extent(b, n, 3)?
        .or(window.map(|window| b.ty(window).element_count()))
        .unwrap_or(samples.clone());
    let window = match window {
        Some(window) => b.reshape(window, std::slice::from_ref(&length))?,
        None => b.splat(std::slice::from_ref(&length), Literal::from_int(ty, 1))?,
    };
    b.check(&Size::ONE, Relation::AtMost, &step, "frames must advance")?;
    b.check(&length, Relation::AtMost, &samples, "a frame must fit in the signal")?;
    let frames = (samples - &length).floor_div(&step) + 1;
    let windowed =
        b.map(&[batch.clone(), frames.clone(), length.clone(), parts.clone()], |e, at| {
            let sample = e.load(signal, &[at[0].clone(), &at[1] * step + &at[2], at[3].clone()]);
            let weight = e.load(window, &at[2..3]);
            e.wide_mul(sample, weight)
        })?;
    let windowed = b.reshape(windowed, &[&batch * &frames, length.clone(), Size::ONE, parts])?;
    let transform = Transform { length, inverse: false, one_sided: n.flag("onesided", true) };
    let spectra = transform.apply(b, n, windowed)?;
    let spectra = b.cast(spectra, ty)?;
    b.reshape(spectra, &[[batch, frames], transform.output()].concat())
}
