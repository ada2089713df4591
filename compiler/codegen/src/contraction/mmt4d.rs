//! Emits a contraction as calls of `mmt4d`, each on all the workgroup's rows and a block of columns.
//!
//! An operand that already lies as the microkernel reads it is used in place. Any other (a
//! convolution's windows and padding, narrow weights) is first gathered into scratch memory.

use eyrie_graph::size::linearize;
use eyrie_graph::{ElementType, Literal, Scalar, Size};
use eyrie_kernel::{Inst, Product, Value};

use super::Tiling;
use crate::distribute::Span;
use crate::emit::{Emitter, Point, lane, lane_stride};
use crate::estimate::estimate;
use crate::nest::{finish, over_axes, start_of};
use crate::plan::{Config, Nest, Plan};
use crate::workgroup::Workgroup;

/// The columns of a panel, for which `mmt4d` is tuned on every CPU.
pub const PANEL: usize = 16;
/// The rows that the tuned tiles take at a time.
pub const ROWS: usize = 6;
/// The most columns of a block. A row of its sums is one strip for the epilogue.
const WIDEST_BLOCK: usize = 256;
const NARROWEST_BLOCK: usize = 64;
/// The rows of a workgroup, unless its sums are very short.
const HEIGHT: usize = 66;
/// The number of the first axis that stands for a loop inside the microkernel. No counter has it.
const FIRST_PROBE: usize = usize::MAX / 2;

/// A view, and the elements from one row or panel to the next.
type Matrix = [Value; 2];

/// The tile of a workgroup that should do about `share` multiply-adds.
pub fn config(plan: &Plan, nest: &Nest, share: usize) -> Config {
    let (rows, depth) =
        (estimate(&plan.count(&plan.rows)), estimate(&Size::product(&nest.head.reduced)));
    // Rows share the cost of fetching a panel, and columns that of gathering a row.
    let height = evenly(rows, HEIGHT, ROWS);
    let widest = (share / (height * depth)).clamp(NARROWEST_BLOCK, WIDEST_BLOCK);
    let width = evenly(plan.columns().map_or(1, estimate), widest, PANEL);
    let height = height.max(share / (width * depth)).min(WIDEST_BLOCK);
    Config::fixed(evenly(rows, height, ROWS), Some(width))
}

/// The length, in whole `step`s, of the fewest equal pieces of about `most` that cover `count`.
fn evenly(count: usize, most: usize, step: usize) -> usize {
    count.div_ceil(count.div_ceil(most)).next_multiple_of(step)
}

pub fn emit(e: &mut Emitter, workgroup: &Workgroup, nest: &Nest, tiling: &Tiling) {
    let all = Span::whole(&nest.head.parallel[nest.head.parallel.len() - 1]);
    let whole_rows = || evenly(estimate(&all.count), WIDEST_BLOCK, PANEL);
    let block = workgroup.plan.config.columns.unwrap_or_else(whole_rows);
    let call = Call { workgroup, nest, tiling, block, depth: Size::product(&nest.head.reduced) };
    let left = call.left(e);
    match &workgroup.columns {
        Some(columns) => call.block(e, left, columns),
        None => e.for_each(&all.count.ceil_div(block), |e, n| {
            call.block(e, left, &all.piece(&n, block));
        }),
    }
}

struct Call<'a> {
    workgroup: &'a Workgroup<'a>,
    nest: &'a Nest,
    tiling: &'a Tiling,
    /// The most columns that a block has.
    block: usize,
    depth: Size,
}

impl Call<'_> {
    fn block(&self, e: &mut Emitter, lhs: Matrix, columns: &Span) {
        let (rows, panels) = (&self.workgroup.rows.count, columns.count.ceil_div(PANEL));
        let sums = e.scratch(self.tiling.element, &(self.most_rows() * self.block));
        let product = Product {
            out: [sums, e.size(&self.block.into())],
            lhs,
            rhs: self.right(e, &columns.start, &panels),
            rows: e.size(rows),
            panels: e.size(&panels),
            depth: e.size(&self.depth),
            panel_width: PANEL,
            accumulate: e.b.literal(Literal::zero(ElementType::Bool), 1),
        };
        e.b.push(Inst::Mmt4d(Box::new(product)), &[]);

        let active = Some(columns.count.clone()).filter(|count| *count != self.block as i64);
        e.for_each(rows, |e, row| {
            let point = self.row(&row).vector(
                self.axis(),
                columns.start.clone(),
                self.block,
                active.clone(),
            );
            let access = e.contiguous(sums, &(row * self.block + lane(self.block)), &point);
            let sum = e.b.load(access, self.block);
            finish(e, self.nest, &[(point, vec![sum])]);
        });
    }

    /// The workgroup's rows of the left operand, each of them dense.
    fn left(&self, e: &mut Emitter) -> Matrix {
        let (factor, head) = (self.tiling.left, &self.nest.head);
        let point = self.at_any_depth(self.row(&Size::axis(FIRST_PROBE, self.most_rows())));
        if let Some(matrix) = self.in_place(e, factor, &point, &self.step(&point)) {
            return matrix;
        }
        let (body, inner) = (head.body.extract(&[factor]), head.extents().len() - 1);
        let view = e.scratch(self.tiling.element, &(self.most_rows() * &self.depth));
        let run = Span::whole(&head.extents()[inner]);
        let lanes = run.count.upper_bound().clamp(1, WIDEST_BLOCK as i64) as usize;
        e.for_each(&self.workgroup.rows.count, |e, row| {
            let outer = head.parallel.len()..inner;
            over_axes(e, head, outer, &self.row(&row), Vec::new(), &mut |e, start, none| {
                e.fold_vectors((start, inner, &run), (lanes, 1), none, &mut |e, points, none| {
                    for point in points {
                        let value = e.evaluate(&body, point, &[])[0];
                        e.store(view, &(&row * &self.depth + self.step(point)), point, value);
                    }
                    none
                })
            });
        });
        [view, e.size(&self.depth)]
    }

    /// So many panels of the right operand, from column `first` on.
    fn right(&self, e: &mut Emitter, first: &Size, panels: &Size) -> Matrix {
        let (factor, head) = (self.tiling.right, &self.nest.head);
        let panel =
            |n: &Size| self.row(&Size::ZERO).vector(self.axis(), first + n * PANEL, PANEL, None);
        let in_panel = |point: &Point| self.step(point) * PANEL + lane(PANEL);
        let point = self.at_any_depth(panel(&Size::axis(FIRST_PROBE, (self.block / PANEL).into())));
        if let Some(matrix) = self.in_place(e, factor, &point, &in_panel(&point)) {
            return matrix;
        }
        let (body, pitch) = (head.body.extract(&[factor]), &self.depth * PANEL);
        let view = e.scratch(self.tiling.element, &(&self.depth * self.block));
        e.for_each(panels, |e, n| {
            let reduced = head.parallel.len()..head.extents().len();
            over_axes(e, head, reduced, &panel(&n), Vec::new(), &mut |e, point, none| {
                let value = e.evaluate(&body, point, &[])[0];
                e.store(view, &(&n * &pitch + in_panel(point)), point, value);
                none
            });
        });
        [view, e.size(&pitch)]
    }

    /// `factor` as it lies, if it is a plain load that is at `inner` within a row or a panel, and
    /// those are evenly spaced. At `point`, the first probe counts them.
    fn in_place(
        &self,
        e: &mut Emitter,
        factor: Scalar,
        point: &Point,
        inner: &Size,
    ) -> Option<Matrix> {
        let load = self.nest.head.body.load(factor).filter(|load| load.guard.is_none())?;
        let outer = (point.locate(&load.index[0]) - inner).recombine();
        let (pitch, start) =
            (outer.stride(FIRST_PROBE)?, outer.with_axis(FIRST_PROBE, &Size::ZERO));
        let mut probes = FIRST_PROBE..=FIRST_PROBE + self.nest.head.reduced.len();
        let is_even = !probes.any(|probe| start.uses_axis(probe))
            && lane_stride(&start) == Some(Size::ZERO)
            && !start.uses_data()
            && !pitch.varies()
            && pitch.is_nonnegative();
        // The microkernel does not read a binding that other workgroups are writing.
        (is_even && !self.workgroup.plan.outputs.contains(&load.tensor))
            .then(|| [e.advance(e.view(load.tensor), &start, &[]), e.size(&pitch)])
    }

    /// `point`, with a probe on each reduced axis.
    fn at_any_depth(&self, point: Point) -> Point {
        let extents = self.nest.head.reduced.iter().zip(1..);
        extents.fold(point, |point, (extent, n)| {
            point.with(self.axis() + n, Size::axis(FIRST_PROBE + n, extent.clone()))
        })
    }

    /// How far into its sum `point` is.
    fn step(&self, point: &Point) -> Size {
        let reduced = &self.nest.head.reduced;
        linearize(&point.position[self.axis() + 1..][..reduced.len()], reduced)
    }

    fn row(&self, number: &Size) -> Point {
        start_of(self.nest, &self.workgroup.row(number.clone()))
    }

    fn most_rows(&self) -> Size {
        self.workgroup.plan.config.rows.clone()
    }

    /// The axis of the columns.
    fn axis(&self) -> usize {
        self.nest.head.parallel.len() - 1
    }
}
