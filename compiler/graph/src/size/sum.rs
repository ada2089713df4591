//! The terms of a size, with what is known of them worked out once.
//!
//! Sizes share their parts, so one that is small in memory can be huge as a tree. With these facts
//! at hand, comparing and bounding sizes never walks that tree.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::bounds::Interval;
use super::{Atom, Size, Term};

pub(super) struct Sum {
    /// Sorted by their factors, which differ. Never empty.
    pub(super) terms: Box<[Term]>,
    pub(super) interval: Interval,
    /// How deeply atoms are nested.
    pub(super) depth: usize,
    /// How many atoms there are, nested ones included.
    pub(super) length: usize,
    pub(super) estimate: i64,
    /// Bit `n % 64` is set if axis `n` is used.
    pub(super) axes: u64,
    pub(super) uses_data: bool,
    /// How many quotients and remainders there are of something that varies.
    pub(super) divisions: usize,
    digest: u64,
}

impl Sum {
    pub(super) fn new(terms: Vec<Term>) -> Arc<Self> {
        let atoms = || terms.iter().flat_map(|term| &term.factors);
        let inner = || atoms().flat_map(Atom::operands).filter_map(|size| size.terms.as_deref());
        let axes = atoms().map(|atom| match atom {
            Atom::Axis { number, .. } => axis_bit(*number),
            _ => 0,
        });
        let divides =
            |atom: &&Atom| matches!(atom, Atom::Div(x, _) | Atom::Mod(x, _) if x.varies());
        let mut hasher = DefaultHasher::new();
        terms.hash(&mut hasher);
        Arc::new(Self {
            interval: Interval::of(&terms),
            depth: atoms().map(Atom::depth).max().unwrap_or(0),
            length: atoms().map(Atom::length).fold(0, usize::saturating_add),
            estimate: Term::sum(&terms, &|atom| atom.apply(&Atom::typical, &Size::estimate)),
            axes: axes.chain(inner().map(|sum| sum.axes)).fold(0, |all, bits| all | bits),
            uses_data: atoms().any(|atom| matches!(atom, Atom::Data { .. }))
                || inner().any(|sum| sum.uses_data),
            divisions: inner()
                .map(|sum| sum.divisions)
                .fold(atoms().filter(divides).count(), usize::saturating_add),
            digest: hasher.finish(),
            terms: terms.into(),
        })
    }
}

pub(super) fn axis_bit(number: usize) -> u64 {
    1 << (number % 64)
}

impl PartialEq for Sum {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.digest == other.digest && self.terms == other.terms
    }
}

impl Eq for Sum {}

impl Ord for Sum {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.terms.cmp(&other.terms) }
    }
}

impl PartialOrd for Sum {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Sum {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest);
    }
}
