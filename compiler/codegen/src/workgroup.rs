//! Emits a kernel: finds the workgroup's tile, and runs each nest over it.

use eyrie_graph::{Launch, Size, Symbol, Values};
use eyrie_kernel::Kernel;

use crate::distribute::{Distributed, Span, banded};
use crate::emit::Emitter;
use crate::plan::{Config, Plan};
use crate::{Target, contraction, nest};

/// The part of a dispatch that one workgroup computes.
#[derive(Clone)]
pub struct Workgroup<'a> {
    pub plan: &'a Plan,
    pub target: &'a Target,
    pub batch: Size,
    pub rows: Span,
    /// The rows that pass by a block of a contraction's right operand before the next block is read.
    pub band: Span,
    /// Absent if each nest runs over all of its own.
    pub columns: Option<Span>,
    /// The position on those batch axes of a contraction that come after the shared ones.
    pub inner: Vec<Size>,
}

/// One row of a workgroup's tile.
#[derive(Clone)]
pub struct Row {
    /// The position on the shared axes, and on the inner batch axes if there are any.
    pub position: Vec<Size>,
    /// Counted from the start of the tile, or of the jam if the plan has one.
    pub number: Size,
}

impl Row {
    /// The row that is `steps` further along the axis of the jam that starts here.
    pub fn later(&self, axis: usize, steps: Size) -> Row {
        let mut position = self.position.clone();
        position[axis] = &position[axis] + &steps;
        Row { position, number: steps }
    }
}

impl Workgroup<'_> {
    pub fn row(&self, number: Size) -> Row {
        let shared = self.plan.position(&self.batch, &(&self.rows.start + &number));
        Row { position: [shared, self.inner.clone()].concat(), number }
    }
}

/// The kernel, and its launch but for the entry number.
pub fn emit(plan: &Plan, values: &Values, target: &Target) -> (Kernel, Launch) {
    let mut e = Emitter::default();
    plan.inputs.iter().for_each(|&input| e.bind(input, values[input].element, false));
    plan.outputs.iter().for_each(|&output| e.bind(output, values[output].element, true));
    for slot in &plan.slots {
        let rows = if slot.whole_tile { plan.config.rows.clone() } else { plan.group.into() };
        let view = e.scratch(slot.element, &(&slot.pitch * rows));
        slot.values.iter().for_each(|&value| e.place(value, view));
    }
    let (workgroup, workgroups) = locate(&mut e, plan, target);

    // Nests without a register tile share a loop over the rows, so that these stay in the nearest cache.
    for nests in plan.nests.chunk_by(|a, b| a.strategy.tiling().or(b.strategy.tiling()).is_none()) {
        match nests[0].strategy.tiling() {
            Some(tiling) => contraction::emit(&mut e, &workgroup, &nests[0], tiling),
            None => {
                // The nests themselves go through the rows of a jam.
                let (all, group) =
                    (Span::whole(&workgroup.rows.count), plan.jam.map_or(plan.group, |_| 1));
                e.for_each(&all.count.ceil_div(group), |e, number| {
                    let Span { start, count } = all.piece(&number, group);
                    for nest in nests {
                        e.for_each(&count, |e, row| {
                            nest::emit(e, &workgroup, nest, &workgroup.row(&start + row))
                        });
                    }
                });
            }
        }
    }
    e.finish(plan.inputs.clone(), workgroups)
}

/// This workgroup's tile, and how many there are.
fn locate<'a>(e: &mut Emitter, plan: &'a Plan, target: &'a Target) -> (Workgroup<'a>, [Size; 3]) {
    let mut loops = distribute(plan);
    let mut counts = [Size::ONE, Size::ONE, Size::ONE];
    loops.iter().for_each(|record| counts[record.dimension] = record.workgroups());
    let mut ids = [0, 1, 2].map(|dimension| e.workgroup_id(dimension, counts[dimension].clone()));

    let Config { rows: height, step, band, .. } = &plan.config;
    let steps = height.floor_div(*step);
    let named = e.name(&steps, Symbol::LARGEST_SIZE.into()) * *step;
    loops[0].tile = Some(named.clone());
    let band = band.map(|rows| Size::from(rows).ceil_div(height).at_least(1));
    let band = band.filter(|tiles| !counts[0].is_at_most(tiles)).map(|tiles| {
        let (place, tiles) = banded([ids[0].clone(), ids[1].clone()], &counts, &tiles);
        (0..2).for_each(|n| ids[n] = e.name(&place[n], counts[n].clone()));
        let [start, count] =
            [tiles.start, tiles.count].map(|n| e.name(&n, &counts[0] + 1) * &named);
        Span { count: count.at_most(&loops[0].extent - &start), start }
    });
    let [rows, columns, batch] = loops.each_ref().map(|record| record.span(&ids[record.dimension]));
    let band = band.unwrap_or_else(|| match plan.columns() {
        Some(_) => Span::whole(&loops[0].extent),
        None => rows.clone(),
    });
    let columns = plan.columns().map(|_| columns);
    (Workgroup { plan, target, batch: batch.start, rows, band, columns, inner: Vec::new() }, counts)
}

/// The rows, the columns and the batch, as workgroup dimensions.
///
/// A worker takes neighbouring workgroups, along the first dimension first. For a contraction
/// that is the rows, so that a block of the right operand is reused while it is in cache.
fn distribute(plan: &Plan) -> [Distributed; 3] {
    let rows_first = plan.nests[0].strategy.tiling().is_some();
    let columns = plan.columns().cloned().unwrap_or(Size::ONE);
    [
        Distributed {
            extent: plan.count(&plan.rows),
            tile: Some(plan.config.rows.clone()),
            dimension: usize::from(!rows_first),
        },
        Distributed {
            extent: columns,
            tile: plan.config.columns.map(Size::from),
            dimension: usize::from(rows_first),
        },
        Distributed { extent: plan.count(&plan.batch), tile: Some(Size::ONE), dimension: 2 },
    ]
}
