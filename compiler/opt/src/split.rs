//! Divides a long reduction with few results into parts, which workgroups can share.
//!
//! The parts depend only on sizes, so the result is the same for any number of threads.

use eyrie_graph::size::axes;
use eyrie_graph::{BodyBuilder, Contraction, Function, Node, Size, Structured, Value};

use crate::layout::{LONG, main_strides, reindex};
use crate::operands::is_worth_packing;
use crate::rewrite::{Rewriter, rewrite};
use crate::views::Through;

/// The elements that a part reads.
const PART: i64 = 1 << 14;
/// With fewer steps than this in a part, there would be too many partial results.
const SHORTEST_PART: i64 = 128;
/// So many runs of neighbouring results keep any machine busy.
const ENOUGH_RUNS: i64 = 64;
/// Results that are neighbours in memory are computed in runs of about this length.
const RUN: i64 = 64;

pub fn split_reductions(function: &mut Function) {
    rewrite(function, Through::Views, |rewriter, op| {
        let is_free = op.reduction.as_ref().is_some_and(|reduction| reduction.reorder)
            && !op.reduced.is_empty()
            && rewriter.source.pin().is_none()
            && !rewriter.reads_only_constants(&op.body)
            && Contraction::of(&op).is_none_or(|it| !is_worth_packing(rewriter, &op, &it));
        match is_free {
            true => by_channel(rewriter, op),
            false => rewriter.structured(op),
        }
    });
}

/// Where each result takes a few neighbours from every row, as a group norm does of its channels,
/// first reduces each of those on its own. That reads memory straight through.
fn by_channel(rewriter: &mut Rewriter, op: Structured) -> Vec<Value> {
    let (extents, rank) = (op.extents(), op.parallel.len());
    let (inner, outer) = op.reduced.split_last().expect("the operation reduces");
    let is_grouped = |strides: Vec<f64>| {
        let width = inner.as_usize().filter(|&width| width as i64 <= 2 * RUN);
        strides[extents.len() - 1] == 1.0
            && width.is_some_and(|n| strides[..rank].last() == Some(&(n as f64)))
    };
    if Size::product(outer).estimate() < LONG
        || !main_strides(rewriter, &op.body, &extents, &Vec::from_iter(0..extents.len()))
            .is_some_and(is_grouped)
    {
        return in_parts(rewriter, op);
    }
    let extents = [&op.parallel[..], std::slice::from_ref(inner), outer].concat();
    let mut position = axes(&extents);
    position[rank..].rotate_left(1);
    let channels = reindex(rewriter, &op, &extents, rank + 1, &position);
    let channels = in_parts(rewriter, channels);
    total(rewriter, &op, &channels, rank)
}

/// Cuts the outermost reduced axis into parts of one length, and a rest.
fn in_parts(rewriter: &mut Rewriter, op: Structured) -> Vec<Value> {
    let Some(length) = part_length(rewriter, &op) else { return rewriter.structured(op) };
    let rank = op.parallel.len();
    let (count, rest) = op.reduced[0].div_mod(&length.into());

    let mut extents = [std::slice::from_ref(&count), &op.extents()].concat();
    extents[rank + 1] = length.into();
    let parts = if length == 1 && op.reduced.len() > 1 {
        // One position on this axis may be long enough to divide again.
        extents.remove(rank + 1);
        let mut position = axes(&extents);
        position[..=rank].rotate_left(1);
        in_parts(rewriter, reindex(rewriter, &op, &extents, rank + 1, &position))
    } else {
        let mut position = axes(&extents);
        let part = position.remove(0);
        position[rank] = &position[rank] + part * length;
        rewriter.structured(reindex(rewriter, &op, &extents, rank + 1, &position))
    };
    let most = total(rewriter, &op, &parts, 0);
    if rest == 0 {
        return most;
    }

    let mut extents = op.extents();
    extents[rank] = rest;
    let mut position = axes(&extents);
    position[rank] = &position[rank] + count * length;
    let rest = rewriter.structured(reindex(rewriter, &op, &extents, rank, &position));

    let (mut e, index) = (BodyBuilder::new(rewriter.values), axes(&op.parallel));
    let (combiner, both) = (&op.reduction.expect("it reduces").combiner, [most, rest].concat());
    let results = e.inline(combiner, &[], &mut |e, node, ty| match node {
        Node::Argument(n) => e.load(both[n], &index),
        _ => e.push(node, ty),
    });
    let body = e.finish(&results);
    rewriter.structured(Structured {
        parallel: op.parallel,
        reduced: Vec::new(),
        body,
        reduction: None,
    })
}

/// How much of the outermost reduced axis a part takes, if `op` is worth dividing.
fn part_length(rewriter: &Rewriter, op: &Structured) -> Option<i64> {
    let (extents, rank) = (op.extents(), op.parallel.len());
    let strides = main_strides(rewriter, &op.body, &extents, &Vec::from_iter(0..extents.len()))?;
    let is_across = strides[..rank].last() == Some(&1.0);
    let results = Size::cautious_count(&op.parallel).max(1);
    let (runs, width) = if is_across { (results / RUN, results) } else { (results, 1) };
    let steps = (PART / width).max(SHORTEST_PART);
    // An unknown length may be far more than its estimate.
    let whole = Size::product(&op.reduced);
    let is_long = whole.estimate() >= steps && whole.upper_bound() >= 2 * steps;
    let length = (steps / Size::product(&op.reduced[1..]).estimate().max(1)).max(1);
    let divisor =
        (length / 2 + 1..=length).rfind(|&length| op.reduced[0].exact_div(length).is_some());
    (runs < ENOUGH_RUNS && is_long).then_some(divisor.unwrap_or(length))
}

/// The results of `op`, from `partial` ones that have a further `axis`.
fn total(rewriter: &mut Rewriter, op: &Structured, partial: &[Value], axis: usize) -> Vec<Value> {
    let reduced = vec![rewriter.values[partial[0]].shape[axis].clone()];
    let mut index = axes(&[&op.parallel[..], &reduced].concat());
    index[axis..].rotate_right(1);
    let mut e = BodyBuilder::new(rewriter.values);
    let results: Vec<_> = partial.iter().map(|&tensor| e.load(tensor, &index)).collect();
    rewriter.structured(Structured { reduced, body: e.finish(&results), ..op.clone() })
}
