//! The graph's element types and operations, on the few that a kernel has.
//!
//! A value of a narrow type is held in a wider register, and is always one that the narrow type
//! can represent: every operation rounds or wraps its result.

mod cast;
mod narrow_float;

use eyrie_graph::ScalarOp;
use eyrie_types::{ElementType, Literal};

use crate::term::{Term, build};
use crate::{Builder, Value, math};

/// The type that a binding of `ty` holds.
pub fn storage_type(ty: ElementType) -> ElementType {
    match ty {
        ElementType::Bf16 => ElementType::U16,
        _ if ty.bits() > 8 => ty,
        _ if ty.is_signed() => ElementType::I8,
        _ => ElementType::U8,
    }
}

/// The type that a value of `ty` is computed in.
pub fn register_type(ty: ElementType) -> ElementType {
    match ty {
        ElementType::Bool | ElementType::F64 => ty,
        _ if ty.is_float() => ElementType::F32,
        _ => storage_type(ty),
    }
}

/// Takes an element of `ty` from its storage type to its register type.
pub fn widen(b: &mut Builder, loaded: Value, ty: ElementType) -> Value {
    build(b, &[loaded], |x| from_storage(x[0], ty))
}

/// Takes an element of `ty` from its register type to its storage type.
pub fn narrow(b: &mut Builder, value: Value, ty: ElementType) -> Value {
    build(b, &[value], |x| to_storage(x[0], ty))
}

/// `literal` as a scalar of its register type.
pub fn literal(b: &mut Builder, literal: Literal) -> Value {
    match register_type(literal.ty()) {
        ty if ty == literal.ty() => b.literal(literal, 1),
        ty => b.literal(literal.cast(ty), 1),
    }
}

/// Applies a graph operation to scalars and vectors in their register types. `from` is the graph's
/// type of the last operand, and `to` of the result.
pub fn apply(
    b: &mut Builder,
    op: ScalarOp,
    operands: &[Value],
    from: ElementType,
    to: ElementType,
) -> Value {
    let lanes = operands.iter().map(|&operand| b.ty(operand).lanes()).max().unwrap_or(1);
    let result = build(b, operands, |x| match op {
        ScalarOp::Cast | ScalarOp::Bitcast if from == to => x[0],
        ScalarOp::Cast => cast::cast(x[0], from, to),
        ScalarOp::Bitcast => from_storage(to_storage(x[0], from).bitcast(storage_type(to)), to),
        ScalarOp::Min | ScalarOp::Max | ScalarOp::Select => Term::apply(op, x),
        ScalarOp::Popcount | ScalarOp::LeadingZeros if from.bits() < 8 => {
            let spare = if op == ScalarOp::Popcount { 0 } else { 8 - from.bits() };
            fit(Term::apply(op, &[x[0] & ((1 << from.bits()) - 1)]) - spare, to)
        }
        _ => fit(math::apply(op, x), to),
    });
    b.splat(result, lanes)
}

fn from_storage(x: Term, ty: ElementType) -> Term {
    match ty {
        ElementType::Bool => x.ne(0),
        _ if is_narrow_float(ty) => narrow_float::decode(x, ty),
        _ => fit(x, ty),
    }
}

fn to_storage(x: Term, ty: ElementType) -> Term {
    match is_narrow_float(ty) {
        true => narrow_float::encode_exact(x, ty),
        false => x.cast(storage_type(ty)),
    }
}

/// Rounds or wraps any value of `ty`'s register type to one of `ty`.
fn fit(x: Term, ty: ElementType) -> Term {
    match ty.bits() {
        _ if is_narrow_float(ty) => narrow_float::round(x, ty),
        bits @ 2..8 if ty.is_signed() => (x << (8 - bits)) >> (8 - bits),
        bits @ 2..8 => x & ((1 << bits) - 1),
        _ => x,
    }
}

fn is_narrow_float(ty: ElementType) -> bool {
    ty.is_float() && ty.bits() < 32
}
