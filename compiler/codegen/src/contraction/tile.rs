//! The innermost loops of a contraction: one tile of sums, in registers, over the whole depth.

mod by_lane;
mod compressed;
mod squares;

use eyrie_graph::size::linearize;
use eyrie_graph::{Body, Literal, Load, Node, ScalarOp, Size};
use eyrie_kernel::{Access, Value};

use super::{LINE_BYTES, Tiling};
use crate::distribute::Span;
use crate::emit::{Emitter, Point};
use crate::nest::{over_axes, start_of, window};
use crate::plan::Nest;
use crate::workgroup::Workgroup;

/// Steps of the depth in each trip of the inner loop.
const UNROLL: usize = 4;
/// How far ahead a single row fetches its weights.
const AHEAD_BYTES: usize = 1 << 10;
/// Innermost axes with no more steps than this are written out whole.
const LONGEST_WRITTEN_OUT: i64 = 9;

/// Emits the multiplications of a contraction.
#[derive(Clone)]
pub struct Multiplier<'a> {
    workgroup: &'a Workgroup<'a>,
    nest: &'a Nest,
    tiling: &'a Tiling,
    left: Body,
    right: Body,
    /// A run of zeros, which a row reads in place of padding.
    zeros: Option<Value>,
    /// How far ahead the next block of the right operand lies, if there is one.
    next_block: Option<Size>,
    /// Where the block has been expanded to, and its first column.
    expanded: Option<(Value, Size)>,
    /// Whether the contraction has only one row, whose few sums would wait for each other.
    is_alone: bool,
    /// How many steps of a row of the left operand are loaded at once.
    left_lanes: usize,
}

impl<'a> Multiplier<'a> {
    pub fn new(
        e: &mut Emitter,
        workgroup: &'a Workgroup,
        nest: &'a Nest,
        tiling: &'a Tiling,
        block: usize,
    ) -> Self {
        let head = &nest.head;
        let (left, right) = (head.body.extract(&[tiling.left]), head.body.extract(&[tiling.right]));
        let run = &head.reduced[head.reduced.len() - 1];
        let zeros = pads_whole_runs(&left, head.extents().len() - 1).then(|| {
            let lanes = workgroup.target.lanes(tiling.element);
            let (view, span) = (
                e.scratch(tiling.element, &run.round_up(lanes)),
                Span::whole(&run.round_up(lanes)),
            );
            let zero = e.b.literal(Literal::zero(tiling.element), lanes);
            let start = Point::scalar(vec![Size::ZERO]);
            e.fold_vectors((&start, 0, &span), (lanes, 1), Vec::new(), &mut |e, points, none| {
                points.iter().for_each(|point| e.store(view, &point.position[0], point, zero));
                none
            });
            view
        });
        let has_blocks = !workgroup.inner.is_empty()
            || !head.parallel[head.parallel.len() - 1].is_at_most(block);
        let next_block = has_blocks.then(|| Size::product(&head.reduced) * block);
        Self {
            workgroup,
            nest,
            tiling,
            left,
            right,
            zeros,
            next_block,
            expanded: None,
            is_alone: false,
            left_lanes: 1,
        }
    }

    /// The multiplier for a contraction of one row.
    pub fn alone(&self) -> Self {
        Self { is_alone: true, ..self.clone() }
    }

    /// Computes a block of the right operand into scratch, and gives the multiplier that reads that.
    pub fn expand(&self, e: &mut Emitter, columns: &Span, block: usize) -> Self {
        let (head, width) = (&self.nest.head, self.tiling.width);
        let view = e.scratch(self.tiling.element, &(Size::product(&head.reduced) * block));
        let (start, inner) =
            (start_of(self.nest, &self.workgroup.row(Size::ZERO)), head.extents().len() - 1);
        let unroll = self.whole_words(UNROLL);
        e.for_each(&columns.count.ceil_div(width), |e, panel| {
            let column = &columns.start + panel * width;
            over_axes(
                e,
                head,
                head.parallel.len()..inner,
                &start,
                Vec::new(),
                &mut |e, at, none| {
                    e.fold_unrolled(&head.extents()[inner], unroll, none, &mut |e, k, none| {
                        for point in self.across(&at.with(inner, k.clone()), &column) {
                            let value = e.evaluate(&self.right, &point, &[])[0];
                            e.store(view, &self.expanded_at(&point, &columns.start), &point, value);
                        }
                        none
                    })
                },
            );
        });
        Self { expanded: Some((view, columns.start.clone())), ..self.clone() }
    }

    /// Where `point` is in a block that was expanded from column `first` on.
    fn expanded_at(&self, point: &Point, first: &Size) -> Size {
        let (head, width) = (&self.nest.head, self.tiling.width);
        let (panel, column) =
            (&point.position[head.parallel.len() - 1] - first).div_mod(&width.into());
        (panel * Size::product(&head.reduced) + self.depth(point)) * width + column
    }

    /// How far into its sum `point` is.
    fn depth(&self, point: &Point) -> Size {
        let head = &self.nest.head;
        linearize(&point.position[head.parallel.len()..][..head.reduced.len()], &head.reduced)
    }

    /// The vectors of `row` in the panel at `column`.
    fn across(&self, row: &Point, column: &Size) -> Vec<Point> {
        let (axis, lanes) =
            (self.nest.head.parallel.len() - 1, self.workgroup.target.lanes(self.tiling.element));
        (0..self.tiling.width)
            .step_by(lanes)
            .map(|n| row.vector(axis, column + n, lanes, None))
            .collect()
    }

    /// One vector of the right operand.
    fn right(&self, e: &mut Emitter, point: &Point) -> Value {
        let Some((view, first)) = &self.expanded else {
            return e.evaluate(&self.right, point, &[])[0];
        };
        let access = e.contiguous(*view, &self.expanded_at(point, first), point);
        e.b.load(access, point.lanes)
    }

    /// The sums of `count` rows from `first` on, in the panel at `column`, each with its point.
    pub fn tile(
        &self,
        e: &mut Emitter,
        first: &Size,
        count: usize,
        column: &Size,
    ) -> Vec<(Point, Value)> {
        let head = &self.nest.head;
        let (axis, lanes) =
            (head.parallel.len() - 1, self.workgroup.target.lanes(self.tiling.element));
        let rows: Vec<_> =
            (0..count).map(|row| start_of(self.nest, &self.workgroup.row(first + row))).collect();
        let across = |row: &Point| self.across(row, column);
        let columns = across(&rows[0]);
        // The chains take steps in turn: each step uses the first, and then puts it last.
        let (length, chains) = (count * columns.len(), if self.is_alone { UNROLL } else { 1 });
        let step = |e: &mut Emitter, by: &Multiplier, at: &Point, mut sums: Vec<Value>| {
            let waiting = sums.split_off(length);
            [waiting, by.step(e, &rows, &columns, at, sums)].concat()
        };
        let zero = e.b.literal(Literal::zero(self.tiling.element), lanes);
        let zeros = vec![zero; length * chains];

        let extents = head.extents();
        let is_short = |&from: &usize| {
            Size::product(&extents[from..]).as_const().is_some_and(|n| n <= LONGEST_WRITTEN_OUT)
        };
        let (depth, inner) = (axis + 1, extents.len() - 1);
        let sums = match (depth..extents.len()).find(is_short) {
            Some(from) => over_axes(e, head, depth..from, &rows[0], zeros, &mut |e, at, sums| {
                window(head, from..extents.len(), at)
                    .iter()
                    .fold(sums, |sums, at| step(e, self, at, sums))
            }),
            None => over_axes(e, head, depth..inner, &rows[0], zeros, &mut |e, at, sums| {
                let prefetch =
                    |e: &mut Emitter, at: &Point| self.prefetch(e, first, &columns[0], at);
                let tile = (&rows[..], &columns[..]);
                let special = self.in_scaled_runs(e, tile, at, &sums, &prefetch);
                if let Some(sums) =
                    special.or_else(|| self.in_squares(e, tile, at, &sums, &prefetch))
                {
                    return sums;
                }
                let is_low = count < self.tiling.rows && !self.is_alone;
                let unroll = if is_low { UNROLL / 2 } else { UNROLL };
                self.along_depth(e, self.whole_words(unroll), sums, &mut |e, by, k, sums| {
                    let at = at.with(inner, k.clone());
                    if k.exact_div(UNROLL).is_some() {
                        prefetch(e, &at);
                    }
                    step(e, by, &at, sums)
                })
            }),
        };
        let total = |n: usize| {
            let chains = sums[n..].iter().step_by(length).copied();
            chains.reduce(|a, b| e.b.apply(ScalarOp::Add, &[a, b])).expect("there is a chain")
        };
        rows.iter().flat_map(across).zip((0..length).map(total)).collect()
    }

    /// Adds the outer product at the depth of `at`.
    fn step(
        &self,
        e: &mut Emitter,
        rows: &[Point],
        columns: &[Point],
        at: &Point,
        sums: Vec<Value>,
    ) -> Vec<Value> {
        let rights: Vec<_> = columns.iter().map(|c| self.right(e, &self.at_depth(c, at))).collect();
        let mut next = Vec::with_capacity(sums.len());
        for (row, sums) in rows.iter().zip(sums.chunks(columns.len())) {
            let left = self.left(e, &self.at_depth(row, at));
            next.extend(
                rights.iter().zip(sums).map(|(&right, &sum)| self.add(e, left, right, sum)),
            );
        }
        next
    }

    /// `sum` plus a product. The factors of a dot product differ in kind, so they keep their order.
    fn add(&self, e: &mut Emitter, left: Value, right: Value, sum: Value) -> Value {
        let body = &self.nest.head.body;
        let Node::Apply(op, factors) = body.node(body.results[0]) else { unreachable!() };
        let [a, b] = if factors[0] == self.tiling.left { [left, right] } else { [right, left] };
        match self.workgroup.target.dots.contains(op) {
            _ if *op == ScalarOp::DotPairs && self.workgroup.target.parts_pairs => {
                add_halves(e, [a, b], sum)
            }
            true => e.b.apply(*op, &[a, b, sum]),
            false => e.multiply_add(body, [a, b], sum),
        }
    }

    /// `point`, moved to where `at` is on the reduced axes.
    fn at_depth(&self, point: &Point, at: &Point) -> Point {
        let reduced = self.nest.head.parallel.len()..at.position.len() - 1;
        Point { position: point.taking(reduced, at).position, ..point.clone() }
    }

    /// The left operand at `point`, which runs along the depth. Where it is padded, the choice
    /// between the tensor and the zeros does not depend on the innermost axis, and so is made
    /// outside that loop.
    fn read_left(&self, e: &mut Emitter, point: &Point) -> Value {
        let (Some(zeros), Some(load)) = (self.zeros, self.left.load(self.left.results[0])) else {
            return e.evaluate(&self.left, point, &[])[0];
        };
        let (lanes, point) = (point.lanes, point.lane(0));
        let inner = point.position.len() - 2;
        let start = point.with(inner, Size::ZERO);
        let mut run = e.advance(e.view(load.tensor), &start.locate(&load.index[0]), &[]);
        let conditions: Vec<_> = load.conditions().iter().map(|c| start.locate(c)).collect();
        if let Some(inside) = e.all_hold(&conditions, &[]) {
            run = e.b.apply(ScalarOp::Select, &[inside, run, zeros]);
        }
        let view = e.advance(run, &point.position[inner], &[]);
        e.b.load(Access::contiguous(view), lanes)
    }

    /// Fetches a little of the same panel of the next block. The tiles of rows take consecutive
    /// slices of it, so that memory is read at an even pace and the block is there when needed.
    fn prefetch(&self, e: &mut Emitter, first: &Size, column: &Point, at: &Point) {
        let (head, band) = (&self.nest.head, &self.workgroup.band);
        let (Some(next_block), Some((load, steps))) = (&self.next_block, self.streamed()) else {
            return;
        };
        if self.is_alone {
            // No arithmetic hides the wait, so each line is asked for only a little ahead.
            let bytes = e.b.ty(e.view(load.tensor)).element().bytes();
            let here = self.at_depth(column, at).lane(0).locate(&load.index[0]);
            let starts_row = self.depth(at).exact_div(steps).is_some();
            let elements = if starts_row { UNROLL.div_ceil(steps) * self.tiling.width } else { 0 };
            for line in (0..elements).step_by(LINE_BYTES / bytes) {
                e.prefetch(load.tensor, &(&here + line + AHEAD_BYTES / bytes));
            }
            return;
        }
        let rows = &self.workgroup.rows.start - &band.start + first;
        let all_tiles = band.count.ceil_div(self.tiling.rows);
        let per_trip = UNROLL * self.tiling.width;
        let pace = Size::from(per_trip).ceil_div(all_tiles.at_least(1));
        let trips = Size::product(&head.reduced).floor_div(UNROLL);
        let trip = rows.floor_div(self.tiling.rows).at_most(per_trip - 1) * trips
            + self.depth(at).floor_div(UNROLL);
        let ahead = (next_block + trip * pace).floor_div(steps);
        e.prefetch(load.tensor, &(column.lane(0).locate(&load.index[0]) + ahead));
    }
}

/// `sum` plus `dot_pairs`, a half at a time. A scalar is parted before it is spread over the lanes.
fn add_halves(e: &mut Emitter, factors: [Value; 2], sum: Value) -> Value {
    [16.0, 0.0].into_iter().fold(sum, |sum, up| {
        let halves = factors.map(|pair| {
            let [up, down] = [up, 16.0].map(|bits| e.b.number(pair, bits));
            let top = e.b.apply(ScalarOp::Shl, &[pair, up]);
            e.b.apply(ScalarOp::Shr, &[top, down])
        });
        let product = e.b.apply(ScalarOp::Mul, &halves);
        e.b.apply(ScalarOp::Add, &[product, sum])
    })
}

/// Whether `left` is a load, contiguous along `inner`, whose padding is zeros and covers each run
/// of that axis wholly or not at all.
fn pads_whole_runs(left: &Body, inner: usize) -> bool {
    let Some(Load { index, guard: Some(guard), .. }) = left.load(left.results[0]) else {
        return false;
    };
    left.is_zero(guard.fill)
        && index[0].stride(inner) == Some(Size::ONE)
        && !left.sizes().any(Size::uses_data)
        && !guard.conditions.iter().any(|condition| condition.uses_axis(inner))
}
