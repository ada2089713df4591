//! A stage of a Fourier transform, and Winograd's three transforms.

use std::f64::consts::PI;

use eyrie_graph::{Tensor, TensorExt, formula};

use crate::dialects::linalg::syntax::NAMED;
use crate::formulas::complex;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("iree_linalg_ext.fft", NAMED, butterflies),
    Entry::tensor("iree_linalg_ext.winograd.input_transform", NAMED, winograd_input),
    Entry::tensor("iree_linalg_ext.winograd.filter_transform", NAMED, winograd_filter),
    Entry::tensor("iree_linalg_ext.winograd.output_transform", NAMED, winograd_output),
];

/// In each run of `2^stage` along the last axis, `a` and `b` that lie half a run apart become
/// `a ± w·b`. The factors `w` are given, or else are the roots of unity.
fn butterflies(n: &mut Node) -> Result<Vec<Item>> {
    let stage = n.size(0)?.as_usize().filter(|stage| (1..48).contains(stage));
    let half =
        1usize << (stage.ok_or_else(|| n.error("the stage must be a constant, from 1 on"))? - 1);
    let tensors = (1..n.operand_count()).map(|k| n.real(k)).collect::<Result<Vec<_>>>()?;
    let ([factors @ .., re, im], 2 | 4) = (&tensors[..], tensors.len()) else {
        return Err(n.error("the number of operands is wrong"));
    };
    let shape =
        n.b.equate_all(&n.b.shape(*re), &n.b.shape(*im), "the parts must have one shape")?;
    let length = shape.last().ok_or_else(|| n.error("a scalar has no transform"))?;
    n.b.check(
        &length.modulo(2 * half),
        Relation::Equal,
        &Size::ZERO,
        "the runs must fill the axis",
    )?;
    for &factor in factors {
        n.b.equate_all(
            &n.b.shape(factor),
            &[half.into()],
            "each butterfly of a run needs a factor",
        )?;
    }
    let (ty, last) = (n.b.element(*re), shape.len() - 1);
    let parts = n.b.structured(&shape, &[], None, |e, index, _| {
        let (side, k) = (index[last].floor_div(half).modulo(2), index[last].modulo(half));
        let first = &index[last] - &side * half;
        let [a, b] = [first.clone(), first + half].map(|at| {
            [*re, *im]
                .map(|part| e.load(part, &[&index[..last], std::slice::from_ref(&at)].concat()))
        });
        let w = match factors {
            &[re, im] => [re, im].map(|part| e.load(part, std::slice::from_ref(&k))),
            _ => {
                let k = e.index(k);
                let k = e.cast(k, ElementType::F64);
                let angle = formula!(e, mul(k, { -PI / half as f64 }));
                [e.cos(angle), e.sin(angle)].map(|part| e.cast(part, ty))
            }
        };
        let (turned, side) = (complex::mul(e, w, b), e.index(side));
        let (sum, difference) = (complex::add(e, a, turned), complex::sub(e, a, turned));
        let is_first = formula!(e, eq(side, 0.0));
        complex::select(e, is_first, sum, difference).to_vec()
    })?;
    Ok(Item::all(parts))
}

/// IREE has the matrices for one case: 6 outputs from 8 inputs, by a filter of 3.
const OUTPUTS: usize = 6;
const INPUTS: usize = 8;
const TAPS: usize = 3;

/// The finite points at which polynomials are evaluated. The last point is infinity.
const POINTS: [f64; INPUTS - 1] = [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5];

/// Each point but number `k`.
fn others(k: usize) -> impl Iterator<Item = f64> {
    POINTS.into_iter().enumerate().filter(move |&(other, _)| other != k).map(|(_, point)| point)
}

/// The value of `x^power` at point `k`, among polynomials with `terms` terms.
fn monomial(k: usize, power: usize, terms: usize) -> f64 {
    POINTS.get(k).map_or(f64::from(power == terms - 1), |point| point.powi(power as i32))
}

/// IREE negates the first row of both Bᵀ and G.
fn sign(k: usize) -> f64 {
    if k == 0 { -1.0 } else { 1.0 }
}

/// Bᵀ. Row `k` has the coefficients of the polynomial whose roots are the other points.
fn input_matrix(k: usize, power: usize) -> f64 {
    let mut coefficients = [0.0; INPUTS];
    coefficients[0] = sign(k);
    for root in others(k) {
        coefficients = std::array::from_fn(|n| {
            n.checked_sub(1).map_or(0.0, |lower| coefficients[lower]) - root * coefficients[n]
        });
    }
    coefficients[power]
}

/// G.
fn filter_matrix(k: usize, tap: usize) -> f64 {
    let scale = POINTS.get(k).map_or(1.0, |point| others(k).map(|other| point - other).product());
    sign(k) * monomial(k, tap, TAPS) / scale
}

/// Aᵀ.
fn output_matrix(output: usize, k: usize) -> f64 {
    monomial(k, output, OUTPUTS)
}

/// The tensor of the output's shape with `M · tile · Mᵀ` at each index. `locate` gives an index's
/// row and column in that product, and the index in operand 0 of any element of its tile.
fn sandwich(
    n: &mut Node,
    (matrix, [rows, columns]): (fn(usize, usize) -> f64, [usize; 2]),
    ranks: [usize; 2],
    locate: impl FnOnce(&[Size], &[Size]) -> ([Size; 2], Vec<Size>),
) -> Result<Array> {
    let sizes = [n.get::<usize>("output_tile_size")?, n.get("kernel_size")?];
    n.ensure(sizes == [OUTPUTS, TAPS], "only tiles of 6 and kernels of 3 are supported")?;
    let (source, out) = (n.real(0)?, n.real(1)?);
    n.ensure([source, out].map(|x| n.b.rank(x)) == ranks, &format!("the ranks must be {ranks:?}"))?;
    let ty = eyrie_graph::build::accumulator(n.b.element(source));
    let entries =
        (0..rows * columns).map(|k| Literal::from_f64(ty, matrix(k / columns, k % columns)));
    let matrix = Tensor::from_literals(ty, &[rows, columns], entries);
    let matrix = n.b.constant(matrix.map_err(|cause| n.error(cause.to_string()))?);
    let zero = Literal::zero(n.b.element(source));
    let sums = n.b.reduce(
        &n.b.shape(out),
        &[columns.into(), columns.into()],
        Reduction::sum(ty),
        |e, index, inner| {
            let (outer, at) = locate(index, inner);
            let (zero, none) = (e.literal(zero), e.literal(Literal::zero(ty)));
            let [left, right] =
                [0, 1].map(|k| e.load_padded(matrix, &[outer[k].clone(), inner[k].clone()], none));
            let (x, weight) = (e.load_padded(source, &at, zero), e.mul(left, right));
            e.wide_mul(weight, x)
        },
    )?;
    Ok(n.b.cast(sums, n.b.element(out))?.into())
}

/// Whether the attribute `name` gives the two spatial axes as the last of four, and not as `usual`.
fn is_spatial_last(n: &Node, name: &str, usual: [usize; 2]) -> Result<bool> {
    let axes: Vec<usize> = n.get(name)?;
    let message = format!("{name} must be {usual:?} or [2, 3]");
    n.ensure(axes == usual || axes == [2, 3], &message).map(|()| axes != usual)
}

/// From an image to `[8, 8, batch, tile row, tile column, channel]`.
fn winograd_input(n: &mut Node) -> Result<Array> {
    let channels_first = is_spatial_last(n, "image_dimensions", [1, 2])?;
    sandwich(n, (input_matrix, [INPUTS; 2]), [4, 6], |index, inner| {
        let mut at = index[2..].to_vec();
        (at[1], at[2]) = (&index[3] * OUTPUTS + &inner[0], &index[4] * OUTPUTS + &inner[1]);
        at[1..].rotate_right(channels_first.into());
        ([index[0].clone(), index[1].clone()], at)
    })
}

/// From a filter to `[8, 8, channel, filter]`.
fn winograd_filter(n: &mut Node) -> Result<Array> {
    let filters_first = is_spatial_last(n, "kernel_dimensions", [0, 1])?;
    sandwich(n, (filter_matrix, [INPUTS, TAPS]), [4, 4], |index, inner| {
        let at = match filters_first {
            true => [&index[3..], &index[2..3], inner].concat(),
            false => [inner, &index[2..]].concat(),
        };
        ([index[0].clone(), index[1].clone()], at)
    })
}

/// Back to an image.
fn winograd_output(n: &mut Node) -> Result<Array> {
    let channels_first = is_spatial_last(n, "image_dimensions", [1, 2])?;
    sandwich(n, (output_matrix, [OUTPUTS, INPUTS]), [6, 4], |index, inner| {
        let (mut tile, mut within) = (index.to_vec(), [Size::ZERO, Size::ZERO]);
        tile[1..].rotate_left(channels_first.into());
        for k in 0..2 {
            (tile[1 + k], within[k]) = tile[1 + k].div_mod(&OUTPUTS.into());
        }
        (within, [inner, &tile].concat())
    })
}
