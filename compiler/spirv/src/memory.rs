//! Memory, as arrays of 32-bit words. So a device needs no type narrower than that, and the scratch
//! can hold any type.

use std::num::NonZero;

use naga::{AddressSpace, ArraySize, AtomicFunction, Expression, Statement, TypeInner, VectorSize};

use crate::scalar::{Scalar, Type};
use crate::shader::{Node, Shader};

pub const ROW_WORDS: usize = 4;

/// What an array is declared to be made of. It takes the last of these that any access needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Word,
    /// Four words, which one instruction can move.
    Row,
    Atomic,
}

#[derive(Clone, Copy)]
pub struct Memory<'a> {
    shader: &'a Shader,
    array: Node,
    pub unit: Unit,
}

impl<'a> Memory<'a> {
    /// The buffer in a slot.
    pub fn storage(shader: &'a Shader, unit: Unit, slot: u32, is_writable: bool) -> Self {
        let mut access = naga::StorageAccess::LOAD;
        access.set(naga::StorageAccess::STORE, is_writable);
        Self::new(shader, unit, AddressSpace::Storage { access }, Some(slot), None)
    }

    pub fn uniform(shader: &'a Shader, slot: u32, words: usize) -> Self {
        Self::new(shader, Unit::Row, AddressSpace::Uniform, Some(slot), Some(words))
    }

    pub fn shared(shader: &'a Shader, unit: Unit, bytes: usize) -> Self {
        Self::new(shader, unit, AddressSpace::WorkGroup, None, Some(bytes.div_ceil(4)))
    }

    fn new(
        shader: &'a Shader,
        unit: Unit,
        space: AddressSpace,
        slot: Option<u32>,
        words: Option<usize>,
    ) -> Self {
        let (base, unit_words) = match unit {
            Unit::Word => (shader.ty(TypeInner::Scalar(Type::U32)), 1),
            Unit::Row => (shader.words(VectorSize::Quad), ROW_WORDS),
            Unit::Atomic => (shader.ty(TypeInner::Atomic(Type::U32)), 1),
        };
        let size = words.map_or(ArraySize::Dynamic, |words| {
            let units = NonZero::new(words.div_ceil(unit_words) as u32);
            ArraySize::Constant(units.unwrap_or(NonZero::<u32>::MIN))
        });
        let ty = TypeInner::Array { base, size, stride: 4 * unit_words as u32 };
        Self { shader, array: shader.global(space, slot, ty), unit }
    }

    pub fn load(self, word: Scalar) -> Scalar<'a> {
        self.shader.scalar(Expression::Load { pointer: self.pointer(word) }, Type::U32)
    }

    pub fn store(self, word: Scalar, value: Scalar) {
        self.shader.push(Statement::Store { pointer: self.pointer(word), value: value.node });
    }

    /// The four words from `word` on, which is a multiple of 4.
    pub fn load_row(self, word: Scalar) -> Vec<Scalar<'a>> {
        let row = self.shader.node(Expression::Load { pointer: self.at(self.array, word >> 2) });
        (0..ROW_WORDS).map(|n| self.shader.component(row, n)).collect()
    }

    pub fn store_row(self, word: Scalar, values: &[Scalar]) {
        let value = self.shader.compose(VectorSize::Quad, values);
        self.shader.push(Statement::Store { pointer: self.at(self.array, word >> 2), value });
    }

    /// Replaces the bits of a word that `mask` has by those of `bits`, which has no others.
    pub fn replace(self, word: Scalar<'a>, mask: Scalar<'a>, bits: Scalar<'a>) {
        if self.unit != Unit::Atomic {
            return self.store(word, (self.load(word) & !mask) | bits);
        }
        let pointer = self.pointer(word);
        for (fun, value) in [(AtomicFunction::And, !mask), (AtomicFunction::InclusiveOr, bits)] {
            self.shader.push(Statement::Atomic { pointer, fun, value: value.node, result: None });
        }
    }

    fn pointer(self, word: Scalar) -> Node {
        match self.unit {
            Unit::Row => self.at(self.at(self.array, word >> 2), word & 3),
            _ => self.at(self.array, word),
        }
    }

    fn at(self, base: Node, index: Scalar) -> Node {
        self.shader.node(Expression::Access { base, index: index.node })
    }
}
