//! Loads and stores: each becomes a broadcast, a contiguous vector or a gather, as its offset allows.

use cranelift_entity::EntityRef;
use eyrie_graph::{Atom, ElementType, Load, ScalarOp, Size};
use eyrie_kernel::{Access, Inst, Lanes, Mask, Type, Value, numeric};

use super::{Emitter, LANE, Point, lane_stride};

/// All that the value of a load depends on.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Read {
    tensor: eyrie_graph::Value,
    /// The offset, and then the conditions of the guard.
    sizes: Vec<Size>,
    fill: Option<Value>,
    active: Option<Size>,
}

impl Emitter {
    /// Emits straight-line code that stores nothing that it loads, and loads nothing twice.
    pub fn sharing_loads<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        self.loaded = Some(Default::default());
        let result = emit(self);
        self.loaded = None;
        result
    }

    /// A view of the start of `tensor`.
    pub fn view(&self, tensor: eyrie_graph::Value) -> Value {
        self.tensors[&tensor].view
    }

    /// Asks for the line at `offset` in `tensor`, which need not exist.
    pub fn prefetch(&mut self, tensor: eyrie_graph::Value, offset: &Size) {
        let view = self.advance(self.view(tensor), offset, &[]);
        self.b.push(Inst::Prefetch(view), &[]);
    }

    /// Stores `value` at `offset` from `view`, which is contiguous from lane to lane.
    pub fn store(&mut self, view: Value, offset: &Size, point: &Point, value: Value) {
        let access = self.contiguous(view, offset, point);
        let value = self.b.splat(value, point.lanes);
        self.b.push(Inst::Store(access, value), &[]);
    }

    /// The access to the active lanes at `offset` from `view`, which is contiguous.
    pub fn contiguous(&mut self, view: Value, offset: &Size, point: &Point) -> Access {
        debug_assert!(point.lanes == 1 || lane_stride(offset) == Some(Size::ONE), "{offset}");
        let view = self.advance(view, &offset.with_axis(LANE, &Size::ZERO), &[]);
        Access { view, lanes: Lanes::Contiguous, mask: self.tail_mask(point) }
    }

    /// Which lanes exist, as a vector, unless all do.
    pub fn active_lanes(&mut self, point: &Point) -> Option<Value> {
        let count = self.size(point.active.as_ref()?);
        let count = self.b.cast(count, ElementType::I32);
        let lanes = self.b.pure(Inst::Iota, Type::Data(ElementType::I32, point.lanes));
        Some(self.b.apply(ScalarOp::Lt, &[lanes, count]))
    }

    /// The value of `load` at `point`, given those of the body's nodes so far.
    pub(super) fn load(
        &mut self,
        load: &Load,
        ty: ElementType,
        point: &Point,
        data: &[Value],
    ) -> Value {
        let conditions =
            load.conditions().iter().map(|c| for_whole_vector(point.locate(c), point.lanes));
        let read = Read {
            tensor: load.tensor,
            sizes: [point.locate(&load.index[0])].into_iter().chain(conditions).collect(),
            fill: load.guard.as_ref().map(|guard| data[guard.fill.index()]),
            active: point.active.clone(),
        };
        if let Some(&value) = self.loaded.as_ref().and_then(|loaded| loaded.get(&read)) {
            return value;
        }
        let value = self.guarded(load, ty, &read, point, data);
        if let Some(loaded) =
            self.loaded.as_mut().filter(|_| !read.sizes.iter().any(Size::uses_data))
        {
            loaded.insert(read, value);
        }
        value
    }

    fn guarded(
        &mut self,
        load: &Load,
        ty: ElementType,
        read: &Read,
        point: &Point,
        data: &[Value],
    ) -> Value {
        let offset = &read.sizes[0];
        let Some(fill) = read.fill else { return self.read(load, ty, offset, point, None, data) };
        let (by_lane, uniform): (Vec<_>, Vec<_>) =
            read.sizes[1..].iter().cloned().partition(|c| self.differs_by_lane(c, data));
        if uniform.iter().any(|condition| condition.is_at_most(-1)) {
            return fill;
        }
        let read = |e: &mut Self| {
            let mask = e.all_hold(&by_lane, data);
            let value = e.read(load, ty, offset, point, mask, data);
            mask.map_or(value, |mask| e.b.apply(ScalarOp::Select, &[mask, value, fill]))
        };
        let Some(condition) = self.all_hold(&uniform, data) else { return read(self) };
        let is_vector = !by_lane.is_empty()
            || self.differs_by_lane(offset, data)
            || self.b.ty(fill).lanes() > 1;
        let lanes = if is_vector { point.lanes } else { 1 };
        let then = |e: &mut Self| {
            let value = read(e);
            vec![e.b.splat(value, lanes)]
        };
        self.branch(condition, then, |e| vec![e.b.splat(fill, lanes)])[0]
    }

    /// Reads the active lanes, or only those of them that are `valid`.
    fn read(
        &mut self,
        load: &Load,
        ty: ElementType,
        offset: &Size,
        point: &Point,
        valid: Option<Value>,
        data: &[Value],
    ) -> Value {
        let place = self.tensors[&load.tensor];
        let fetch = |e: &mut Self, access, lanes| match place.read_only {
            true => e.b.load_unchanging(access, lanes),
            false => e.b.load(access, lanes),
        };
        let mask = match valid {
            Some(valid) => Mask::Where(self.restrict(valid, point)),
            None => self.tail_mask(point),
        };
        let stride = lane_stride(offset).filter(|_| !self.reads_vector_data(offset, data));
        let stored = match stride {
            None => {
                let lanes = Lanes::Indexed(self.size_with(offset, data));
                fetch(self, Access { view: place.view, lanes, mask }, point.lanes)
            }
            Some(stride) => {
                let view = self.advance(place.view, &offset.with_axis(LANE, &Size::ZERO), data);
                let contiguous = Access { view, lanes: Lanes::Contiguous, mask };
                if stride == 1 {
                    fetch(self, contiguous, point.lanes)
                } else if stride == 0 && valid.is_none() {
                    fetch(self, Access::contiguous(view), 1)
                } else if valid.is_none() && stride.is_below(&2.into()) {
                    // A broadcast that is settled only at run time.
                    let repeated = |e: &mut Self| {
                        let element = fetch(e, Access::contiguous(view), 1);
                        vec![e.b.splat(element, point.lanes)]
                    };
                    self.choose(
                        &[stride - 1],
                        |e| vec![fetch(e, contiguous, point.lanes)],
                        repeated,
                    )[0]
                } else {
                    let lanes = Lanes::Strided(self.size_with(&stride, data));
                    fetch(self, Access { view, lanes, mask }, point.lanes)
                }
            }
        };
        numeric::widen(&mut self.b, stored, ty)
    }

    /// `condition`, but false in the lanes that do not exist.
    pub(super) fn restrict(&mut self, condition: Value, point: &Point) -> Value {
        let active = self.active_lanes(point);
        active.map_or(condition, |active| self.b.apply(ScalarOp::And, &[condition, active]))
    }

    fn tail_mask(&mut self, point: &Point) -> Mask {
        point.active.as_ref().map_or(Mask::All, |count| Mask::First(self.size(count)))
    }

    fn differs_by_lane(&self, size: &Size, data: &[Value]) -> bool {
        size.uses_axis(LANE) || self.reads_vector_data(size, data)
    }

    fn reads_vector_data(&self, size: &Size, data: &[Value]) -> bool {
        size.uses_data() && size.any(&|atom| matches!(atom, Atom::Data { scalar, .. } if self.b.ty(data[scalar.index()]).lanes() > 1))
    }
}

/// A condition with the same sign, which no longer mentions the lane if it cuts between vectors.
fn for_whole_vector(condition: Size, lanes: usize) -> Size {
    let coarse = condition.floor_div(lanes);
    if condition.uses_axis(LANE) && !coarse.uses_axis(LANE) { coarse } else { condition }
}
