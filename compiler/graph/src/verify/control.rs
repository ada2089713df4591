//! The rules for blocks, and for the values that enter and leave them.

use std::collections::BTreeMap;

use super::{Scope, Verdict};
use crate::{Block, ElementType, If, Measure, Op, Role, Symbol, Type, Value, While};

impl<'a> Scope<'a> {
    pub(super) fn branch(&mut self, op: &Op, branch: &'a If) -> Verdict {
        self.sizes([&branch.condition])?;
        for block in &branch.branches {
            ensure!(block.parameters.is_empty(), "a branch has no parameters");
            self.nested(block, |scope| scope.block(block))?;
            self.pass(&block.results, &op.results, &branch.result_sizes)?;
        }
        branch.result_sizes.iter().try_for_each(|measure| self.declare(&measure.symbol))
    }

    pub(super) fn repeat(&mut self, op: &Op, repeat: &'a While) -> Verdict {
        let While { counter, initial, body, parameter_sizes, result_sizes, .. } = repeat;
        self.sizes([&repeat.enters])?;
        initial.iter().try_for_each(|&value| self.used(value).map(drop))?;
        self.nested(body, |scope| {
            scope.declare(counter)?;
            parameter_sizes.iter().try_for_each(|measure| scope.declare(&measure.symbol))?;
            scope.block(body)?;
            scope.sizes([&repeat.repeats])
        })?;
        for from in [initial, &body.results] {
            self.pass(from, &body.parameters, parameter_sizes)?;
        }
        self.pass(&body.results, &op.results, result_sizes)?;
        result_sizes.iter().try_for_each(|measure| self.declare(&measure.symbol))
    }

    pub(super) fn append(&self, op: &Op, base: Value, rows: Value) -> Verdict {
        ensure!(!self.used(base)?.shape.is_empty(), "{base} has no axis to append along");
        self.used(rows)?;
        [base, rows].iter().try_for_each(|&value| self.pass(&[value], &op.results, &[]))
    }

    /// Checks that inputs or outputs can have their roles.
    pub(super) fn roles(&self, roles: &BTreeMap<usize, Role>, values: &[Value]) -> Verdict {
        let ty = |position: usize| values.get(position).map(|&value| &self.values[value]);
        for (&position, &role) in roles {
            let own = ty(position).ok_or_else(|| format!("nothing at {position} has a role"))?;
            let (next, follows) = (ty(position + 1), roles.get(&(position + 1)).copied());
            let fits = match role {
                Role::Flag => {
                    (own.element == ElementType::Bool && own.shape.is_empty())
                        && (next.is_some() && matches!(follows, None | Some(Role::Table)))
                }
                Role::Table => {
                    (own.element == ElementType::I64 && own.shape.len() == 2)
                        && (next.is_some_and(|next| next.shape.len() == 1) && follows.is_none())
                }
                Role::Complex => {
                    own.element.complex().is_some() && own.shape.last().is_some_and(|n| *n == 2)
                }
                Role::Scalar => own.shape.is_empty(),
                Role::State => next.is_none() || follows == Some(Role::State),
            };
            ensure!(fits, "{own}, at {position}, cannot have the role {role:?}");
        }
        Ok(())
    }

    /// Runs `check` on `block`, and then forgets what that defined.
    fn nested(&mut self, block: &Block, check: impl FnOnce(&mut Self) -> Verdict) -> Verdict {
        let outside = self.symbols.mark();
        check(self)?;
        self.symbols.rewind(outside);
        for &value in block.ops.iter().flat_map(|op| &op.results).chain(&block.parameters) {
            self.visible.remove(value);
        }
        Ok(())
    }

    pub(super) fn block(&mut self, block: &'a Block) -> Verdict {
        block.parameters.iter().try_for_each(|&parameter| self.define(parameter))?;
        for op in &block.ops {
            let place =
                |fault| if op.blocks().is_empty() { format!("{fault}, in\n{op}") } else { fault };
            self.op(op).map_err(place)?;
        }
        block.results.iter().try_for_each(|&result| self.used(result).map(drop))
    }

    pub(super) fn declare(&mut self, symbol: &'a Symbol) -> Verdict {
        let is_new = self.symbols.insert(&symbol.name, symbol);
        ensure!(is_new, "the symbol {symbol} already has a value");
        Ok(())
    }

    /// Checks that the values `from` can become the values `to`.
    fn pass(&self, from: &[Value], to: &[Value], measures: &[Measure]) -> Verdict {
        ensure!(from.len() == to.len(), "{} values cannot become {}", from.len(), to.len());
        let kind = |value| self.values.get(value).map(|ty: &Type| (ty.element, ty.shape.len()));
        for (&from, &to) in from.iter().zip(to) {
            ensure!(kind(from) == kind(to), "{from} and {to} must have one element type and rank");
        }
        for Measure { symbol, position, axis } in measures {
            let rank = to.get(*position).and_then(|&value| kind(value)).map_or(0, |kind| kind.1);
            ensure!(*axis < rank, "{symbol} measures an axis that is not there");
        }
        Ok(())
    }
}
