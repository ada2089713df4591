//! Taking tensors apart and putting them together.

use eyrie_graph::build::{Flag, Stride};
use eyrie_graph::limits::MOST_AXES;
use eyrie_graph::{Builder, Relation, Result, Size, Value};

use super::axes::{Axes, from_end};
use super::{Operator, multi, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Slice", "starts ends axes", slice),
    op("Concat", "axis", concat),
    multi("Split", "axis split num_outputs", split),
];

fn slice(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let starts = n.list(b, 1, "starts")?.ok_or_else(|| n.missing("starts"))?;
    let ends = n.list(b, 2, "ends")?.ok_or_else(|| n.missing("ends"))?;
    let axes = match n.list(b, 3, "axes")? {
        Some(list) => Axes::new(b, n, &list, b.rank(x))?,
        None => Axes::leading(starts.len(), b.rank(x)),
    };
    let steps = n.list(b, 4, "steps")?.unwrap_or_else(|| vec![Size::ONE; starts.len()]);
    let agree = [starts.len(), ends.len(), steps.len()] == [axes.len(); 3];
    n.ensure(agree, "there must be a start, an end and a step for each sliced axis")?;
    for step in &steps {
        b.check(&Size::ONE, Relation::AtMost, &step.at_least(-step), "a step cannot be 0")?;
    }
    let stride = |(axis, size): (usize, &Size)| {
        let each = (0..axes.len()).map(|k| clamped(&starts[k], &ends[k], &steps[k], size));
        let (firsts, counts): (Vec<_>, Vec<_>) = each.unzip();
        let count = axes.pick(axis, &counts, size).at_least(0);
        Stride { start: axes.pick(axis, &firsts, 0), step: axes.pick(axis, &steps, 1), count }
    };
    let strides: Vec<_> = b.shape(x).iter().enumerate().map(stride).collect();
    b.slice(x, &strides)
}

/// The first position and the length of `start:end:step`, as Python cuts it to `size`.
fn clamped(start: &Size, end: &Size, step: &Size, size: &Size) -> (Size, Size) {
    let (start, end) = (from_end(start, size), from_end(end, size));
    let (first, stop) = (start.at_least(0), end.at_most(size));
    let (backward, last) = (Flag::less(step, 0), first.at_most(size - 1));
    let span = backward.select(&last - end.at_least(-1), (&stop - start).at_most(stop));
    (backward.select(last, first), span.at_least(0).ceil_div(step.at_least(-step)))
}

fn concat(b: &mut Builder, n: &Node) -> Result<Value> {
    let axis = if n.opset < 4 { n.int("axis").unwrap_or(1) } else { n.required("axis")? };
    b.concat(&n.all()?, n.axis_of(axis, b.rank(n.input(0)?))?)
}

fn split(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let (x, count) = (n.input(0)?, n.outputs.len());
    let axis = n.axis(0, b.rank(x))?;
    let lengths = n
        .list_of(count.max(2 * MOST_AXES), b, 1, "split")?
        .filter(|lengths| !lengths.is_empty())
        .unwrap_or_else(|| {
            // Parts are equal, but that from opset 18 the last may be shorter.
            let size = &b.ty(x).shape[axis];
            let mut lengths = vec![size.ceil_div(count); count];
            if let Some(last) = lengths.last_mut().filter(|_| n.opset >= 18) {
                *last = size - &*last * (count - 1);
            }
            lengths
        });
    let agree = lengths.len() == count && n.int("num_outputs").is_none_or(|n| n == count as i64);
    n.ensure(agree, "there must be one output for each part")?;
    split_into(b, x, axis, &lengths)
}

/// The consecutive parts of `x` that have these lengths along `axis`.
pub fn split_into(b: &mut Builder, x: Value, axis: usize, lengths: &[Size]) -> Result<Vec<Value>> {
    let (total, size) = (lengths.iter().cloned().sum(), b.ty(x).shape[axis].clone());
    b.check(&total, Relation::Equal, &size, "the parts must add up to the whole")?;
    let (mut parts, mut start) = (Vec::new(), Size::ZERO);
    for length in lengths {
        b.check_extent(length)?;
        parts.push(b.slice_axis(x, axis, Stride::run(&start, length))?);
        start = start + length;
    }
    Ok(parts)
}
