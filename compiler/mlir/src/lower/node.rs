//! An operation on tensors, and its operands.

use std::ops::Range;

use eyrie_mlir_text::ValueId;

use super::State;
use crate::prelude::*;
use crate::program::Program;

/// An operation outside scalar regions.
pub struct Node<'a> {
    pub b: &'a mut Builder,
    pub op: &'a Operation,
    pub program: &'a Program<'a>,
    pub state: &'a mut State,
}

impl<'a> Site<'a> for Node<'a> {
    fn operation(&self) -> &'a Operation {
        self.op
    }

    fn program(&self) -> &'a Program<'a> {
        self.program
    }
}

impl Node<'_> {
    /// What any value in sight stands for.
    pub fn lookup(&self, value: ValueId) -> Result<Item> {
        let found = self.state.items.get(&value).cloned();
        found.ok_or_else(|| self.error("an operand is used before it is defined"))
    }

    /// Gives `value` a meaning, where control flow has carried it out of the block that made it.
    pub fn set(&mut self, value: ValueId, item: Item) {
        self.state.items.insert(value, item);
    }

    pub fn lookup_all(&self, values: &[ValueId]) -> Result<Vec<Item>> {
        values.iter().map(|&value| self.lookup(value)).collect()
    }

    /// Operand `k`.
    pub fn item(&self, k: usize) -> Result<Item> {
        self.lookup(self.operand_id(k)?)
    }

    /// All the operands.
    pub fn items(&self) -> Result<Vec<Item>> {
        self.lookup_all(&self.op.operands)
    }

    /// Operand `k`, a tensor or a scalar.
    pub fn array(&mut self, k: usize) -> Result<Array> {
        self.array_of(&self.item(k)?)
    }

    pub fn arrays(&mut self, range: Range<usize>) -> Result<Vec<Array>> {
        range.map(|k| self.array(k)).collect()
    }

    /// Operand `k`, which is not complex.
    pub fn real(&mut self, k: usize) -> Result<Value> {
        self.real_of(&self.item(k)?)
    }

    /// Operand `k`, one integer. It is read at run time if it must be.
    pub fn size(&mut self, k: usize) -> Result<Size> {
        self.size_of(&self.item(k)?)
    }

    /// The elements of operand `k`, a short tensor of integers, read at run time if they must be.
    pub fn sizes(&mut self, k: usize) -> Result<Vec<Size>> {
        self.sizes_of(&self.item(k)?)
    }

    /// Like [`sizes`](Self::sizes), for the sizes of axes, which are made sure of.
    pub fn extents(&mut self, k: usize) -> Result<Vec<Size>> {
        let value = self.real(k)?;
        let value = self.reveal(value);
        self.b.extents(value)
    }

    pub fn shape(&self, array: Array) -> Vec<Size> {
        self.b.shape(array.first())
    }

    pub fn rank(&self, array: Array) -> usize {
        self.b.rank(array.first())
    }

    pub fn array_of(&mut self, item: &Item) -> Result<Array> {
        match item {
            Item::Array(array) => Ok(*array),
            Item::Size(size) => {
                Ok(self.b.tensor_of(ElementType::I64, &[], std::slice::from_ref(size))?.into())
            }
            Item::Tuple(_) => Err(self.error("expected a tensor, found a tuple")),
            Item::Token => Err(self.error("expected a tensor, found a token")),
        }
    }

    pub fn real_of(&mut self, item: &Item) -> Result<Value> {
        match self.array_of(item)? {
            Array::Real(value) => Ok(value),
            Array::Complex(..) => Err(self.error("an operand cannot be complex")),
        }
    }

    fn sizes_of(&mut self, item: &Item) -> Result<Vec<Size>> {
        if let Item::Size(size) = item {
            return Ok(vec![self.b.resolve(size)]);
        }
        let value = self.real_of(item)?;
        let value = self.reveal(value);
        self.b.integers(value)
    }

    pub fn size_of(&mut self, item: &Item) -> Result<Size> {
        let [size] =
            self.sizes_of(item)?.try_into().map_err(|_| self.error("expected one integer"))?;
        Ok(size)
    }

    /// One boolean, as the condition of a [branch](Self::branch) or a [loop](Self::repeat).
    pub fn condition_of(&mut self, item: &Item) -> Result<Size> {
        let value = self.real_of(item)?;
        self.b.condition(value)
    }
}
