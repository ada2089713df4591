//! Resizing, one axis at a time, through small tables of source positions and weights.

use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Reduction, Relation, Result, Scalar, ScalarOp,
    Size, Value, formula,
};

use super::axes::Axes;
use super::gather::load_along;
use super::interpolate::{Filter, coordinate_type, is_inside, neighbour, number, weigh};
use super::scale::{Scaled, scaled_axes};
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] =
    &[op("Resize", RESIZE_ATTRIBUTES, resize), op("Upsample", "mode scales", resize)];

const RESIZE_ATTRIBUTES: &str = "antialias axes coordinate_transformation_mode cubic_coeff_a \
    exclude_outside extrapolation_value keep_aspect_ratio_policy mode nearest_mode";

/// The attribute `coordinate_transformation_mode`.
#[derive(Clone, Copy, PartialEq)]
enum Mapping {
    HalfPixel,
    Symmetric,
    PyTorch,
    TensorFlow,
    Corners,
    Asymmetric,
    Crop,
}

const MAPPINGS: &[(&str, Mapping)] = &[
    ("half_pixel", Mapping::HalfPixel),
    ("half_pixel_symmetric", Mapping::Symmetric),
    ("pytorch_half_pixel", Mapping::PyTorch),
    ("tf_half_pixel_for_nn", Mapping::TensorFlow),
    ("align_corners", Mapping::Corners),
    ("asymmetric", Mapping::Asymmetric),
    ("tf_crop_and_resize", Mapping::Crop),
];

/// The attribute `nearest_mode`.
#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    HalfDown,
    HalfUp,
    Floor,
    Ceil,
    /// Before opset 11: down when enlarging, up when shrinking.
    Old,
}

const ROUNDINGS: &[(&str, Rounding)] = &[
    ("round_prefer_floor", Rounding::HalfDown),
    ("round_prefer_ceil", Rounding::HalfUp),
    ("floor", Rounding::Floor),
    ("ceil", Rounding::Ceil),
];

struct Resize<'a> {
    n: &'a Node<'a>,
    mapping: Mapping,
    /// The type of coordinates.
    real: ElementType,
    /// The starts, and then the ends, of the cropped region.
    region: Option<Value>,
}

fn resize(b: &mut Builder, n: &Node) -> Result<Value> {
    let mut x = n.input(0)?;
    let (ty, old) = (b.element(x), n.opset < 11);
    let cubic = Filter::Cubic(n.float("cubic_coeff_a", -0.75));
    let filters = [
        ("nearest", Filter::Nearest),
        ("linear", Filter::Linear),
        ("bilinear", Filter::Linear),
        ("cubic", cubic),
    ];
    let filter = n.choice("mode", &filters)?;
    let mapping = if old {
        Mapping::Asymmetric
    } else {
        n.choice("coordinate_transformation_mode", MAPPINGS)?
    };
    let rounding = if old { Rounding::Old } else { n.choice("nearest_mode", ROUNDINGS)? };
    let axes = Axes::or_all(b, n, n.sizes("axes"), b.rank(x))?.fixed().unwrap_or_default();
    let region =
        (mapping == Mapping::Crop).then(|| b.reshape(n.input(1)?, &[2.into(), axes.len().into()]));
    let resize = Resize { n, mapping, real: coordinate_type(ty), region: region.transpose()? };

    let mut axes = scaled_axes(b, n, &axes, resize.real)?;
    axes.retain(|axis| {
        axis.factor != Some(1) || matches!(mapping, Mapping::Crop | Mapping::TensorFlow)
    });
    let mut points = Vec::new();
    for axis in &axes {
        b.check(&axis.new.at_most(1), Relation::AtMost, &axis.old, "an empty axis cannot grow")?;
        let sources =
            b.map(std::slice::from_ref(&axis.new), |e, index| resize.source(e, axis, &index[0]))?;
        points.push(sources);
        x = match (filter, axis.factor) {
            (Filter::Nearest, Some(factor)) if repeats_evenly(mapping, rounding) => {
                repeat(b, x, axis.axis, factor)?
            }
            (Filter::Nearest, _) => nearest(b, x, axis, sources, rounding)?,
            _ => resize.blend(b, x, axis, sources, filter)?,
        };
    }
    if !ty.is_float() && b.element(x) != ty {
        x = b.elementwise([x], |e, [x]| e.round_even(x))?;
    }
    let x = b.cast(x, ty)?;
    if mapping != Mapping::Crop {
        return Ok(x);
    }
    b.map(&b.shape(x), |e, index| {
        let outside = e.literal(Literal::from_f64(ty, n.float("extrapolation_value", 0.0)));
        axes.iter().zip(points).fold(e.load(x, index), |pixel, (axis, sources)| {
            let source = e.load(sources, &index[axis.axis..=axis.axis]);
            let inside = is_inside(e, source, &axis.old);
            e.select(inside, pixel, outside)
        })
    })
}

/// Whether a whole factor just repeats each pixel.
fn repeats_evenly(mapping: Mapping, rounding: Rounding) -> bool {
    match rounding {
        Rounding::Floor | Rounding::Old => {
            matches!(mapping, Mapping::Asymmetric | Mapping::TensorFlow)
        }
        Rounding::HalfDown | Rounding::HalfUp => {
            matches!(mapping, Mapping::HalfPixel | Mapping::PyTorch)
        }
        Rounding::Ceil => false,
    }
}

/// `x` with each element repeated `count` times along `axis`.
pub fn repeat(b: &mut Builder, x: Value, axis: usize, count: impl Into<Size>) -> Result<Value> {
    let (mut shape, count) = (b.shape(x), count.into());
    if count == 1 {
        return Ok(x);
    }
    let split = [&shape[..=axis], std::slice::from_ref(&count), &shape[axis + 1..]].concat();
    let copies = b.rearrange(x, &split, |index| [&index[..=axis], &index[axis + 2..]].concat())?;
    shape[axis] = &shape[axis] * count;
    b.reshape(copies, &shape)
}

fn nearest(
    b: &mut Builder,
    x: Value,
    axis: &Scaled,
    sources: Value,
    rounding: Rounding,
) -> Result<Value> {
    let positions = b.elementwise([sources], |e, [x]| {
        let (grown, given) = axis.ratio(e);
        let position = match rounding {
            Rounding::HalfDown => formula!(e, ceil(sub(x, 0.5))),
            Rounding::HalfUp => formula!(e, floor(add(x, 0.5))),
            Rounding::Floor => e.apply(ScalarOp::Floor, &[x]),
            Rounding::Ceil => e.apply(ScalarOp::Ceil, &[x]),
            Rounding::Old => formula!(e, select(lt(grown, given), ceil(x), floor(x))),
        };
        e.cast(position, ElementType::I64)
    })?;
    b.map(&axis.shape_of(b, x), |e, index| {
        let position = e.load(positions, &index[axis.axis..=axis.axis]);
        load_along(e, x, index, axis.axis, position)
    })
}

impl Resize<'_> {
    /// The coordinate in the input of the output's pixel `position`.
    fn source(&self, e: &mut BodyBuilder, axis: &Scaled, position: &Size) -> Scalar {
        let [y, old, new] = [position, &axis.old, &axis.new].map(|size| number(e, size, self.real));
        let (grown, given) = axis.ratio(e);
        let centre = formula!(e, div(mul(add(y, 0.5), given), grown));
        let (last, steps) = (formula!(e, sub(old, 1.0)), formula!(e, max(sub(new, 1.0), 1.0)));
        match (self.mapping, self.region) {
            (_, Some(region)) => {
                let [start, end] =
                    [0, 1].map(|side| e.load(region, &[side.into(), axis.listed.into()]));
                let (start, end) = (e.cast(start, self.real), e.cast(end, self.real));
                let share = formula!(e, select(eq(new, 1.0), 0.5, y));
                formula!(
                    e,
                    add(mul(start, last), div(mul(mul(share, sub(end, start)), last), steps))
                )
            }
            (Mapping::Asymmetric, _) => formula!(e, div(mul(y, given), grown)),
            (Mapping::Corners, _) => formula!(e, div(mul(y, last), steps)),
            (Mapping::TensorFlow, _) => centre,
            (Mapping::PyTorch, _) => formula!(e, select(eq(new, 1.0), 0.0, sub(centre, 0.5))),
            (Mapping::Symmetric, _) => {
                let margin = formula!(e, mul(sub(old, div(mul(new, given), grown)), 0.5));
                formula!(e, add(margin, sub(centre, 0.5)))
            }
            _ => formula!(e, sub(centre, 0.5)),
        }
    }

    /// With `antialias`, shrinking stretches the filter over all the pixels that merge.
    fn blend(
        &self,
        b: &mut Builder,
        x: Value,
        axis: &Scaled,
        sources: Value,
        filter: Filter,
    ) -> Result<Value> {
        let (antialias, exclude) =
            (self.n.flag("antialias", false), self.n.flag("exclude_outside", false));
        let stretch = |e: &mut BodyBuilder| {
            let (grown, given) = axis.ratio(e);
            if antialias { formula!(e, max(div(given, grown), 1.0)) } else { e.number(given, 1.0) }
        };
        let mut taps = Size::from(filter.taps());
        if antialias {
            let reach = b.map(&[], |e, _| {
                let (stretch, (grown, _)) = (stretch(e), axis.ratio(e));
                let reach = formula!(e, ceil(mul(stretch, { filter.taps() as f64 / 2.0 })));
                let reach = formula!(e, select(lt(0.0, grown), reach, 0.0));
                e.cast(reach, ElementType::I64)
            })?;
            taps = b.extents(reach)?.remove(0) * 2;
        }
        let table = [axis.new.clone(), taps.clone()];
        let tables = b.structured(&table, &[], None, |e, index, _| {
            let (point, stretch) = (e.load(sources, &index[..1]), stretch(e));
            let pixel = neighbour(e, point, &index[1], &taps);
            let offset = formula!(e, div(sub(pixel, point), stretch));
            let (weight, inside) = (filter.weight(e, offset), is_inside(e, pixel, &axis.old));
            let weight = if exclude { formula!(e, select(inside, weight, 0.0)) } else { weight };
            vec![e.cast(pixel, ElementType::I64), weight]
        })?;
        let (pixels, mut weights, sum) = (tables[0], tables[1], Reduction::sum(self.real));
        if antialias || exclude {
            let totals = b.reduce(&table[..1], &table[1..], sum.clone(), |e, i, tap| {
                e.load(weights, &[i, tap].concat())
            })?;
            weights = b.map(&table, |e, index| {
                let (weight, total) = (e.load(weights, index), e.load(totals, &index[..1]));
                formula!(e, select(eq(total, 0.0), weight, div(weight, total)))
            })?;
        }
        b.reduce(&axis.shape_of(b, x), &table[1..], sum, |e, index, tap| {
            let entry = [&index[axis.axis..=axis.axis], tap].concat();
            let (position, weight) = (e.load(pixels, &entry), e.load(weights, &entry));
            let pixel = load_along(e, x, index, axis.axis, position);
            weigh(e, weight, pixel)
        })
    }
}
