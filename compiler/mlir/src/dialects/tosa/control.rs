//! Branches, loops and variables.

use super::SYNTAX;
use crate::dialects::util::globals::{load, store};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("tosa.cond_if", Custom(parse_if), cond_if),
    Entry::general("tosa.while_loop", Custom(parse_while), while_loop),
    Entry::terminator("tosa.yield", RETURN),
    Entry::refused("tosa.variable", VARIABLE, "a variable must be outside every function"),
    Entry::general("tosa.variable_read", READ, |n| load(n, n.symbol("name")?)),
    Entry::general("tosa.variable_write", WRITE, |n| store(n, n.symbol("name")?)),
    Entry::general("tosa.custom", SYNTAX, |n| {
        let name: String = n.get("operator_name")?;
        Err(n.error(format!("the custom operator {name} is not supported")))
    }),
];

const VARIABLE: Syntax = Format("$sym_name <attrs> [? : $type ?] [? = $:initial_value ?]");
const READ: Syntax = Format("$name <attrs> : <result>");
const WRITE: Syntax = Format("$name <attrs> , % : <type>");

/// `%c (%a = %x) : tensor<i1> (A) -> R { … } else { … }`, of which only `%c` and a region must be.
fn parse_if(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "%")?;
    let arguments = if p.peek("(") { p.assignments(op)? } else { Vec::new() };
    p.format(op, "[? : <type> [? ( [? <types> ?] ) ?] ?]")?;
    if p.eat("->") {
        op.result_types = p.result_types()?;
    }
    op.regions.push(p.region_with(arguments.clone())?);
    if p.eat("else") {
        op.regions.push(p.region_with(arguments)?);
    }
    p.attributes(op)
}

/// `(%a = %x) : (A) -> A { … } do { … }`
fn parse_while(p: &mut Parser, op: &mut Operation) -> Parsed {
    let arguments = if p.peek("(") { p.assignments(op)? } else { Vec::new() };
    p.format(op, ": <signature>")?;
    op.regions.push(p.region_with(arguments)?);
    p.format(op, "do <region> [? attributes <attrs> ?]")
}

fn cond_if(n: &mut Node) -> Result<Vec<Item>> {
    let (condition, inputs) = (n.condition_of(&n.item(0)?)?, n.items()?.split_off(1));
    n.branch(&condition, |n, holds| n.run_arm(usize::from(!holds), inputs.clone()))
}

fn while_loop(n: &mut Node) -> Result<Vec<Item>> {
    let holds = |n: &mut Node, values: &[Item]| match &n.run(n.region(0)?, values.to_vec())?[..] {
        [condition] => n.condition_of(condition).map(Some),
        _ => Err(n.error("the condition must yield one boolean")),
    };
    let initial = n.items()?;
    let enters = holds(n, &initial)?;
    n.repeat(None, enters, &initial, |n, _, carried| {
        let next = n.run(n.region(1)?, carried)?;
        let again = holds(n, &next)?;
        Ok((next, again))
    })
}
