//! Makes sizes that must be equal compare equal.
//!
//! An equality is checked as soon as its symbols have values. From there on one atom of it is
//! replaced by what it equals, in the operations already built as well as in later ones. An equality
//! that is learnt in a block is checked there, and rewrites that block alone.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use cranelift_entity::EntityRef;

use super::Builder;
use super::rules::{Rule, Rules, replace};
use crate::{Atom, Check, Op, OpKind, Relation, Result, Size, Symbol, Type, Value, limits};

/// What has been learnt about the symbols of a function.
#[derive(Default)]
pub(super) struct Equalities {
    rules: Rules,
    /// The checks that justify the rules, each with the number of operations that precede it.
    premises: Vec<(usize, Op)>,
    /// The blocks that are being built, the innermost last.
    scopes: Vec<Scope>,
    /// Among the first `indexed` values, those whose types may have each symbol in them.
    users: HashMap<Arc<str>, BTreeSet<Value>>,
    indexed: usize,
}

/// How many there were of each thing when a block began.
struct Scope {
    ops: usize,
    values: usize,
    rules: usize,
    premises: usize,
    /// The types that earlier values had, where the block's rules have changed them since.
    types: HashMap<Value, Type>,
}

impl Equalities {
    /// Whether `value` comes from outside the block that is being built.
    pub(super) fn is_outside(&self, value: Value) -> bool {
        self.scopes.last().is_some_and(|scope| value.index() < scope.values)
    }

    fn note_use(&mut self, value: Value, symbols: impl IntoIterator<Item = Symbol>) {
        for symbol in symbols {
            self.users.entry(symbol.name).or_default().insert(value);
        }
    }
}

impl Builder {
    /// The atom that `difference = 0` is best solved for, and its value: the newest symbol if
    /// one will do. The value must be known wherever the atom is, and keep its sign provable.
    fn solve(&self, difference: &Size) -> Option<(Atom, Size)> {
        let solutions = difference.terms().iter().filter_map(|term| {
            let ([atom], sign @ (1 | -1)) = (term.factors(), term.coefficient()) else {
                return None;
            };
            let alone = Size::from(atom.clone());
            let value = &alone - difference * sign;
            let usable = value.is_short()
                && !value.any(&|inner| inner == atom)
                && self.symbols.ready_after(&value) <= self.symbols.ready_after(&alone)
                && (value.is_nonnegative() || !alone.is_nonnegative());
            usable.then(|| (atom.clone(), value))
        });
        solutions.max_by_key(|(atom, _)| match atom {
            Atom::Symbol(symbol) => Some(self.symbols.age(symbol)),
            _ => None,
        })
    }

    /// `size`, as it is written under the equalities learnt so far.
    pub fn resolve(&self, size: &Size) -> Size {
        self.equalities.rules.apply(size, 0)
    }

    pub fn resolve_all(&self, sizes: &[Size]) -> Vec<Size> {
        sizes.iter().map(|size| self.resolve(size)).collect()
    }

    /// Makes sure that two sizes are equal, and returns that size.
    pub fn equate(&mut self, left: &Size, right: &Size, message: &str) -> Result<Size> {
        if left != right
            && let Some(check) = self.unsettled(left, Relation::Equal, right, message)?
        {
            let difference = &check.left - &check.right;
            let position = self.symbols.ready_after(&check.left);
            let position = position.max(self.symbols.ready_after(&check.right));
            let rule = self.solve(&difference);
            let check = match &rule {
                Some((Atom::Min(a, b), value)) if value == a || value == b => {
                    let (left, right) = (value.clone(), a + b - value);
                    let message = format!("{left} can be at most {right} here");
                    Check { left, relation: Relation::AtMost, right, message }
                }
                // A symbol that cancels must not hold the check back behind the rule's uses.
                Some((atom, value)) if self.symbols.ready_after(&difference) < position => {
                    Check { left: atom.clone().into(), right: value.clone(), ..check }
                }
                _ => check,
            };
            let position = [&check.left, &check.right].map(|side| self.symbols.ready_after(side));
            let (kind, source) = (OpKind::Check(check), self.source.clone());
            let op = Op { kind, results: Vec::new(), source };
            self.equalities.premises.push((position[0].max(position[1]), op));
            if let Some(rule) = rule {
                self.learn(rule);
            }
        }
        let (left, right) = (self.resolve(left), self.resolve(right));
        Ok(if right.as_const().is_some() { right } else { left })
    }

    /// Makes sure that two shapes are equal, and returns that shape.
    pub fn equate_all(
        &mut self,
        left: &[Size],
        right: &[Size],
        message: &str,
    ) -> Result<Vec<Size>> {
        if left.len() != right.len() {
            return Err(self.error(format!("{message}, but {left:?} is not {right:?}")));
        }
        let sizes = left.iter().zip(right).map(|(left, right)| self.equate(left, right, message));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        Ok(self.resolve_all(&sizes))
    }

    /// Replaces an input's size by `narrower`, the same symbol with a higher minimum. In a block,
    /// which may never run, nothing can be asked of the inputs.
    pub(super) fn narrow_input(&mut self, symbol: &Symbol, narrower: Symbol) {
        let atom = Atom::Symbol(symbol.clone());
        if !self.equalities.scopes.is_empty() || !self.symbols.is_input_size(&atom) {
            return;
        }
        // The input's type enforces this, but only until the symbol is equated with another.
        let (left, right) = (narrower.min.into(), atom.clone().into());
        let message = "an input is too small".to_owned();
        let kind = OpKind::Check(Check { left, relation: Relation::AtMost, right, message });
        let source = self.source.clone();
        self.equalities.premises.push((0, Op { kind, results: Vec::new(), source }));
        self.learn((atom, narrower.into()));
    }

    fn learn(&mut self, rule: Rule) {
        // An earlier rule for `min(a, 512)` also holds for `min(b, 512)` once `a` is `b`.
        let newest = self.newest_symbol(&rule.0);
        let compound = newest.iter().flat_map(|symbol| self.equalities.rules.around(&symbol.name));
        let mut restated = Vec::from_iter(compound.filter_map(|(atom, value)| {
            let new = replace(&atom.clone().into(), &rule).as_atom()?.clone();
            (new != *atom && !matches!(new, Atom::Symbol(_))).then(|| (new, replace(value, &rule)))
        }));
        restated.dedup();
        for rule in [rule].into_iter().chain(restated) {
            self.rewrite_types(&rule);
            self.equalities.rules.push(rule);
        }
    }

    /// Of the symbols in `atom`, the one that is likely to be in the fewest other sizes.
    fn newest_symbol(&self, atom: &Atom) -> Option<Symbol> {
        Size::from(atom.clone()).symbols().into_iter().max_by_key(|it| self.symbols.age(it))
    }

    fn rewrite_types(&mut self, rule: &Rule) {
        let count = self.function.values.len();
        for value in (std::mem::replace(&mut self.equalities.indexed, count)..count).map(Value::new)
        {
            let symbols = self.function.values[value].shape.iter().flat_map(Size::symbols);
            self.equalities.note_use(value, symbols);
        }
        let users = self.newest_symbol(&rule.0).and_then(|it| self.equalities.users.get(&it.name));
        let symbols = rule.1.symbols();
        for value in users.cloned().unwrap_or_default() {
            let ty = &mut self.function.values[value];
            let shape = Vec::from_iter(ty.shape.iter().map(|size| replace(size, rule)));
            if shape == ty.shape {
                continue;
            }
            if let Err(refusal) = limits::check_shape(&shape) {
                return self.enforce(Err(refusal));
            }
            let old = Type { element: ty.element, shape: std::mem::replace(&mut ty.shape, shape) };
            let scope = self.equalities.scopes.last_mut();
            if let Some(scope) = scope.filter(|scope| value.index() < scope.values) {
                scope.types.entry(value).or_insert(old);
            }
            self.equalities.note_use(value, symbols.iter().cloned());
        }
    }

    /// Rewrites every operation by the rules, and puts their premises in place.
    pub(super) fn apply_equalities(&mut self) {
        // A premise cannot rely on the rules, but for those that the inputs' types now enforce.
        let (Equalities { rules, premises, .. }, mut enforced) =
            (&mut self.equalities, Rules::default());
        for rule in rules.iter().filter(|(atom, _)| self.symbols.is_input_size(atom)) {
            enforced.push(rule.clone());
        }
        premises.iter_mut().for_each(|(_, op)| enforced.rewrite(op, 0));
        self.function.body.ops = self.settle(0, 0, 0);
    }

    /// Starts a block. Its operations follow those so far, until it is closed.
    pub(super) fn open_scope(&mut self) {
        let (ops, values) = (self.function.body.ops.len(), self.function.values.len());
        let (rules, premises) = (self.equalities.rules.len(), self.equalities.premises.len());
        self.equalities.scopes.push(Scope { ops, values, rules, premises, types: HashMap::new() });
    }

    /// Ends a block, and returns its operations with its equalities applied.
    pub(super) fn close_scope(&mut self) -> Vec<Op> {
        let scope = self.equalities.scopes.pop().expect("a block is open");
        for (value, old) in scope.types {
            self.function.values[value] = old;
        }
        self.settle(scope.ops, scope.rules, scope.premises)
    }

    /// Takes the operations, the rules and the premises from these positions on. It returns the
    /// operations, rewritten by the rules and with the premises among them.
    fn settle(&mut self, ops: usize, rules: usize, premises: usize) -> Vec<Op> {
        let mut placed = self.equalities.premises.split_off(premises);
        for (position, mut op) in (ops..).zip(self.function.body.ops.split_off(ops)) {
            self.equalities.rules.rewrite(&mut op, rules);
            placed.push((position, op));
        }
        self.equalities.rules.truncate(rules);
        placed.sort_by_key(|(position, _)| *position);
        let trivial = |op: &Op| matches!(&op.kind, OpKind::Check(c) if c.left == c.right);
        placed.into_iter().map(|(_, op)| op).filter(|op| !trivial(op)).collect()
    }
}
