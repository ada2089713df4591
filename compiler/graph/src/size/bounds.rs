//! What can be proved about a size from the ranges of its atoms.
//!
//! A proof holds wherever every axis in the expression has a position and every divisor is
//! positive. Elsewhere no element is computed, or the value is unspecified.

use super::{Atom, Size, Term};

/// How many expressions one proof may look at.
const FUEL: u32 = 48;

#[derive(Clone, Copy)]
pub(super) struct Interval(i128, i128);

impl Interval {
    /// The range of a sum of terms.
    pub(super) fn of(terms: &[Term]) -> Interval {
        terms.iter().fold(Interval(0, 0), |sum, term| {
            let coefficient = Interval(term.coefficient, term.coefficient);
            sum.plus(term.factors.iter().map(Atom::interval).fold(coefficient, Interval::times))
        })
    }

    fn times(self, other: Interval) -> Interval {
        let ends = [(self.0, other.0), (self.0, other.1), (self.1, other.0), (self.1, other.1)];
        let product = |(x, y): (i128, i128)| match x.saturating_mul(y) {
            negated if negated == -i128::MAX => i128::MIN,
            product => product,
        };
        let [a, b, c, d] = ends.map(product);
        Interval(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// An end that has saturated stands for no bound, and stays so.
    fn plus(self, other: Interval) -> Interval {
        let add = |a: i128, b: i128, unbounded: i128| match a == unbounded || b == unbounded {
            true => unbounded,
            false => a.saturating_add(b),
        };
        Interval(add(self.0, other.0, i128::MIN), add(self.1, other.1, i128::MAX))
    }
}

impl Atom {
    fn interval(&self) -> Interval {
        match self {
            Atom::Symbol(symbol) => Interval(symbol.min.into(), symbol.max.into()),
            Atom::Axis { extent, .. } | Atom::Data { extent, .. } | Atom::Mod(_, extent) => {
                Interval(0, extent.interval().1.max(1) - 1)
            }
            Atom::Div(x, divisor) => {
                let (x, divisor) = (x.interval(), divisor.interval());
                let (least, most) = (divisor.0.max(1), divisor.1.max(1));
                let low = x.0.div_euclid(least).min(x.0.div_euclid(most));
                Interval(low, x.1.div_euclid(least).max(x.1.div_euclid(most)))
            }
            Atom::Min(a, b) => {
                let (a, b) = (a.interval(), b.interval());
                Interval(a.0.min(b.0), a.1.min(b.1))
            }
            Atom::Max(a, b) => {
                let (a, b) = (a.interval(), b.interval());
                Interval(a.0.max(b.0), a.1.max(b.1))
            }
        }
    }

    /// How deeply other atoms are nested in this one.
    pub(super) fn depth(&self) -> usize {
        let inside = |size: &Size| size.terms.as_ref().map_or(0, |sum| sum.depth);
        match self {
            Atom::Symbol(_) => 0,
            Atom::Axis { extent, .. } => 1 + inside(extent),
            _ => 1 + self.operands().map(inside).max().unwrap_or(0),
        }
    }
}

impl Size {
    /// A number that the size is never below.
    pub fn lower_bound(&self) -> i64 {
        self.interval().0.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// A number that the size is never above.
    pub fn upper_bound(&self) -> i64 {
        self.interval().1.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// Whether the size is provably 0 or more.
    pub fn is_nonnegative(&self) -> bool {
        self.prove_nonnegative(&mut { FUEL })
    }

    /// Whether the size is provably no more than `other`.
    pub fn is_at_most(&self, other: impl Into<Size>) -> bool {
        (other.into() - self).is_nonnegative()
    }

    /// Whether the size is provably in `0..limit`.
    pub fn is_below(&self, limit: &Size) -> bool {
        self.is_nonnegative() && self.is_at_most(limit - 1)
    }

    fn interval(&self) -> Interval {
        let constant = Interval(self.constant, self.constant);
        self.terms.as_ref().map_or(constant, |sum| sum.interval.plus(constant))
    }

    /// Replaces the outermost atom by its worst case, until intervals settle the matter.
    fn prove_nonnegative(&self, fuel: &mut u32) -> bool {
        let Interval(low, high) = self.interval();
        if low >= 0 || high < 0 || *fuel == 0 {
            return low >= 0;
        }
        *fuel -= 1;
        let Some(atom) = self.atoms().max_by_key(|atom| atom.depth()) else { return false };
        let Some((scale, rest)) = self.split_on(atom) else { return false };
        let with = |value: &Size, fuel: &mut u32| {
            scale.times_plus(value, &rest).is_some_and(|sum| sum.prove_nonnegative(fuel))
        };
        let rises = scale.prove_nonnegative(fuel);
        let falls = !rises && (-&scale).prove_nonnegative(fuel);
        let between = |least: Size, most: Size, fuel: &mut u32| {
            (falls || with(&least, fuel)) && (rises || with(&most, fuel))
        };
        match atom {
            Atom::Symbol(symbol) => between(symbol.min.into(), symbol.max.into(), fuel),
            Atom::Axis { extent, .. } | Atom::Data { extent, .. } | Atom::Mod(_, extent) => {
                between(Size::ZERO, extent - 1, fuel)
            }
            Atom::Min(a, b) if falls => with(a, fuel) || with(b, fuel),
            Atom::Max(a, b) if rises => with(a, fuel) || with(b, fuel),
            Atom::Min(a, b) | Atom::Max(a, b) => with(a, fuel) && with(b, fuel),
            Atom::Div(x, divisor) if rises || falls => {
                // d·(x / d) lies in x - d + 1 ..= x, and an integer above -1 is not negative.
                let multiple = if rises { x - divisor + 1 } else { x.clone() };
                let bound = Size::wide(if rises { atom.interval().0 } else { atom.interval().1 });
                let scaled = (&rest + 1).times_plus(divisor, &Size::wide(-1));
                let scaled = scaled.and_then(|rest| scale.times_plus(&multiple, &rest));
                scaled.is_some_and(|sum| sum.prove_nonnegative(fuel)) || with(&bound, fuel)
            }
            Atom::Div(..) => false,
        }
    }

    /// `self·factor + addend`, unless a coefficient might saturate. Putting three sizes at their
    /// greatest does that, and two saturated terms would seem to cancel.
    fn times_plus(&self, factor: &Size, addend: &Size) -> Option<Size> {
        let weight = |size: &Size| {
            let coefficients = size.terms().iter().map(|term| term.coefficient.unsigned_abs());
            coefficients.fold(size.constant.unsigned_abs(), u128::saturating_add)
        };
        let most = weight(self).checked_mul(weight(factor))?.checked_add(weight(addend))?;
        (most < 1 << 126).then(|| self * factor + addend)
    }

    /// `(scale, rest)` with `self = scale·atom + rest`, unless the atom is raised to a power.
    pub(super) fn split_on(&self, atom: &Atom) -> Option<(Size, Size)> {
        let (mut scale, mut rest) = (Vec::new(), Vec::new());
        for Term { mut factors, coefficient } in self.all_terms() {
            let count = factors.len();
            factors.retain(|factor| factor != atom);
            match count - factors.len() {
                0 => rest.push(Term { factors, coefficient }),
                1 => scale.push(Term { factors, coefficient }),
                _ => return None,
            }
        }
        Some((Size::from_terms(scale), Size::from_terms(rest)))
    }
}
