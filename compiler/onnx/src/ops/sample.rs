//! Reading an image at points that come from data.

use eyrie_graph::size::linearize;
use eyrie_graph::{BodyBuilder, Builder, Reduction, Result, Scalar, Size, Value, formula};

use super::conv::{add_bias, grouped, kernel_of, per_group, split_group};

use super::interpolate::{Filter, coordinate_type, is_inside, neighbour, number, weigh};
use super::window::Window;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("GridSample", "align_corners mode padding_mode", grid_sample),
    op("AffineGrid", "align_corners", affine_grid),
    op("DeformConv", "dilations group kernel_shape offset_group pads strides", deform_conv),
];

/// What lies beyond the image.
#[derive(Clone, Copy)]
pub enum Beyond {
    Zeros,
    Border,
    /// About the centres of the corner pixels, or else about their outer edges.
    Reflection {
        corners: bool,
    },
}

/// One of the pixels around `point` in the plane of `image` at `leading`, times its weight.
pub fn weighted_pixel(
    e: &mut BodyBuilder,
    (image, leading): (Value, &[Size]),
    (filter, beyond): (Filter, Beyond),
    point: &[Scalar],
    taps: &[Size],
) -> Scalar {
    let (mut index, mut weight) = (leading.to_vec(), e.number(point[0], 1.0));
    for ((&x, tap), size) in point.iter().zip(taps).zip(&e.values()[image].shape[2..]) {
        let mut pixel = match filter {
            Filter::Nearest => e.round_even(x),
            _ => neighbour(e, x, tap, &filter.taps().into()),
        };
        let offset = e.sub(pixel, x);
        let share = filter.weight(e, offset);
        weight = e.mul(weight, share);
        match beyond {
            Beyond::Zeros => {
                let inside = is_inside(e, pixel, size);
                weight = formula!(e, select(inside, weight, 0.0));
            }
            Beyond::Border => {}
            Beyond::Reflection { corners } => {
                let edge = if corners { 0.0 } else { 0.5 };
                let period = number(e, ((size - i64::from(corners)) * 2).at_least(1), e.ty(x));
                let phase = formula!(e, rem(abs(add(pixel, edge)), period));
                pixel = formula!(e, sub(min(phase, sub(period, phase)), edge));
            }
        }
        index.push(e.clamped_index(pixel, size));
    }
    let pixel = e.load(image, &index);
    weigh(e, weight, pixel)
}

/// The grid lists a point's coordinates from the last axis to the first, each from -1 to 1.
fn grid_sample(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, grid] = n.first()?;
    let (input, points) = (n.shape_from(b, x, 3)?, b.shape(grid));
    let (rank, corners, ty) = (input.len() - 2, n.flag("align_corners", false), b.element(x));
    let (linear, cubic) = (Filter::Linear, Filter::Cubic(-0.75));
    let filters = [
        ("linear", linear),
        ("bilinear", linear),
        ("nearest", Filter::Nearest),
        ("cubic", cubic),
        ("bicubic", cubic),
    ];
    let beyond = [
        ("zeros", Beyond::Zeros),
        ("border", Beyond::Border),
        ("reflection", Beyond::Reflection { corners }),
    ];
    let method = (n.choice("mode", &filters)?, n.choice("padding_mode", &beyond)?);
    n.ensure(points.len() == input.len(), "the grid must have as many axes as the input")?;
    b.equate(&points[0], &input[0], "the batch sizes must be equal")?;
    b.equate(&points[rank + 1], &rank.into(), "a point must have a coordinate for each axis")?;
    let (shape, real) = ([&input[..2], &points[1..=rank]].concat(), coordinate_type(ty));
    let taps = vec![method.0.taps().into(); rank];
    let sums = b.reduce(&shape, &taps, Reduction::sum(real), |e, index, taps| {
        let coordinate = |axis: usize| {
            let unit =
                e.load(grid, &[&index[..1], &index[2..], &[(rank - 1 - axis).into()]].concat());
            let (unit, size) = (e.cast(unit, real), number(e, &input[axis + 2], real));
            match corners {
                true => formula!(e, mul(mul(add(unit, 1.0), 0.5), sub(size, 1.0))),
                false => formula!(e, mul(sub(mul(add(unit, 1.0), size), 1.0), 0.5)),
            }
        };
        let point: Vec<_> = (0..rank).map(coordinate).collect();
        weighted_pixel(e, (x, &index[..2]), method, &point, taps)
    })?;
    b.cast(sums, ty)
}

fn affine_grid(b: &mut Builder, n: &Node) -> Result<Value> {
    let [theta, size] = n.first()?;
    let (size, ty) = (n.extents(b, size)?, b.element(theta));
    n.ensure(size.len() > 2, "the size must have a batch, channels and spatial axes")?;
    let (rank, real) = (size.len() - 2, coordinate_type(ty));
    let matrices = [size[0].clone(), rank.into(), (rank + 1).into()];
    b.equate_all(
        &b.shape(theta),
        &matrices,
        "theta must hold one affine map for each of the batch",
    )?;
    b.map(&[&size[..1], &size[2..], &[rank.into()]].concat(), |e, index| {
        let entry = |e: &mut BodyBuilder, column: usize| {
            let entry = e.load(theta, &[index[0].clone(), index[rank + 1].clone(), column.into()]);
            e.cast(entry, real)
        };
        let sum = (0..rank).fold(entry(e, rank), |sum, axis| {
            let (length, entry) = (&size[axis + 2], entry(e, rank - 1 - axis));
            let span = if n.flag("align_corners", false) { length - 1 } else { length.clone() };
            let (offset, span) =
                (number(e, &index[axis + 1] * 2 + 1 - length, real), number(e, span, real));
            formula!(e, add(sum, mul(entry, select(eq(span, 0.0), { -1.0 }, div(offset, span)))))
        });
        e.cast(sum, ty)
    })
}

/// Samples every tap of every window, and then contracts the samples with the weights.
fn deform_conv(b: &mut Builder, n: &Node) -> Result<Value> {
    let ([x, weights, offsets], mask) = (n.first()?, n.optional(4)?);
    let (kernel, groups) = (kernel_of(b, n, x, weights)?, n.count("group", Some(1))?);
    let (input, filter, ty) = (b.shape(x), b.shape(weights), b.element(x));
    b.equate(&input[1], &(&filter[1] * groups), "the input's channels must match the weights")?;
    let (fields, real) = (n.count("offset_group", Some(1))?, coordinate_type(ty));
    let (field_depth, width) =
        (per_group(b, &input[1], fields)?, per_group(b, &filter[0], groups)?);
    let (window, area, rank) =
        (Window::new(b, n, &input[2..], &kernel)?, Size::product(&kernel), kernel.len());
    for (tensor, per_tap) in [(offsets, rank)].into_iter().chain(mask.map(|mask| (mask, 1))) {
        let expected = [&[input[0].clone(), &area * fields * per_tap], &window.output[..]].concat();
        b.equate_all(&b.shape(tensor), &expected, "the offsets and the mask must cover every tap")?;
    }
    let shape = [&input[..2], &kernel, &window.output].concat();
    let samples =
        b.reduce(&shape, &vec![2.into(); rank], Reduction::sum(real), |e, index, corners| {
            let (taps, positions) = index[2..].split_at(rank);
            let tap = index[1].floor_div(&field_depth) * &area + linearize(taps, &kernel);
            let load = |e: &mut BodyBuilder, tensor, channel| {
                let element = e.load(tensor, &[&[index[0].clone(), channel], positions].concat());
                e.cast(element, real)
            };
            let coordinate = |(axis, regular): (usize, Size)| {
                let (regular, offset) =
                    (number(e, regular, real), load(e, offsets, &tap * rank + axis));
                e.add(regular, offset)
            };
            let point: Vec<_> = window
                .source(&[], positions, taps)
                .into_iter()
                .enumerate()
                .map(coordinate)
                .collect();
            let pixel = weighted_pixel(
                e,
                (x, &index[..2]),
                (Filter::Linear, Beyond::Zeros),
                &point,
                corners,
            );
            let mask = mask.map(|mask| load(e, mask, tap));
            mask.map_or(pixel, |mask| e.mul(pixel, mask))
        })?;
    let sums = grouped(b, [&input[0], &width], groups, &window.output, |b, shape| {
        b.reduce(shape, &filter[1..], Reduction::sum(real), |e, index, taps| {
            let (group, channel, positions) = split_group(index, groups);
            let leading = [index[0].clone(), &group * &filter[1] + &taps[0]];
            let sample = e.load(samples, &[&leading, &taps[1..], positions].concat());
            let weight = e.load(weights, &[&[group * &width + channel], taps].concat());
            e.wide_mul(sample, weight)
        })
    })?;
    add_bias(b, sums, n.optional(3)?, ty)
}
