//! Operators that sort. NaN comes after infinity, all NaNs are level, and so are the two zeros.

use eyrie_graph::build::precedes;
use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Reduction, Result, Scalar, ScalarOp, Size, Symbol,
    Value, formula,
};

use super::gather::{gather, load_along};
use super::scatter::{Mode, scatter};
use super::{Operator, multi};
use crate::node::Node;

pub const OPERATORS: &[Operator] =
    &[multi("TopK", "axis k largest sorted", top_k), multi("Unique", "axis sorted", unique)];

const INDEX: ElementType = ElementType::I64;

/// An integer that is ordered as `x` is.
pub fn sort_key(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    let (float, integer) = match e.ty(x) {
        ElementType::F64 => (ElementType::F64, ElementType::I64),
        ty if ty.is_float() => (ElementType::F32, ElementType::I32),
        ty if ty.bits() < 32 => return e.cast(x, ElementType::I32),
        _ => return x,
    };
    let (x, last) = (e.cast(x, float), e.literal(Literal::highest(integer)));
    let bits = e.bitcast(x, integer);
    let magnitude = e.and(bits, last);
    formula!(e, select(ne(x, x), last, select(lt(bits, 0.0), neg(magnitude), magnitude)))
}

/// Of equal elements the first comes first.
fn top_k(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let x = n.input(0)?;
    let axis = n.axis(-1, b.rank(x))?;
    let k = n.integer(b, 1)?.or(n.int("k").map(Size::from)).ok_or_else(|| n.missing("k"))?;
    let keys = b.elementwise([x], |e, [x]| {
        let key = sort_key(e, x);
        if n.flag("largest", true) { e.not(key) } else { key }
    })?;
    let positions = b.positions_of_least(keys, axis, &k)?;
    let values = b.map(&b.shape(positions), |e, index| {
        let position = e.load(positions, index);
        load_along(e, x, index, axis, position)
    })?;
    Ok(vec![values, positions])
}

/// Everything follows from which slices are equal, and how they rank: the third output.
fn unique(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let mut x = n.input(0)?;
    if n.int("axis").is_none() {
        x = b.reshape(x, &[b.ty(x).element_count()])?;
    }
    let (axis, mut others) = (n.axis(0, b.rank(x))?, b.shape(x));
    let length = others.remove(axis);
    let keys = b.map(&[&others[..], std::slice::from_ref(&length)].concat(), |e, index| {
        let mut source = index.to_vec();
        source[axis..].rotate_right(1);
        let x = e.load(x, &source);
        sort_key(e, x)
    })?;
    let keys = b.reshape(keys, &[Size::product(&others), length.clone()])?;
    let mut ranks = rank_columns(b, keys)?;

    let whole = std::slice::from_ref(&length);
    let from_zero = Reduction::by(ScalarOp::Max, Literal::zero(INDEX));
    let count = b.reduce(&[], whole, from_zero, |e, _, position| {
        let rank = e.load(ranks, position);
        formula!(e, add(rank, 1.0))
    })?;
    let count = b.extents(count)?;
    let collect = |b: &mut Builder, ranks, reduction: Reduction, elements| {
        let mode = Mode::Combine(reduction.operation().expect("it is one operation"));
        let start = b.splat(&count, reduction.init[0])?;
        let folded = [Size::ONE, count[0].clone(), Size::ONE];
        scatter(b, mode, (start, folded), (ranks, length.clone()), elements)
    };
    let positions = b.map(whole, |e, index| e.index(&index[0]))?;
    if !n.flag("sorted", true) {
        let firsts = collect(b, ranks, Reduction::min(INDEX), positions)?;
        let keys = gather(b, firsts, ranks, 0)?;
        let keys = b.reshape(keys, &[Size::ONE, length.clone()])?;
        ranks = rank_columns(b, keys)?;
    }
    let firsts = collect(b, ranks, Reduction::min(INDEX), positions)?;
    let ones = b.splat(whole, Literal::from_int(INDEX, 1))?;
    let counts = collect(b, ranks, Reduction::sum(INDEX), ones)?;
    Ok(vec![gather(b, x, firsts, axis)?, firsts, ranks, counts])
}

/// For each column of the matrix `keys`, how many distinct columns precede it.
///
/// A sort compares a fixed number of keys. So each round replaces a few rows by one row of their
/// ranks, until only one can be left.
fn rank_columns(b: &mut Builder, mut keys: Value) -> Result<Value> {
    const MOST_KEYS: i64 = 8;
    let (mut rows, length) = (b.shape(keys).swap_remove(0), b.shape(keys).swap_remove(1));
    let mut most_rows = rows.upper_bound().clamp(1, Symbol::LARGEST_SIZE);
    loop {
        let together = most_rows.min(MOST_KEYS);
        (rows, most_rows) = (rows.ceil_div(together).at_least(1), (most_rows - 1) / together + 1);
        let tuple = b.structured(&[rows.clone(), length.clone()], &[], None, |e, index, _| {
            let zero = e.literal(Literal::zero(e.values()[keys].element));
            let key = |n| e.load_padded(keys, &[&index[0] * together + n, index[1].clone()], zero);
            (0..together).map(key).collect()
        })?;
        keys = rank_tuples(b, &tuple)?;
        if most_rows == 1 {
            return b.reshape(keys, &[length]);
        }
    }
}

/// For each tuple of elements of the matrices `keys`, how many distinct ones of its row are less.
fn rank_tuples(b: &mut Builder, keys: &[Value]) -> Result<Value> {
    let (sorted, shape) = (b.sort_keys(keys, 1)?, b.shape(keys[0]));
    let rises = b.map(&shape, |e, index| {
        let before = [index[0].clone(), (&index[1] - 1).at_least(0)];
        let [before, own] = [&before[..], index].map(|index| {
            sorted[..keys.len()].iter().map(|&key| e.load(key, index)).collect::<Vec<_>>()
        });
        let rises = precedes(e, &before, &own);
        e.cast(rises, INDEX)
    })?;
    let ranks = b.scan(&[rises], 1, Reduction::sum(INDEX))?[0];
    let folded = [shape[0].clone(), shape[1].clone(), Size::ONE];
    scatter(b, Mode::Replace, (ranks, folded), (sorted[keys.len()], shape[1].clone()), ranks)
}
