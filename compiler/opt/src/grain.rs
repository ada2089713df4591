//! Stores the small operands of an operation so that they run with the grain of its main one.

use eyrie_graph::{Load, Scalar, Size, Structured};

use crate::copies::{store, used_axes};
use crate::layout::{LONG, main_strides, sort_by_stride};
use crate::rewrite::Rewriter;

/// An operand is stretched only if it stays this many times smaller than the iteration space.
const LEAST_REUSE: i64 = 16;

/// The loads of `op` that are better made from a copy, each with its replacement.
pub fn align_operands(rewriter: &mut Rewriter, op: &Structured) -> Vec<(Scalar, Load)> {
    let stretched = stretch_over_short_rows(rewriter, op);
    if stretched.is_empty() { transpose_constants(rewriter, op) } else { stretched }
}

/// Where the last axis does not fill vectors, repeats what is the same along it, such as the mean
/// of a group of channels. The last two axes then run as one.
fn stretch_over_short_rows(rewriter: &mut Rewriter, op: &Structured) -> Vec<(Scalar, Load)> {
    let [.., outer, inner] = &op.parallel[..] else { return Vec::new() };
    let (extents, last) = (op.extents(), op.parallel.len() - 1);
    if inner.as_const().is_none_or(|n| n >= 4 * LONG || n % LONG == 0) || outer.as_const().is_none()
    {
        return Vec::new();
    }
    let mut copies = Vec::new();
    for (scalar, load) in op.body.nodes.keys().filter_map(|s| Some((s, op.body.load(s)?))) {
        let offset = load.offset(rewriter.values).recombine();
        let is_plain = load.guard.is_none() && !offset.uses_data();
        if is_plain
            && offset.stride(last).is_some_and(|step| offset.stride(last - 1) == Some(step * inner))
        {
            continue;
        }
        let mut order = used_axes(op, scalar);
        order.retain(|&axis| axis + 1 < last || axis > last);
        order.extend([last - 1, last]);
        let count = Size::product(order.iter().map(|&axis| &extents[axis])).estimate();
        if !is_plain || count.saturating_mul(LEAST_REUSE) > op.points() {
            return Vec::new();
        }
        copies.push((scalar, order));
    }
    copies
        .into_iter()
        .map(|(scalar, order)| (scalar, store(rewriter, op, scalar, &order)))
        .collect()
}

/// Stores each constant that `op` reads across the grain in the order of its main operand.
fn transpose_constants(rewriter: &mut Rewriter, op: &Structured) -> Vec<(Scalar, Load)> {
    let (extents, parallel) = (op.extents(), Vec::from_iter(0..op.parallel.len()));
    let Some(strides) = main_strides(rewriter, &op.body, &extents, &parallel) else {
        return Vec::new();
    };
    let transposed = op.body.nodes.keys().filter_map(|scalar| {
        let load = op.body.load(scalar).filter(|load| rewriter.is_constant(load.tensor))?;
        let (offset, mut order) = (load.offset(rewriter.values), used_axes(op, scalar));
        sort_by_stride(&mut order, &strides);
        let count = Size::product(order.iter().map(|&axis| &extents[axis]));
        let same_size = count.is_at_most(rewriter.values[load.tensor].element_count());
        let is_plain = load.guard.is_none() && !offset.uses_data() && count.as_const().is_some();
        let is_across = offset.stride(*order.last()?) != Some(Size::ONE);
        (is_plain && same_size && is_across).then(|| (scalar, store(rewriter, op, scalar, &order)))
    });
    transposed.collect()
}
