//! Non-maximum suppression. Every class of every image takes its next box in the same trip.

use eyrie_graph::build::{Loop, Trip};
use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Reduction, Result, Scalar, ScalarOp, Size, Value,
    formula,
};

use super::gather::load_along;
use super::prefix::{non_zero_positions, offsets_of_non_zeros};
use super::sort::sort_key;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[op("NonMaxSuppression", "center_point_box", suppress)];

/// The states of a candidate.
const DROPPED: f64 = 0.0;
const KEPT: f64 = 1.0;
const PENDING: f64 = 2.0;

fn suppress(b: &mut Builder, n: &Node) -> Result<Value> {
    let [boxes, scores] = n.first()?;
    n.ensure(b.element(boxes).is_float(), "boxes must be of floats")?;
    let [images, classes, count] = n.shape(b, scores)?;
    let expected = [images.clone(), count.clone(), 4.into()];
    b.equate_all(&b.shape(boxes), &expected, "each score needs a box of four numbers")?;
    let limit = setting(b, n, 2)?.map(|limit| b.integers(limit)).transpose()?;
    let limit = limit.map_or(Size::ZERO, |limit| limit[0].at_least(0));
    let (overlap, least_score) = (setting(b, n, 3)?, setting(b, n, 4)?);

    let scores = b.reshape(scores, &[images * &classes, count])?;
    let candidates = candidates(b, scores, least_score)?;
    let corners = corners(b, n, boxes, candidates, &classes)?;
    let kept = keep_greedily(b, candidates, &corners, overlap, limit)?;

    let (chosen, width) = (offsets_of_non_zeros(b, kept)?, b.shape(kept).swap_remove(1));
    let candidates = b.reshape(candidates, &[b.ty(candidates).element_count()])?;
    b.map(&[b.ty(chosen).element_count(), 3.into()], |e, index| {
        let offset = e.load(chosen, &index[..1]);
        let [width, classes, column] = [&width, &classes, &index[1]].map(|size| e.index(size));
        let (row, own) = (e.div(offset, width), load_along(e, candidates, &index[..1], 0, offset));
        let (image, class) = (e.div(row, classes), e.rem(row, classes));
        formula!(e, select(eq(column, 0.0), image, select(eq(column, 1.0), class, own)))
    })
}

/// An optional scalar input. Exporters also leave one out by making it empty.
fn setting(b: &mut Builder, n: &Node, position: usize) -> Result<Option<Value>> {
    let given = n.optional(position)?.filter(|&value| b.ty(value).element_count() != 0);
    given.map(|value| b.reshape(value, &[])).transpose()
}

/// For each row of `scores`, the boxes that score above `least`, the best first, and then -1.
fn candidates(b: &mut Builder, scores: Value, least: Option<Value>) -> Result<Value> {
    let boxes = match least {
        Some(least) => {
            let passes = b.elementwise([scores, least], |e, [score, least]| e.lt(least, score))?;
            non_zero_positions(b, passes)?
        }
        None => b.map(&b.shape(scores), |e, index| e.index(&index[1]))?,
    };
    let keys = b.map(&b.shape(boxes), |e, index| {
        let own = e.load(boxes, index);
        let score = load_along(e, scores, index, 1, own);
        let key = sort_key(e, score);
        e.not(key)
    })?;
    Ok(b.sort(&[keys, boxes], 1, |e, a, b| e.lt(a[0], b[0]))?[1])
}

/// Each candidate's low ends on the two axes, and then its high ends.
fn corners(
    b: &mut Builder,
    n: &Node,
    boxes: Value,
    candidates: Value,
    classes: &Size,
) -> Result<Vec<Value>> {
    b.structured(&b.shape(candidates), &[], None, |e, index, _| {
        let (own, image) = (e.load(candidates, index), index[0].floor_div(classes));
        let numbers = [0, 1, 2, 3].map(|k| {
            let number = load_along(e, boxes, &[image.clone(), Size::ZERO, k.into()], 1, own);
            e.widen(number)
        });
        let [first, second] = [0, 1].map(|axis| {
            let (x, y) = (numbers[axis], numbers[axis + 2]);
            match n.flag("center_point_box", false) {
                true => [formula!(e, sub(x, mul(y, 0.5))), formula!(e, add(x, mul(y, 0.5)))],
                false => [e.min(x, y), e.max(x, y)],
            }
        });
        vec![first[0], second[0], first[1], second[1]]
    })
}

/// Whether each candidate is kept. A trip keeps the first that is pending in each row, and drops
/// those that overlap it by more than `overlap`.
fn keep_greedily(
    b: &mut Builder,
    candidates: Value,
    corners: &[Value],
    overlap: Option<Value>,
    limit: Size,
) -> Result<Value> {
    let shape = b.shape(candidates);
    let states = b.elementwise([candidates], |e, [own]| {
        let state = formula!(e, mul(min(add(own, 1.0), 1.0), PENDING));
        e.cast(state, ElementType::I32)
    })?;
    let (next, remains) = first_pending(b, states)?;
    let initial = vec![states, next];
    let start = Loop { limit: Some(limit), condition: Some(remains), initial, ..Loop::default() };
    let states = b.repeat(&start, |b, _, carried| {
        let states = b.map(&shape, |e, index| {
            let (state, next) = (e.load(carried[0], index), e.load(carried[1], &index[..1]));
            let own = [0, 1, 2, 3].map(|k| e.load(corners[k], index));
            let best = [0, 1, 2, 3].map(|k| load_along(e, corners[k], index, 1, next));
            let most = overlap.map(|most| e.load(most, &[]));
            let most = most.unwrap_or_else(|| e.number(own[0], 0.0));
            let (most, position) = (e.cast(most, e.ty(own[0])), e.index(&index[1]));
            let overlaps = overlaps(e, own, best, most);
            let state = formula!(e, select(and(overlaps, eq(state, PENDING)), DROPPED, state));
            formula!(e, select(eq(position, next), KEPT, state))
        })?;
        let (next, remains) = first_pending(b, states)?;
        Ok(Trip { carried: vec![states, next], condition: Some(remains), ..Trip::default() })
    })?[0];
    b.elementwise([states], |e, [state]| formula!(e, eq(state, KEPT)))
}

/// The position of each row's first pending candidate, or one beyond it; and whether any has one.
fn first_pending(b: &mut Builder, states: Value) -> Result<(Value, Size)> {
    let (shape, least) = (b.shape(states), Reduction::min(ElementType::I64));
    let none = least.init[0];
    let next = b.reduce(&shape[..1], &shape[1..], least, |e, row, column| {
        let state = e.load(states, &[row, column].concat());
        let (position, none) = (e.index(&column[0]), e.literal(none));
        formula!(e, select(eq(state, PENDING), position, none))
    })?;
    let any = Reduction::by(ScalarOp::Or, Literal::zero(ElementType::Bool));
    let remains = b.reduce(&[], &shape[..1], any, |e, _, row| {
        let (next, none) = (e.load(next, row), e.literal(none));
        e.ne(next, none)
    })?;
    Ok((next, b.condition(remains)?))
}

/// Whether two boxes meet, and their intersection over their union is more than `most`.
fn overlaps(e: &mut BodyBuilder, a: [Scalar; 4], b: [Scalar; 4], most: Scalar) -> Scalar {
    let both = [e.max(a[0], b[0]), e.max(a[1], b[1]), e.min(a[2], b[2]), e.min(a[3], b[3])];
    let [a, b, both] = [a, b, both].map(|[top, left, bottom, right]| {
        formula!(e, mul(max(sub(bottom, top), 0.0), max(sub(right, left), 0.0)))
    });
    formula!(e, and(lt(0.0, both), lt(most, div(both, sub(add(a, b), both)))))
}
