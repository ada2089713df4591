//! Scatter, scan and sort on a GPU. No two workgroups touch one result, so these repeat exactly.

mod scan;
mod scatter;
mod sort;

use eyrie_graph::{ElementType, Launch, Op, Ordered, Procedure, Size, Values};
use eyrie_kernel::gpu::Fence;
use eyrie_kernel::{Access, Kernel, Value, numeric};

use super::grid::{Grid, Group};
use super::{Gpu, memory};
use crate::distribute::{Distributed, Span};
use crate::emit::{Emitter, Point};
use crate::estimate::estimate;

const MOST_INVOCATIONS: usize = 256;

/// An ordered operation over tensors `[batch, length, width]`.
struct Job<'a> {
    gpu: &'a Gpu,
    op: &'a Op,
    values: &'a Values,
    batch: Size,
    length: Size,
    width: Size,
}

/// The kernel of `op`, which is `ordered`, and its launch but for the entry number.
pub fn emit(op: &Op, ordered: &Ordered, values: &Values, gpu: &Gpu) -> (Kernel, Launch) {
    let shape = &values[op.results[0]].shape;
    let width = shape.get(2).cloned().unwrap_or(Size::ONE);
    let job = Job { gpu, op, values, batch: shape[0].clone(), length: shape[1].clone(), width };
    match &ordered.procedure {
        Procedure::Scatter { combiner } => scatter::emit(&job, &ordered.operands, combiner),
        Procedure::Scan(reduction) => scan::emit(&job, &ordered.operands, reduction),
        Procedure::Sort { less } => sort::emit(&job, &ordered.operands, less),
    }
}

impl Job<'_> {
    /// The invocations of a workgroup that has about so many things to do at once.
    fn invocations(&self, things: &Size) -> usize {
        let most = MOST_INVOCATIONS.min(self.gpu.invocations);
        estimate(things).next_power_of_two().clamp(self.gpu.subgroup, most)
    }

    /// Emits `body` for each tile of three loops, which are given as an extent and a tile's.
    fn launch(
        &self,
        invocations: usize,
        loops: [(Size, Size); 3],
        body: &dyn Fn(&mut Emitter, &mut Group, [Span; 3]),
    ) -> (Kernel, Launch) {
        let loops = [0, 1, 2].map(|dimension| {
            let (extent, tile) = loops[dimension].clone();
            Distributed { extent, tile: Some(tile), dimension }
        });
        let (gpu, inputs, outputs) = (self.gpu, &self.op.operands(), &self.op.results);
        Grid { gpu, invocations, loops, inputs, outputs, fence: Fence::Shared }
            .emit(self.values, body)
    }

    /// The elements of `tensors` at an offset.
    fn at(&self, e: &mut Emitter, tensors: &[eyrie_graph::Value], offset: &Size) -> Tuple {
        let place = |&it: &eyrie_graph::Value| {
            (e.advance(e.view(it), offset, &[]), self.values[it].element)
        };
        Tuple(tensors.iter().map(place).collect())
    }

    fn offset(&self, batch: &Size, row: &Size, column: &Size) -> Size {
        (batch * &self.length + row) * &self.width + column
    }
}

/// Elements that are read or written together: a view of each, with its type.
struct Tuple(Vec<(Value, ElementType)>);

impl Tuple {
    fn load(&self, e: &mut Emitter) -> Vec<Value> {
        let load = |&(view, ty): &(Value, ElementType)| {
            let stored = e.b.load(Access::contiguous(view), 1);
            numeric::widen(&mut e.b, stored, ty)
        };
        self.0.iter().map(load).collect()
    }

    fn store(&self, e: &mut Emitter, elements: &[Value]) {
        for (&(view, ty), &element) in self.0.iter().zip(elements) {
            let stored = numeric::narrow(&mut e.b, element, ty);
            memory::store(e, view, &nowhere(), stored, false);
        }
    }

    /// Moves them bit for bit.
    fn copy(&self, e: &mut Emitter, to: &Tuple) {
        for (&(from, _), &(to, _)) in self.0.iter().zip(&to.0) {
            let stored = e.b.load(Access::contiguous(from), 1);
            memory::store(e, to, &nowhere(), stored, false);
        }
    }
}

/// The point of a body that has no axes.
fn nowhere() -> Point {
    Point::scalar(Vec::new())
}

/// A loop that is not divided.
fn once() -> (Size, Size) {
    (Size::ONE, Size::ONE)
}
