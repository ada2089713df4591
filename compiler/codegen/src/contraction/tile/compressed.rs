//! The inner loop for a row or two, which expands compressed weights in registers.

use eyrie_graph::{Body, Literal, Load, Node, ScalarOp, Size};
use eyrie_kernel::Value;

use super::{Multiplier, UNROLL};
use crate::emit::{Emitter, Point};

/// The most steps of the depth that one element of a panel holds.
const WIDEST_WORD: usize = 8;
/// So many products are summed before they are scaled.
const RUN: usize = WIDEST_WORD;

impl Multiplier<'_> {
    /// The load that runs through a panel, and the steps of the depth that share each of its rows.
    pub(super) fn streamed(&self) -> Option<(&Load, usize)> {
        let (inner, extent) = self.innermost();
        let is_streamed = |(load, steps): &(&Load, usize)| {
            let step = Size::axis(inner, extent.ceil_div(*steps)) * *steps;
            load.index[0].with_axis(inner, &step).stride(inner) == Some(self.tiling.width.into())
        };
        let loads = |steps| self.right.loads().map(move |load| (load, steps));
        (0..=WIDEST_WORD.ilog2()).flat_map(|n| loads(1 << n)).find(is_streamed)
    }

    /// At least `least` steps, and whole words of the right operand, so that its shifts are fixed.
    pub(super) fn whole_words(&self, least: usize) -> usize {
        let words = self.streamed().filter(|_| self.expanded.is_none());
        words.map_or(least, |(_, steps)| steps.max(least))
    }

    /// `sums` plus the products along the innermost axis from `start`, if the right operand is a
    /// code times a scale. Scaling a run of them at once saves one instruction in five.
    pub(super) fn in_scaled_runs(
        &self,
        e: &mut Emitter,
        (rows, columns): (&[Point], &[Point]),
        start: &Point,
        sums: &[Value],
        prefetch: &dyn Fn(&mut Emitter, &Point),
    ) -> Option<Vec<Value>> {
        let ((inner, extent), [code, scale]) = (self.innermost(), self.code_and_scale()?);
        let codes = Self { right: code, ..self.clone() };
        let zero = e.b.literal(Literal::zero(self.tiling.element), columns[0].lanes);
        let zeros = vec![zero; rows.len() * columns.len()];
        let mut run = zeros.clone();
        Some(e.fold_unrolled(&extent, RUN, sums.to_vec(), &mut |e, k, mut sums| {
            let at = start.with(inner, k.clone());
            if k.exact_div(UNROLL).is_some() {
                prefetch(e, &at);
            }
            run = codes.step(e, rows, columns, &at, std::mem::take(&mut run));
            if (k + 1).exact_div(RUN).is_some() || k + 1 == extent {
                let run = std::mem::replace(&mut run, zeros.clone());
                for ((sum, part), column) in sums.iter_mut().zip(run).zip(columns.iter().cycle()) {
                    let scale = e.evaluate(&scale, &self.at_depth(column, &at), &[])[0];
                    *sum = e.b.apply(ScalarOp::Fma, &[part, scale, *sum]);
                }
            }
            sums
        }))
    }

    /// The two factors of the right operand, if it is a float whose second changes only between runs.
    fn code_and_scale(&self) -> Option<[Body; 2]> {
        let Node::Apply(ScalarOp::Mul, x) = self.right.node(self.right.results[0]) else {
            return None;
        };
        let (inner, extent) = self.innermost();
        let [code, scale] = [x[0], x[1]].map(|factor| self.right.extract(&[factor]));
        let step =
            Size::axis(inner, extent.ceil_div(RUN)) * RUN + Size::axis(inner + 1, RUN.into());
        let is_steady =
            !scale.sizes().any(|size| size.with_axis(inner, &step).uses_axis(inner + 1));
        let applies = self.expanded.is_none() && self.tiling.element.is_float();
        (applies && is_steady && extent.as_const().is_some()).then_some([code, scale])
    }

    /// The innermost axis, and its extent.
    pub(super) fn innermost(&self) -> (usize, Size) {
        let mut extents = self.nest.head.extents();
        (extents.len() - 1, extents.pop().expect("a contraction has axes"))
    }
}
