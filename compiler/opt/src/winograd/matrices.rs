//! The three transforms of Winograd's method, and how one is applied along an axis.

use eyrie_graph::{BodyBuilder, Scalar, Size, Value};

use crate::rewrite::Rewriter;

/// `Bᵀ`, `G` and `Aᵀ`, by Toom and Cook's construction.
pub struct Matrices {
    pub input: Vec<Vec<f64>>,
    pub filter: Vec<Vec<f64>>,
    pub output: Vec<Vec<f64>>,
}

impl Matrices {
    /// For a filter of so many `taps`.
    pub fn new(points: &[f64], taps: usize) -> Self {
        let (n, m) = (points.len() + 1, points.len() + 2 - taps);
        let others =
            |i: usize| points.iter().enumerate().filter(move |(j, _)| *j != i).map(|(_, p)| p);
        // The coefficients of the polynomial with a root at every finite point but the `i`th.
        let roots = |i: usize| {
            let one = (0..n).map(|k| f64::from(k == 0)).collect();
            others(i).fold(one, |c: Vec<f64>, p| {
                (0..n).map(|k| c[..k].last().unwrap_or(&0.0) - p * c[k]).collect()
            })
        };
        // At infinity, a polynomial of `terms` terms is its leading coefficient.
        let power = |i: usize, k: usize, terms: usize| {
            points.get(i).map_or(f64::from(k + 1 == terms), |p| p.powi(k as i32))
        };
        let scale = |i: usize| points.get(i).map_or(1.0, |p| others(i).map(|q| p - q).product());
        Self {
            input: (0..n).map(roots).collect(),
            filter: (0..n)
                .map(|i| (0..taps).map(|k| power(i, k, taps) / scale(i)).collect())
                .collect(),
            output: (0..m).map(|k| (0..n).map(|i| power(i, k, m)).collect()).collect(),
        }
    }
}

/// The tensor of `shape` that is `matrix` times `element` along `axis`. Each element chooses among
/// the sums of all the rows; a kernel computes those rows together, and then the choice is settled.
pub fn transform(
    rewriter: &mut Rewriter,
    matrix: &[Vec<f64>],
    shape: &[Size],
    axis: usize,
    element: &dyn Fn(&mut BodyBuilder, &[Size]) -> Scalar,
) -> Value {
    rewriter.map(shape, |e, index| {
        let column =
            |n: usize| element(e, &[&index[..axis], &[n.into()], &index[axis + 1..]].concat());
        let column: Vec<_> = (0..matrix[0].len()).map(column).collect();
        let position = e.index(&index[axis]);
        let mut result = weighted_sum(e, &matrix[0], &column);
        for (number, row) in matrix.iter().enumerate().skip(1) {
            let (number, sum) = (e.index(number), weighted_sum(e, row, &column));
            let is_here = e.eq(position, number);
            result = e.select(is_here, sum, result);
        }
        result
    })
}

/// It leaves out the zeros, and starts from a 1 if there is one.
fn weighted_sum(e: &mut BodyBuilder, weights: &[f64], elements: &[Scalar]) -> Scalar {
    let mut terms: Vec<_> = weights.iter().zip(elements).filter(|(w, _)| **w != 0.0).collect();
    terms.sort_by_key(|(weight, _)| **weight != 1.0);
    let sum = terms.into_iter().fold(None, |sum, (&weight, &element)| {
        let factor = e.number(element, weight);
        Some(match sum {
            None if weight == 1.0 => element,
            None => e.mul(factor, element),
            Some(sum) if weight == 1.0 => e.add(element, sum),
            Some(sum) => e.fma(factor, element, sum),
        })
    });
    sum.expect("no row of the matrix is all zeros")
}
