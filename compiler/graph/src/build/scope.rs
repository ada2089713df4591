//! Builds a block inside an operation. What is learnt there, of sizes or of elements, holds only
//! if the block runs, and so is forgotten at its end.

use super::Builder;
use crate::{Block, OpKind, Result, Size, Type, Value};

impl Builder {
    /// The block that `build` makes, given the block with no operations yet, and what it returns.
    /// The types of the block's own values are then as the block knows them.
    pub(super) fn block<T>(
        &mut self,
        build: impl FnOnce(&mut Self, &mut Block) -> Result<T>,
    ) -> Result<(Block, T)> {
        let source = self.source.clone();
        let (checks, names, broadcasts) =
            (self.checks.mark(), self.names.mark(), self.broadcasts.mark());
        let (elements, bound) = (self.tracked.elements.mark(), self.tracked.bound.mark());
        self.open_scope();
        let mut block = Block::default();
        let outcome = build(self, &mut block);
        block.ops = self.close_scope();
        self.source = source;
        self.checks.rewind(checks);
        self.names.rewind(names);
        self.broadcasts.rewind(broadcasts);
        self.tracked.elements.rewind(elements);
        self.tracked.bound.rewind(bound);
        Ok((block, outcome?))
    }

    /// A new parameter of the `block` that is being built.
    pub(super) fn parameter(&mut self, block: &mut Block, ty: Type) -> Value {
        let value = self.function.values.push(ty);
        block.parameters.push(value);
        value
    }

    /// `value` with a shape that is known to hold as many elements.
    pub(super) fn view(&mut self, value: Value, shape: &[Size]) -> Value {
        let ty = Type::new(self.element(value), self.resolve_all(shape));
        self.push(OpKind::Reshape(value), [ty])[0]
    }

    /// `value`, with a type that keeps what the current block learns about its sizes.
    pub(super) fn local(&mut self, value: Value) -> Value {
        if self.equalities.is_outside(value) { self.view(value, &self.shape(value)) } else { value }
    }
}
