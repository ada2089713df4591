//! Padding and cropping, as index maps.

use eyrie_graph::limits::MOST_AXES;
use eyrie_graph::{Builder, Literal, Relation, Result, Size, Value};

use super::axes::Axes;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] =
    &[op("Pad", "mode pads value", pad), op("CenterCropPad", "axes", center_crop_pad)];

/// The position in `0..size` that stands in for one that is at most `reach` outside.
type Fold = fn(position: Size, size: &Size, reach: &Size) -> Size;

fn edge(position: Size, size: &Size, _: &Size) -> Size {
    position.at_least(0).at_most(size - 1)
}

fn wrap(position: Size, size: &Size, _: &Size) -> Size {
    position.modulo(size)
}

fn reflect(position: Size, size: &Size, reach: &Size) -> Size {
    let period = size * 2 - 2;
    let phase = match reach.is_below(size) {
        true => position.at_least(-&position),
        false => position.modulo(period.at_least(1)),
    };
    phase.at_most(period - &phase)
}

/// A negative pad crops, and it is the cropped tensor that is repeated or reflected.
fn pad(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, value) = (n.input(0)?, n.scalar(b, 2)?);
    let (ty, rank) = (b.element(x), b.rank(x));
    let modes: [(_, Option<Fold>); 4] = [
        ("constant", None),
        ("edge", Some(edge)),
        ("reflect", Some(reflect)),
        ("wrap", Some(wrap)),
    ];
    let pads = n.list_of(2 * MOST_AXES, b, 1, "pads")?.ok_or_else(|| n.missing("pads"))?;
    let axes = n.list(b, 3, "axes").and_then(|list| Axes::or_all(b, n, list, rank))?;
    n.ensure(pads.len() == 2 * axes.len(), "there must be two pads for each axis")?;
    let (befores, afters) = pads.split_at(axes.len());
    let ends = axes.spread(b, befores)?.into_iter().zip(axes.spread(b, afters)?);
    let (input, ends): (_, Vec<[Size; 2]>) = (b.shape(x), ends.map(Into::into).collect());
    let shape: Vec<_> = input.iter().zip(&ends).map(|(size, [l, r])| size + l + r).collect();
    shape.iter().try_for_each(|size| b.check_extent(size))?;

    let Some(fold) = n.choice("mode", &modes)? else {
        return b.map(&shape, |e, index| {
            let source: Vec<_> =
                index.iter().zip(&ends).map(|(i, [before, _])| i - before).collect();
            let fill = match value {
                Some(value) => e.load(value, &[]),
                None => e.literal(Literal::from_f64(ty, n.float("value", 0.0))),
            };
            let fill = e.cast(fill, ty);
            e.load_padded(x, &source, fill)
        });
    };
    let kept = |axis: usize| &input[axis] + ends[axis][0].at_most(0) + ends[axis][1].at_most(0);
    let is_padded = |axis: usize| !ends[axis].iter().all(|end| end.is_at_most(0));
    for axis in (0..rank).filter(|&axis| is_padded(axis)) {
        let message = "there must be an element to pad with";
        b.check(&shape[axis].at_most(1), Relation::AtMost, &kept(axis), message)?;
    }
    b.rearrange(x, &shape, |index| {
        let source = |(axis, [before, after]): (usize, &[Size; 2])| match is_padded(axis) {
            true => {
                let position = &index[axis] - before.at_least(0);
                fold(position, &kept(axis), &before.at_least(after)) - before.at_most(0)
            }
            false => &index[axis] - before,
        };
        ends.iter().enumerate().map(source).collect()
    })
}

/// An odd difference leaves the extra element at the end.
fn center_crop_pad(b: &mut Builder, n: &Node) -> Result<Value> {
    let [x, sizes] = n.first()?;
    let (sizes, input) = (n.extents(b, sizes)?, b.shape(x));
    let axes = Axes::or_all(b, n, n.sizes("axes"), input.len())?;
    n.ensure(sizes.len() == axes.len(), "there must be one size for each axis")?;
    let shape: Vec<_> =
        (0..input.len()).map(|axis| axes.pick(axis, &sizes, &input[axis])).collect();
    let zero = Literal::zero(b.element(x));
    b.map(&shape, |e, index| {
        let margin = |larger: &Size, smaller| (larger - smaller).at_least(0).floor_div(2);
        let source = index.iter().zip(input.iter().zip(&shape));
        let source: Vec<_> =
            source.map(|(i, (old, new))| i + margin(old, new) - margin(new, old)).collect();
        let zero = e.literal(zero);
        e.load_padded(x, &source, zero)
    })
}
