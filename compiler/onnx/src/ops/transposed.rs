//! Operators that spread windows out again: the transposes of a convolution and of its unfolding.

use eyrie_graph::build::accumulator;
use eyrie_graph::size::linearize;
use eyrie_graph::{Builder, Literal, Reduction, Result, Size, Value};

use super::conv::{add_bias, grouped, kernel_of, per_group, split_group};
use super::window::{Padding, Slide, Window, per_axis};
use crate::node::Node;

/// Output `stride·q + phase` meets only the taps `phase + stride·j`, at input `q - j`. So each
/// phase is an ordinary convolution, and nothing is spent on the zeros between the inputs.
pub fn conv_transpose(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, weights] = n.first()?;
    let (kernel, groups) = (kernel_of(b, n, x, weights)?, n.count("group", Some(1))?);
    let (input, filter) = (b.shape(x), b.shape(weights));
    let channels =
        b.equate(&input[1], &filter[0], "the input's channels must match the weights")?;
    let (depth, width) = (per_group(b, &channels, groups)?, &filter[1]);
    let window = spread(b, n, &input[2..], &kernel)?;
    let tap_count =
        |s: &Slide| if s.stride == 1 { s.kernel.clone() } else { s.span().ceil_div(s.stride) };
    let reduced: Vec<_> =
        [depth.clone()].into_iter().chain(window.slides.iter().map(tap_count)).collect();
    let phases = window.slides.iter().zip(&input[2..]);
    let phases =
        phases.flat_map(|(s, size)| [size + s.span().ceil_div(s.stride) - 1, s.stride.into()]);
    let (phases, zero): (Vec<_>, _) = (phases.collect(), Literal::zero(b.element(x)));
    phases.iter().try_for_each(|size| b.check_extent(size))?;

    let sums = grouped(b, [&input[0], width], groups, &phases, |b, shape| {
        b.reduce(shape, &reduced, Reduction::sum(accumulator(zero.ty())), |e, index, taps| {
            let (group, channel, positions) = split_group(index, groups);
            let feature = group * &depth + &taps[0];
            let mut source = vec![index[0].clone(), feature.clone()];
            let (mut tap, mut is_tap) = (vec![feature, channel.clone()], Vec::new());
            for ((slide, position), j) in
                window.slides.iter().zip(positions.chunks(2)).zip(&taps[1..])
            {
                let j = if slide.stride == 1 { j * slide.dilation } else { j.clone() };
                let (k, between) =
                    (&j * slide.stride + &position[1]).div_mod(&slide.dilation.into());
                is_tap.extend([-between, &slide.kernel - 1 - &k]);
                source.push(&position[0] - j);
                tap.push(k);
            }
            let inside =
                source.iter().zip(&input).skip(2).flat_map(|(i, size)| [i.clone(), size - 1 - i]);
            let zero = e.literal(zero);
            let x = e.load_if(x, &source, inside.chain(is_tap.iter().cloned()).collect(), zero);
            let weight = e.load_if(weights, &tap, is_tap, zero);
            e.wide_mul(x, weight)
        })
    })?;
    let leading = &b.shape(sums)[..2];
    let full: Vec<_> = leading.iter().cloned().chain(phases.chunks(2).map(Size::product)).collect();
    let sums = b.reshape(sums, &full)?;
    let cropped = b.map(&[leading, &window.output].concat(), |e, index| {
        let spatial = index[2..].iter().zip(&window.slides).map(|(i, slide)| i + &slide.before);
        let zero = e.literal(Literal::zero(accumulator(zero.ty())));
        e.load_padded(sums, &index[..2].iter().cloned().chain(spatial).collect::<Vec<_>>(), zero)
    })?;
    add_bias(b, cropped, n.optional(2)?, zero.ty())
}

/// The output's sizes, and what is cut from its ends.
fn spread(b: &mut Builder, n: &Node, input: &[Size], kernel: &[Size]) -> Result<Window> {
    let (mut slides, padding) = (Slide::all(n, kernel)?, Padding::of(n)?);
    let extra = per_axis(n, "output_padding", input.len(), 0)?;
    let stated = n.ints("output_shape").unwrap_or_default();
    let fits = [0, input.len(), input.len() + 2].contains(&stated.len());
    n.ensure(fits, "output_shape must have a size for each spatial axis")?;
    let stated = &stated[stated.len().saturating_sub(input.len())..];
    let mut output = Vec::new();
    for (axis, slide) in slides.iter_mut().enumerate() {
        let full = (&input[axis] - 1) * slide.stride + slide.span() + extra[axis];
        let same = padding.is_same().then(|| &input[axis] * slide.stride);
        let size = match stated.get(axis).map(|&size| Size::from(size)).or(same) {
            Some(size) => {
                slide.pad((full - &size).at_least(0), padding);
                size
            }
            None => full - &slide.before - &slide.after,
        };
        b.check_extent(&size)?;
        output.push(size);
    }
    Ok(Window { slides, output })
}

/// Each pixel sums, over the taps, the window that would have put that tap on it.
pub fn col2im(b: &mut Builder, n: &Node) -> Result<Value> {
    let [columns, image, block] = n.first()?;
    let (image, block, ty) = (n.extents(b, image)?, n.extents(b, block)?, b.element(columns));
    let ([batch, rows, count], window) = (n.shape(b, columns)?, Window::new(b, n, &image, &block)?);
    let area = Size::product(&block);
    let channels = rows.floor_div(&area);
    b.check(
        &(&channels * &area),
        eyrie_graph::Relation::Equal,
        &rows,
        "the blocks must divide the rows",
    )?;
    b.equate(&count, &Size::product(&window.output), "there must be a column for each window")?;
    let shape = [&[batch, channels], &image[..]].concat();
    let sums = b.reduce(&shape, &block, Reduction::sum(accumulator(ty)), |e, index, taps| {
        let (mut positions, mut valid) = (Vec::new(), Vec::new());
        for (axis, slide) in window.slides.iter().enumerate() {
            let offset = &index[axis + 2] - slide.source(&Size::ZERO, &taps[axis]);
            let (position, between) = offset.div_mod(&slide.stride.into());
            valid.extend([offset, -between, &window.output[axis] - 1 - &position]);
            positions.push(position);
        }
        let row = &index[1] * area + linearize(taps, &block);
        let source = [index[0].clone(), row, linearize(&positions, &window.output)];
        let zero = e.literal(Literal::zero(ty));
        let element = e.load_if(columns, &source, valid, zero);
        e.widen(element)
    })?;
    b.cast(sums, ty)
}
