//! Contractions, a block at a time: slices of both operands go through shared memory, while the
//! block's sums stay in registers until the epilogue.
//!
//! An operand is any body of its axes, so a convolution gathers its windows, and compressed weights
//! are expanded, on their way in. The next slices are fetched while one is multiplied.

mod blocking;
mod cores;
mod results;
mod staging;
mod tile;

use eyrie_graph::{Body, Contraction, ElementType, Node, Scalar, ScalarOp, Size};
use eyrie_kernel::gpu::{Format, GpuInst};
use eyrie_kernel::{Inst, Value};

use self::blocking::Blocking;
use self::staging::{Deferred, Stager};
pub use self::tile::best_tile;
use super::{Gpu, Group, Tile};
use crate::emit::{Emitter, Point};
use crate::estimate::estimate;
use crate::plan::Nest;

/// With fewer columns or a shorter sum than this, a block would mostly be padding.
const LEAST_EXTENT: usize = 4;

/// What a nest multiplies.
#[derive(Clone)]
pub struct Factors {
    /// The left one, and the right one.
    scalars: [Scalar; 2],
    /// The axes that the right one moves along, but for the columns.
    pub batch: Vec<usize>,
    /// How many rows of sums a script wants an invocation to hold.
    register_rows: Option<usize>,
}

/// The sums that a workgroup has in its registers at one time.
struct Block<'a> {
    tile: &'a Tile<'a>,
    nest: &'a Nest,
    blocking: &'a Blocking,
    /// The position on the parallel axes between the shared ones and the columns.
    inner: &'a [Size],
    /// Its first row in the tile, and its first column in the nest.
    row: Size,
    column: Size,
}

impl Factors {
    /// Those of `nest`, if it is worth tiling with its rows among the first `shared` axes.
    pub fn of(nest: &Nest, shared: usize, register_rows: Option<usize>) -> Option<Self> {
        let (head, body) = (&nest.head, &nest.head.body);
        let Contraction { left, right, batch, .. } = Contraction::of(head)?;
        let sides = [head.parallel[shared..].last()?.clone(), Size::product(&head.reduced)];
        // What an earlier stage has left in a slot differs from row to row.
        let is_by_row = body.uses_axis(right, head.extents().len());
        let is_large = sides.iter().all(|side| estimate(side) >= LEAST_EXTENT);
        (is_large && body.ty(right).bits() >= 32 && !body.can_fail() && !is_by_row)
            .then_some(Self { scalars: [left, right], batch, register_rows })
    }

    /// The form in which tensor cores take them, if they do.
    pub fn format(&self, body: &Body, gpu: &Gpu) -> Option<Format> {
        match self.uncast(body).map(|scalar| body.ty(scalar)) {
            _ if !gpu.tensor_cores || body.ty(self.scalars[0]) != ElementType::F32 => None,
            [ElementType::F16, ElementType::F16] => Some(Format::F16),
            [ElementType::Bf16, ElementType::Bf16] => Some(Format::Bf16),
            _ => gpu.tf32.then_some(Format::Tf32),
        }
    }

    /// What the factors are exact casts of.
    fn uncast(&self, body: &Body) -> [Scalar; 2] {
        self.scalars.map(|factor| match body.node(factor) {
            Node::Apply(ScalarOp::Cast, operands) => operands[0],
            _ => factor,
        })
    }
}

pub fn emit(e: &mut Emitter, group: &mut Group, tile: &Tile, nest: &Nest, factors: &Factors) {
    each_matrix(e, group, (tile, nest, factors), Vec::new());
}

/// Covers the tile with blocks, at each position on the axes that follow `inner`.
fn each_matrix(
    e: &mut Emitter,
    group: &mut Group,
    (tile, nest, factors): (&Tile, &Nest, &Factors),
    inner: Vec<Size>,
) {
    let rest = &nest.head.parallel[tile.plan.shared.len() + inner.len()..];
    if let [extent, _, ..] = rest {
        return e.for_each(extent, |e, at| {
            each_matrix(e, group, (tile, nest, factors), [&inner[..], &[at]].concat());
        });
    }
    let (first, width) = match &tile.columns {
        Some((start, most)) => (start.clone(), (&rest[0] - start).at_most(*most)),
        None => (Size::ZERO, rest[0].clone()),
    };
    let widest = tile.columns.as_ref().map_or(usize::MAX, |(_, most)| *most);
    let sides = [tile.height, estimate(&rest[0]).min(widest)];
    let blocking = Blocking::choose(group, tile.plan, nest, factors, sides);
    let [rows, columns] = blocking.operands.each_ref().map(|operand| operand.extent);
    let blocks = |count: &Size, side: usize| match count.is_at_most(side) {
        true => Size::ONE,
        false => count.ceil_div(side),
    };
    e.for_each(&blocks(&tile.rows.count, rows), |e, down| {
        e.for_each(&blocks(&width, columns), |e, across| {
            let (row, column) = (&down * rows, &first + across * columns);
            let block = Block { tile, nest, blocking: &blocking, inner: &inner, row, column };
            let zeros = blocking.core.zeros(e, &nest.head);
            // An empty operand has no element to stand in for those beyond its edge.
            let has_work = [Size::product(&nest.head.reduced) - 1, &width - 1];
            let sums = e.choose(&has_work, |e| block.multiply(e, group, &zeros), |_| zeros.clone());
            block.finish(e, group, &sums, &(&first + &width));
        });
    });
}

impl Block<'_> {
    fn columns(&self) -> &Size {
        &self.nest.head.parallel[self.nest.head.parallel.len() - 1]
    }

    /// The first point of a row that the tile has.
    fn start(&self, e: &mut Emitter, row: &Size) -> Point {
        let mut point = self.tile.row(e, self.nest, row);
        point.position[self.tile.plan.shared.len()..][..self.inner.len()]
            .clone_from_slice(self.inner);
        point
    }

    /// The sums over the whole depth. A ring of buffers needs only one barrier for each slice: it
    /// shows that slice to all, and frees the one before.
    fn multiply(&self, e: &mut Emitter, group: &mut Group, zeros: &[Value]) -> Vec<Value> {
        let Blocking { operands, depth, stages, core, .. } = self.blocking;
        let arrays = self.blocking.arrays();
        let may_copy = group.gpu.async_copies && group.pool.has_room(&arrays);
        let arrays =
            Vec::from_iter(arrays.iter().map(|&(ty, length)| group.borrow(e, ty, &length.into())));
        let second = || e.advance(arrays[0], &(operands[0].length(*depth) * stages).into(), &[]);
        let rings = [arrays[0], arrays.get(1).copied().unwrap_or_else(second)];
        let buffers = |e: &mut Emitter, slice: &Size| {
            let buffer = e.name(&slice.modulo(*stages), (*stages).into());
            [0, 1].map(|n| e.advance(rings[n], &(&buffer * operands[n].length(*depth)), &[]))
        };
        let order = |e: &mut Emitter, inst| {
            if may_copy {
                e.b.push(Inst::Gpu(inst), &[]);
            }
        };
        let stager = Stager { block: self, group, may_copy };
        let fetch = |e: &mut Emitter, slice: &Size| {
            let buffers = buffers(e, slice);
            let stores = [0, 1].map(|n| stager.fetch(e, n, slice, buffers[n]));
            order(e, GpuInst::CommitCopies);
            stores.into_iter().flatten()
        };
        let slices = Size::product(&self.nest.head.reduced).ceil_div(*depth);
        // A short sum is fetched whole.
        let is_whole = slices.is_at_most(*stages);
        let ahead = if is_whole { slices.clone() } else { (stages - 1).into() };
        e.for_each(&ahead, |e, slice| fetch(e, &slice).for_each(|store| Deferred::emit(store, e)));
        if is_whole {
            order(e, GpuInst::AwaitCopies(0));
            group.barrier(e);
        }
        let sums = e.fold(&slices, zeros.to_vec(), &mut |e, slice, sums| {
            let mut stores = Vec::new();
            if !is_whole {
                order(e, GpuInst::AwaitCopies(stages - 2));
                group.barrier(e);
                stores.extend(fetch(e, &(slice + &ahead)));
            }
            let current = buffers(e, slice);
            let sums = core.multiply(e, self, &group.id, current, sums);
            stores.into_iter().for_each(|store| store.emit(e));
            sums
        });
        order(e, GpuInst::AwaitCopies(0));
        group.release(e);
        sums
    }
}
