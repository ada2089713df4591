//! When the 64-bit arithmetic of a model may be followed as sizes, which never wrap.

use super::{Atom, Size, Symbol};

impl Size {
    /// Whether the constant and the coefficients are far from the ends of `i64`.
    pub(crate) fn is_moderate(&self) -> bool {
        self.has_numbers_below(1 << 61)
    }

    /// Whether every value that the symbols allow is an `i64`.
    pub fn never_wraps(&self) -> bool {
        let is_inside = self.lower_bound() > i64::MIN && self.upper_bound() < i64::MAX;
        is_inside || self.as_atom().is_some_and(|atom| matches!(atom, Atom::Symbol(_)))
    }

    /// Whether it [never wraps](Self::never_wraps), or would only for sizes that no tensors have,
    /// as with a count of elements. A hash, which is meant to wrap, has large factors or powers.
    pub fn is_arithmetic_on_sizes(&self) -> bool {
        const ORDINARY: i64 = 1 << 10;
        let ordinary = |atom: &Atom| match atom {
            Atom::Symbol(symbol) if symbol.min >= 0 => {
                let max = symbol.max.min(symbol.min.max(ORDINARY));
                Some(Symbol { max, ..symbol.clone() }.into())
            }
            _ => None,
        };
        let has_cube = |factors: &[Atom]| factors.windows(3).any(|three| three[0] == three[2]);
        self.is_moderate() && self.never_wraps()
            || self.has_numbers_below(1 << 32)
                && !self.terms().iter().any(|term| has_cube(term.factors()))
                && self.substitute(&ordinary).never_wraps()
    }

    pub(crate) fn has_numbers_below(&self, bound: u128) -> bool {
        let coefficients = self.terms().iter().map(|term| term.coefficient);
        coefficients.chain([self.constant]).all(|number| number.unsigned_abs() < bound)
    }
}
