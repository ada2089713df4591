//! The pretty forms of branches and loops.

use eyrie_mlir_text::Argument;

use crate::prelude::*;

pub const IF: Syntax = Format("% [? -> <results> ?] <region> [? else <region> ?] <attrs>");
pub const EXECUTE: Syntax = Format("[? -> <results> ?] [? no_inline ?] <region> <attrs>");
pub const SWITCH: Syntax = Custom(parse_switch);
pub const FOR: Syntax = Custom(parse_for);
pub const WHILE: Syntax = Custom(parse_while);
pub const FORALL: Syntax = Custom(parse_forall);

fn parse_switch(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "% <attrs> [? -> <results> ?]")?;
    let mut cases = Vec::<i64>::new();
    while p.eat("case") {
        cases.push(p.integer()?);
        op.regions.push(p.region()?);
    }
    op.attributes.insert("cases".into(), cases.into());
    p.format(op, "default <region>")?;
    op.regions.rotate_right(1);
    Ok(())
}

/// `keyword(%a = %x) -> (A)`, or nothing.
fn carried<'a>(p: &mut Parser<'a>, op: &mut Operation, keyword: &str) -> Parsed<Vec<Argument<'a>>> {
    let arguments = if p.eat(keyword) { p.assignments(op)? } else { Vec::new() };
    p.format(op, "[? -> <results> ?]").map(|()| arguments)
}

fn body<'a>(p: &mut Parser<'a>, op: &mut Operation, arguments: Vec<Argument<'a>>) -> Parsed {
    op.regions.push(p.region_with(arguments)?);
    p.attributes(op)
}

fn parse_for(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "[? unsigned +unsignedCmp ?]")?;
    let mut counter = p.argument(Type::Index)?;
    p.format(op, "= % to % step %")?;
    let carried = carried(p, op, "iter_args")?;
    if p.eat(":") {
        counter.ty = p.ty()?;
    }
    body(p, op, [vec![counter], carried].concat())
}

fn parse_while(p: &mut Parser, op: &mut Operation) -> Parsed {
    let arguments = if p.peek("(") { p.assignments(op)? } else { Vec::new() };
    p.format(op, ": <signature>")?;
    op.regions.push(p.region_with(arguments)?);
    p.format(op, "do <region> <attrs>")
}

fn parse_forall(p: &mut Parser, op: &mut Operation) -> Parsed {
    let counters = p.list("(", ")", |p| p.argument(Type::Index))?;
    let is_normal = p.eat("in");
    let lists =
        [("=", "staticLowerBound", 0), ("to", "staticUpperBound", 0), ("step", "staticStep", 1)];
    for (keyword, name, default) in lists {
        let list = if is_normal && keyword != "to" {
            vec![default; counters.len()]
        } else {
            p.format(op, if is_normal { "" } else { keyword })?;
            p.list("(", ")", |p| p.integer_or_operand(op))?
        };
        op.attributes.insert(name.into(), list.into());
    }
    let shared = carried(p, op, "shared_outs")?;
    body(p, op, [counters, shared].concat())
}
