//! Emits a contraction: blocks of columns, tiles of rows, panels, and the epilogue.
//!
//! The left operand is read in place, one element at a time. The right one has been packed in
//! panels as wide as the register tile, and a block of those stays in cache for all the rows.

pub mod mmt4d;
mod tile;

use eyrie_graph::size::axes;
use eyrie_graph::{Contraction, ElementType, Load, Scalar, Size, Structured, Values};
use eyrie_kernel::Value;

use self::tile::Multiplier;
use crate::Target;
use crate::distribute::Span;
use crate::emit::{Emitter, Point, lane, lane_stride};
use crate::estimate::estimate;
use crate::nest::{finish, start_of};
use crate::plan::Nest;
use crate::workgroup::Workgroup;

/// An epilogue of more instructions than this needs the registers that the sums are in.
const LARGEST_INLINE_EPILOGUE: usize = 10;
/// A shallower tile ends before a line could arrive.
const SHALLOWEST_PREFETCHED: i64 = 64;
/// So many rows expand compressed weights in registers, however low the tile. More share one expansion.
const FEW_ROWS: usize = 2;
const LINE_BYTES: usize = 64;
/// The cache also holds the next block, and the rows that pass through.
const BLOCKS_IN_CACHE: usize = 5;

/// How a contraction is cut into register tiles.
#[derive(Clone)]
pub struct Tiling {
    left: Scalar,
    right: Scalar,
    pub element: ElementType,
    /// The axes that the right operand moves along, but for the columns.
    pub batch: Vec<usize>,
    /// The rows of a tile.
    pub rows: usize,
    /// The columns of a tile and of a panel.
    pub width: usize,
    /// Whether the right operand takes arithmetic to expand.
    pub is_compressed: bool,
}

impl Tiling {
    /// The tiling of `head`, if it is a contraction whose right operand lies in whole panels.
    pub fn of(head: &Structured, values: &Values, target: &Target) -> Option<Self> {
        let Contraction { left, right, batch, .. } = Contraction::of(head)?;
        let element = Some(head.body.ty(right)).filter(|element| element.bits() >= 32)?;
        let (body, columns) = (head.body.extract(&[right]), head.parallel.len() - 1);
        let by_column = || body.loads().filter(|load| load.index[0].uses_axis(columns));
        // Scales that lay in whole panels already have kept their own shape.
        let count = |load: &Load| values[load.tensor].element_count();
        let largest = by_column().max_by_key(|load| count(load).estimate())?;
        let width = values[largest.tensor].shape.last()?.as_usize()?;
        let rows = target.tile(element, width)?.rows;

        // A step of a panel must be one whole row of its tensor, so that all of it can be read.
        let mut position = axes(&[&[Size::ONE], &head.extents()[..]].concat()).split_off(1);
        let panel = Size::axis(position.len() + 1, head.parallel[columns].ceil_div(width));
        position[columns] = panel * width + lane(width);
        let is_whole_row = |load: &Load| {
            let offset = load.index[0].at(&position).recombine();
            count(load).exact_div(width).is_some()
                && (&offset - lane(width)).exact_div(width).is_some()
                && lane_stride(&offset) == Some(Size::ONE)
        };
        let is_plain = !body.can_fail()
            && !body.sizes().any(Size::uses_data)
            && body.loads().all(|load| load.guard.is_none());
        let is_compressed = body.load(body.results[0]).is_none();
        (is_plain && by_column().all(is_whole_row)).then_some(Self {
            left,
            right,
            element,
            batch,
            rows,
            width,
            is_compressed,
        })
    }

    /// The columns of a block: as many panels as fit a share of the cache, split evenly.
    pub fn block(&self, head: &Structured, target: &Target) -> usize {
        // A block that is too narrow loses far less than one that overflows the cache.
        const UNKNOWN_DEPTH: usize = 1024;
        let depth = Size::product(&head.reduced);
        let is_unknown = [&depth, &head.parallel[head.parallel.len() - 1]]
            .iter()
            .all(|side| side.as_const().is_none());
        let depth = estimate(&depth).max(if is_unknown { UNKNOWN_DEPTH } else { 1 });
        let budget = target.cache_bytes / BLOCKS_IN_CACHE;
        let fitting = (budget / (depth * self.width * self.element.bytes())).clamp(1, 32);
        let panels = estimate(&head.parallel[head.parallel.len() - 1].ceil_div(self.width));
        panels.div_ceil(panels.div_ceil(fitting)) * self.width
    }
}

/// What the pieces of one contraction's code have in common.
struct Tiles<'a> {
    workgroup: &'a Workgroup<'a>,
    nest: &'a Nest,
    tiling: &'a Tiling,
    multiplier: Multiplier<'a>,
    /// Scratch for the sums of one tile of rows, across a block.
    staging: Value,
    /// The most columns that a block has.
    block: usize,
}

pub fn emit(e: &mut Emitter, workgroup: &Workgroup, nest: &Nest, tiling: &Tiling) {
    let placed = workgroup.plan.shared.len() + workgroup.inner.len();
    if let [extent, _, ..] = &nest.head.parallel[placed..] {
        return e.for_each(extent, |e, at| {
            let inner = [&workgroup.inner[..], &[at]].concat();
            emit(e, &Workgroup { inner, ..workgroup.clone() }, nest, tiling);
        });
    }
    if workgroup.target.calls_mmt4d(tiling.element) {
        return mmt4d::emit(e, workgroup, nest, tiling);
    }
    let block =
        workgroup.plan.config.columns.unwrap_or_else(|| tiling.block(&nest.head, workgroup.target));
    let staging = e.scratch(tiling.element, &(tiling.rows.max(FEW_ROWS) * block).into());
    let multiplier = Multiplier::new(e, workgroup, nest, tiling, block);
    let tiles = Tiles { workgroup, nest, tiling, multiplier, staging, block };
    match &workgroup.columns {
        Some(columns) => tiles.block(e, columns),
        None => {
            let all = Span::whole(tiles.columns());
            e.for_each(&all.count.ceil_div(block), |e, n| tiles.block(e, &all.piece(&n, block)));
        }
    }
}

impl Tiles<'_> {
    fn columns(&self) -> &Size {
        &self.nest.head.parallel[self.axis()]
    }

    /// The axis of the columns.
    fn axis(&self) -> usize {
        self.nest.head.parallel.len() - 1
    }

    /// Computes one block of columns for all the workgroup's rows.
    fn block(&self, e: &mut Emitter, columns: &Span) {
        let plan = self.workgroup.plan;
        let one_row = |e: &mut Emitter| {
            let alone = Tiles { multiplier: self.multiplier.alone(), ..*self };
            alone.few_rows(e, &Size::ZERO, &Size::ONE, 1, columns);
        };
        e.either(&[plan.count(&plan.rows) - 2], |e| self.several_rows(e, columns), one_row);
    }

    fn several_rows(&self, e: &mut Emitter, columns: &Span) {
        if !self.tiling.is_compressed {
            return self.all_rows(e, columns);
        }
        let expanded = |e: &mut Emitter| {
            Tiles { multiplier: self.multiplier.expand(e, columns, self.block), ..*self }
                .all_rows(e, columns);
        };
        let count = &self.workgroup.rows.count;
        let few = |e: &mut Emitter| self.few_rows(e, &Size::ZERO, count, FEW_ROWS, columns);
        e.either(&[count - FEW_ROWS - 1], expanded, few);
    }

    /// Computes `count` rows from `first` on, of which there are from 1 to `most`.
    fn few_rows(&self, e: &mut Emitter, first: &Size, count: &Size, most: usize, columns: &Span) {
        for rows in 1..=most {
            e.when(&[count - rows, -count + rows], |e| self.stage(e, first, rows, columns));
        }
        self.finish_staged(e, first, count, columns);
    }

    fn all_rows(&self, e: &mut Emitter, columns: &Span) {
        let (height, plan) = (self.tiling.rows, self.workgroup.plan);
        let (full, rest) = self.workgroup.rows.count.div_mod(&height.into());
        e.for_each(&full, |e, tile| self.rows(e, tile * height, height, columns));

        // The rows left over get a lower tile of their own, so that no sum is wasted.
        let first = full * height;
        match plan.count(&plan.rows).modulo(height).as_usize() {
            Some(0) => {}
            Some(count) => e.when(&[rest - 1], |e| self.rows(e, first, count, columns)),
            None => e.when(&[&rest - 1], |e| self.few_rows(e, &first, &rest, height - 1, columns)),
        }
    }

    /// Computes `count` rows from `first` on, across a block.
    fn rows(&self, e: &mut Emitter, first: Size, count: usize, columns: &Span) {
        if self.nest.epilogue.cost() > LARGEST_INLINE_EPILOGUE {
            self.stage(e, &first, count, columns);
            return self.finish_staged(e, &first, &count.into(), columns);
        }
        let width = self.tiling.width;
        let (panels, rest) = columns.count.div_mod(&width.into());
        e.for_each(&panels, |e, panel| {
            let sums = self.tile(e, &first, count, &(&columns.start + panel * width));
            let sums: Vec<_> = sums.into_iter().map(|(point, sum)| (point, vec![sum])).collect();
            finish(e, self.nest, &sums);
        });
        if self.columns().exact_div(width).is_none() {
            let edge = Span { start: &columns.start + panels * width, count: rest.clone() };
            e.when(&[rest - 1], |e| {
                self.stage(e, &first, count, &edge);
                self.finish_staged(e, &first, &count.into(), &edge);
            });
        }
    }

    /// The sums of one register tile. The lines that its epilogue will read and write are fetched
    /// while it is multiplied.
    fn tile(
        &self,
        e: &mut Emitter,
        first: &Size,
        count: usize,
        column: &Size,
    ) -> Vec<(Point, Value)> {
        let plan = self.workgroup.plan;
        let loads = self.nest.epilogue.loads().map(|load| (load.tensor, load.index[0].clone()));
        let is_worth_it = |(tensor, offset): &(_, Size)| {
            (plan.inputs.contains(tensor) || plan.outputs.contains(tensor))
                && offset.stride(self.axis()) == Some(Size::ONE)
                && plan.rows.iter().any(|&axis| offset.uses_axis(axis))
                && !offset.uses_data()
                && count == self.tiling.rows
                && Size::product(&self.nest.head.reduced).estimate() >= SHALLOWEST_PREFETCHED
        };
        for (tensor, offset) in loads.chain(self.nest.stores.iter().cloned()).filter(is_worth_it) {
            let line = LINE_BYTES / e.b.ty(e.view(tensor)).element().bytes();
            for row in 0..count {
                let start = start_of(self.nest, &self.workgroup.row(first + row))
                    .with(self.axis(), column.clone());
                (0..self.tiling.width)
                    .step_by(line)
                    .for_each(|n| e.prefetch(tensor, &(start.locate(&offset) + n)));
            }
        }
        self.multiplier.tile(e, first, count, column)
    }

    /// Leaves the sums of `count` rows from `first` on in the staging area.
    fn stage(&self, e: &mut Emitter, first: &Size, count: usize, columns: &Span) {
        let width = self.tiling.width;
        e.for_each(&columns.count.ceil_div(width), |e, panel| {
            for (point, sum) in self.tile(e, first, count, &(&columns.start + panel * width)) {
                e.store(self.staging, &self.staged_at(&point, first, columns), &point, sum);
            }
        });
    }

    /// Runs the epilogue over the staging area.
    fn finish_staged(&self, e: &mut Emitter, first: &Size, count: &Size, columns: &Span) {
        let lanes = self.workgroup.target.lanes(self.tiling.element);
        // Saying that the columns are whole vectors spares the code for a partial one.
        let columns = match self.columns().exact_div(lanes) {
            Some(_) => {
                Span { start: columns.start.clone(), count: columns.count.floor_div(lanes) * lanes }
            }
            None => columns.clone(),
        };
        // A narrow block cannot fill the epilogue's group, so it takes two rows at a time.
        let vectors = self.nest.interleaving.min(1 << (self.block / lanes).ilog2());
        let rows =
            if vectors < self.nest.interleaving && count.exact_div(2).is_some() { 2 } else { 1 };
        let axis = self.axis();
        e.for_each(&count.floor_div(rows), |e, n| {
            let row = |row| start_of(self.nest, &self.workgroup.row(first + &n * rows + row));
            let rows: Vec<_> = (0..rows).map(row).collect();
            e.fold_vectors(
                (&rows[0], axis, &columns),
                (lanes, vectors),
                Vec::new(),
                &mut |e, at, none| {
                    let points = rows
                        .iter()
                        .flat_map(|row| at.iter().map(|at| row.taking(axis..axis + 1, at)));
                    let staged = |point: Point| {
                        let access = e.contiguous(
                            self.staging,
                            &self.staged_at(&point, first, &columns),
                            &point,
                        );
                        (point, vec![e.b.load(access, lanes)])
                    };
                    let sums: Vec<_> = points.map(staged).collect();
                    finish(e, self.nest, &sums);
                    none
                },
            );
        });
    }

    /// Where the sum at `point` is staged.
    fn staged_at(&self, point: &Point, first: &Size, columns: &Span) -> Size {
        let row = &point.position[point.position.len() - 1] - first;
        row * self.block + &point.position[self.axis()] - &columns.start
    }
}
