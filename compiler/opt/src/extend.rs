//! Finds the outputs that are an input with more rows, as a KV cache is, and gives them room to
//! grow. The operations that used the joined tensor then read the filled part of the roomier one.

use std::collections::{HashMap, HashSet};

use eyrie_graph::size::axes;
use eyrie_graph::{
    Atom, BodyBuilder, Extend, Function, Op, OpKind, Role, Size, Structured, Symbol, Value, Values,
};

/// Rewrites each output that joins an input, which nothing else uses, and other rows.
pub fn extend_in_place(function: &mut Function) {
    let mut roles = function.input_roles.values().chain(function.output_roles.values());
    if roles.any(|role| matches!(role, Role::Flag | Role::Table)) {
        return;
    }
    let Function { values, body, .. } = function;
    let mut uses = HashMap::<Value, usize>::new();
    let used = body.ops.iter().flat_map(Op::operands).chain(body.results.iter().copied());
    used.for_each(|value| *uses.entry(value).or_default() += 1);
    let sizes = body.parameters.iter().flat_map(|&input| &values[input].shape);
    let known: HashSet<_> = sizes.filter_map(Size::as_symbol).cloned().collect();
    // The room is found as the call starts, before any size that depends on data.
    let is_known = |size: &Size| !size.any(&|a| matches!(a, Atom::Symbol(s) if !known.contains(s)));
    let prefix = unused_prefix(values);
    // Globals come last, and are the surest to come back.
    let outputs: HashMap<_, _> = body.results.iter().copied().zip(0usize..).collect();

    for mut op in std::mem::take(&mut body.ops) {
        let output = op.results.first().and_then(|result| outputs.get(result).copied());
        // A script that has placed the operation in a dispatch gets its way.
        let output = output.filter(|_| op.source.pin().is_none());
        let found = output.zip(op.as_structured().and_then(|op| as_join(op, values)));
        let found = found.filter(|&(_, (base, rows, axis))| {
            (body.parameters.contains(&base) && uses[&base] == 1 && base != rows)
                && values[base].shape[axis].as_const().is_none()
                && is_known(&values[rows].shape[axis])
        });
        if let Some((output, (base, rows, axis))) = found {
            let (mut ty, capacity) =
                (values[op.results[0]].clone(), Symbol::size(&format!("{prefix}{output}")));
            let parallel = ty.shape.clone();
            ty.shape[axis] = capacity.clone().into();
            let roomy = values.push(ty);
            let kind = OpKind::Extend(Extend { base, rows, axis, capacity });
            body.ops.push(Op { kind, results: vec![roomy], source: op.source.clone() });
            body.results[output] = roomy;

            let mut e = BodyBuilder::new(values);
            let element = e.load(roomy, &axes(&parallel));
            let (body, reduced) = (e.finish(&[element]), Vec::new());
            op.kind = OpKind::Structured(Structured { parallel, reduced, body, reduction: None });
        }
        body.ops.push(op);
    }
    body.remove_dead_ops();
}

/// The two tensors that `op` puts one after the other, and the axis.
fn as_join(op: &Structured, values: &Values) -> Option<(Value, Value, usize)> {
    let &[result] = &op.body.results[..] else { return None };
    let rows = op.body.load(result).filter(|_| op.reduction.is_none() && !op.body.can_fail())?;
    let base = op.body.load(rows.guard.as_ref()?.fill)?;
    let [old, new] = [base, rows].map(|load| &values[load.tensor].shape);
    let position = axes(&op.parallel);
    if base.index != position || new.len() != old.len() {
        return None;
    }
    let axis = (0..old.len()).find(|&axis| rows.index[axis] != position[axis])?;
    let mut others = (0..old.len()).filter(|&other| other != axis);
    let others_agree = others.all(|n| {
        rows.index[n] == position[n] && old[n] == op.parallel[n] && new[n] == op.parallel[n]
    });
    // A guard may test no more than that its load is in bounds.
    let (at, past) = (&position[axis], &position[axis] - &old[axis]);
    let bounds = |at: &Size, size: &Size| [at.clone(), size - 1 - at];
    let is_join = others_agree
        && (rows.index[axis] == past && op.parallel[axis] == &old[axis] + &new[axis])
        && rows.conditions().contains(&past)
        && rows.conditions().iter().all(|test| bounds(&past, &new[axis]).contains(test))
        && base.conditions().iter().all(|test| bounds(at, &old[axis]).contains(test));
    is_join.then_some((base.tensor, rows.tensor, axis))
}

/// A start for the capacities' names that no symbol of the function has.
fn unused_prefix(values: &Values) -> String {
    let is_taken = |prefix: &str| {
        let starts = |atom: &Atom| matches!(atom, Atom::Symbol(s) if s.name.starts_with(prefix));
        values.values().flat_map(|ty| &ty.shape).any(|size| size.any(&starts))
    };
    let mut prefix = "capacity_".to_owned();
    while is_taken(&prefix) {
        prefix.push('_');
    }
    prefix
}
