//! The inner loop for Arm's `smmla`, which takes two steps of two rows and two columns at once.
//! It reads the same panels as `sdot`, so one set of weights serves both.

use eyrie_graph::{Node, ScalarOp};
use eyrie_kernel::{Inst, Value};

use super::Multiplier;
use crate::emit::{Emitter, Point};

impl Multiplier<'_> {
    /// `sums` plus the products along the innermost axis from `start`, if squares can take them.
    pub(super) fn in_squares(
        &self,
        e: &mut Emitter,
        (rows, columns): (&[Point], &[Point]),
        start: &Point,
        sums: &[Value],
        prefetch: &dyn Fn(&mut Emitter, &Point),
    ) -> Option<Vec<Value>> {
        let body = &self.nest.head.body;
        let applies = self.workgroup.target.multiplies_matrices
            && matches!(body.node(body.results[0]), Node::Apply(ScalarOp::DotSignedQuads, _))
            && rows.len().is_multiple_of(2)
            && self.is_left_contiguous();
        let (inner, extent) = applies.then(|| self.innermost())?;
        let (pairs, rest) = extent.div_mod(&2.into());
        let squares = exchange(e, sums, columns.len());
        // Unrolled, LLVM would hold more operands than there are registers.
        let squares = e.fold(&pairs, squares, &mut |e, pair, mut squares| {
            let steps = [0, 1].map(|step| start.with(inner, pair * 2 + step));
            prefetch(e, &steps[0]);
            let lefts = Vec::from_iter(rows.chunks(2).map(|rows| {
                let [upper, lower] = [0, 1].map(|n| {
                    let row = self.at_depth(&rows[n], start);
                    self.read_left(e, &row.vector(inner, pair * 2, 2, None))
                });
                e.b.shuffle(upper, lower, vec![0, 1, 2, 3])
            }));
            for (n, column) in columns.iter().enumerate() {
                let [a, b] = steps.each_ref().map(|at| self.right(e, &self.at_depth(column, at)));
                for (half, lanes) in [[0, 4, 1, 5], [2, 6, 3, 7]].into_iter().enumerate() {
                    let right = e.b.shuffle(a, b, lanes.to_vec());
                    for (pair, &left) in lefts.iter().enumerate() {
                        let square = &mut squares[(2 * pair + half) * columns.len() + n];
                        let product = Inst::MatrixQuads([left, right, *square]);
                        *square = e.b.pure(product, e.b.ty(right));
                    }
                }
            }
            squares
        });
        let sums = exchange(e, &squares, columns.len());
        let last = start.with(inner, pairs * 2);
        Some(e.fold(&rest, sums, &mut |e, _, sums| self.step(e, rows, columns, &last, sums)))
    }
}

/// Turns each two rows of `width` vectors into their left squares and their right, or back.
fn exchange(e: &mut Emitter, sums: &[Value], width: usize) -> Vec<Value> {
    let mut exchanged = Vec::with_capacity(sums.len());
    for (upper, lower) in sums.chunks(2 * width).map(|pair| pair.split_at(width)) {
        for lanes in [[0, 1, 4, 5], [2, 3, 6, 7]] {
            let halves = upper.iter().zip(lower);
            exchanged.extend(halves.map(|(&a, &b)| e.b.shuffle(a, b, lanes.to_vec())));
        }
    }
    exchanged
}
