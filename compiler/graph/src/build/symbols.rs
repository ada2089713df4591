//! The symbols of a function: their names, and when each gets its value.

use std::collections::HashMap;
use std::sync::Arc;

use super::Builder;
use crate::{Atom, Size, Symbol};

#[derive(Default)]
pub(super) struct Symbols {
    declared: HashMap<Arc<str>, Declared>,
    /// For each label, the number in the name of its latest symbol, and its first symbol.
    labels: HashMap<String, (usize, Symbol)>,
    /// How many operations have run when each symbol that is not an input's size gets its value.
    bound: HashMap<Arc<str>, usize>,
}

struct Declared {
    /// How many symbols were made before it.
    age: usize,
    /// The first symbol that the model calls by the same label.
    namesake: Symbol,
}

/// A moment in building, which tells the symbols made before it from those made after.
#[derive(Clone, Copy)]
pub struct Epoch(usize);

impl Symbols {
    /// How many operations must run before `size` has a value.
    pub fn ready_after(&self, size: &Size) -> usize {
        size.symbols().iter().filter_map(|it| self.bound.get(&it.name)).copied().max().unwrap_or(0)
    }

    /// How many symbols were made before `symbol`, if the builder made it.
    pub fn age(&self, symbol: &Symbol) -> Option<usize> {
        Some(self.declared.get(&symbol.name)?.age)
    }

    pub fn is_input_size(&self, atom: &Atom) -> bool {
        matches!(atom, Atom::Symbol(symbol) if !self.bound.contains_key(&symbol.name))
    }
}

impl Builder {
    /// A new symbol in `min..=max`, named `label` or, if that is taken, after it.
    pub fn symbol(&mut self, label: &str, min: i64, max: i64) -> Symbol {
        let Symbols { declared, labels, .. } = &mut self.symbols;
        let mut number = labels.get(label).map_or(1, |(latest, _)| latest + 1);
        let mut name = if number == 1 { label.to_owned() } else { format!("{label}_{number}") };
        while declared.contains_key(&*name) {
            number += 1;
            name = format!("{label}_{number}");
        }
        let symbol = Symbol { name: name.into(), min, max };
        let (latest, first) = labels.entry(label.to_owned()).or_insert((0, symbol.clone()));
        *latest = number;
        let own = Declared { age: declared.len(), namesake: first.clone() };
        declared.insert(symbol.name.clone(), own);
        symbol
    }

    /// Notes that `symbol` has a value from here on.
    pub(super) fn mark_bound(&mut self, symbol: &Symbol) {
        self.symbols.bound.insert(symbol.name.clone(), self.function.body.ops.len());
    }

    pub fn epoch(&self) -> Epoch {
        Epoch(self.symbols.declared.len())
    }

    /// Whether `size` uses no symbol that was made after `epoch`.
    pub fn predates(&self, size: &Size, epoch: Epoch) -> bool {
        !size.any(&|atom| matches!(atom, Atom::Symbol(s) if self.symbols.age(s) >= Some(epoch.0)))
    }

    /// Whether the model declares two sizes equal, by the labels of its inputs' axes.
    pub fn are_namesakes(&self, left: &Size, right: &Size) -> bool {
        let first_of_its_label = |atom: &Atom| {
            let Atom::Symbol(symbol) = atom else { return None };
            let first = &self.symbols.declared.get(&symbol.name)?.namesake;
            self.symbols.is_input_size(atom).then(|| self.resolve(&first.clone().into()))
        };
        left.substitute(&first_of_its_label) == right.substitute(&first_of_its_label)
    }
}
