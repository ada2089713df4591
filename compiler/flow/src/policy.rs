//! The built-in choice of what to fuse.
//!
//! Working backwards, each operation that is still free starts a region, which then draws in its
//! producers for as long as they can be computed row by row alongside it.

use std::collections::BTreeSet;

use eyrie_graph::{Contraction, Op, Size};

use crate::stage::{self, Stage};
use crate::{Device, OpId, RegionId, Regions};

/// Work of fewer instructions than this is not worth sharing among threads.
const SMALL_WORK: i64 = 1 << 15;
/// Larger work is fused only if that leaves this many rows to share out.
const FEWEST_ROWS: i64 = 8;
/// A row of more work than this cannot count on a batch to keep the other workers busy.
const LARGEST_SERIAL_WORK: i64 = 1 << 19;
/// A row that passes between stages should stay in cache, unless there are [`MANY_ROWS`].
const LONGEST_ROW: i64 = 1 << 15;
/// Storing so many rows would cost far more memory than a few for each worker.
const MANY_ROWS: i64 = 256;
/// Weights of this size can be read again from the shared cache at little cost.
const MOST_WEIGHT_BYTES: i64 = 5 << 18;
/// A variable right operand that is larger than this both ways needs to be blocked for the cache.
const WIDEST_HEAD: i64 = 512;
const MOST_STAGES: usize = 16;
/// A dispatch stops growing at so many operations, which keeps compile time linear.
const MOST_MEMBERS: usize = 64;
/// And at so many scalars, since the time to compile a kernel grows faster than its length.
const MOST_SCALARS: usize = 1024;

pub fn fuse(regions: &mut Regions, device: Device) {
    for root in regions.ops().keys().rev() {
        let Ok(region) = regions.wrap(root) else { continue };
        if let Some(reduction) = reduction_before(regions, root)
            && device.suits(regions, &[reduction, root])
        {
            draw_in(regions, &[reduction], region);
        }
        grow(regions, region, device);
        regions.to_workgroups(region);
    }
}

/// Draws in producers, the latest first, so that each finds its users already there.
fn grow(regions: &mut Regions, region: RegionId, device: Device) {
    let mut candidates = producers(regions, regions.members(region));
    while let Some(op) = candidates.pop_last() {
        if regions.check_move(op, region).is_err() {
            continue;
        }
        let stage: Vec<_> = reduction_before(regions, op).into_iter().chain([op]).collect();
        let members = [&stage, regions.members(region)].concat();
        if is_small_enough(regions, &members)
            && is_profitable(regions, &members)
            && device.suits(regions, &members)
        {
            draw_in(regions, &stage, region);
            candidates.extend(producers(regions, &stage));
        }
    }
}

/// Moves `ops` in, as far as that is legal.
fn draw_in(regions: &mut Regions, ops: &[OpId], region: RegionId) {
    for &op in ops.iter().rev() {
        if regions.move_preceding(op, region).is_err() {
            break;
        }
    }
}

fn producers(regions: &Regions, ops: &[OpId]) -> BTreeSet<OpId> {
    let operands = ops.iter().flat_map(|&op| regions.ops()[op].operands());
    operands.filter_map(|operand| regions.producer(operand)).collect()
}

/// The reduction that `op` alone reads and can be the epilogue of. The two are never parted.
fn reduction_before(regions: &Regions, op: OpId) -> Option<OpId> {
    producers(regions, &[op]).into_iter().rfind(|&producer| {
        let reduction = &regions.ops()[producer];
        reduction.as_structured().is_some_and(|op| op.reduction.is_some())
            && regions.users(producer).all(|user| user == op)
            && stage::continues(&[reduction], &regions.ops()[op], regions.values())
    })
}

fn is_small_enough(regions: &Regions, members: &[OpId]) -> bool {
    let bodies = members.iter().filter_map(|&op| regions.ops()[op].as_structured());
    members.len() <= MOST_MEMBERS
        && bodies.map(|op| op.body.nodes.len()).sum::<usize>() <= MOST_SCALARS
}

fn is_profitable(regions: &Regions, members: &[OpId]) -> bool {
    let ops: Vec<&Op> = members.iter().map(|&op| &regions.ops()[op]).collect();
    let (workgroups, stages) = stage::divide(&ops, regions.values());
    let (shared, [earlier @ .., last]) = (workgroups.shared_axes, stages.as_slice()) else {
        return false;
    };
    if earlier.is_empty() {
        return true;
    }
    let is_static = |stage: &Stage| stage.head.extents().iter().all(|e| e.as_const().is_some());
    let work = stages.iter().map(Stage::work).fold(0, i64::saturating_add);
    let is_small = work < SMALL_WORK && stages.iter().all(is_static);
    let rows = Size::product(&last.head.parallel[..shared]).estimate();
    let has_rows = match work / rows.max(1) > LARGEST_SERIAL_WORK {
        true => Size::cautious_count(&last.head.parallel[..shared]) >= FEWEST_ROWS,
        false => rows >= FEWEST_ROWS,
    };
    // A stage whose shared axes are all its axes would lose the one that it is vectorised along.
    let keeps_vectors = |stage: &Stage| stage.head.parallel.len() > shared || reduces_a_row(stage);
    stages.len() <= MOST_STAGES
        && !is_transposed_product(earlier, last)
        && (is_small || has_rows && stages.iter().all(keeps_vectors))
        && (rows >= MANY_ROWS
            || earlier.iter().all(|stage| stage.row_length(shared).estimate() <= LONGEST_ROW))
        && stages.iter().all(|stage| keeps_its_tiles(regions, stage, shared))
}

/// Whether `earlier` only copies the left operand of a product of any size, which on its own
/// would be blocked for the cache.
fn is_transposed_product(earlier: &[Stage], last: &Stage) -> bool {
    let is_copy = |stage: &Stage| stage.head.reduction.is_none() && stage.epilogue.cost() <= 1;
    let mut sides = last.head.parallel.last().into_iter().chain(&last.head.reduced);
    earlier.iter().all(is_copy)
        && Contraction::of(&last.head).is_some()
        && sides.all(|side| side.as_const().is_none())
}

/// Whether the stage reduces elements that lie next to each other.
fn reduces_a_row(stage: &Stage) -> bool {
    let inner = stage.head.extents().len().saturating_sub(1);
    stage.head.body.loads().any(|load| load.index[0].stride(inner) == Some(Size::ONE))
        && !stage.head.reduced.is_empty()
}

/// Whether a contraction loses nothing by running a few whole rows at a time. One with weights
/// would read them all again for every few rows. That pays only where a row is a batch of small
/// products, as in Winograd's method, which on its own would read the rows in scattered pieces.
fn keeps_its_tiles(regions: &Regions, stage: &Stage, shared: usize) -> bool {
    let Some(contraction) = Contraction::of(&stage.head) else { return true };
    let right = stage.head.body.extract(&[contraction.right]);
    let weights = right.loads().filter(|load| regions.is_constant(load.tensor));
    let bytes: i64 =
        weights.map(|load| regions.values()[load.tensor].byte_count().estimate()).sum();
    let inner = shared..stage.head.parallel.len() - 1;
    // A single row reads its whole right operand, which a few workers alone cannot do at full speed.
    let is_shared_by_few = Size::cautious_count(&stage.head.parallel[..shared]) < MANY_ROWS;
    if contraction.rows.is_empty() && is_shared_by_few && stage.work() >= SMALL_WORK {
        return false;
    }
    if bytes == 0 {
        let sides = [stage.head.parallel[inner.end].clone(), Size::product(&stage.head.reduced)];
        return inner.start == inner.end && sides.iter().any(|side| side.estimate() <= WIDEST_HEAD);
    }
    !inner.is_empty()
        && inner.eq(contraction.batch)
        && bytes <= MOST_WEIGHT_BYTES
        && Size::product(&stage.head.parallel[..shared]).estimate() >= MANY_ROWS
}
