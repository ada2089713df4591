//! The bridge from the graph's terms (sizes, bodies, tensors) to the kernel IR's.
//!
//! Positions stay symbolic until the last moment: a loop counter is an axis of a [`Size`], and so
//! is the lane of a vector. The size simplifier then shows which accesses are contiguous.

mod body;
mod control;
mod index;
mod memory;

use std::collections::HashMap;
use std::ops::Range;

pub use control::Step;
use eyrie_graph::{ElementType, Launch, Size};
use eyrie_kernel::{Builder, Inst, Kernel, Type, Value, numeric};

/// The number of the axis that runs along a vector. Loop counters take the rest.
const LANE: usize = 0;

/// The position of a lane in a vector of so many.
pub fn lane(lanes: usize) -> Size {
    Size::axis(LANE, lanes.into())
}

/// The stride of `size` from lane to lane, if it is even.
pub fn lane_stride(size: &Size) -> Option<Size> {
    size.stride(LANE)
}

/// A place in an iteration space: one element, or a vector of them.
#[derive(Clone)]
pub struct Point {
    /// For each axis, an expression over loop counters and the [`lane`].
    pub position: Vec<Size>,
    pub lanes: usize,
    /// How many of the lanes exist, if not all. At least one does.
    pub active: Option<Size>,
}

impl Point {
    pub fn scalar(position: Vec<Size>) -> Self {
        Self { position, lanes: 1, active: None }
    }

    /// The same point, but with `axis` at `at`.
    pub fn with(&self, axis: usize, at: Size) -> Self {
        let mut moved = self.clone();
        moved.position[axis] = at;
        moved
    }

    /// A vector along `axis` from `start` on.
    pub fn vector(&self, axis: usize, start: Size, lanes: usize, active: Option<Size>) -> Self {
        Self { lanes, active, ..self.with(axis, start + lane(lanes)) }
    }

    /// The same point, but where `other` is on `axes`, and with its lanes.
    pub fn taking(&self, axes: Range<usize>, other: &Point) -> Self {
        let mut moved =
            Self { position: self.position.clone(), active: other.active.clone(), ..*other };
        moved.position[axes.clone()].clone_from_slice(&other.position[axes]);
        moved
    }

    /// The element in one lane.
    pub fn lane(&self, lane: usize) -> Self {
        Self::scalar(self.position.iter().map(|at| at.with_axis(LANE, &lane.into())).collect())
    }

    /// The value of an index expression here.
    pub fn locate(&self, size: &Size) -> Size {
        size.at(&self.position).recombine()
    }
}

/// A kernel under construction.
#[derive(Default)]
pub struct Emitter {
    pub b: Builder,
    /// The value of each loop counter, from axis 1 on.
    counters: Vec<Value>,
    /// What the host passes, in order.
    constants: Vec<Size>,
    tensors: HashMap<eyrie_graph::Value, Place>,
    /// The loads so far, while they are being [shared](Self::sharing_loads).
    loaded: Option<HashMap<memory::Read, Value>>,
    scratch_bytes: Size,
    status: Option<Value>,
    failures: Vec<String>,
    /// Whether sizes are being computed as data, in `i64` whatever the kernel's indices are.
    is_wide: bool,
}

/// Where a tensor is.
#[derive(Clone, Copy)]
struct Place {
    view: Value,
    read_only: bool,
}

impl Emitter {
    /// Makes `tensor` the next binding.
    pub fn bind(&mut self, tensor: eyrie_graph::Value, element: ElementType, writable: bool) {
        let view = self.b.binding(numeric::storage_type(element), writable);
        self.tensors.insert(tensor, Place { view, read_only: !writable });
    }

    /// Puts `tensor` at a view of scratch memory.
    pub fn place(&mut self, tensor: eyrie_graph::Value, view: Value) {
        self.tensors.insert(tensor, Place { view, read_only: false });
    }

    /// Sets aside scratch memory for `count` elements.
    pub fn scratch(&mut self, element: ElementType, count: &Size) -> Value {
        const CACHE_LINE: usize = 64;
        let start = self.size(&self.scratch_bytes.clone());
        self.scratch_bytes = &self.scratch_bytes + (count * element.bytes()).round_up(CACHE_LINE);
        self.b.pure(Inst::Scratch(start), Type::View(numeric::storage_type(element)))
    }

    /// The workgroup's position among `count` on a dimension.
    pub fn workgroup_id(&mut self, dimension: usize, count: Size) -> Size {
        if count.is_at_most(1) {
            return Size::ZERO;
        }
        let id = self.b.pure(Inst::WorkgroupId(dimension), self.b.index_type());
        self.counter(id, count)
    }

    pub fn finish(
        self,
        inputs: Vec<eyrie_graph::Value>,
        workgroups: [Size; 3],
    ) -> (Kernel, Launch) {
        let constants = self.constants;
        let (scratch_bytes, failures) = (self.scratch_bytes, self.failures);
        (
            self.b.finish(),
            Launch {
                entry: 0,
                inputs,
                constants,
                workgroups,
                scratch_bytes,
                failures,
                work: Default::default(),
                otherwise: None,
            },
        )
    }

    /// `size`, which is in `0..count`, as an axis: what follows need not see how it came about.
    pub fn name(&mut self, size: &Size, count: Size) -> Size {
        if size.as_const().is_some() {
            return size.clone();
        }
        let value = self.size(size);
        self.counter(value, count)
    }

    /// Names `value`, which is in `0..count`, as an axis.
    pub fn counter(&mut self, value: Value, count: Size) -> Size {
        self.counters.push(value);
        Size::axis(self.counters.len(), count)
    }
}
