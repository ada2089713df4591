//! Modules, functions and calls: the `builtin` and `func` dialects.

use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    Entry::refused("builtin.module", Custom(|p, op| p.module(op)), NOT_A_MEMBER),
    Entry::refused("func.func", FUNCTION, NOT_A_MEMBER),
    Entry::general("func.call", CALL, call).in_body(call_in_body),
    Entry::terminator("func.return", RETURN),
]];

pub const NOT_A_MEMBER: &str = "this must be in a module, not in a function";
pub const FUNCTION: Syntax = Custom(|p, op| p.function(op));
pub const CALL: Syntax = Format("$callee ( %* ) <attrs> : <signature>");

pub fn call(n: &mut Node) -> Result<Vec<Item>> {
    n.call(n.symbol("callee")?, n.items()?)
}

pub fn call_in_body(p: &mut Point) -> Result<Vec<Element>> {
    let arguments = p.elements()?;
    p.run(p.body_of(p.symbol("callee")?)?, &arguments)
}
