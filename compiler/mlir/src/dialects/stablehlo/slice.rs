//! Takes a box out of a tensor, replaces one, or pads the whole.

use eyrie_graph::build::Stride;
use eyrie_graph::formula;

use super::axes::{numbers, operand_numbers};
use super::window::{Padding, load_padded};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("stablehlo.slice", Custom(parse_slice), |n| {
        slice(n, |n, k, rank| numbers(n, RANGES[k], rank, None))
    }),
    Entry::tensor("stablehlo.real_dynamic_slice", PLAIN, |n| {
        slice(n, |n, k, rank| operand_numbers(n, 1 + k, rank))
    }),
    Entry::tensor("stablehlo.dynamic_slice", DYNAMIC_SLICE, dynamic_slice),
    Entry::tensor("stablehlo.dynamic_update_slice", PLAIN, dynamic_update_slice),
    Entry::tensor("stablehlo.pad", PAD, |n| {
        pad(n, |n, k, rank| numbers(n, AMOUNTS[k], rank, None))
    }),
    Entry::tensor("stablehlo.dynamic_pad", PLAIN, |n| {
        pad(n, |n, k, rank| operand_numbers(n, 2 + k, rank))
    }),
];

const RANGES: [&str; 3] = ["start_indices", "limit_indices", "strides"];
const AMOUNTS: [&str; 3] = ["edge_padding_low", "edge_padding_high", "interior_padding"];

const DYNAMIC_SLICE: Syntax = Format("%* , sizes = $slice_sizes <attrs> : <signature>");
const PAD: Syntax = Format(
    "% , % , low = $edge_padding_low , high = $edge_padding_high , interior = $interior_padding
     <attrs> : <signature>",
);

/// Gives one of an operation's three lists, with a number for each of so many axes.
type Lists = fn(&mut Node, usize, usize) -> Result<Vec<Size>>;

/// `%x [0:8, 1:7:2]`
fn parse_slice(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "%")?;
    let ranges = p.list("[", "]", |p| {
        let start: i64 = p.integer()?;
        p.expect(":")?;
        Ok([start, p.integer()?, if p.eat(":") { p.integer()? } else { 1 }])
    })?;
    for (k, name) in RANGES.into_iter().enumerate() {
        let list = Vec::from_iter(ranges.iter().map(|range| range[k]));
        op.attributes.insert(name.into(), list.into());
    }
    p.format(op, "<attrs> : <signature>")
}

fn slice(n: &mut Node, lists: Lists) -> Result<Array> {
    let x = n.array(0)?;
    let (shape, rank) = (n.shape(x), n.rank(x));
    let (starts, limits, steps) = (lists(n, 0, rank)?, lists(n, 1, rank)?, lists(n, 2, rank)?);
    let mut strides = Vec::new();
    for (((start, limit), step), size) in starts.into_iter().zip(limits).zip(steps).zip(shape) {
        n.b.check_nonnegative(&start, "a slice cannot start before its operand")?;
        n.b.check(&start, Relation::AtMost, &limit, "a slice cannot start after its limit")?;
        n.b.check(&limit, Relation::AtMost, &size, "a slice cannot end after its operand")?;
        n.b.check(&Size::ONE, Relation::AtMost, &step, "a stride must be positive")?;
        strides.push(Stride { count: (limit - &start).ceil_div(step.at_least(1)), start, step });
    }
    x.try_map(|part| n.b.slice(part, &strides))
}

/// Where a box starts on one axis. It is moved so that it fits.
enum Start {
    Known(Size),
    Read { scalar: Value, choices: Size },
}

impl Start {
    /// From the operands that follow `first`, for a box of `sizes` in `shape`.
    fn all(n: &mut Node, first: usize, shape: &[Size], sizes: &[Size]) -> Result<Vec<Start>> {
        n.ensure(n.operand_count() == first + shape.len(), "each axis must have one start")?;
        n.ensure(sizes.len() == shape.len(), "the slice must have the operand's rank")?;
        let start = |(axis, (whole, size)): (usize, (&Size, &Size))| {
            n.b.check_extent(size)?;
            n.b.check(size, Relation::AtMost, whole, "the slice must fit in the operand")?;
            let (scalar, last) = (n.real(first + axis)?, whole - size);
            let is_index = n.b.rank(scalar) == 0 && n.b.element(scalar).is_integer();
            n.ensure(is_index, "a start must be one integer")?;
            Ok(match n.b.known(scalar) {
                _ if last == 0 => Start::Known(Size::ZERO),
                Some(known) => Start::Known(known[0].at_most(last).at_least(0)),
                None => Start::Read { scalar, choices: last + 1 },
            })
        };
        shape.iter().zip(sizes).enumerate().map(start).collect()
    }

    fn position(&self, e: &mut BodyBuilder) -> Size {
        match self {
            Start::Known(position) => position.clone(),
            Start::Read { scalar, choices } => {
                let start = load_index(e, *scalar, &[]);
                e.clamped_index(start, choices)
            }
        }
    }
}

/// An element of `indices` as an `i64`. An unsigned one that is too large stays large.
pub fn load_index(e: &mut BodyBuilder, indices: Value, index: &[Size]) -> Scalar {
    let mut x = e.load(indices, index);
    if e.ty(x) == ElementType::U64 {
        x = formula!(e, min(x, { (1u64 << 62) as f64 }));
    }
    e.cast(x, ElementType::I64)
}

fn dynamic_slice(n: &mut Node) -> Result<Array> {
    let x = n.array(0)?;
    let sizes = numbers(n, "slice_sizes", n.rank(x), None)?;
    let starts = Start::all(n, 1, &n.shape(x), &sizes)?;
    n.map(&sizes, |p, index| {
        let source = Vec::from_iter(index.iter().zip(&starts).map(|(i, at)| i + at.position(p)));
        Ok(p.read(x, &source))
    })
}

fn dynamic_update_slice(n: &mut Node) -> Result<Array> {
    let (x, update) = (n.array(0)?, n.array(1)?);
    let (shape, is_alike) = (n.shape(x), n.b.element(x.first()) == n.b.element(update.first()));
    n.ensure(is_alike, "the update must have the operand's element type")?;
    let starts = Start::all(n, 2, &shape, &n.shape(update))?;
    Array::zip(n.b, &[x, update], |b, parts| {
        b.map(&shape, |e, index| {
            let within =
                Vec::from_iter(index.iter().zip(&starts).map(|(i, at)| i - at.position(e)));
            let old = e.load(parts[0], index);
            e.load_padded(parts[1], &within, old)
        })
    })
}

fn pad(n: &mut Node, lists: Lists) -> Result<Array> {
    let (x, fill) = (n.array(0)?, n.array(1)?);
    let is_alike = n.rank(fill) == 0 && n.b.element(x.first()) == n.b.element(fill.first());
    n.ensure(is_alike, "the padding must be one element of the operand's type")?;
    let rank = n.rank(x);
    let (lows, highs, gaps) = (lists(n, 0, rank)?, lists(n, 1, rank)?, lists(n, 2, rank)?);
    let (mut paddings, mut shape) = (Vec::new(), Vec::new());
    for (((low, high), gap), size) in lows.into_iter().zip(highs).zip(gaps).zip(n.shape(x)) {
        n.b.check_nonnegative(&gap, "interior padding cannot be negative")?;
        let padding = Padding { low, high, dilation: gap.at_least(0) + 1 };
        shape.push(padding.length(&size));
        paddings.push(padding);
    }
    shape.iter().try_for_each(|size| n.b.check_extent(size))?;
    Array::zip(n.b, &[x, fill], |b, parts| {
        b.map(&shape, |e, index| {
            let fill = e.load(parts[1], &[]);
            load_padded(e, parts[0], &paddings, index, fill)
        })
    })
}
