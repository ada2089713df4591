//! Pooling over regions of interest, whose corners come from data.

use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Reduction, Result, Scalar, ScalarOp, Size, Value,
    formula,
};

use super::gather::position;
use super::interpolate::{Filter, coordinate_type, number};
use super::sample::{Beyond, weighted_pixel};
use super::window::per_axis;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("RoiAlign", ALIGN_ATTRIBUTES, roi_align),
    op("MaxRoiPool", "pooled_shape spatial_scale", max_roi_pool),
];

const ALIGN_ATTRIBUTES: &str =
    "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale";

/// Each bin is sampled on a regular grid. Where regions have grids of different sizes, every one
/// steps through the largest, and leaves out the samples that it does not have.
fn roi_align(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, regions, images] = n.first()?;
    let ([batch, channels, height, width], [count]) = (n.shape(b, x)?, n.shape(b, images)?);
    b.equate_all(
        &b.shape(regions),
        &[count.clone(), 4.into()],
        "each region needs four coordinates",
    )?;
    let bins = [n.count("output_height", Some(1))?, n.count("output_width", Some(1))?];
    let centred = n.choice(
        "coordinate_transformation_mode",
        &[("half_pixel", true), ("output_half_pixel", false)],
    )?;
    let (centred, is_max) =
        (centred && n.opset >= 16, n.choice("mode", &[("avg", false), ("max", true)])?);
    let (ratio, real) = (n.int("sampling_ratio").unwrap_or(0), coordinate_type(b.element(x)));
    let (scale, shift) = (n.float("spatial_scale", 1.0), if centred { 0.5 } else { 0.0 });
    // Along one axis: where the region starts, how long a bin is, and how many samples it has.
    let layout = |e: &mut BodyBuilder, region: &Size, axis: usize| {
        let [start, end] = [1 - axis, 3 - axis].map(|column| {
            let corner = e.load(regions, &[region.clone(), column.into()]);
            let corner = e.cast(corner, real);
            formula!(e, sub(mul(corner, scale), shift))
        });
        let length =
            if centred { e.sub(end, start) } else { formula!(e, max(sub(end, start), 1.0)) };
        let bin = formula!(e, div(length, { bins[axis] as f64 }));
        (
            start,
            bin,
            if ratio > 0 { e.number(bin, ratio as f64) } else { formula!(e, max(ceil(bin), 0.0)) },
        )
    };
    let mut reduced = vec![Size::from(ratio), ratio.into(), 2.into(), 2.into()];
    for axis in (0..2).filter(|_| ratio <= 0) {
        reduced[axis] =
            most_steps(b, std::slice::from_ref(&count), |e, region| layout(e, &region[0], axis).2)?;
    }
    let reduction = if is_max { Reduction::max(real) } else { Reduction::sum(real) };
    let (shape, identity) = ([count, channels, bins[0].into(), bins[1].into()], reduction.init[0]);
    let pooled = b.reduce(&shape, &reduced, reduction, |e, index, taps| {
        let [(y, has_y, near_y, rows), (x_, has_x, near_x, columns)] = [(0, &height), (1, &width)]
            .map(|(axis, size)| {
                let (start, bin, samples) = layout(e, &index[0], axis);
                let [number, sample, size] =
                    [&index[axis + 2], &taps[axis], size].map(|n| number(e, n, real));
                let at = formula!(
                    e,
                    add(add(start, mul(number, bin)), div(mul(add(sample, 0.5), bin), samples))
                );
                let near = formula!(e, and(le({ -1.0 }, at), le(at, size)));
                (
                    formula!(e, max(min(at, sub(size, 1.0)), 0.0)),
                    e.lt(sample, samples),
                    near,
                    samples,
                )
            });
        let plane = [position(e, images, &index[..1], &batch), index[1].clone()];
        let mut term =
            weighted_pixel(e, (x, &plane), (Filter::Linear, Beyond::Border), &[y, x_], &taps[2..]);
        if !is_max {
            term = formula!(e, div(term, mul(rows, columns)));
        }
        let identity = e.literal(identity);
        let absent = formula!(e, select(eq(mul(rows, columns), 0.0), 0.0, identity));
        formula!(e, select(and(has_y, has_x), select(and(near_y, near_x), term, 0.0), absent))
    })?;
    b.cast(pooled, b.element(x))
}

/// A region is an image's number and two corners. Every bin steps through as many pixels as the
/// largest has, repeating its last. A bin outside the image is 0.
fn max_roi_pool(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, regions] = n.first()?;
    let ([batch, channels, height, width], [count, columns]) =
        (n.shape(b, x)?, n.shape(b, regions)?);
    b.equate(&columns, &5.into(), "a region must have five numbers")?;
    n.require("pooled_shape")?;
    let (bins, sizes, ty) = (per_axis(n, "pooled_shape", 2, 1)?, [height, width], b.element(x));
    let real = coordinate_type(ty);
    // The first pixel of a bin along an axis, and the one after its last.
    let ends = |e: &mut BodyBuilder, region: &Size, axis: usize, bin: &Size| {
        let [first, last] = [2 - axis, 4 - axis].map(|column| {
            let corner = e.load(regions, &[region.clone(), column.into()]);
            let corner = e.cast(corner, real);
            let corner = formula!(e, mul(corner, { n.float("spatial_scale", 1.0) }));
            formula!(e, trunc(select(lt(corner, 0.0), sub(corner, 0.5), add(corner, 0.5))))
        });
        let length = formula!(e, div(max(add(sub(last, first), 1.0), 1.0), { bins[axis] as f64 }));
        let (bin, size) = (number(e, bin, real), number(e, &sizes[axis], real));
        [formula!(e, floor(mul(bin, length))), formula!(e, ceil(mul(add(bin, 1.0), length)))]
            .map(|offset| formula!(e, min(max(add(first, offset), 0.0), size)))
    };
    let mut taps = Vec::new();
    for (axis, &bins) in bins.iter().enumerate() {
        taps.push(most_steps(b, &[count.clone(), bins.into()], |e, k| {
            let [start, end] = ends(e, &k[0], axis, &k[1]);
            e.sub(end, start)
        })?);
    }
    let shape = [count, channels, bins[0].into(), bins[1].into()];
    b.reduce(&shape, &taps, Reduction::max(ty), |e, index, taps| {
        let (image, images) = (e.load(regions, &[index[0].clone(), Size::ZERO]), e.index(&batch));
        let image = e.cast(image, ElementType::I64);
        let exists = formula!(e, and(le(0.0, image), lt(image, images)));
        let image = e.require(image, exists, "a region names no image");
        let [(row, has_rows), (column, has_columns)] = [0, 1].map(|axis| {
            let [start, end] = ends(e, &index[0], axis, &index[axis + 2]);
            let tap = number(e, &taps[axis], real);
            let pixel = formula!(e, min(add(start, tap), sub(end, 1.0)));
            (e.clamped_index(pixel, &sizes[axis]), e.lt(start, end))
        });
        let image = e.clamped_index(image, &batch);
        let pixel = e.load(x, &[image, index[1].clone(), row, column]);
        formula!(e, select(and(has_rows, has_columns), pixel, 0.0))
    })
}

/// The most `steps` that any position in `all` takes, and at least 1.
fn most_steps(
    b: &mut Builder,
    all: &[Size],
    steps: impl FnOnce(&mut BodyBuilder, &[Size]) -> Scalar,
) -> Result<Size> {
    let greatest = Reduction::by(ScalarOp::Max, Literal::from_int(ElementType::I64, 1));
    let most = b.reduce(&[], all, greatest, |e, _, position| {
        let steps = steps(e, position);
        e.cast(steps, ElementType::I64)
    })?;
    Ok(b.extents(most)?.remove(0))
}
