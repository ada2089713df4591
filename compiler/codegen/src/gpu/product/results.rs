//! The end of a block: its layers add up their sums, and the epilogue runs on the totals.

use eyrie_graph::{ScalarOp, Size};
use eyrie_kernel::{Access, Inst, Value};

use super::Block;
use super::cores::LANES;
use crate::emit::{Emitter, Point};
use crate::gpu::{Group, lanes_within, store_results, vector};

/// The epilogue runs on so many places before any is stored, so that their loads are in flight
/// together.
const PLACES_AT_ONCE: usize = 8;

/// A run of a block's sums, with its row and its first column.
pub struct Place {
    pub row: Size,
    pub column: Size,
    pub sum: Value,
}

impl Block<'_> {
    /// Runs the epilogue on the block's sums that come before the column `end`, and stores them.
    pub(super) fn finish(&self, e: &mut Emitter, group: &mut Group, sums: &[Value], end: &Size) {
        let (core, axis) = (self.blocking.core, self.nest.head.parallel.len() - 1);
        let (layer, id) = group.id.div_mod(&core.invocations().into());
        let mut places = core.places(e, &self.blocking.operands[0], &id, sums);
        if self.blocking.layers > 1 {
            places = self.add_layers(e, group, &layer, &places);
        }
        // Past an edge the epilogue runs on the last row or vector again, and nothing is stored.
        let last_row = (&self.tile.rows.count - 1).at_most(&self.row + (core.sides()[0] - 1));
        let exists = |Place { row, column, .. }: &Place| {
            [&last_row - &self.row - row, end - 1 - &self.column - column]
        };
        let run = |e: &mut Emitter, Place { row, column, sum }: &Place| {
            let (row, column, lanes) =
                (&self.row + row, &self.column + column, e.b.ty(*sum).lanes());
            let number = column.floor_div(lanes).at_most(self.columns().ceil_div(lanes) - 1);
            let active = lanes_within(&number, self.columns(), lanes);
            let mut position = self.start(e, &row.at_most(&last_row)).position;
            position[axis] = vector(e, &number, self.columns(), lanes);
            let point = Point { position, lanes, active };
            (e.evaluate(&self.nest.epilogue, &point, &[*sum]), point)
        };
        let store = |e: &mut Emitter, (results, point): (Vec<Value>, Point)| {
            store_results(e, self.nest, &point, &results, point.active.is_none());
        };
        if self.nest.epilogue.can_fail() {
            // A sum from beyond an edge must not be the cause of an error.
            for place in &places {
                e.when(&exists(place), |e| {
                    let outcome = run(e, place);
                    store(e, outcome);
                });
            }
            return;
        }
        for places in places.chunks(PLACES_AT_ONCE) {
            let outcomes = Vec::from_iter(places.iter().map(|place| run(e, place)));
            for (place, outcome) in places.iter().zip(outcomes) {
                e.when(&exists(place), |e| store(e, outcome));
            }
        }
    }

    /// The totals over the layers, dealt out anew to the whole workgroup. Some may lie past the
    /// block's last row.
    fn add_layers(
        &self,
        e: &mut Emitter,
        group: &mut Group,
        layer: &Size,
        own: &[Place],
    ) -> Vec<Place> {
        let ([height, width], pitch) = (self.blocking.core.sides(), self.blocking.exchange_pitch());
        let (element, length) =
            self.blocking.exchange(e.b.ty(own[0].sum).element()).expect("there are layers");
        let array = group.borrow(e, element, &length.into());
        let at = |e: &mut Emitter, layer: &Size, row: &Size, column: &Size| {
            Access::contiguous(e.advance(array, &((layer * height + row) * pitch + column), &[]))
        };
        for Place { row, column, sum } in own {
            let access = at(e, layer, row, column);
            e.b.push(Inst::Store(access, *sum), &[]);
        }
        group.barrier(e);
        let total = |first: usize| {
            let (row, number) = (&group.id + first).div_mod(&(width / LANES).into());
            let column = number * LANES;
            let read = |layer: usize| {
                let access = at(e, &layer.into(), &row.at_most(height - 1), &column);
                e.b.load(access, LANES)
            };
            let parts = Vec::from_iter((0..self.blocking.layers).map(read));
            let sum = parts.into_iter().reduce(|a, b| e.b.apply(ScalarOp::Add, &[a, b]));
            Place { row, column, sum: sum.expect("there are layers") }
        };
        let totals = (0..height * width / LANES).step_by(group.size).map(total).collect();
        group.release(e);
        totals
    }
}
