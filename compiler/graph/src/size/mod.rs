//! Integer expressions over symbols and axes: both a tensor's sizes and a load's indices.
//!
//! An expression is a polynomial over [`Atom`]s, kept in a normal form so that equal sizes
//! compare equal. A static size is the polynomial with no terms.

mod arithmetic;
mod bounds;
mod display;
mod division;
mod indexing;
mod overflow;
mod substitute;
mod sum;

use std::collections::BTreeSet;
use std::sync::Arc;

use smallvec::SmallVec;

use self::sum::Sum;
use crate::Scalar;
pub use indexing::{axes, delinearize, linearize, reshape_index};

/// A named size that is known only when the module is called.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol {
    /// Unique in its function.
    pub name: Arc<str>,
    pub min: i64,
    pub max: i64,
}

impl Symbol {
    /// No axis of a tensor is longer than this.
    pub const LARGEST_SIZE: i64 = 1 << 48;

    /// A symbol for the size of an axis.
    pub fn size(name: &str) -> Self {
        Self { name: name.into(), min: 0, max: Self::LARGEST_SIZE }
    }
}

/// What a polynomial cannot look into.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Symbol(Symbol),
    /// A position in `0..extent` along an axis of an iteration space.
    Axis {
        number: usize,
        extent: Size,
    },
    /// An `i64` computed in the body, clamped to `0..extent`: an index read from data.
    Data {
        scalar: Scalar,
        extent: Size,
    },
    /// The quotient, rounded down, by a divisor that is not negative. Dividing by 0 gives an
    /// unspecified value, and is no fault.
    Div(Size, Size),
    /// What [`Atom::Div`] leaves over, in `0..divisor`.
    Mod(Size, Size),
    Min(Size, Size),
    Max(Size, Size),
}

/// A coefficient times a product of atoms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    /// Sorted, and never empty in a [`Size`].
    factors: SmallVec<[Atom; 1]>,
    /// Wider than a size, so that comparing with the ends of `i64` does not overflow.
    coefficient: i128,
}

/// An integer expression. See the [module](self).
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Size {
    terms: Option<Arc<Sum>>,
    constant: i128,
}

impl Term {
    pub fn factors(&self) -> &[Atom] {
        &self.factors
    }

    /// The coefficient, wrapped as run-time arithmetic wraps.
    pub fn coefficient(&self) -> i64 {
        self.coefficient as i64
    }

    /// The wrapped sum of `terms`, given the value of each atom.
    fn sum(terms: &[Term], atom: &dyn Fn(&Atom) -> i64) -> i64 {
        let value =
            |term: &Term| term.factors.iter().map(atom).fold(term.coefficient(), i64::wrapping_mul);
        terms.iter().map(value).fold(0, i64::wrapping_add)
    }
}

impl Atom {
    /// The expressions that the atom's value is computed from. An axis's extent is not one.
    pub fn operands(&self) -> impl Iterator<Item = &Size> {
        let pair = match self {
            Atom::Symbol(_) | Atom::Axis { .. } => [None, None],
            Atom::Data { extent, .. } => [Some(extent), None],
            Atom::Div(a, b) | Atom::Mod(a, b) | Atom::Min(a, b) | Atom::Max(a, b) => {
                [Some(a), Some(b)]
            }
        };
        pair.into_iter().flatten()
    }

    /// See [`Size::length`].
    pub fn length(&self) -> usize {
        self.operands().map(Size::length).fold(1, usize::saturating_add)
    }

    /// Whether `test` holds for this atom or one inside it.
    pub fn any(&self, test: &dyn Fn(&Atom) -> bool) -> bool {
        test(self) || self.operands().any(|size| size.any(test))
    }

    /// The atom's value, given that of a symbol, an axis or unclamped data, and of an operand.
    fn apply(&self, leaf: &dyn Fn(&Atom) -> i64, operand: &dyn Fn(&Size) -> i64) -> i64 {
        match self {
            Atom::Symbol(_) | Atom::Axis { .. } => leaf(self),
            Atom::Data { extent, .. } => leaf(self).min(operand(extent).saturating_sub(1)).max(0),
            Atom::Div(a, b) => operand(a).div_euclid(operand(b).max(1)),
            Atom::Mod(a, b) => operand(a).rem_euclid(operand(b).max(1)),
            Atom::Min(a, b) => operand(a).min(operand(b)),
            Atom::Max(a, b) => operand(a).max(operand(b)),
        }
    }

    /// What cost models take a symbol to be. They take axes and data at 0.
    fn typical(&self) -> i64 {
        const TYPICAL_SIZE: i64 = 128;
        match self {
            Atom::Symbol(symbol) => {
                // A model that needs 400 samples for one frame is given many frames.
                TYPICAL_SIZE.max(symbol.min.saturating_mul(32)).min(symbol.max)
            }
            _ => 0,
        }
    }
}

impl Size {
    /// An estimate of how many positions `axes` have, for judging whether workers have enough to
    /// do. A leading axis that is just a symbol is taken for a batch, which is most often 1.
    pub fn cautious_count(axes: &[Size]) -> i64 {
        let is_batch = |axis: &Size| matches!(axis.as_atom(), Some(Atom::Symbol(_)));
        Size::product(&axes[usize::from(axes.first().is_some_and(is_batch))..]).estimate()
    }

    pub const ZERO: Size = Size { terms: None, constant: 0 };
    pub const ONE: Size = Size { terms: None, constant: 1 };

    /// The position along axis `number`, which is 0 if that is the only one.
    pub fn axis(number: usize, extent: Size) -> Size {
        if extent == 1 { Size::ZERO } else { Atom::Axis { number, extent }.into() }
    }

    /// The `i64` `scalar`, clamped to `0..extent`.
    pub fn data(scalar: Scalar, extent: Size) -> Size {
        Atom::Data { scalar, extent }.into()
    }

    pub fn terms(&self) -> &[Term] {
        self.terms.as_ref().map_or(&[], |sum| &sum.terms)
    }

    /// What is added to the terms, wrapped as run-time arithmetic wraps.
    pub fn constant_term(&self) -> i64 {
        self.constant as i64
    }

    pub fn as_const(&self) -> Option<i64> {
        self.terms.is_none().then(|| self.constant_term())
    }

    pub fn as_usize(&self) -> Option<usize> {
        self.terms.is_none().then(|| self.constant.try_into().ok())?
    }

    /// How many atoms there are when the expression is written out, nested ones included.
    pub fn length(&self) -> usize {
        self.terms.as_ref().map_or(0, |sum| sum.length)
    }

    /// The symbols that the value is computed from.
    pub fn symbols(&self) -> BTreeSet<Symbol> {
        let mut symbols = BTreeSet::new();
        self.visit(&mut |atom| {
            if let Atom::Symbol(symbol) = atom {
                symbols.insert(symbol.clone());
            }
        });
        symbols
    }

    /// The atom, if the expression is nothing more.
    pub fn as_atom(&self) -> Option<&Atom> {
        match self.terms() {
            [Term { factors, coefficient: 1 }] if self.constant == 0 && factors.len() == 1 => {
                factors.first()
            }
            _ => None,
        }
    }

    pub fn as_symbol(&self) -> Option<&Symbol> {
        match self.as_atom()? {
            Atom::Symbol(symbol) => Some(symbol),
            _ => None,
        }
    }

    /// The factors of every term, without those nested in them.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.terms().iter().flat_map(|term| &term.factors)
    }

    /// Calls `visit` on every atom, nested ones included.
    pub fn visit(&self, visit: &mut dyn FnMut(&Atom)) {
        for atom in self.atoms() {
            visit(atom);
            atom.operands().for_each(|size| size.visit(visit));
        }
    }

    /// Whether it is the same in every call, given the position and the data.
    pub fn is_static(&self) -> bool {
        !self.any(&|atom| matches!(atom, Atom::Symbol(_)))
    }

    /// Whether `test` holds for any atom, nested ones included.
    pub fn any(&self, test: &dyn Fn(&Atom) -> bool) -> bool {
        self.atoms().any(|atom| atom.any(test))
    }

    /// The value, given that of every symbol, axis and data atom (the last before clamping).
    /// Arithmetic wraps.
    pub fn evaluate(&self, leaf: &dyn Fn(&Atom) -> i64) -> i64 {
        let terms = Term::sum(self.terms(), &|atom| atom.apply(leaf, &|size| size.evaluate(leaf)));
        terms.wrapping_add(self.constant_term())
    }

    /// A typical value, for cost models. Nothing that decides correctness may use it.
    pub fn estimate(&self) -> i64 {
        self.terms.as_ref().map_or(0, |sum| sum.estimate).wrapping_add(self.constant_term())
    }

    /// Like [`estimate`](Self::estimate), with each axis and data atom where `position` puts it.
    pub fn estimate_at(&self, position: &dyn Fn(&Atom) -> i64) -> i64 {
        if !self.varies() {
            return self.estimate();
        }
        let leaf = |atom: &Atom| {
            if matches!(atom, Atom::Symbol(_)) { atom.typical() } else { position(atom) }
        };
        let terms =
            Term::sum(self.terms(), &|atom| atom.apply(&leaf, &|size| size.estimate_at(position)));
        terms.wrapping_add(self.constant_term())
    }

    fn wide(constant: i128) -> Size {
        Size { terms: None, constant }
    }
}

impl From<Atom> for Size {
    fn from(atom: Atom) -> Size {
        let term = Term { factors: SmallVec::from_buf([atom]), coefficient: 1 };
        Size { terms: Some(Sum::new(vec![term])), constant: 0 }
    }
}

impl From<Symbol> for Size {
    fn from(symbol: Symbol) -> Size {
        Atom::Symbol(symbol).into()
    }
}

impl From<&Size> for Size {
    fn from(size: &Size) -> Size {
        size.clone()
    }
}

macro_rules! from_integer {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Size {
            fn from(value: $ty) -> Size {
                Size::wide(value as i128)
            }
        }
    )*};
}
from_integer!(i32, i64, usize);

impl PartialEq<i64> for Size {
    fn eq(&self, other: &i64) -> bool {
        self.terms.is_none() && self.constant == i128::from(*other)
    }
}
