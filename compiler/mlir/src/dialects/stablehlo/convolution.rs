//! Convolution, in any layout, with groups, dilations and reversal.

use eyrie_graph::build::Stride;
use eyrie_mlir_text::Attributes;

use super::axes::{check_axes, inverse, numbers, operand_numbers, pick, place};
use super::dot::contract;
use super::window::{Slide, Window, load_within};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("stablehlo.convolution", Custom(parse), convolution),
    Entry::tensor("stablehlo.dynamic_conv", Custom(parse), convolution),
];

/// A tensor's name, and the letter and the name of each of its two axes that are not spatial.
type Roles = (&'static str, [(&'static str, &'static str); 2]);

const TENSORS: [Roles; 3] = [
    ("input", [("b", "batch"), ("f", "feature")]),
    ("kernel", [("i", "input_feature"), ("o", "output_feature")]),
    ("output", [("b", "batch"), ("f", "feature")]),
];

/// The two axes that [`TENSORS`] names, and then the spatial ones.
type Layout = Vec<usize>;

/// `(%x, %w) dim_numbers = […]x[…]->[…], window = {stride = […], …} {…} : types`
fn parse(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "( %* ) dim_numbers =")?;
    let text = p.rest();
    parse_layouts(p)?;
    let body = text[..text.len() - p.rest().len()].trim_end().into();
    let numbers = Attribute::Other { name: "stablehlo.conv".into(), body, ty: None };
    op.attributes.insert("dimension_numbers".into(), numbers);
    p.format(op, ", window =")?;
    p.list("{", "}", |p| {
        let name = match p.peek_word() {
            Some("stride") => "window_strides",
            Some("pad") => "padding",
            Some("lhs_dilate") => "lhs_dilation",
            Some("rhs_dilate") => "rhs_dilation",
            Some("reverse") => "window_reversal",
            _ => return Err(p.expected("stride, pad, lhs_dilate, rhs_dilate or reverse")),
        };
        p.word()?;
        p.expect("=")?;
        let value = p.attribute()?;
        let flat = value.to::<Vec<Vec<i64>>>().map(|pairs| pairs.concat().into());
        op.attributes.insert(name.into(), flat.unwrap_or(value));
        Ok(())
    })?;
    p.format(op, "<attrs> : <signature>")
}

/// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`, or `raw input_batch_dimension = 0, …`.
fn parse_layouts(p: &mut Parser) -> Parsed<Vec<Layout>> {
    let mut fields = Attributes::new();
    let is_raw = p.eat("raw");
    while is_raw && p.peek_word().is_some_and(|word| word.contains("_dimension")) {
        let name = p.word()?;
        p.expect("=")?;
        fields.insert(name.into(), p.attribute()?);
        p.eat(",");
    }
    let layout = |((tensor, named), before): (Roles, &str)| {
        if is_raw {
            let axis = |name| fields.get(&*format!("{tensor}_{name}_dimension"));
            let named = named.iter().map(|(_, name)| axis(name).map_or(Some(0), Attribute::to));
            let spatial = fields.get(&*format!("{tensor}_spatial_dimensions"));
            let spatial = spatial.map_or(Some(Vec::new()), Attribute::to::<Layout>);
            let layout = named.collect::<Option<Layout>>().zip(spatial);
            return layout.map(|(a, b)| [a, b].concat()).ok_or_else(|| p.expected("axes"));
        }
        if !before.is_empty() {
            p.expect(before)?;
        }
        let roles =
            p.list("[", "]", |p| match named.iter().position(|(letter, _)| p.eat(letter)) {
                Some(role) => Ok(role),
                None => p.integer::<u16>().map(|spatial| 2 + usize::from(spatial)),
            })?;
        let axis = |role| roles.iter().position(|&other| other == role);
        let layout: Option<Layout> = (0..roles.len()).map(axis).collect();
        layout.ok_or_else(|| p.error(format!("the {tensor}'s layout must name each axis once")))
    };
    TENSORS.into_iter().zip(["", "x", "->"]).map(layout).collect()
}

fn layouts(n: &Node, rank: usize) -> Result<Vec<Layout>> {
    let Attribute::Other { body, .. } = n.get("dimension_numbers")? else {
        return Err(n.error("dimension_numbers must be a #stablehlo.conv"));
    };
    let layouts = parse_layouts(&mut Parser::of(&body)).map_err(|fault| n.error(fault.message))?;
    for (layout, (tensor, _)) in layouts.iter().zip(TENSORS) {
        n.ensure(rank >= 2 && layout.len() == rank, "each layout must have the input's rank")?;
        check_axes(n, &format!("the {tensor}'s layout"), layout, rank)?;
    }
    Ok(layouts)
}

/// A spatial axis of the sums, as a position and a phase.
///
/// Where the input is dilated by `d`, only every `d`th tap meets an element, and which ones depends
/// on the output's position modulo `d`. Each such phase is a convolution of the input as it is, so
/// nothing is spent on the gaps. Other axes have one phase.
struct Phased {
    slide: Slide,
    phases: Size,
    is_reversed: bool,
}

impl Phased {
    /// The element of the input that the first position starts at, and how many sums come before
    /// the first that is wanted.
    fn start(&self) -> (Size, Size) {
        (&self.phases - 1 - &self.slide.padding.low).div_mod(&self.phases)
    }

    fn extents(&self) -> [Size; 2] {
        [(&self.slide.count + self.start().1).ceil_div(&self.phases), self.phases.clone()]
    }

    /// The index in the input and in the kernel, and what is negative where there is no product.
    fn meet(&self, position: &Size, phase: &Size, step: &Size) -> [Size; 3] {
        let (slide, tap) = (&self.slide, (step + 1) * &self.phases - 1 - phase);
        let remaining = &slide.taps - 1 - &tap;
        let (source, exists) = match self.phases == 1 {
            true => slide.padding.source(&slide.reach(position, &tap)),
            false => (self.start().0 + position + step, remaining.clone()),
        };
        [source, if self.is_reversed { remaining } else { tap }, exists]
    }
}

/// The sums are laid out as `[batch, spatial…, group, feature]`.
fn convolution(n: &mut Node) -> Result<Array> {
    let (x, kernel) = (n.expressed(0)?, n.expressed(1)?);
    n.ensure(n.rank(x) == n.rank(kernel), "the kernel must have the input's rank")?;
    let layouts = layouts(n, n.rank(x))?;
    let (input, filter) = (pick(&n.shape(x), &layouts[0]), pick(&n.shape(kernel), &layouts[1]));
    let (feature_groups, batch_groups): (i64, i64) =
        (n.get_or("feature_group_count", 1)?, n.get_or("batch_group_count", 1)?);
    let is_one_kind = feature_groups.min(batch_groups) == 1;
    n.ensure(is_one_kind, "one group count must be 1, and the other positive")?;
    let (groups, depth) = (feature_groups * batch_groups, &filter[0]);
    n.b.equate(&input[1], &(depth * feature_groups), "the input's features must match the kernel")?;
    let (batch, width) = (share(n, &input[0], batch_groups)?, share(n, &filter[1], groups)?);
    let axes = spatial_axes(n, &input[2..], &filter[2..])?;

    let spatial = Vec::from_iter(axes.iter().flat_map(Phased::extents));
    let shape = [std::slice::from_ref(&batch), &spatial, &[groups.into(), width.clone()]].concat();
    let steps = axes.iter().map(|axis| axis.slide.taps.ceil_div(&axis.phases));
    let reduced = Vec::from_iter(steps.chain([depth.clone()]));
    let sums = contract(n, [x, kernel], &shape, &reduced, &|e, [x, kernel], index, steps| {
        let [image, positions @ .., group, feature] = index else { unreachable!("see the shape") };
        let channel = &steps[axes.len()];
        let mut source = match batch_groups {
            1 => vec![image.clone(), group * depth + channel],
            _ => vec![group * &batch + image, channel.clone()],
        };
        let (mut tap, mut exists) = (vec![channel.clone(), group * &width + feature], Vec::new());
        for ((axis, at), step) in axes.iter().zip(positions.chunks(2)).zip(steps) {
            let met = axis.meet(&at[0], &at[1], step);
            [&mut source, &mut tap, &mut exists].into_iter().zip(met).for_each(|(a, b)| a.push(b));
        }
        [(x, place(&layouts[0], &source), exists), (kernel, place(&layouts[1], &tap), Vec::new())]
            .map(|(tensor, index, conditions)| {
                let zero = e.literal(Literal::zero(e.values()[tensor].element));
                load_within(e, tensor, &index, conditions, zero)
            })
    })?;

    let (features, output) = (&width * groups, &layouts[2]);
    let mut merged =
        Vec::from_iter([batch].into_iter().chain(spatial.chunks(2).map(Size::product)));
    merged.push(features);
    let mut wanted = Vec::from_iter(merged.iter().map(|size| Stride::run(0, size)));
    for (axis, wanted) in axes.iter().zip(&mut wanted[1..]) {
        *wanted = Stride::run(axis.start().1, &axis.slide.count);
    }
    let order = inverse(&[&output[..1], &output[2..], &output[1..2]].concat());
    let sums = sums.try_map(|part| {
        let part = n.b.reshape(part, &merged)?;
        let part = n.b.slice(part, &wanted)?;
        n.b.transpose(part, &order)
    })?;
    n.stored(0, sums)
}

fn share(n: &mut Node, size: &Size, groups: i64) -> Result<Size> {
    let share = size.floor_div(groups);
    n.b.equate(&(&share * groups), size, "the groups must be equally large")?;
    Ok(n.b.resolve(&share))
}

fn spatial_axes(n: &mut Node, input: &[Size], taps: &[Size]) -> Result<Vec<Phased>> {
    let mut window = Window::of(n, taps.to_vec(), ["lhs_dilation", "rhs_dilation"])?;
    if n.operand_count() > 2 {
        window.padding = operand_numbers(n, 2, 2 * taps.len())?;
    }
    let reversal = numbers(n, "window_reversal", taps.len(), Some(0))?;
    let phased = |(slide, reversed): (Slide, Size)| {
        let is_plain = slide.stride == 1 && slide.dilation == 1;
        let phases = if is_plain { slide.padding.dilation.clone() } else { Size::ONE };
        Phased { slide, phases, is_reversed: reversed != 0 }
    };
    Ok(window.slides(n.b, input)?.into_iter().zip(reversal).map(phased).collect())
}
