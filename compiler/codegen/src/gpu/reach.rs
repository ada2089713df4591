//! Has the host check that what a kernel divides or compares fits a GPU's 32-bit indices.
//!
//! A driver refuses a tensor that is too large. But a slice of a reshaped broadcast is indexed by
//! way of a tensor that is never stored, and may be far larger than any that is.

use eyrie_graph::{Atom, Check, Load, Op, OpKind, Relation, Size, Values};

const MESSAGE: &str = "on a GPU, an index must fit in 32 bits";

/// The checks that must pass before `op` is launched. What is static is computed in 64 bits instead.
pub fn checks(op: &Op, values: &Values) -> Vec<Check> {
    let OpKind::Dispatch(dispatch) = &op.kind else { return Vec::new() };
    let mut delicate = Vec::new();
    for body in dispatch.ops.iter().filter_map(Op::as_structured).map(|op| &op.body) {
        delicate.extend(body.loads().flat_map(Load::conditions).cloned());
        let indices = body.loads().flat_map(|load| load.index.iter().chain(load.conditions()));
        indices.for_each(|index| operands_within(index, &mut delicate));
    }
    let stored = op.operands().into_iter().chain(op.results.iter().copied());
    let counts = Vec::from_iter(stored.map(|tensor| values[tensor].element_count()));
    let is_doubtful = |bound: &Size| {
        bound.as_const().is_none()
            && !bound.is_at_most(i32::MAX)
            && !counts.iter().any(|count| bound.is_at_most(count))
    };
    let mut bounds = Vec::from_iter(delicate.iter().map(magnitude));
    bounds.sort();
    bounds.dedup();
    let check = |left| Check {
        left,
        relation: Relation::AtMost,
        right: i32::MAX.into(),
        message: MESSAGE.to_owned(),
    };
    bounds.into_iter().filter(is_doubtful).map(check).collect()
}

/// Adds what varies and is divided or compared within `size`.
fn operands_within(size: &Size, found: &mut Vec<Size>) {
    for operand in size.atoms().flat_map(Atom::operands).filter(|operand| operand.varies()) {
        found.push(operand.clone());
        operands_within(operand, found);
    }
}

/// A bound on the magnitude of `size` that is the same at every position.
fn magnitude(size: &Size) -> Size {
    let of_atom = |atom: &Atom| match atom {
        Atom::Axis { extent, .. } | Atom::Data { extent, .. } => extent - 1,
        _ if !atom.operands().any(Size::varies) => {
            let fixed = Size::from(atom.clone());
            fixed.at_least(-&fixed)
        }
        Atom::Mod(_, divisor) => magnitude(divisor) - 1,
        Atom::Div(x, divisor) if !divisor.varies() => magnitude(x).ceil_div(divisor.at_least(1)),
        _ => atom.operands().map(magnitude).fold(Size::ZERO, |most, next| most.at_least(next)),
    };
    let terms = size.terms().iter().map(|term| {
        let factors = term.factors().iter().map(of_atom);
        factors.fold(Size::from(term.coefficient().saturating_abs()), |product, it| product * it)
    });
    terms.sum::<Size>() + size.constant_term().saturating_abs()
}
