//! Gives a long size a name: a symbol that is bound to its value at run time.
//!
//! Layer after layer, a model pads, halves and cuts a size, and each step may mention the last one
//! twice. Written out, the size would grow exponentially, and so would every walk over it. Its
//! quotients, remainders and extremes are named first, which keeps what the sum around them proves.

use std::collections::HashMap;

use super::Builder;
use crate::limits::terms_in_product;
use crate::{ElementType, Result, Size};

/// An atom with more atoms in it than this is named.
const LONGEST_ATOM: usize = 128;

/// A sum that is still longer than this is named as a whole.
const LONGEST_SUM: usize = 512;

/// The sums in a shape are named if their product would have more terms than this.
const MOST_TERMS: usize = 256;

impl Size {
    /// Whether the expression is short enough to compute with as it is.
    pub fn is_short(&self) -> bool {
        self.length() <= LONGEST_ATOM
            || self.length() <= LONGEST_SUM && self.atoms().all(|it| it.length() <= LONGEST_ATOM)
    }
}

impl Builder {
    /// A [short](Size::is_short) expression for `size`, which uses no axis.
    pub fn abbreviate(&mut self, size: &Size) -> Result<Size> {
        if size.is_short() {
            return Ok(size.clone());
        }
        let (size, mut names) = (self.resolve(size), HashMap::new());
        for atom in size.atoms().filter(|atom| atom.length() > LONGEST_ATOM) {
            names.insert(atom, self.name(atom.clone().into())?);
        }
        let size = size.substitute(&|atom| names.get(atom).cloned());
        if size.is_short() { Ok(size) } else { self.name(size) }
    }

    /// Like [`abbreviate`](Self::abbreviate), for sizes that may be multiplied together.
    pub(super) fn abbreviate_all(&mut self, sizes: &[Size]) -> Result<Vec<Size>> {
        let sizes = sizes.iter().map(|size| self.abbreviate(size)).collect::<Result<Vec<_>>>()?;
        if terms_in_product(&sizes) <= MOST_TERMS {
            return Ok(sizes);
        }
        let is_sum = |size: &Size| terms_in_product(std::slice::from_ref(size)) > 1;
        sizes
            .into_iter()
            .map(|size| if is_sum(&size) { self.name(size) } else { Ok(size) })
            .collect()
    }

    /// The symbol that stands for `size`.
    fn name(&mut self, size: Size) -> Result<Size> {
        if let Some(name) = self.names.get(&size) {
            return Ok(self.resolve(name));
        }
        let least = size.lower_bound().max(if size.is_nonnegative() { 0 } else { i64::MIN });
        let symbol = self.symbol("size", least, size.upper_bound());
        let tensor = self.tensor_of(ElementType::I64, &[], std::slice::from_ref(&size))?;
        let name = self.bind(symbol, tensor, 0);
        self.names.insert(size, name.clone());
        Ok(name)
    }
}
