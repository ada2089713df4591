//! The kernels of every GPU. They differ only by the [device](device) that they are made for.
//!
//! A dispatch has the same plan as on a CPU, and then a [layout] of its own. Each workgroup of the
//! [grid] takes a tile, and computes each nest of it by [teams] of invocations, or as a [product]
//! through shared [memory]. Scatter, scan and sort have [kernels of their own](ordered).

mod device;
mod grid;
mod layout;
mod memory;
pub mod ordered;
mod product;
pub mod reach;
mod teams;

pub use device::Gpu;
use eyrie_graph::{Launch, Size, Values};
use eyrie_kernel::gpu::Fence;
use eyrie_kernel::{Kernel, Value, numeric};
pub use layout::{COLUMN_STEP, Layout};

use self::grid::{Grid, Group};
use crate::distribute::Span;
use crate::emit::{Emitter, Point, lane};
use crate::plan::{Nest, Plan};

/// The part of a dispatch that a workgroup computes at one time.
#[derive(Clone)]
struct Tile<'a> {
    plan: &'a Plan,
    batch: Size,
    rows: Span,
    /// The most rows that it can have.
    height: usize,
    /// The first of its columns, and the most that it can have. Absent if each nest runs over all
    /// of its own.
    columns: Option<(Size, usize)>,
}

/// The kernels, and their launches but for the entry numbers. Each is for the sizes at which its
/// condition is not negative, and no earlier one's.
pub fn emit(plan: &Plan, values: &Values, gpu: &Gpu) -> Vec<(Size, (Kernel, Launch))> {
    let variants = Layout::variants(plan, gpu).into_iter();
    variants.map(|(condition, layout)| (condition, emit_one(&layout, values, gpu))).collect()
}

fn emit_one(layout: &Layout, values: &Values, gpu: &Gpu) -> (Kernel, Launch) {
    let Layout { plan, products, height, .. } = layout;
    let reads_output = |nest: &Nest| {
        let mut loads = nest.head.body.loads().chain(nest.epilogue.loads());
        loads.any(|load| plan.outputs.contains(&load.tensor))
    };
    let grid = Grid {
        gpu,
        invocations: layout.invocations,
        loops: layout.loops(),
        inputs: &plan.inputs,
        outputs: &plan.outputs,
        fence: if plan.nests.iter().any(reads_output) { Fence::All } else { Fence::Shared },
    };
    grid.emit(values, &|e, group, [rows, columns, batch]| {
        for slot in &plan.slots {
            let longest = layout.longest_row.filter(|_| slot.pitch.as_const().is_none());
            let pitch = longest.map_or(slot.pitch.clone(), Size::from);
            let view = group.keep(e, slot.element, &(pitch * *height), layout.working_bytes);
            slot.values.iter().for_each(|&value| e.place(value, view));
        }
        let columns = layout.columns.map(|most| (columns.start, most));
        let tile = Tile { plan, batch: batch.start, rows, height: *height, columns };
        for (number, (nest, factors)) in plan.nests.iter().zip(products).enumerate() {
            match factors {
                Some(factors) => product::emit(e, group, &tile, nest, factors),
                None => teams::emit(e, group, &tile, nest),
            }
            if number + 1 < plan.nests.len() || number > 0 && group.takes_several_tiles {
                group.barrier(e);
            }
        }
    })
}

impl Tile<'_> {
    /// The first point of the row with this `number`, which the tile has.
    fn row(&self, e: &mut Emitter, nest: &Nest, number: &Size) -> Point {
        let number = e.name(number, self.height.into());
        let row = e.name(&(&self.rows.start + &number), self.plan.count(&self.plan.rows));
        let mut position = self.plan.position(&self.batch, &row);
        position.resize(nest.head.extents().len(), Size::ZERO);
        position.push(number);
        Point::scalar(position)
    }
}

/// Runs the epilogue on the values that the head gave at `point`, and stores its results.
/// `is_aligned` says that they start at a multiple of their number, and nothing follows a short one.
fn finish(e: &mut Emitter, nest: &Nest, point: &Point, values: &[Value], is_aligned: bool) {
    let results = e.evaluate(&nest.epilogue, point, values);
    store_results(e, nest, point, &results, is_aligned);
}

/// The second half of [`finish`].
fn store_results(e: &mut Emitter, nest: &Nest, point: &Point, results: &[Value], is_aligned: bool) {
    let first = point.lane(0);
    for (((tensor, offset), &value), &scalar) in
        nest.stores.iter().zip(results).zip(&nest.epilogue.results)
    {
        let stored = numeric::narrow(&mut e.b, value, nest.epilogue.ty(scalar));
        let view = e.advance(e.view(*tensor), &first.locate(offset), &[]);
        memory::store(e, view, point, stored, is_aligned);
    }
}

/// The longest vector of up to `most` lanes that divides `extent`.
fn dividing_lanes(extent: &Size, most: usize) -> usize {
    (0..=most.ilog2())
        .map(|n| 1 << n)
        .rfind(|&n: &usize| extent.exact_div(n).is_some())
        .unwrap_or(1)
}

/// The positions in the vector with this `number`, of those that cover `extent`.
fn vector(e: &mut Emitter, number: &Size, extent: &Size, lanes: usize) -> Size {
    let start = e.name(number, extent.ceil_div(lanes)) * lanes;
    if lanes == 1 { start } else { start + lane(lanes) }
}

/// How many lanes of the vector with this `number` lie within `extent`, unless all do.
fn lanes_within(number: &Size, extent: &Size, lanes: usize) -> Option<Size> {
    extent.exact_div(lanes).is_none().then(|| (extent - number * lanes).at_most(lanes))
}

/// The largest power of two that is not above `n`, or 1.
fn power_below(n: usize) -> usize {
    1 << n.max(1).ilog2()
}
