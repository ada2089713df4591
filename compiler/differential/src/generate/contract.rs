//! Random contractions.

use eyrie_graph::ElementType::{self, *};
use eyrie_graph::build::accumulator;
use eyrie_graph::{Reduction, Result, Size, Value, formula};

use super::case::{Arithmetic, Case, ON_PURPOSE};
use super::data::Data;
use super::movement::any_axis;

/// The type in which products of `ty` are summed.
pub fn sum_type(ty: ElementType) -> ElementType {
    if ty.is_float() || ty.bits() >= 32 { accumulator(ty) } else { I32 }
}

/// Weights that keep a sum of `depth` products exact, or else near 1.
pub fn weights(case: &mut Case, ty: ElementType, shape: &[Size], depth: &Size) -> Result<Value> {
    let data = match case.arithmetic {
        Arithmetic::Exact if case.quantised => return super::quantised::weights(case, ty, shape),
        Arithmetic::Exact => Data::Small,
        Arithmetic::Close => Data::Uniform(2.0 / (case.largest(depth) as f64 + 1.0).sqrt()),
    };
    Ok(case.operand(ty, shape, data))
}

/// A product with any number of batch, row, column and depth axes, each tensor in its own order.
pub fn einsum(case: &mut Case) -> Result<Value> {
    let mut extents = Vec::new();
    let roles = [([0, 0, 0, 1, 1, 2], 3), ([0, 1, 1, 1, 1, 2], 65), ([0, 1, 1, 1, 1, 2], 129)];
    let mut axes = |case: &mut Case, (counts, most): ([usize; 6], usize)| -> Vec<usize> {
        let (first, count) = (extents.len(), case.pick(&counts));
        extents.extend((0..count).map(|n| case.size(0..=if n + 1 < count { 5 } else { most })));
        (first..first + count).collect()
    };
    let [batch, rows, columns] = roles.map(|role| axes(case, role));
    let depth = axes(case, ([1, 1, 1, 1, 1, 2], 257));
    let mut order = |parts: [&[usize]; 3]| {
        let mut order = parts.concat();
        if case.one_in(3) {
            case.random.shuffle(&mut order);
        }
        order
    };
    let (left, result) = (order([&batch, &rows, &depth]), order([&batch, &rows, &columns]));
    let right = order([&batch, &depth, &columns]);
    let sizes = |axes: &[usize]| -> Vec<_> { axes.iter().map(|&n| extents[n].clone()).collect() };

    let [a, b] = match case.one_in(3) {
        true => case.pick(&[[F64; 2], [F16; 2], [F32, Bf16], [U8, I8], [I32; 2], [I64; 2]]),
        false => [F32; 2],
    };
    let mut x = case.input(a, &sizes(&left), Data::Small);
    if case.one_in(5) {
        x = super::elementwise::binary(case, x)?;
        x = case.builder.cast(x, a)?;
        x = case.summable(x)?;
    }
    // The right operand may have an axis of which only one end is read, if there are rows at all.
    let unread = sizes(if case.one_in(6) { &rows } else { &[] });
    let ends: Vec<_> = unread.iter().map(|size| case.pick(&[Size::ZERO, size - 1])).collect();
    let y = case.operand(b, &[unread, sizes(&right)].concat(), Data::Small);
    let (ty, swapped, is_strict) = (sum_type(a), case.one_in(4), case.one_in(12));
    let (shape, is_stray) = (sizes(&result), case.one_in(2));
    let sums =
        case.builder.reduce(&shape, &sizes(&depth), Reduction::sum(ty), |e, index, within| {
            let position = || result.iter().chain(&depth).zip(index.iter().chain(within));
            let at = |axis| position().find(|(own, _)| *own == axis).unwrap().1.clone();
            let [mut x, y] =
                [(x, &[][..], &left), (y, &ends, &right)].map(|(tensor, ends, axes)| {
                    let index: Vec<_> = ends.iter().cloned().chain(axes.iter().map(at)).collect();
                    let element = e.load(tensor, &index);
                    e.cast(element, ty)
                });
            if is_strict {
                let is_allowed = formula!(e, ne(x, 3.0));
                let checked = e.require(x, is_allowed, ON_PURPOSE);
                x = if is_stray { x } else { checked };
            }
            if swapped { e.mul(y, x) } else { e.mul(x, y) }
        })?;
    if is_strict {
        case.output(sums);
    }
    Ok(sums)
}

/// A matrix product that has to be cut into blocks along some of its axes.
pub fn large(case: &mut Case) -> Result<Value> {
    case.budget = 6_000_000;
    let mut ranges = [1..=49, 97..=1025, 255..=4099];
    case.random.shuffle(&mut ranges);
    let [rows, depth, columns] = ranges.map(|range| case.size(range));
    let x = case.input(F32, &[rows, depth.clone()], Data::Small);
    let y = if case.one_in(3) {
        let y = case.operand(F32, &[columns, depth], Data::Small);
        case.builder.transpose(y, &[1, 0])?
    } else {
        case.operand(F32, &[depth, columns], Data::Small)
    };
    case.builder.matmul(x, y)
}

pub fn dense(case: &mut Case, x: Value) -> Result<Value> {
    let (x, ..) = any_axis(case, x)?;
    let x = case.summable(x)?;
    let columns = case.size(0..=97);
    project(case, x, columns)
}

pub fn project(case: &mut Case, x: Value, columns: Size) -> Result<Value> {
    let (ty, depth) = (case.builder.element(x), case.builder.shape(x).pop().unwrap());
    let weights = weights(case, ty, &[depth.clone(), columns], &depth)?;
    case.builder.matmul(x, weights)
}
