//! The equalities that have been learnt, as rules that each replace an atom. They apply in order,
//! and are indexed, so that rewriting a size does not take longer with the rules that miss it.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Atom, Op, OpKind, Size};

pub(super) type Rule = (Atom, Size);

#[derive(Default)]
pub(super) struct Rules {
    all: Vec<Rule>,
    /// The positions of the rules for each atom, ascending.
    by_atom: HashMap<Atom, Vec<usize>>,
    /// The positions of the rules whose atom has each symbol inside it, ascending.
    by_inner_symbol: HashMap<Arc<str>, Vec<usize>>,
}

pub(super) fn replace(size: &Size, (atom, value): &Rule) -> Size {
    size.substitute(&|found| (found == atom).then(|| value.clone()))
}

impl Rules {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.all.iter()
    }

    pub fn push(&mut self, rule: Rule) {
        for name in inner_symbols(&rule.0) {
            self.by_inner_symbol.entry(name).or_default().push(self.all.len());
        }
        self.by_atom.entry(rule.0.clone()).or_default().push(self.all.len());
        self.all.push(rule);
    }

    /// Forgets all but the first `length` rules.
    pub fn truncate(&mut self, length: usize) {
        for (atom, _) in self.all.drain(length..) {
            for name in inner_symbols(&atom) {
                self.by_inner_symbol.entry(name).or_default().pop();
            }
            self.by_atom.entry(atom).or_default().pop();
        }
    }

    /// The rules whose atom has the symbol `name` inside it.
    pub fn around(&self, name: &str) -> impl Iterator<Item = &Rule> {
        self.by_inner_symbol.get(name).into_iter().flatten().map(|&position| &self.all[position])
    }

    /// `size`, rewritten by the rules from position `first` on.
    pub fn apply(&self, size: &Size, mut first: usize) -> Size {
        let mut size = size.clone();
        while let Some(position) = self.next([&size], first) {
            size = replace(&size, &self.all[position]);
            first = position + 1;
        }
        size
    }

    /// Rewrites `op`, and the operations in it, by the rules from position `first` on.
    pub fn rewrite(&self, op: &mut Op, first: usize) {
        let apply = |size: &mut Size| *size = self.apply(size, first);
        match &mut op.kind {
            OpKind::Structured(op) => {
                let mut first = first;
                while let Some(position) =
                    self.next(op.parallel.iter().chain(&op.reduced).chain(op.body.sizes()), first)
                {
                    let (atom, value) = &self.all[position];
                    *op = op.substitute(&|found| (found == atom).then(|| value.clone()));
                    first = position + 1;
                }
            }
            OpKind::Check(check) => [&mut check.left, &mut check.right].into_iter().for_each(apply),
            OpKind::If(op) => apply(&mut op.condition),
            OpKind::While(op) => [&mut op.enters, &mut op.repeats].into_iter().for_each(apply),
            _ => {}
        }
        for inner in op.blocks_mut().iter_mut().flat_map(|block| &mut block.ops) {
            self.rewrite(inner, first);
        }
    }

    /// The position, from `first` on, of the next rule for an atom in `sizes`.
    fn next<'a>(&self, sizes: impl IntoIterator<Item = &'a Size>, first: usize) -> Option<usize> {
        if first >= self.all.len() {
            return None;
        }
        let next = sizes.into_iter().flat_map(Size::atoms).flat_map(|atom| {
            let own = self.by_atom.get(atom).map_or(&[][..], Vec::as_slice);
            let inside = match atom {
                Atom::Axis { extent, .. } => self.next(vec![extent], first),
                _ => self.next(Vec::from_iter(atom.operands()), first),
            };
            own.iter().copied().find(|&position| position >= first).into_iter().chain(inside)
        });
        next.min()
    }
}

fn inner_symbols(atom: &Atom) -> Vec<Arc<str>> {
    atom.operands().flat_map(Size::symbols).map(|symbol| symbol.name).collect()
}
