//! NumPy's broadcasting, for sizes that may turn out to be 1 only at run time.

use std::collections::BTreeSet;

use super::{BodyBuilder, Builder, Flag};
use crate::{Atom, Relation, Result, Scalar, Scoped, Size, Value};

const MISMATCH: &str = "sizes that broadcast together must be equal or 1";

/// For each size that a broadcast made up, the sizes that went into it. Without this, every
/// layer of a model would wrap the same size in a larger expression.
pub(super) type Broadcasts = Scoped<Size, BTreeSet<Size>>;

impl Builder {
    /// The shape that all of `shapes` broadcast to.
    pub fn broadcast_shapes(&mut self, shapes: &[Vec<Size>]) -> Result<Vec<Size>> {
        let mut result = vec![Size::ONE; shapes.iter().map(Vec::len).max().unwrap_or(0)];
        for shape in shapes {
            for (common, size) in result.iter_mut().rev().zip(shape.iter().rev()) {
                *common = self.broadcast_sizes(common, size)?;
            }
        }
        Ok(self.resolve_all(&result))
    }

    /// Makes sure that `value` broadcasts to `shape`.
    pub fn check_broadcast(&mut self, value: Value, shape: &[Size]) -> Result<()> {
        let own = self.shape(value);
        if own.len() > shape.len() {
            return Err(self.error(format!("{own:?} cannot be broadcast to {shape:?}")));
        }
        own.iter().rev().zip(shape.iter().rev()).try_for_each(|(from, to)| self.stretch(from, to))
    }

    /// `value` repeated to fill `shape`.
    pub fn broadcast(&mut self, value: Value, shape: &[Size]) -> Result<Value> {
        self.check_broadcast(value, shape)?;
        if self.ty(value).shape == self.resolve_all(shape) {
            return Ok(value);
        }
        self.map(shape, |e, index| e.load_broadcast(value, index))
    }

    /// `element` of the corresponding elements of `operands`, which are broadcast together.
    pub fn elementwise<const N: usize>(
        &mut self,
        operands: [Value; N],
        element: impl FnOnce(&mut BodyBuilder, [Scalar; N]) -> Scalar,
    ) -> Result<Value> {
        let shape = self.broadcast_shapes(&operands.map(|operand| self.shape(operand)))?;
        self.map(&shape, |e, index| {
            let elements = operands.map(|operand| e.load_broadcast(operand, index));
            element(e, elements)
        })
    }

    fn broadcast_sizes(&mut self, a: &Size, b: &Size) -> Result<Size> {
        let (a, b) = (self.resolve(a), self.resolve(b));
        if a == b || b == 1 {
            return Ok(a);
        } else if a == 1 {
            return Ok(b);
        } else if self.are_one_together(&a, &b) {
            return self.equate(&a, &b, MISMATCH);
        }
        let parts = |size: &Size| match self.broadcasts.get(size) {
            Some(parts) => parts.iter().map(|part| self.resolve(part)).collect(),
            None => BTreeSet::from([size.clone()]),
        };
        let (in_a, in_b) = (parts(&a), parts(&b));
        if in_a.is_superset(&in_b) {
            return Ok(a);
        } else if in_b.is_superset(&in_a) {
            return Ok(b);
        }
        let common = match (may_be_one(&a), may_be_one(&b)) {
            (false, _) => a.clone(),
            (_, false) => b.clone(),
            _ => {
                // The larger, except that 0 wins over 1.
                let common = self.abbreviate(&a.at_least(&b).at_most(&a * &b))?;
                self.broadcasts.insert(common.clone(), &in_a | &in_b);
                common
            }
        };
        self.stretch(&a, &common)?;
        self.stretch(&b, &common)?;
        Ok(common)
    }

    /// Makes sure that `from` is `to` or 1.
    fn stretch(&mut self, from: &Size, to: &Size) -> Result<()> {
        let (from, to) = (self.resolve(from), self.resolve(to));
        if from == 1 || from == to {
            Ok(())
        } else if to == 1 || !may_be_one(&from) || self.are_one_together(&from, &to) {
            self.equate(&from, &to, MISMATCH).map(drop)
        } else {
            self.check(&from, Relation::Equal, &Flag::equal(&from, 1).select(1, to), MISMATCH)
        }
    }

    /// Whether neither size is 1 unless the other is, if the model's labels are true.
    fn are_one_together(&self, a: &Size, b: &Size) -> bool {
        self.are_namesakes(uncapped(a), uncapped(b))
    }
}

fn may_be_one(size: &Size) -> bool {
    Flag::equal(size, 1).known() != Some(false) && size.exact_div(2).is_none()
}

/// `min(x, 512)` is 1 just when `x` is.
fn uncapped(size: &Size) -> &Size {
    match size.as_atom() {
        Some(Atom::Min(x, cap) | Atom::Min(cap, x)) if cap.lower_bound() > 1 => uncapped(x),
        _ => size,
    }
}

impl BodyBuilder<'_> {
    /// The element at `index` of `tensor` broadcast to a shape that it has been checked against.
    pub fn load_broadcast(&mut self, tensor: Value, index: &[Size]) -> Scalar {
        self.load_batched(tensor, index, &[])
    }

    /// Like [`load_broadcast`](Self::load_broadcast) at `batch`, with last axes that are not
    /// broadcast, at `inner`.
    pub fn load_batched(&mut self, tensor: Value, batch: &[Size], inner: &[Size]) -> Scalar {
        let shape = &self.values()[tensor].shape;
        let outer = shape.iter().zip(&batch[batch.len() + inner.len() - shape.len()..]);
        let outer = outer.map(|(size, position)| match position.as_atom() {
            Some(Atom::Axis { extent, .. }) if extent == size => position.clone(),
            _ if position.is_below(size) => position.clone(),
            _ => position * (size - 1).at_most(1),
        });
        self.load(tensor, &outer.chain(inner.iter().cloned()).collect::<Vec<_>>())
    }
}
