//! Convolutions, matrix products and Fourier transforms.

use eyrie_graph::build::accumulator;

use super::operands::{any_list, centred, list, ranked};
use super::window::{Window, positive};
use super::{SYNTAX, tensor};
use crate::algorithms::fourier::{half_spectrum, transform};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    tensor("tosa.conv2d", convolution::<4>),
    tensor("tosa.conv3d", convolution::<5>),
    tensor("tosa.depthwise_conv2d", depthwise),
    tensor("tosa.transpose_conv2d", transposed),
    tensor("tosa.fully_connected", fully_connected),
    tensor("tosa.matmul", |n| matmul(n, [0, 1, 2])),
    tensor("tosa.matmul_t", |n| matmul(n, [0, 2, 1])),
    Entry::general("tosa.fft2d", SYNTAX, fft),
    Entry::general("tosa.rfft2d", SYNTAX, real_fft),
];

const CHANNELS: &str = "the input's channels must match the weights";

/// The first two operands, less their zero points, and their sizes.
struct Factors<const RANK: usize> {
    values: [Value; 2],
    shapes: [[Size; RANK]; 2],
    /// What their products are summed in.
    sum: ElementType,
}

impl<const RANK: usize> Factors<RANK> {
    /// The zero points are operands `k` and `k + 1`, or the attributes with these `names`.
    fn new(n: &mut Node, k: usize, names: [&str; 2]) -> Result<Self> {
        let ((a, first), (b, second)) = (ranked(n, 0)?, ranked(n, 1)?);
        let sum = accumulator(n.storage(n.result_type(0)?)?);
        let values = [centred(n, a, k, names[0], sum)?, centred(n, b, k + 1, names[1], sum)?];
        Ok(Self { values, shapes: [first, second], sum })
    }

    fn of_layer(n: &mut Node) -> Result<Self> {
        Self::new(n, 3, ["input_zp", "weight_zp"])
    }

    /// The sums of the products of the elements at two indices. Outside a factor lie zeros.
    fn contract(
        &self,
        b: &mut Builder,
        shape: &[Size],
        reduced: &[Size],
        sources: impl FnOnce(&[Size], &[Size]) -> [Vec<Size>; 2],
    ) -> Result<Value> {
        b.reduce(shape, reduced, Reduction::sum(self.sum), |e, index, inner| {
            let sources = sources(index, inner);
            let [x, y] = [0, 1].map(|k| {
                let zero = e.literal(Literal::zero(e.values()[self.values[k]].element));
                let factor = e.load_padded(self.values[k], &sources[k], zero);
                e.cast(factor, self.sum)
            });
            e.mul(x, y)
        })
    }
}

/// `sums` plus operand 2 along the last axis, in the result's type.
fn add_bias(n: &mut Node, sums: Value) -> Result<Array> {
    let ((bias, [_]), ty) = (ranked(n, 2)?, n.storage(n.result_type(0)?)?);
    n.b.check_broadcast(bias, &n.b.shape(sums))?;
    let biased = n.b.elementwise([sums, bias], |e, [sum, bias]| {
        let bias = e.cast(bias, e.ty(sum));
        let y = e.add(sum, bias);
        e.cast(y, ty)
    });
    biased.map(Array::Real)
}

fn convolution<const RANK: usize>(n: &mut Node) -> Result<Array> {
    let factors = Factors::<RANK>::of_layer(n)?;
    let ([input, filter], last) = (&factors.shapes, RANK - 1);
    n.b.equate(&input[last], &filter[last], CHANNELS)?;
    let window = Window::new(n, &input[1..last], &filter[1..last], 5)?;
    let shape = window.shape(&input[0], &filter[..1]);
    let sums = factors.contract(n.b, &shape, &filter[1..], |index, taps| {
        [window.source(index, taps, &taps[last - 1]), [&index[last..], taps].concat()]
    })?;
    add_bias(n, sums)
}

fn depthwise(n: &mut Node) -> Result<Array> {
    let factors = Factors::<4>::of_layer(n)?;
    let [input, filter] = &factors.shapes;
    n.b.equate(&input[3], &filter[2], CHANNELS)?;
    let window = Window::new(n, &input[1..3], &filter[..2], 5)?;
    let shape = window.shape(&input[0], &filter[2..]);
    let sums = factors.contract(n.b, &shape, &filter[..2], |index, taps| {
        [window.source(index, taps, &index[3]), [taps, &index[3..]].concat()]
    })?;
    let sums = n.b.reshape(sums, &window.shape(&input[0], &[Size::product(&filter[2..])]))?;
    add_bias(n, sums)
}

/// Output `stride·q + phase` meets only the taps `phase + stride·j`, at input `q − j`.
fn transposed(n: &mut Node) -> Result<Array> {
    let factors = Factors::<4>::of_layer(n)?;
    let [input, filter] = &factors.shapes;
    let depth = n.b.equate(&input[3], &filter[3], CHANNELS)?;
    let (strides, pads) = (positive(n, 5, "stride", 2)?, list(n, 5, "out_pad", 4)?);
    let [rows, columns] = [0, 1].map(|a| filter[a + 1].ceil_div(&strides[a]));
    let (tall, wide) = (&input[1] + &rows - 1, &input[2] + &columns - 1);
    let phases = [&input[0], &tall, &strides[0], &wide, &strides[1], &filter[0]].map(Size::clone);
    phases.iter().try_for_each(|size| n.b.check_extent(size))?;
    let sums = factors.contract(n.b, &phases, &[rows, columns, depth], |at, j| {
        let [y, x] = [0, 1].map(|a| &at[2 * a + 1] - &j[a]);
        let [ky, kx] = [0, 1].map(|a| &j[a] * &strides[a] + &at[2 * a + 2]);
        [vec![at[0].clone(), y, x, j[2].clone()], vec![at[5].clone(), ky, kx, j[2].clone()]]
    })?;
    let mut shape = [input[0].clone(), tall * &strides[0], wide * &strides[1], filter[0].clone()];
    let sums = n.b.reshape(sums, &shape)?;
    let stated = n.op.attribute("out_shape").map(|_| any_list(n, 5, "out_shape")).transpose()?;
    for a in 0..2 {
        let whole = (&input[a + 1] - 1) * &strides[a] + &filter[a + 1];
        let stated = stated.as_ref().and_then(|shape| shape.get(a + 1).cloned());
        let padded = whole + &pads[2 * a] + &pads[2 * a + 1];
        shape[a + 1] = stated.filter(Size::is_nonnegative).unwrap_or(padded);
        n.b.check_extent(&shape[a + 1])?;
    }
    let cropped = n.b.map(&shape, |e, at| {
        let source = [at[0].clone(), &at[1] - &pads[0], &at[2] - &pads[2], at[3].clone()];
        let zero = e.literal(Literal::zero(factors.sum));
        e.load_padded(sums, &source, zero)
    })?;
    add_bias(n, cropped)
}

fn fully_connected(n: &mut Node) -> Result<Array> {
    let factors = Factors::<2>::of_layer(n)?;
    let [input, weights] = &factors.shapes;
    let depth = n.b.equate(&input[1], &weights[1], CHANNELS)?;
    let shape = [input[0].clone(), weights[0].clone()];
    let sums = factors.contract(n.b, &shape, &[depth], |index, k| {
        [0, 1].map(|side| vec![index[side].clone(), k[0].clone()])
    })?;
    add_bias(n, sums)
}

fn matmul(n: &mut Node, order: [usize; 3]) -> Result<Array> {
    let [a, b] = Factors::<3>::new(n, 2, ["a_zp", "b_zp"])?.values;
    let (b, ty) = (n.b.transpose(b, &order)?, n.storage(n.result_type(0)?)?);
    let product = n.b.matmul(a, b)?;
    n.b.cast(product, ty).map(Array::Real)
}

fn fft(n: &mut Node) -> Result<Vec<Item>> {
    let ((re, _), (im, _)) = (ranked::<3>(n, 0)?, ranked::<3>(n, 1)?);
    let inverse = n.get("inverse")?;
    let rows = transform(n.b, Array::Complex(re, im), 2, inverse)?;
    Ok(Item::all(transform(n.b, rows, 1, inverse)?.parts()))
}

fn real_fft(n: &mut Node) -> Result<Vec<Item>> {
    let (signal, _) = ranked::<3>(n, 0)?;
    let rows = half_spectrum(n.b, signal)?;
    Ok(Item::all(transform(n.b, rows, 1, false)?.parts()))
}
