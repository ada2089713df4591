//! IREE's `util` dialect.

pub mod globals;

use super::func::{CALL, FUNCTION, NOT_A_MEMBER, call, call_in_body};
use crate::prelude::*;

pub const FAMILIES: super::Families = &[ENTRIES, globals::ENTRIES];

const ENTRIES: &[Entry] = &[
    Entry::refused("util.func", FUNCTION, NOT_A_MEMBER),
    Entry::general("util.call", CALL, call).in_body(call_in_body),
    Entry::terminator("util.return", RETURN),
    Entry::constant("util.unfoldable_constant"),
    Entry::general("util.optimization_barrier", BARRIER, |n| n.items()).in_body(|p| p.elements()),
    Entry::general("util.assume.int", Custom(assumptions), |n| n.items()).in_body(|p| p.elements()),
];

const BARRIER: Syntax = Format("<attrs> %* [? : <results> ?]");

/// `%a<umin = 1>, %b[<…>, <…>] : A, B`. They are only hints, and are dropped.
fn assumptions(p: &mut Parser, op: &mut Operation) -> Parsed {
    op.operands = p.separated(|p| p.operand().and_then(|value| p.bracketed().map(|_| value)))?;
    p.format(op, ": <results> <attrs>")
}
