//! The LU and QR factorisations, stored as LAPACK stores them.

use eyrie_graph::formula;

use super::matrices::{at, by_side, first_on_diagonal, sides, sweep};
use crate::formulas::element::{conj, div, equal, is_complex, mul, number, parts, select, sub};
use crate::formulas::real::{copy_sign, hypot};
use crate::prelude::*;

fn is_zero(e: &mut BodyBuilder, x: &Element) -> Scalar {
    let zero = number(e, x, 0.0);
    equal(e, x, &zero)
}

/// `getrf`: both factors in one matrix, the row (from 1) that each step brought up, and the first
/// zero pivot.
pub fn lu(n: &mut Node, a: Array) -> Result<[Array; 3]> {
    let shape @ [batch, rows, columns] = &sides(n, a);
    let steps = [batch.clone(), rows.at_most(columns)];
    let swaps = n.b.splat(&steps, Literal::zero(ElementType::I32))?.into();
    let [a, swaps] = sweep(n, &steps[1], [a, swaps], |n, k, [a, swaps]| {
        let pivots = pivot_rows(n, a, k)?;
        // The element at a position, once the pivot's row has changed places with row `k`.
        let swapped = |p: &mut Point, [m, i, j]: [&Size; 3]| {
            let (top, own, k) = (p.load(pivots, std::slice::from_ref(m)), p.index(i), p.index(k));
            let row = formula!(p, select(eq(own, k), top, select(eq(own, top), k, own)));
            let row = p.clamped_index(row, rows);
            at(p, a, [m, &row, j])
        };
        let multipliers = n.map(&shape[..2], |p, index| {
            let [entry, pivot] = [&index[1], k].map(|i| swapped(p, [&index[0], i, k]));
            let (ratio, is_singular) = (div(p, &entry, &pivot), is_zero(p, &pivot));
            Ok(select(p, is_singular, &entry, &ratio))
        })?;
        let a = n.map(shape, |p, index| {
            let [old, above] = [&index[1], k].map(|i| swapped(p, [&index[0], i, &index[2]]));
            let multiplier = p.read(multipliers, &index[..2]);
            let share = mul(p, &multiplier, &above);
            let rest = sub(p, &old, &share);
            let below = by_side(p, &index[2], k, [&old, &multiplier, &rest]);
            Ok(by_side(p, &index[1], k, [&old, &old, &below]))
        })?;
        let swaps = n.map(&steps, |p, index| {
            let (old, top) = (p.read(swaps, index), p.load(pivots, &index[..1]));
            let top = formula!(p, add(top, 1.0));
            let top = p.cast(top, ElementType::I32).into();
            Ok(by_side(p, &index[1], k, [&old, &top, &old]))
        })?;
        Ok([a, swaps])
    })?;
    Ok([a, swaps, first_on_diagonal(n, a, is_zero)?])
}

/// The first row from `k` on whose element in column `k` has the greatest |re| + |im|.
fn pivot_rows(n: &mut Node, a: Array, k: &Size) -> Result<Value> {
    let ([batch, rows, _], ty) = (sides(n, a), n.b.element(a.first()));
    let combiner = n.b.binary_body(&[ty, ElementType::I64], |e, best, new| {
        let is_better = e.lt(best[0], new[0]);
        [0, 1].map(|k| e.select(is_better, new[k], best[k])).to_vec()
    });
    let init = vec![Literal::lowest(ty), Literal::zero(ElementType::I64)];
    let greatest = Reduction { init, combiner, reorder: false };
    let found = n.structured(&[batch], &[rows - k], Some(greatest), |p, index, offset| {
        let row = k + &offset[0];
        let entry = at(p, a, [&index[0], &row, k]);
        let [x, y] = parts(p, &entry);
        let size = formula!(p, add(abs(x), abs(y)));
        Ok(vec![formula!(p, select(eq(size, size), size, { -1.0 })).into(), row.into()])
    })?;
    Ok(found[1].first())
}

/// `geqrf`: R, with the vectors of Q's reflectors below it, and the reflectors' scales.
pub fn qr(n: &mut Node, a: Array) -> Result<[Array; 2]> {
    let (shape @ [batch, rows, columns], ty) = (&sides(n, a), n.b.element(a.first()));
    let steps = [batch.clone(), rows.at_most(columns)];
    let scales = a.try_map(|_| n.b.splat(&steps, Literal::zero(ty)))?;
    sweep(n, &steps[1], [a, scales], |n, k, [a, scales]| {
        let [diagonal, scale, divisor] = reflector(n, a, k)?;
        let vectors = n.map(&shape[..2], |p, index| {
            let (entry, by) = (at(p, a, [&index[0], &index[1], k]), p.read(divisor, &index[..1]));
            Ok(div(p, &entry, &by))
        })?;
        let vector = |p: &mut Point, m: &Size, i: &Size| at(p, vectors, [m, i]);
        let reflected = reflect(n, a, k, &vector, &|p, m| {
            let scale = at(p, scale, [m]);
            conj(p, &scale)
        })?;
        let a = n.map(shape, |p, index| {
            let (old, new) = (p.read(a, index), p.read(reflected, index));
            let (diagonal, below) = (p.read(diagonal, &index[..1]), p.read(vectors, &index[..2]));
            let column = by_side(p, &index[1], k, [&old, &diagonal, &below]);
            Ok(by_side(p, &index[2], k, [&old, &column, &new]))
        })?;
        let scales = n.map(&steps, |p, index| {
            let (old, new) = (p.read(scales, index), p.read(scale, &index[..1]));
            Ok(by_side(p, &index[1], k, [&old, &new, &old]))
        })?;
        Ok([a, scales])
    })
}

/// Of the reflector that clears column `k` below the diagonal: what it leaves on the diagonal, its
/// scale, and what the column is divided by to give its vector.
fn reflector(n: &mut Node, a: Array, k: &Size) -> Result<[Array; 3]> {
    let ([batch, rows, _], ty) = (&sides(n, a), n.b.element(a.first()));
    let batch = std::slice::from_ref(batch);
    let combiner = n.b.binary_body(&[ElementType::F64], |e, a, b| vec![hypot(e, a[0], b[0])]);
    let length = Reduction { init: vec![Literal::zero(ElementType::F64)], combiner, reorder: true };
    let below = n.structured(batch, &[rows - k - 1], Some(length), |p, index, offset| {
        let entry = at(p, a, [&index[0], &(k + 1 + &offset[0]), k]);
        let [x, y] = parts(p, &entry);
        let size = if is_complex(&entry) { hypot(p, x, y) } else { p.abs(x) };
        Ok(vec![p.cast(size, ElementType::F64).into()])
    })?[0];
    let found = n.structured(batch, &[], None, |p, index, _| {
        let (first, below) = (at(p, a, [&index[0], k, k]), p.load(below.first(), index));
        let ([x, y], below) = (parts(p, &first), p.cast(below, ty));
        let rest = hypot(p, y, below);
        let (length, opposite) = (hypot(p, x, rest), p.neg(x));
        let image = copy_sign(p, length, opposite);
        let (gap, is_clear) = (sub(p, &first, &image.into()), formula!(p, eq(rest, 0.0)));
        let by = p.neg(image).into();
        let scale = div(p, &gap, &by);
        let [zero, one] = [0.0, 1.0].map(|value| number(p, &first, value));
        let pairs = [(first, image.into()), (zero, scale), (one, gap)];
        Ok(pairs.map(|(idle, active)| select(p, is_clear, &idle, &active)).to_vec())
    })?;
    Ok([found[0], found[1], found[2]])
}

/// `(I − scale·v·vᴴ)·a`, where `v` is 0 above row `k`, 1 there, and `stored` below.
fn reflect(
    n: &mut Node,
    a: Array,
    k: &Size,
    stored: &dyn Fn(&mut Point, &Size, &Size) -> Element,
    scale: &dyn Fn(&mut Point, &Size) -> Element,
) -> Result<Array> {
    let (shape @ [batch, rows, columns], ty) = (&sides(n, a), n.b.element(a.first()));
    let vectors = n.map(&shape[..2], |p, index| {
        let stored = stored(p, &index[0], &index[1]);
        let [zero, one] = [0.0, 1.0].map(|value| number(p, &stored, value));
        Ok(by_side(p, &index[1], k, [&zero, &one, &stored]))
    })?;
    let sum = Some(sum_of(n, ty, a.parts().len()));
    let lines = [batch.clone(), columns.clone()];
    let products = n.structured(&lines, &[rows - k], sum, |p, index, offset| {
        let (m, i) = (&index[0], &(k + &offset[0]));
        let (v, entry) = (at(p, vectors, [m, i]), at(p, a, [m, i, &index[1]]));
        let v = conj(p, &v);
        Ok(vec![mul(p, &v, &entry)])
    })?[0];
    n.map(shape, |p, index| {
        let (old, v) = (p.read(a, index), p.read(vectors, &index[..2]));
        let (scale, product) = (scale(p, &index[0]), at(p, products, [&index[0], &index[2]]));
        let weight = mul(p, &scale, &v);
        let share = mul(p, &weight, &product);
        let new = sub(p, &old, &share);
        Ok(by_side(p, &index[1], k, [&old, &new, &new]))
    })
}

/// The sum of elements with so many `parts`, in any order.
pub fn sum_of(n: &Node, ty: ElementType, parts: usize) -> Reduction {
    let combiner = n.b.binary_body(&vec![ty; parts], |e, a, b| {
        a.iter().zip(b).map(|(&a, &b)| e.add(a, b)).collect()
    });
    Reduction { init: vec![Literal::zero(ty); parts], combiner, reorder: true }
}

/// `orgqr`: the first columns of the product of the reflectors that [`qr`] gave.
pub fn product_of_reflectors(n: &mut Node, a: Array, scales: Array) -> Result<Array> {
    n.ensure(a.parts().len() == scales.parts().len(), "the scales must have the matrix's type")?;
    let (shape @ [_, rows, columns], count) = (&sides(n, a), n.shape(scales).remove(1));
    let message = "there cannot be more reflectors than rows or columns";
    n.b.check(&count, Relation::AtMost, &rows.at_most(columns), message)?;
    let identity = n.map(shape, |p, index| {
        let like = p.read(a, index);
        let [zero, one] = [0.0, 1.0].map(|value| number(p, &like, value));
        Ok(by_side(p, &index[1], &index[2], [&zero, &one, &zero]))
    })?;
    let [q] = sweep(n, &count, [identity], |n, trip, [q]| {
        let k = &(&count - 1 - trip);
        Ok([reflect(n, q, k, &|p, m, i| at(p, a, [m, i, k]), &|p, m| at(p, scales, [m, k]))?])
    })?;
    Ok(q)
}
