//! IREE's `util` dialect.

use super::func::{CALL, FUNCTION, NOT_A_MEMBER, call, call_in_body};
use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    Entry::refused("util.func", FUNCTION, NOT_A_MEMBER),
    Entry::general("util.call", CALL, call).in_body(call_in_body),
    Entry::terminator("util.return", RETURN),
    Entry::general("util.optimization_barrier", BARRIER, |n| n.items()).in_body(|p| p.elements()),
    Entry::general("util.unfoldable_constant", CONSTANT, |n| {
        Ok(vec![n.constant(&n.get("value")?)?])
    })
    .in_body(|p| Ok(vec![p.constant(&p.get("value")?)?])),
]];

const BARRIER: Syntax = Format("<attrs> %* [? : <results> ?]");
const CONSTANT: Syntax = Format("<attrs> $:value <result:value>");
