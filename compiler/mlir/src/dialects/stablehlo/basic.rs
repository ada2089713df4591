//! Constants, and the simplest operation of each kind.

use crate::dialects::check;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("stablehlo.constant", CONSTANT, |n| Ok(vec![n.constant(&n.get("value")?)?]))
        .in_body(|p| Ok(vec![p.constant(&p.get("value")?)?])),
    Entry::terminator("stablehlo.return", RETURN),
    Entry::tensor("stablehlo.transpose", TRANSPOSE, transpose),
    Entry::general("stablehlo.custom_call", CUSTOM_CALL, custom_call),
];

const CONSTANT: Syntax = Format("<attrs> $:value <result:value>");
const TRANSPOSE: Syntax = Format("% , dims = $permutation <attrs> : <signature>");
const CUSTOM_CALL: Syntax = Format("$call_target_name ( %* ) <attrs> : <signature>");

fn transpose(n: &mut Node) -> Result<Array> {
    let order: Vec<usize> = n.get("permutation")?;
    n.array(0)?.try_map(|part| n.b.transpose(part, &order))
}

fn custom_call(n: &mut Node) -> Result<Vec<Item>> {
    match n.get::<String>("call_target_name")?.as_str() {
        target if target.starts_with("check.") => check::custom_call(n, target),
        target => Err(n.error(format!("the target @{target} is not supported"))),
    }
}
