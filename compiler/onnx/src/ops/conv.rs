//! Convolution.

use eyrie_graph::build::accumulator;
use eyrie_graph::{Builder, ElementType, Literal, Reduction, Result, Size, Value};

use super::transposed::{col2im, conv_transpose};
use super::window::Window;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Conv", CONV_ATTRIBUTES, conv),
    op(
        "ConvTranspose",
        "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
        conv_transpose,
    ),
    op("Col2Im", "dilations pads strides", col2im),
];

pub const CONV_ATTRIBUTES: &str = "auto_pad dilations group kernel_shape pads strides";

pub fn conv(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, weights] = n.first()?;
    let sums = convolve(b, n, x, weights)?;
    add_bias(b, sums, n.optional(2)?, b.element(x))
}

/// The kernel's sizes, from weights that have as many axes as `x`.
pub fn kernel_of(b: &mut Builder, n: &Node, x: Value, weights: Value) -> Result<Vec<Size>> {
    let filter = n.shape_from(b, weights, 3)?;
    n.ensure(filter.len() == b.rank(x), "the weights must have as many axes as the input")?;
    match n.sizes("kernel_shape").filter(|stated| !stated.is_empty()) {
        Some(stated) => b.equate_all(&filter[2..], &stated, "the weights must match kernel_shape"),
        None => Ok(filter[2..].to_vec()),
    }
}

/// The share of `channels` that each group has.
pub fn per_group(b: &mut Builder, channels: &Size, groups: i64) -> Result<Size> {
    let share = channels.floor_div(groups);
    b.equate(&(&share * groups), channels, "the groups must share the channels equally")?;
    Ok(share)
}

/// The sums of a convolution, in the accumulator type.
pub fn convolve(b: &mut Builder, n: &Node, x: Value, weights: Value) -> Result<Value> {
    let (kernel, groups) = (kernel_of(b, n, x, weights)?, n.count("group", Some(1))?);
    let (input, filter) = (b.shape(x), b.shape(weights));
    b.equate(&input[1], &(&filter[1] * groups), "the input's channels must match the weights")?;
    let (width, depth) = (per_group(b, &filter[0], groups)?, b.resolve(&filter[1]));
    let window = Window::new(b, n, &b.shape(x)[2..], &kernel)?;
    // Exporters' own arithmetic on these sizes agrees with ours only where a window fits.
    for count in window.output.iter().filter(|count| count.as_const().is_none()) {
        b.check_nonnegative(&(count - 1), "the padded input is too small for the window")?;
    }
    let zero = Literal::zero(b.element(x));
    let reduced = [std::slice::from_ref(&depth), &kernel].concat();
    grouped(b, [&input[0], &width], groups, &window.output, |b, shape| {
        b.reduce(shape, &reduced, Reduction::sum(accumulator(zero.ty())), |e, index, taps| {
            let (group, channel, positions) = split_group(index, groups);
            let leading = [index[0].clone(), &group * &depth + &taps[0]];
            let zero = e.literal(zero);
            let x = e.load_padded(x, &window.source(&leading, positions, &taps[1..]), zero);
            let weight = e.load(weights, &[&[group * &width + channel], taps].concat());
            e.wide_mul(x, weight)
        })
    })
}

/// `compute` for the shape `[batch, groups, width, spatial…]`, with the groups then merged into
/// the channels. A single group gets no axis.
pub fn grouped(
    b: &mut Builder,
    [batch, width]: [&Size; 2],
    groups: i64,
    spatial: &[Size],
    compute: impl FnOnce(&mut Builder, &[Size]) -> Result<Value>,
) -> Result<Value> {
    let merged = [&[batch.clone(), width * groups], spatial].concat();
    let split = [&[batch.clone(), groups.into(), width.clone()], spatial].concat();
    let sums = compute(b, if groups == 1 { &merged } else { &split })?;
    b.reshape(sums, &merged)
}

/// The group, the channel within it, and the spatial position, of an index from [`grouped`].
pub fn split_group(index: &[Size], groups: i64) -> (Size, &Size, &[Size]) {
    match groups {
        1 => (Size::ZERO, &index[1], &index[2..]),
        _ => (index[1].clone(), &index[2], &index[3..]),
    }
}

/// `sums` plus a bias for each channel, as `ty`.
pub fn add_bias(
    b: &mut Builder,
    sums: Value,
    bias: Option<Value>,
    ty: ElementType,
) -> Result<Value> {
    let Some(bias) = bias else { return b.cast(sums, ty) };
    let shape = b.shape(sums);
    b.equate_all(&b.shape(bias), &shape[1..2], "there must be one bias for each channel")?;
    b.map(&shape, |e, index| {
        let (sum, bias) = (e.load(sums, index), e.load(bias, &index[1..2]));
        let bias = e.widen(bias);
        let y = e.add(sum, bias);
        e.cast(y, ty)
    })
}
