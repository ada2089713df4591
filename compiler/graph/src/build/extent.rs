//! Checks that a computed size is not negative, in a way that later sizes can rely on.
//!
//! An unpadded convolution leaves `n / 5 - 1` positions. Unless `n` is known to be at least 5,
//! every later reshape must allow for a -1, and every slice for a negative length.

use super::Builder;
use crate::{Atom, Relation, Result, Size, Symbol};

impl Builder {
    /// Makes sure that `size` can be the size of an axis.
    pub fn check_extent(&mut self, size: &Size) -> Result<()> {
        if size.lower_bound() > Symbol::LARGEST_SIZE {
            return Err(
                self.error(format!("{size} is too large for a size, which can be 2^48 at most"))
            );
        }
        self.check_nonnegative(size, "a size cannot be negative")
    }

    /// Makes sure that `size` is not negative. If it follows from one size of the inputs, the
    /// values which that rules out leave the symbol's range.
    pub fn check_nonnegative(&mut self, size: &Size, message: &str) -> Result<()> {
        self.check(&Size::ZERO, Relation::AtMost, size, message)?;
        let size = self.resolve(size);
        let symbols = size.symbols();
        if let Some(symbol) = symbols.first().filter(|_| symbols.len() == 1) {
            let min = least_allowed(&size, symbol);
            if min > symbol.min {
                self.narrow_input(symbol, Symbol { min, ..symbol.clone() });
            }
        }
        Ok(())
    }
}

/// A value of `symbol` below which `size` is provably negative, found by bisection.
fn least_allowed(size: &Size, symbol: &Symbol) -> i64 {
    let is_negative_up_to = |max: i64| {
        let small = Size::from(Symbol { max, ..symbol.clone() });
        let size = size.substitute(&|atom| matches!(atom, Atom::Symbol(_)).then(|| small.clone()));
        size.upper_bound() < 0
    };
    let (mut low, mut high) = (symbol.min, symbol.max);
    if !is_negative_up_to(low) {
        return low;
    }
    while low < high {
        let middle = low.midpoint(high - 1);
        if is_negative_up_to(middle) { low = middle + 1 } else { high = middle }
    }
    low
}
