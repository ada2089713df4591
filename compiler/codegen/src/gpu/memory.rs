//! What invocations pass to each other lies in shared memory while that lasts, and then in scratch.

use eyrie_graph::{ElementType, Size};
use eyrie_kernel::gpu::{GpuInst, ROW_BYTES};
use eyrie_kernel::{Access, Inst, Mask, Value, numeric};

use super::Group;
use crate::emit::{Emitter, Point};

const WORD_BYTES: usize = 4;
const SCRATCH_ALIGNMENT: usize = 64;

/// A workgroup's shared arrays. One that is released serves, and may grow, for the next of its type.
#[derive(Clone)]
pub struct Pool {
    arrays: Vec<Array>,
    spare_bytes: usize,
}

#[derive(Clone)]
struct Array {
    element: ElementType,
    bytes: usize,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Free,
    Lent,
    Kept,
}

impl Pool {
    pub fn new(bytes: usize) -> Self {
        Self { arrays: Vec::new(), spare_bytes: bytes }
    }

    /// Whether arrays of these types and lengths can be borrowed together.
    pub fn has_room(&self, arrays: &[(ElementType, usize)]) -> bool {
        self.after(arrays).is_some()
    }

    /// The pool once such arrays have been borrowed together and released, if it has room for them.
    pub fn after(&self, arrays: &[(ElementType, usize)]) -> Option<Self> {
        let mut pool = self.clone();
        for &(element, length) in arrays {
            pool.take(numeric::storage_type(element), length, State::Lent, 0)?;
        }
        pool.release();
        Some(pool)
    }

    fn release(&mut self) {
        for array in self.arrays.iter_mut().filter(|array| array.state == State::Lent) {
            array.state = State::Free;
        }
    }

    /// The number of an array, if taking it leaves so many bytes.
    fn take(
        &mut self,
        element: ElementType,
        length: usize,
        state: State,
        left: usize,
    ) -> Option<usize> {
        let bytes =
            length.max(1).checked_mul(element.bytes())?.checked_next_multiple_of(ROW_BYTES)?;
        let free =
            self.arrays.iter().position(|it| it.state == State::Free && it.element == element);
        let growth = bytes.saturating_sub(free.map_or(0, |number| self.arrays[number].bytes));
        self.spare_bytes = self.spare_bytes.checked_sub(growth).filter(|&spare| spare >= left)?;
        let number = free.unwrap_or_else(|| {
            self.arrays.push(Array { element, bytes: 0, state });
            self.arrays.len() - 1
        });
        self.arrays[number].bytes += growth;
        self.arrays[number].state = state;
        Some(number)
    }
}

impl Group<'_> {
    /// Memory until the end of the kernel, which leaves so many shared bytes for others to borrow.
    pub fn keep(
        &mut self,
        e: &mut Emitter,
        element: ElementType,
        length: &Size,
        left: usize,
    ) -> Value {
        self.array(e, element, length, State::Kept, left)
    }

    /// Memory until the next [`release`](Self::release).
    pub fn borrow(&mut self, e: &mut Emitter, element: ElementType, length: &Size) -> Value {
        self.array(e, element, length, State::Lent, 0)
    }

    /// Waits until no invocation uses what was borrowed.
    pub fn release(&mut self, e: &mut Emitter) {
        self.barrier(e);
        self.pool.release();
    }

    fn array(
        &mut self,
        e: &mut Emitter,
        element: ElementType,
        length: &Size,
        state: State,
        left: usize,
    ) -> Value {
        let (stored, most) = (numeric::storage_type(element), length.upper_bound().max(1) as usize);
        if let Some(number) = self.pool.take(stored, most, state, left) {
            return e.b.shared_array(number, stored, most);
        }
        let ([own, all], length) = (&self.share, length.round_up(ROW_BYTES));
        let bytes = (&length * element.bytes()).round_up(SCRATCH_ALIGNMENT);
        self.scratch_bytes = Some(self.scratch_bytes.take().unwrap_or_default() + bytes);
        let view = e.scratch(element, &(all * &length));
        e.advance(view, &(own * length), &[])
    }
}

/// Stores the active lanes of `value` from `view` on. If they are no whole, aligned words, and the
/// device cannot store less, others may be storing the rest of a word.
pub fn store(e: &mut Emitter, view: Value, point: &Point, value: Value, is_aligned: bool) {
    let (value, bytes) = (e.b.splat(value, point.lanes), e.b.ty(view).element().bytes());
    let owns_words =
        bytes >= WORD_BYTES || is_aligned && (point.lanes * bytes).is_multiple_of(WORD_BYTES);
    if owns_words || e.b.workgroup().is_some_and(|workgroup| workgroup.byte_stores) {
        let mask = point.active.as_ref().map_or(Mask::All, |count| Mask::First(e.size(count)));
        e.b.push(Inst::Store(Access { mask, ..Access::contiguous(view) }, value), &[]);
        return;
    }
    for lane in 0..point.lanes {
        e.when(&Vec::from_iter(point.active.iter().map(|count| count - 1 - lane)), |e| {
            let (view, element) = (e.advance(view, &lane.into(), &[]), extract(e, value, lane));
            e.b.push(Inst::Gpu(GpuInst::StoreAtomic(view, element)), &[]);
        });
    }
}

pub fn extract(e: &mut Emitter, vector: Value, lane: usize) -> Value {
    if e.b.ty(vector).lanes() == 1 { vector } else { e.b.shuffle(vector, vector, vec![lane]) }
}

/// The type in which a register goes to another invocation: one of whole words.
pub fn carrier(register: ElementType) -> ElementType {
    if register.bits() < 32 { ElementType::I32 } else { register }
}

/// Borrowed memory in which each invocation has a place for a tuple of registers.
pub struct Exchange {
    /// A view for each register, and the register's type.
    arrays: Vec<(Value, ElementType)>,
    lanes: usize,
}

impl Exchange {
    /// For registers like these, which have equally many lanes.
    pub fn new(e: &mut Emitter, group: &mut Group, registers: &[Value]) -> Self {
        let lanes = e.b.ty(registers[0]).lanes();
        let array = |&register: &Value| {
            let element = e.b.ty(register).element();
            (group.borrow(e, carrier(element), &(group.size * lanes).into()), element)
        };
        Self { arrays: registers.iter().map(array).collect(), lanes }
    }

    /// Writes this invocation's registers, and waits until all have.
    pub fn publish(&self, e: &mut Emitter, group: &Group, registers: &[Value]) {
        for (&(view, element), &register) in self.arrays.iter().zip(registers) {
            let place = e.advance(view, &(&group.id * self.lanes), &[]);
            let carried = e.b.cast(register, carrier(element));
            e.b.push(Inst::Store(Access::contiguous(place), carried), &[]);
        }
        group.barrier(e);
    }

    pub fn read(&self, e: &mut Emitter, invocation: &Size) -> Vec<Value> {
        let read = |&(view, element): &(Value, ElementType)| {
            let place = e.advance(view, &(invocation * self.lanes), &[]);
            let carried = e.b.load(Access::contiguous(place), self.lanes);
            e.b.cast(carried, element)
        };
        self.arrays.iter().map(read).collect()
    }
}
