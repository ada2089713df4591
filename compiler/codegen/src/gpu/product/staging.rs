//! Brings a slice of an operand to shared memory, with neighbouring invocations on neighbouring
//! elements.
//!
//! Beyond the last row or column, that one is read again, and its sums are never used. Beyond the
//! depth there are zeros. So no branch stands around a load, and what an address has from its row
//! or column is computed once, outside the loop over slices.

use eyrie_graph::size::delinearize;
use eyrie_graph::{ElementType, Literal, ScalarOp, Size};
use eyrie_kernel::gpu::{GpuInst, ROW_BYTES};
use eyrie_kernel::{Access, Inst, Lanes, Value, numeric};

use super::Block;
use super::blocking::Operand;
use crate::emit::{Emitter, Point, lane_stride};
use crate::gpu::{Group, vector};

pub struct Stager<'a> {
    pub block: &'a Block<'a>,
    pub group: &'a Group<'a>,
    /// Whether memory may be copied straight to the buffers.
    pub may_copy: bool,
}

/// A store of what has been loaded. The longer it is put off, the less it waits.
pub struct Deferred {
    /// It is left out where this is negative.
    condition: Size,
    inst: Inst,
}

impl Deferred {
    pub fn emit(self, e: &mut Emitter) {
        e.when(&[self.condition], |e| drop(e.b.push(self.inst, &[])));
    }
}

impl Stager<'_> {
    /// Starts to bring this invocation's part of a `slice` of the left or the right `side`.
    pub fn fetch(
        &self,
        e: &mut Emitter,
        side: usize,
        slice: &Size,
        buffer: Value,
    ) -> Vec<Deferred> {
        let (blocking, head) = (self.block.blocking, &self.block.nest.head);
        let (operand, length) = (&blocking.operands[side], Size::product(&head.reduced));
        let lanes = operand.lanes;
        let [free_lanes, depth_lanes] =
            if operand.is_along_depth { [1, lanes] } else { [lanes, 1] };
        let [frees, depths] = [operand.extent / free_lanes, blocking.depth / depth_lanes];
        let mut stores = Vec::new();
        for first in (0..frees * depths).step_by(self.group.size) {
            let item = &self.group.id + first;
            let condition = Size::from(frees * depths - 1) - &item;
            let (free, depth) = match operand.is_along_depth {
                true => item.div_mod(&depths.into()),
                false => (item.modulo(frees), item.floor_div(frees)),
            };
            let (wanted, last) = (slice * depths + &depth, length.floor_div(depth_lanes) - 1);
            let is_within = &last - &wanted;
            let mut point = Point { lanes, ..self.locate(e, side, &free, free_lanes) };
            let along = vector(e, &wanted.at_most(last), &length, depth_lanes);
            point.position[head.parallel.len()..][..head.reduced.len()]
                .clone_from_slice(&delinearize(&along, &head.reduced));

            let to = e.advance(
                buffer,
                &operand.offset(&(free * free_lanes), &(depth * depth_lanes)),
                &[],
            );
            let is_contiguous = operand.is_along_depth != operand.is_depth_major;
            if is_contiguous && let Some(inst) = self.copy(e, operand, &point, to, &is_within) {
                Deferred { condition, inst }.emit(e);
                continue;
            }
            let mut value = e.evaluate(&operand.body, &point, &[])[0];
            if let Some(is_within) = e.all_hold(&[is_within], &[]) {
                let zero = e.b.number(value, 0.0);
                value = e.b.apply(ScalarOp::Select, &[is_within, value, zero]);
            }
            let stored = numeric::narrow(&mut e.b, value, operand.element);
            let spacing = match is_contiguous || lanes == 1 {
                true => Lanes::Contiguous,
                false => Lanes::Strided(e.size(&operand.pitch.into())),
            };
            let access = Access { lanes: spacing, ..Access::contiguous(to) };
            stores
                .push(Deferred { condition, inst: Inst::Store(access, e.b.splat(stored, lanes)) });
        }
        stores
    }

    /// The start of the sum at a row of the block, or at a vector of its columns.
    fn locate(&self, e: &mut Emitter, side: usize, free: &Size, lanes: usize) -> Point {
        let block = self.block;
        if side == 0 {
            return block.start(e, &(&block.row + free).at_most(&block.tile.rows.count - 1));
        }
        let last = block.columns().floor_div(lanes) - 1;
        let number = (block.column.floor_div(lanes) + free).at_most(last);
        let column = vector(e, &number, block.columns(), lanes);
        block.start(e, &Size::ZERO).with(block.nest.head.parallel.len() - 1, column)
    }

    /// The copy of the vector at `point`, if it is an aligned piece of an input, or else all zeros.
    fn copy(
        &self,
        e: &mut Emitter,
        operand: &Operand,
        point: &Point,
        to: Value,
        is_within: &Size,
    ) -> Option<Inst> {
        let body = &operand.body;
        let load = body.load(body.results[0]).filter(|_| self.may_copy)?;
        let offset = point.locate(&load.index[0]);
        let start = point.lane(0).locate(&load.index[0]);
        let mut conditions = Vec::from_iter(load.conditions().iter().map(|it| point.locate(it)));
        let is_copy = point.lanes * operand.element.bytes() == ROW_BYTES
            && self.block.tile.plan.inputs.contains(&load.tensor)
            && !body.sizes().any(Size::uses_data)
            && lane_stride(&offset) == Some(Size::ONE)
            && start.exact_div(point.lanes).is_some()
            && conditions.iter().all(|it| lane_stride(it) == Some(Size::ZERO))
            && load.guard.as_ref().is_none_or(|guard| body.is_zero(guard.fill));
        is_copy.then(|| {
            conditions.push(is_within.clone());
            let always = e.b.literal(Literal::from_int(ElementType::Bool, 1), 1);
            let valid = e.all_hold(&conditions, &[]).unwrap_or(always);
            let from = e.advance(e.view(load.tensor), &start, &[]);
            Inst::Gpu(GpuInst::CopyAsync { to, from, valid })
        })
    }
}
