//! Random branches and loops, and sizes that are read from data or checked.

use eyrie_graph::ElementType::{Bool, I64};
use eyrie_graph::build::{Loop, Stride, Trip};
use eyrie_graph::{Literal, Reduction, Relation, Result, ScalarOp, Size, Type, Value, formula};

use super::case::{Arithmetic, Case, MOST_TRIPS, ON_PURPOSE};
use super::data::Data;
use super::movement::{any_axis, refill};
use super::{any_steps, chain, elementwise};

const DEEPEST: usize = 2;

/// Some steps from `x`, and then a tensor of its type again.
fn detour(case: &mut Case, x: Value) -> Result<Value> {
    let (ty, steps) = (case.builder.ty(x).clone(), any_steps(case.arithmetic));
    let y = match case.one_in(2) {
        true => chain(case, x, 2, &[&[elementwise::unary, elementwise::binary]])?,
        false => chain(case, x, 2, steps)?,
    };
    refill(case, y, &ty)
}

/// A condition on a size of `x`, on its elements, or on an input.
fn condition(case: &mut Case, x: Value) -> Result<Size> {
    let shape = case.builder.shape(x);
    let flag = match case.random.u8(..3) {
        0 if !shape.is_empty() => return Ok(case.pick(&shape).modulo(case.pick(&[2, 3]))),
        1 if case.arithmetic == Arithmetic::Exact => {
            let parity = Reduction::by(ScalarOp::Xor, Literal::zero(Bool));
            case.builder.reduce(&[], &shape, parity, |e, _, within| {
                let element = e.load(x, within);
                formula!(e, lt(element, 1.0))
            })?
        }
        _ => case.input(Bool, &[], Data::Small),
    };
    case.builder.condition(flag)
}

/// Mixes into `y` the slice of `x` at `length - 1`. Only a branch or a loop makes sure of that one.
fn with_slice(case: &mut Case, y: Value, x: Value, axis: usize, length: &Size) -> Result<Value> {
    let slice = case.builder.slice_axis(x, axis, Stride::run(length - 1, 1))?;
    let slice = elementwise::unary(case, slice)?;
    case.builder.elementwise([y, slice], |e, [y, slice]| e.max(y, slice))
}

/// Sometimes, a part of the length of an axis that may well be nothing.
fn some_length(case: &mut Case, size: &Size) -> Option<Size> {
    let length = (size - case.pick(&[0, 3, 16])).at_least(0);
    (case.one_in(3) && length != 0).then_some(length)
}

/// Two arms, whose results may differ in size.
pub fn branch(case: &mut Case, x: Value) -> Result<Value> {
    if case.depth() >= DEEPEST {
        return Ok(x);
    }
    let (x, shape, axis) = any_axis(case, x)?;
    let length = some_length(case, &shape[axis]);
    let condition = length.clone().map_or_else(|| condition(case, x), Ok)?;
    let results = case.around(|builder, case| {
        builder.branch(&condition, |builder, holds| {
            case.inside(builder, |case| {
                let mut y = detour(case, x)?;
                if let Some(length) = length.as_ref().filter(|_| holds) {
                    y = with_slice(case, y, x, axis, length)?;
                }
                if case.one_in(3) {
                    y = case.builder.slice_axis(
                        y,
                        axis,
                        Stride::run(0, shape[axis].floor_div(2)),
                    )?;
                }
                let other = if case.one_in(2) { x } else { detour(case, x)? };
                Ok(vec![y, other])
            })
        })
    })?;
    case.estimate(&case.builder.shape(results[0])[axis], case.largest(&shape[axis]));
    case.earlier.push(results[1]);
    Ok(results[0])
}

/// What a loop does with the tensor that it carries.
#[derive(Clone, Copy, PartialEq)]
enum Carrying {
    Changes,
    /// Changes places with a second one.
    Swaps,
    /// Adds rows to it.
    Grows,
    /// Overwrites the row of each trip.
    Fills,
}

/// A loop of a few trips or none, which may stop early, and may stack a value from each trip.
pub fn repeat(case: &mut Case, x: Value) -> Result<Value> {
    use Carrying::*;
    if case.depth() >= DEEPEST {
        return Ok(x);
    }
    let (x, shape, axis) = any_axis(case, x)?;
    let carrying = case.pick(&[Changes, Changes, Swaps, Grows, Fills]);
    let length = some_length(case, &shape[axis]);
    let limit = match &length {
        Some(length) => length.at_most(MOST_TRIPS),
        None if carrying == Fills && case.largest(&shape[0]) <= 4 * MOST_TRIPS => shape[0].clone(),
        None => case.size(0..=MOST_TRIPS as usize),
    };
    let (stops, stacks) = (case.one_in(4), case.one_in(3));
    let start = Loop {
        limit: Some(limit),
        condition: if case.one_in(5) { Some(condition(case, x)?) } else { None },
        initial: vec![x, detour(case, x)?],
        growing: Vec::new(),
    };
    // The body is built again until its sizes settle, and must then draw the same steps.
    let (random, rows) = (case.random.fork(), case.largest(&shape[0]));
    let results = case.around(|builder, case| {
        builder.repeat(&start, |builder, trip, carried| {
            case.inside(builder, |case| {
                case.random = random.clone();
                case.estimate(&case.builder.shape(carried[0])[0], rows + 2 * MOST_TRIPS);
                case.earlier.extend([x, carried[1]]);
                let mut next = carry(case, carrying, trip, x, carried)?;
                if let Some(length) = &length {
                    next[1] = with_slice(case, next[1], x, axis, length)?;
                }
                let stacked = if stacks { vec![detour(case, carried[1])?] } else { Vec::new() };
                let condition = if stops { Some(condition(case, next[0])?) } else { None };
                Ok(Trip { carried: next.to_vec(), stacked, condition })
            })
        })
    })?;
    case.estimate(&case.builder.shape(results[0])[0], rows + 2 * MOST_TRIPS);
    results[1..].iter().for_each(|&result| case.output(result));
    Ok(if stacks && case.one_in(2) { results[2] } else { results[0] })
}

/// What the next trip starts from. `x` is what the first one did.
fn carry(
    case: &mut Case,
    carrying: Carrying,
    trip: &Size,
    x: Value,
    carried: &[Value],
) -> Result<[Value; 2]> {
    let (first, second) = (carried[0], carried[1]);
    let Type { element, shape } = case.builder.ty(first).clone();
    let rows = |case: &mut Case, count: Size| {
        let source = detour(case, second)?;
        refill(case, source, &Type::new(element, [&[count], &case.builder.shape(x)[1..]].concat()))
    };
    Ok(match carrying {
        Carrying::Changes => [detour(case, first)?, second],
        Carrying::Swaps => [second, detour(case, first)?],
        Carrying::Grows => {
            let count = case.pick(&[Size::ONE, trip.modulo(3)]);
            let rows = rows(case, count)?;
            [case.builder.append(first, rows)?, detour(case, second)?]
        }
        Carrying::Fills => {
            let row = rows(case, Size::ONE)?;
            let filled = case.builder.map(&shape, |e, index| {
                let old = e.load(first, index);
                let here = vec![&index[0] - trip, trip - &index[0]];
                e.load_if(row, &[&[&index[0] - trip], &index[1..]].concat(), here, old)
            })?;
            [filled, detour(case, second)?]
        }
    })
}

/// The first elements along an axis: as many as an input says.
pub fn truncate(case: &mut Case, x: Value) -> Result<Value> {
    let (x, shape, axis) = any_axis(case, x)?;
    let most = case.largest(&shape[axis]);
    let wanted = case.input(I64, &[], Data::Uniform(most as f64 + 2.0));
    let wanted = case.builder.elementwise([wanted], |e, [wanted]| e.abs(wanted))?;
    let count = case.builder.extents(wanted)?.remove(0);
    case.estimate(&count, most);
    let moved = case.builder.slice_axis(x, axis, Stride::run(0, count.at_most(&shape[axis])))?;
    case.moved(x, moved)
}

/// Fails the call if an axis is empty, and goes on without the first element along it.
pub fn insist(case: &mut Case, x: Value) -> Result<Value> {
    let (x, shape, axis) = any_axis(case, x)?;
    if case.builder.check(&Size::ONE, Relation::AtMost, &shape[axis], ON_PURPOSE).is_err() {
        return Ok(x);
    }
    let moved = case.builder.slice_axis(x, axis, Stride::run(1, &shape[axis] - 1))?;
    case.moved(x, moved)
}
