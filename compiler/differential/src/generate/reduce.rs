//! Random reductions, and the normalisations that are built from them.

use eyrie_graph::build::accumulator;
use eyrie_graph::{
    BodyBuilder, ElementType, Literal, Reduction, Result, Scalar, ScalarOp, Size, Value,
};

use super::case::{Arithmetic, Case};
use super::data::Data;
use super::movement::any_axis;

/// Reduces the scalars that `elements` makes of each element of `x` and its position among those
/// that are reduced with it. The `axes` stay, with a size of 1.
fn along(
    case: &mut Case,
    x: Value,
    axes: &[usize],
    reduction: Reduction,
    elements: impl FnOnce(&mut BodyBuilder, Scalar, &Size) -> Vec<Scalar>,
) -> Result<Vec<Value>> {
    let mut shape = case.builder.shape(x);
    let reduced: Vec<_> =
        axes.iter().map(|&n| std::mem::replace(&mut shape[n], 1.into())).collect();
    case.builder.structured(&shape, &reduced, Some(reduction), |e, index, within| {
        let mut index = index.to_vec();
        axes.iter().zip(within).for_each(|(&axis, at)| index[axis] = at.clone());
        let element = e.load(x, &index);
        elements(e, element, &eyrie_graph::size::linearize(within, &reduced))
    })
}

fn any_axes(case: &mut Case, x: Value) -> Vec<usize> {
    let rank = case.builder.rank(x);
    let sure = case.random.usize(..rank.max(1));
    (0..rank).filter(|&axis| axis == sure || case.one_in(3)).collect()
}

/// `x` without its `axes` of size 1, or else as it is.
fn squeeze(case: &mut Case, x: Value, axes: &[usize]) -> Result<Value> {
    let (keeps, shape) = (case.one_in(2), case.builder.shape(x).into_iter().enumerate());
    let shape: Vec<_> = shape.filter(|(n, _)| keeps || !axes.contains(n)).map(|(_, n)| n).collect();
    case.builder.reshape(x, &shape)
}

/// The mean of `x`, or of its squares; 0 if there is nothing.
fn mean(case: &mut Case, x: Value, axes: &[usize], squares: bool) -> Result<Value> {
    let shape = case.builder.shape(x);
    let count = Size::product(axes.iter().map(|&axis| &shape[axis])).at_least(1);
    let sum = Reduction::sum(case.builder.element(x));
    let sum = along(case, x, axes, sum, |e, x, _| vec![if squares { e.mul(x, x) } else { x }])?[0];
    case.builder.elementwise([sum], |e, [sum]| {
        let count = e.index(count);
        let count = e.cast(count, e.ty(sum));
        e.div(sum, count)
    })
}

pub fn reduce(case: &mut Case, x: Value) -> Result<Value> {
    let (axes, ty) = (any_axes(case, x), case.builder.element(x));
    if case.arithmetic == Arithmetic::Close {
        let mean = mean(case, x, &axes, false)?;
        return squeeze(case, mean, &axes);
    }
    let (x, reduction) = match case.random.u8(..6) {
        0 => (x, Reduction::max(ty)),
        1 => (x, Reduction::min(ty)),
        2 if ty.is_integer() => (x, Reduction::by(ScalarOp::Mul, Literal::from_int(ty, 1))),
        2 | 3 if !ty.is_float() => (x, Reduction::by(ScalarOp::Xor, Literal::zero(ty))),
        _ => {
            let x = case.summable(x)?;
            (x, Reduction::sum(accumulator(case.builder.element(x))))
        }
    };
    let ty = reduction.init[0].ty();
    let result = along(case, x, &axes, reduction, |e, x, _| vec![e.cast(x, ty)])?[0];
    squeeze(case, result, &axes)
}

/// The first of the greatest elements that are not NaN, and its position.
pub fn argmax(case: &mut Case, x: Value) -> Result<Value> {
    let (axes, types) = (any_axes(case, x), [case.builder.element(x), ElementType::I64]);
    let combiner = case.builder.binary_body(&types, |e, old, new| {
        let ([best, at], [x, position]) = ([old[0], old[1]], [new[0], new[1]]);
        let (greater, equal, earlier) = (e.lt(best, x), e.eq(best, x), e.lt(position, at));
        let wins_tie = e.and(equal, earlier);
        let wins = e.or(greater, wins_tie);
        vec![e.select(wins, x, best), e.select(wins, position, at)]
    });
    let init = vec![Literal::lowest(types[0]), Literal::highest(types[1])];
    let reduction = Reduction { init, combiner, reorder: case.one_in(2) };
    let mut results = along(case, x, &axes, reduction, |e, x, position| {
        let (is_number, lowest) = (e.eq(x, x), e.literal(Literal::lowest(types[0])));
        vec![e.select(is_number, x, lowest), e.index(position)]
    })?;
    case.random.shuffle(&mut results);
    if case.one_in(2) {
        case.output(results[1]);
    }
    squeeze(case, results[0], &axes)
}

/// A reduction whose order shows in its result.
pub fn fold(case: &mut Case, x: Value) -> Result<Value> {
    let x = if case.builder.element(x).is_float() { x } else { case.summable(x)? };
    let (axes, ty) = (any_axes(case, x), case.builder.element(x));
    let combiner = match ty.is_float() && case.one_in(2) {
        true => Reduction::sum(ty).combiner,
        false => case.builder.binary_body(&[ty], |e, old, new| vec![e.sub(new[0], old[0])]),
    };
    let init = vec![Data::Small.element(&mut case.random, ty)];
    let (reduction, squares) = (Reduction { init, combiner, reorder: false }, case.one_in(3));
    let element = |e: &mut BodyBuilder, x, _: &Size| vec![if squares { e.mul(x, x) } else { x }];
    let result = along(case, x, &axes, reduction, element)?[0];
    squeeze(case, result, &axes)
}

pub fn softmax(case: &mut Case, x: Value) -> Result<Value> {
    let (x, shape, axis) = any_axis(case, x)?;
    let axis = if case.one_in(2) { axis } else { shape.len() - 1 };
    softmax_along(case, x, axis)
}

pub fn softmax_along(case: &mut Case, x: Value, axis: usize) -> Result<Value> {
    let ty = case.builder.element(x);
    let most = along(case, x, &[axis], Reduction::max(ty), |_, x, _| vec![x])?[0];
    let powers = case.builder.elementwise([x, most], |e, [x, most]| {
        let lowered = e.sub(x, most);
        e.exp(lowered)
    })?;
    let total = along(case, powers, &[axis], Reduction::sum(ty), |_, x, _| vec![x])?[0];
    case.builder.elementwise([powers, total], |e, [x, total]| e.div(x, total))
}

pub fn layer_norm(case: &mut Case, x: Value) -> Result<Value> {
    let (x, shape, axis) = any_axis(case, x)?;
    let axes: Vec<_> = match case.random.u8(..4) {
        0 => vec![axis],
        1 => (axis..shape.len()).collect(),
        _ => vec![shape.len() - 1],
    };
    let centre = mean(case, x, &axes, false)?;
    let centred = case.builder.elementwise([x, centre], |e, [x, centre]| e.sub(x, centre))?;
    let variance = mean(case, centred, &axes, true)?;
    let scale = case.operand(case.builder.element(x), &shape[axes[0]..], Data::Uniform(1.0));
    case.builder.elementwise([centred, variance, scale], |e, [x, variance, scale]| {
        // Large enough that an even row does not magnify rounding errors.
        let epsilon = e.number(x, 0.1);
        let variance = e.add(variance, epsilon);
        let deviation = e.sqrt(variance);
        let normal = e.div(x, deviation);
        e.mul(normal, scale)
    })
}
