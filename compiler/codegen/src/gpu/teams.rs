//! Maps and reductions. A team of invocations takes each result, or each vector of results.
//!
//! Neighbouring invocations touch neighbouring memory. Where that runs along the reduction, they
//! are one team, which combines its sums by shuffles. Otherwise they have neighbouring results, and
//! the members of a team lie apart. A map, or a reduction in order, has teams of one.

use eyrie_graph::size::delinearize;
use eyrie_graph::{Reduction, ScalarOp, Size};
use eyrie_kernel::gpu::GpuInst;
use eyrie_kernel::{Inst, Value};

use super::memory::{Exchange, carrier, extract};
use super::{Gpu, Group, Tile, dividing_lanes, finish, lanes_within, power_below, vector};
use crate::emit::{Emitter, Point};
use crate::estimate::estimate;
use crate::nest::over_axes;
use crate::plan::{Nest, Plan, Strategy};

/// The most elements that an invocation takes at a time.
pub const LANES: usize = 4;
/// A team along a row has at least so many members, if the row is that long, to read whole lines.
pub const LINE: usize = 32;
/// A member that lies apart from the others takes at least so many steps.
const FEWEST_STEPS: usize = 4;
/// So many steps of a reduction are written out, so that their loads are in flight together.
const UNROLL: usize = 8;
/// A body of more instructions hides the time of its loads by itself.
const LONGEST_UNROLLED_BODY: usize = 12;

/// The invocations that share a reduction.
struct Team<'a> {
    nest: &'a Nest,
    size: usize,
    /// This invocation's position among them.
    member: Size,
    /// How far their ids are apart.
    spacing: usize,
}

/// The lanes of a vector of results.
pub fn result_lanes(plan: &Plan, nest: &Nest, gpu: &Gpu) -> usize {
    let (Strategy::Across, [outer @ .., last]) =
        (&nest.strategy, &nest.head.parallel[plan.shared.len()..])
    else {
        return 1;
    };
    // A vector that crosses the ends of rows has to gather, but it stores whole words.
    let is_narrow = nest.epilogue.results.iter().any(|&it| nest.epilogue.ty(it).bytes() < 4);
    match plan.shared.is_empty() && (outer.is_empty() || is_narrow && !gpu.byte_stores) {
        true => LANES,
        false => dividing_lanes(last, LANES),
    }
}

pub fn emit(e: &mut Emitter, group: &mut Group, tile: &Tile, nest: &Nest) {
    let (shared, rank) = (tile.plan.shared.len(), nest.head.parallel.len());
    let (inner, lanes) = (&nest.head.parallel[shared..], result_lanes(tile.plan, nest, group.gpu));
    let width = Size::product(inner);
    let all = width.ceil_div(lanes);
    let (first, vectors) = match &tile.columns {
        Some((start, most)) if all.is_at_most(most / lanes) => {
            (start.floor_div(lanes), all.clone())
        }
        Some((start, most)) => (start.floor_div(lanes), Size::from(most / lanes)),
        None => (Size::ZERO, all.clone()),
    };
    let (team, own) = Team::new(nest, group, estimate(&(&vectors * tile.height)));
    let teams = group.size / team.size;
    let trips = match (&vectors * tile.height).is_at_most(teams) {
        true => Size::ONE,
        false => (&vectors * &tile.rows.count).ceil_div(teams),
    };
    e.for_each(&trips, |e, trip| {
        let item = trip * teams + &own;
        let (row, within) = match tile.height {
            1 => (Size::ZERO, item),
            _ => item.div_mod(&vectors.at_least(1)),
        };
        let column = &first + &within;
        let exists = [&tile.rows.count - 1 - &row, &vectors - 1 - within, &all - 1 - &column];
        let locate = |e: &mut Emitter| {
            let mut position = tile.row(e, nest, &row).position;
            let at = delinearize(&vector(e, &column, &width, lanes), inner);
            position[shared..rank].clone_from_slice(&at);
            Point { position, lanes, active: lanes_within(&column, &width, lanes) }
        };
        let Some(reduction) = nest.head.reduction.as_ref().filter(|_| team.size > 1) else {
            return e.when(&exists, |e| {
                let point = locate(e);
                let values = team.reduce(e, &point);
                finish(e, nest, &point, &values, true);
            });
        };
        let reduce = |e: &mut Emitter| {
            let point = locate(e);
            team.reduce(e, &point)
        };
        let partial = e.choose(&exists, reduce, |e| e.initial(reduction, lanes));
        let totals = team.combine(e, group, reduction, partial);
        e.when(&[&exists[..], &[-&team.member]].concat(), |e| {
            let point = locate(e);
            finish(e, nest, &point, &totals, true);
        });
    });
}

impl<'a> Team<'a> {
    /// This invocation's team and that team's number, when there are about so many `items` to share.
    fn new(nest: &'a Nest, group: &Group, items: usize) -> (Self, Size) {
        let head = &nest.head;
        let (length, spare) =
            (estimate(&Size::product(&head.reduced)), group.size / items.next_power_of_two());
        let is_along = matches!(nest.strategy, Strategy::Along);
        let size = match &head.reduction {
            // A small window is not worth sharing, and is summed in order, as on a CPU.
            _ if head.reduced.len() > 1 && length <= 2 * UNROLL => 1,
            Some(_) if is_along => spare.max(LINE).min(length.div_ceil(LANES).next_power_of_two()),
            Some(reduction) if reduction.reorder => spare.min(length / FEWEST_STEPS),
            _ => 1,
        };
        let size = power_below(size).min(group.size);
        let spacing = if is_along { 1 } else { group.size / size };
        let (high, low) = group.id.div_mod(&Size::from(if is_along { size } else { spacing }));
        let (own, member) = if is_along { (high, low) } else { (low, high) };
        let (own, member) = if size == 1 { (group.id.clone(), Size::ZERO) } else { (own, member) };
        (Self { nest, size, member, spacing }, own)
    }

    /// This member's part of the head's values at `point`.
    fn reduce(&self, e: &mut Emitter, point: &Point) -> Vec<Value> {
        let head = &self.nest.head;
        let Some(reduction) = &head.reduction else { return e.evaluate(&head.body, point, &[]) };
        let axes = head.parallel.len()..head.extents().len();
        let along = match (&self.nest.strategy, head.reduced.last()) {
            (Strategy::Along, Some(last)) => dividing_lanes(last, LANES),
            _ => 1,
        };
        let initial = e.initial(reduction, point.lanes * along);
        let length = Size::product(&head.reduced);
        let is_short = head.body.cost() <= LONGEST_UNROLLED_BODY;
        let is_window = is_short && length.is_at_most(2 * UNROLL);
        if self.size == 1 && along == 1 && head.reduced.len() != 1 && !is_window {
            return over_axes(e, head, axes, point, initial, &mut |e, at, sums| {
                e.accumulate(reduction, &head.body, at, &sums)
            });
        }
        let member = self.checked_member(e, &length);
        let take = |e: &mut Emitter, step: &Size, sums: Vec<Value>| {
            let offset = vector(e, &(step * self.size + &member), &length, along);
            let mut at = Point { lanes: point.lanes * along, ..point.clone() };
            at.position[axes.clone()].clone_from_slice(&delinearize(&offset, &head.reduced));
            e.accumulate(reduction, &head.body, &at, &sums)
        };
        // Every member takes `steps`, and the first few take one more.
        let (steps, rest) = length.floor_div(along).div_mod(&self.size.into());
        let unroll =
            if is_short && steps.estimate() >= UNROLL as i64 || is_window { UNROLL } else { 1 };
        let unroll = steps.as_usize().filter(|&n| is_short && n <= 2 * UNROLL).unwrap_or(unroll);
        let sums = e.fold_unrolled(&steps, unroll.max(1), initial, &mut |e, step, sums| {
            take(e, step, sums)
        });
        let sums = e.choose(
            &[rest - 1 - &self.member],
            |e| take(e, &steps, sums.clone()),
            |_| sums.clone(),
        );
        match along {
            1 => sums,
            _ => e.across_lanes(sums, |e, low, high| e.merge(reduction, low, high)),
        }
    }

    /// The member's position, for a reduction of this `length`. Over several axes, that may have
    /// more steps than any tensor has elements, and too many to number in 32 bits. A member that
    /// takes a step is below the length, so the minimum only makes the length one of the kernel's
    /// indices, which the compiler or the driver checks.
    fn checked_member(&self, e: &mut Emitter, length: &Size) -> Size {
        if self.nest.head.reduced.len() < 2 || length.upper_bound() <= i64::from(i32::MAX) {
            return self.member.clone();
        }
        let length = match length.as_const() {
            Some(known) => e.b.index(known),
            None => e.constant(length.clone()),
        };
        let member = e.size(&self.member);
        let member = e.b.apply(ScalarOp::Min, &[member, length]);
        e.counter(member, self.size.into())
    }

    /// Everyone's `sums` together, which only the first member is sure to get.
    fn combine(
        &self,
        e: &mut Emitter,
        group: &mut Group,
        reduction: &Reduction,
        mut sums: Vec<Value>,
    ) -> Vec<Value> {
        let lanes = e.b.ty(sums[0]).lanes();
        let shuffled = self.size.min(group.gpu.subgroup / self.spacing).max(1);
        for round in 0..shuffled.ilog2() {
            let others = sums.iter().map(|&sum| shuffle_xor(e, sum, self.spacing << round));
            let others = Vec::from_iter(others);
            let merged = e.merge(reduction, &sums, &others);
            sums = merged.into_iter().map(|sum| e.b.splat(sum, lanes)).collect();
        }
        if shuffled == self.size {
            return sums;
        }
        let exchange = Exchange::new(e, group, &sums);
        exchange.publish(e, group, &sums);
        let gather = |e: &mut Emitter| {
            let parts = self.size / shuffled - 1;
            e.fold_unrolled(&parts.into(), parts.min(UNROLL), sums.clone(), &mut |e, part, sums| {
                let others =
                    exchange.read(e, &(&group.id + (part + 1) * (shuffled * self.spacing)));
                let merged = e.merge(reduction, &sums, &others);
                merged.into_iter().map(|sum| e.b.splat(sum, lanes)).collect()
            })
        };
        let totals = e.choose(&[-&self.member], gather, |_| sums.clone());
        group.release(e);
        totals
    }
}

/// The `register` of the invocation whose id differs by these bits, a lane at a time.
fn shuffle_xor(e: &mut Emitter, register: Value, bits: usize) -> Value {
    let (element, lanes) = (e.b.ty(register).element(), e.b.ty(register).lanes());
    let carried = e.b.cast(register, carrier(element));
    let others = (0..lanes).fold(carried, |others, lane| {
        let own = extract(e, carried, lane);
        let other = e.b.push(Inst::Gpu(GpuInst::ShuffleXor(own, bits)), &[e.b.ty(own)])[0];
        let (other, picks) =
            (e.b.splat(other, lanes), (0..lanes).map(|n| if n == lane { lanes } else { n }));
        if lanes == 1 { other } else { e.b.shuffle(others, other, picks.collect()) }
    });
    e.b.cast(others, element)
}
