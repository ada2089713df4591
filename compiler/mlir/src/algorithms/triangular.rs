//! Substitution and Cholesky's factorisation, a column to each trip of a loop.

use eyrie_graph::formula;

use super::matrices::{at, by_side, first_on_diagonal, order, sides, sweep};
use crate::formulas::element::{conj, div, is_complex, mul, number, re, sub};
use crate::prelude::*;

/// Which of `op(a)·x = b` and `x·op(a) = b` is meant, and what is read of `a`.
pub struct System {
    pub is_left: bool,
    pub is_lower: bool,
    pub has_unit_diagonal: bool,
    pub transposes: bool,
    pub conjugates: bool,
}

/// Every system is turned into `l·x = b`, with `l` lower, by transposing and reversing.
pub fn solve(n: &mut Node, system: &System, a: Array, b: Array) -> Result<Array> {
    n.ensure(a.parts().len() == b.parts().len(), "the operands must be both real or both complex")?;
    let (order, [batch, rows, columns]) = (order(n, a)?, sides(n, b));
    let (depth, width) = if system.is_left { (rows, columns) } else { (columns, rows) };
    let order = n.b.equate(&order, &depth, "the right-hand side must fit the matrix")?;
    let transposes = system.transposes == system.is_left;
    let turn = |i: &Size| if system.is_lower == transposes { &order - 1 - i } else { i.clone() };
    // Row `k` of this is column `k` of `l`.
    let columns = n.map(&n.shape(a), |p, index| {
        let (k, i) = (turn(&index[1]), turn(&index[2]));
        let entry = at(p, a, if transposes { [&index[0], &k, &i] } else { [&index[0], &i, &k] });
        Ok(if system.conjugates { conj(p, &entry) } else { entry })
    })?;
    let shape = [batch.clone(), order.clone(), width.clone()];
    let x = n.map(&shape, |p, index| {
        let (m, i, j) = (&index[0], &turn(&index[1]), &index[2]);
        Ok(at(p, b, if system.is_left { [m, i, j] } else { [m, j, i] }))
    })?;
    let [x] = sweep(n, &order, [x], |n, k, [x]| {
        let solved = n.map(&[batch.clone(), width.clone()], |p, index| {
            let (rest, pivot) =
                (at(p, x, [&index[0], k, &index[1]]), at(p, columns, [&index[0], k, k]));
            Ok(if system.has_unit_diagonal { rest } else { div(p, &rest, &pivot) })
        })?;
        let x = n.map(&shape, |p, index| {
            let (old, solved) = (p.read(x, index), at(p, solved, [&index[0], &index[2]]));
            let factor = at(p, columns, [&index[0], k, &index[1]]);
            let share = mul(p, &factor, &solved);
            let rest = sub(p, &old, &share);
            Ok(by_side(p, &index[1], k, [&old, &solved, &rest]))
        })?;
        Ok([x])
    })?;
    n.map(&n.shape(b), |p, index| {
        let (i, j) = if system.is_left { (&index[1], &index[2]) } else { (&index[2], &index[1]) };
        Ok(at(p, x, [&index[0], &turn(i), j]))
    })
}

/// `a` with one triangle replaced by its factor, and the first leading minor of each matrix that is
/// not positive definite, or 0. The other triangle is neither read nor changed.
pub fn cholesky(n: &mut Node, a: Array, is_lower: bool) -> Result<[Array; 2]> {
    let (order, shape) = (order(n, a)?, n.shape(a));
    // The transpose of a lower factor is the upper factor of the transpose.
    let turn = |n: &mut Node, x: Array| match is_lower {
        true => x.try_map(|part| n.b.transpose(part, &[0, 2, 1])),
        false => Ok(x),
    };
    let upper = turn(n, a)?;
    let [upper] = sweep(n, &order, [upper], |n, k, [a]| {
        let row = n.map(&shape[..2], |p, index| {
            let (entry, pivot) = (at(p, a, [&index[0], k, &index[1]]), at(p, a, [&index[0], k, k]));
            let pivot = re(p, &pivot);
            let root = p.sqrt(pivot);
            let zero = p.number(root, 0.0);
            let diagonal = if is_complex(&entry) { [root, zero].into() } else { root.into() };
            let scaled = div(p, &entry, &root.into());
            Ok(by_side(p, &index[1], k, [&entry, &diagonal, &scaled]))
        })?;
        let a = n.map(&shape, |p, index| {
            let [left, right] = [1, 2].map(|axis| at(p, row, [&index[0], &index[axis]]));
            let (old, left) = (p.read(a, index), conj(p, &left));
            let share = mul(p, &left, &right);
            let rest = sub(p, &old, &share);
            let rest = by_side(p, &index[2], &index[1], [&old, &rest, &rest]);
            Ok(by_side(p, &index[1], k, [&old, &right, &rest]))
        })?;
        Ok([a])
    })?;
    let info = first_on_diagonal(n, upper, |e, entry| {
        let entry = re(e, entry);
        formula!(e, not(lt(0.0, entry)))
    })?;
    Ok([turn(n, upper)?, info])
}

/// One triangle of `matrices`, with zeros in the other. All of it is NaN where `info` is not 0.
pub fn triangle(n: &mut Node, matrices: Array, info: Array, is_lower: bool) -> Result<Array> {
    n.map(&n.shape(matrices), |p, index| {
        let (entry, info) = (p.read(matrices, index), p.load(info.first(), &index[..1]));
        let [zero, nan] = [0.0, f64::NAN].map(|value| number(p, &entry, value));
        let failed = formula!(p, ne(info, 0.0));
        let entry = crate::formulas::element::select(p, failed, &nan, &entry);
        let cases = if is_lower { [&entry, &entry, &zero] } else { [&zero, &entry, &entry] };
        Ok(by_side(p, &index[2], &index[1], cases))
    })
}
