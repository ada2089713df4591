//! Moves work that is the same on every trip, such as packing an operand, ahead of its loop.

use std::collections::HashSet;

use eyrie_graph::{Atom, Function, Load, Op, OpKind, Size, Symbol, Value, Values, While};

pub fn move_invariants(function: &mut Function) {
    let Function { values, body, .. } = function;
    body.for_each_block(&mut |block| {
        for mut op in std::mem::take(&mut block.ops) {
            if let OpKind::While(repeat) = &mut op.kind {
                block.ops.extend(take_invariants(repeat, values));
            }
            block.ops.push(op);
        }
    });
}

/// Takes out the operations that may run even if the loop does not: those that cannot fail, and
/// rely neither on a check in the body nor on there being a trip.
fn take_invariants(repeat: &mut While, values: &Values) -> Vec<Op> {
    let measured = repeat.parameter_sizes.iter().map(|measure| &measure.symbol);
    let mut symbols: HashSet<Symbol> = measured.chain([&repeat.counter]).cloned().collect();
    let mut varying: HashSet<Value> = repeat.body.parameters.iter().copied().collect();
    let (mut is_guarded, is_entered) = (false, repeat.enters.lower_bound() > 0);
    let is_invariant = |op: &mut Op| {
        let steady =
            |size: &Size| !size.any(&|a| matches!(a, Atom::Symbol(s) if symbols.contains(s)));
        let is_sound = || is_entered || is_always_valid(op, values);
        let movable = match &op.kind {
            OpKind::Constant(_) | OpKind::Weight(_) => true,
            OpKind::Reshape(_) | OpKind::Append { .. } => {
                !is_guarded && values[op.results[0]].shape.iter().all(steady) && is_sound()
            }
            OpKind::Structured(op) => {
                let is_steady = op.extents().iter().chain(op.body.sizes()).all(steady);
                !is_guarded && is_steady && !op.body.can_fail() && is_sound()
            }
            OpKind::Check(check) => {
                is_guarded |= steady(&check.left) && steady(&check.right);
                false
            }
            _ => false,
        };
        symbols.extend(op.bound_symbols().cloned());
        let invariant = movable && !op.operands().iter().any(|operand| varying.contains(operand));
        if !invariant {
            varying.extend(&op.results);
        }
        invariant
    };
    repeat.body.ops.extract_if(.., is_invariant).collect()
}

/// Whether the sizes and the loads of `op` are valid whatever values the symbols have.
fn is_always_valid(op: &Op, values: &Values) -> bool {
    let is_static = |value: &Value| values[*value].shape.iter().all(Size::is_static);
    let own = &values[op.results[0]];
    match &op.kind {
        OpKind::Structured(op) => {
            let extents = op.extents();
            let is_fixed = extents.iter().chain(op.body.sizes()).all(Size::is_static);
            let is_safe =
                |load: &Load| is_fixed && is_static(&load.tensor) || load.is_in_bounds(values);
            extents.iter().all(Size::is_nonnegative) && op.body.loads().all(is_safe)
        }
        OpKind::Reshape(operand) => {
            own.shape.iter().all(Size::is_nonnegative)
                && own.element_count() == values[*operand].element_count()
        }
        _ => op.operands().iter().all(|&part| values[part].shape[1..] == own.shape[1..]),
    }
}
