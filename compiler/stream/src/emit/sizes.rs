//! Evaluating sizes and byte counts in bytecode, exactly or not at all.

use std::sync::Arc;

use eyrie_graph::{Atom, Relation, Scoped, Size, Source, Symbol, Term, Type};

use super::checks::Blame;
use super::code::{Code, Int};

/// The values of the symbols that are bound so far, and of what has been computed from them.
#[derive(Default)]
pub(super) struct Sizes {
    symbols: Scoped<Arc<str>, Int>,
    sizes: Scoped<Size, Int>,
    extents: Scoped<Size, Int>,
}

impl Sizes {
    pub fn is_bound(&self, symbol: &Symbol) -> bool {
        self.symbols.get(&symbol.name).is_some()
    }

    pub fn mark(&self) -> [usize; 3] {
        [self.symbols.mark(), self.sizes.mark(), self.extents.mark()]
    }

    /// Forgets what has been bound or computed since a [`mark`](Self::mark).
    pub fn rewind(&mut self, [symbols, sizes, extents]: [usize; 3]) {
        self.symbols.rewind(symbols);
        self.sizes.rewind(sizes);
        self.extents.rewind(extents);
    }

    pub fn bind(&mut self, code: &mut Code, symbol: &Symbol, value: Int, blame: Blame) {
        self.symbols.insert(symbol.name.clone(), code.check_range(value, symbol, blame));
    }

    pub fn value(&mut self, code: &mut Code, size: &Size) -> Int {
        if let Some(&value) = self.sizes.get(size) {
            return value;
        }
        let mut sum = Int::constant(0);
        for term in size.terms() {
            let term = self.term(code, term);
            sum = code.add(sum, term);
        }
        sum = code.add(sum, Int::constant(size.constant_term()));
        if has_wide_coefficient(size) {
            sum = code.mul(Int::constant(i64::MAX), Int::constant(2));
        }
        self.sizes.insert(size.clone(), sum);
        sum
    }

    /// The length of an axis. Two negative ones must not pass for a positive count.
    pub fn extent(&mut self, code: &mut Code, size: &Size) -> Int {
        if let Some(&extent) = self.extents.get(size) {
            return extent;
        }
        let (value, nowhere) = (self.value(code, size), Source::default());
        let message = format!("a tensor's size {size} must not be negative");
        code.check(Int::constant(0), Relation::AtMost, value, Blame::Source(&nowhere), &message);
        self.extents.get_or_insert_with(size.clone(), || value.narrowed(0, i64::MAX))
    }

    pub fn byte_count(&mut self, code: &mut Code, ty: &Type) -> Int {
        let extents = ty.shape.iter().map(|size| self.extent(code, size));
        let (fixed, symbolic): (Vec<_>, Vec<_>) = extents.partition(|int| int.low == int.high);
        if fixed.contains(&Int::constant(0)) {
            return Int::constant(0);
        }
        // Apart, the constants fold, and types share the product of their symbolic sizes.
        let fixed = fixed.into_iter().fold(ty.element.bytes().into(), |a, b| code.mul(a, b));
        let symbolic = symbolic.into_iter().fold(Int::constant(1), |a, b| code.mul(a, b));
        code.mul(symbolic, fixed)
    }

    fn term(&mut self, code: &mut Code, term: &Term) -> Int {
        let mut product = Int::constant(1);
        for factor in term.factors() {
            let factor = self.atom(code, factor);
            product = code.mul(product, factor);
        }
        code.mul(product, Int::constant(term.coefficient()))
    }

    fn atom<'m>(&mut self, code: &mut Code<'m>, atom: &Atom) -> Int {
        let (operation, a, b): (fn(&mut Code<'m>, Int, Int) -> Int, _, _) = match atom {
            Atom::Symbol(symbol) => {
                let value = self.symbols.get(&symbol.name);
                return *value.unwrap_or_else(|| panic!("{symbol} is used before it is bound"));
            }
            Atom::Axis { .. } | Atom::Data { .. } => panic!("{atom} is an index, not a size"),
            Atom::Div(a, b) => (Code::floor_div, a, b),
            Atom::Mod(a, b) => (Code::modulo, a, b),
            Atom::Min(a, b) => (Code::min, a, b),
            Atom::Max(a, b) => (Code::max, a, b),
        };
        let (a, b) = (self.value(code, a), self.value(code, b));
        operation(code, a, b)
    }
}

/// Whether a coefficient or the constant is too wide for an `i64`, so that reading it wrapped it.
fn has_wide_coefficient(size: &Size) -> bool {
    let wrapped = size.terms().iter().map(|term| {
        let factors = term.factors().iter().cloned();
        factors.fold(Size::from(term.coefficient()), |product, factor| product * factor)
    });
    wrapped.sum::<Size>() + size.constant_term() != *size
}
