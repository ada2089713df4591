//! The `cf` dialect: assertions, and jumps between blocks.

mod graph;
mod walk;

use eyrie_graph::formula;
pub use walk::run;

use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    Entry::general("cf.assert", Format("% , $msg <attrs>"), assert).in_body(assert_in_body),
    Entry::terminator("cf.br", Format("^ <attrs>")),
    Entry::terminator("cf.cond_br", Format("% [? weights ( $branch_weights ) ?] , ^ , ^ <attrs>")),
    Entry::terminator("cf.switch", Custom(parse_switch)),
]];

fn parse_switch(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "% : <type> , [ default : ^")?;
    let mut cases = Vec::<i64>::new();
    while p.eat(",") {
        cases.push(p.integer()?);
        p.format(op, ": ^")?;
    }
    op.attributes.insert("case_values".into(), cases.into());
    p.format(op, "] <attrs>")
}

fn assert(n: &mut Node) -> Result<Vec<Item>> {
    let mut holds = n.condition_of(&n.item(0)?)?;
    // In a block that may never run, even a sure failure must wait for the call.
    if n.state.conditional > 0 && n.b.settled(&holds) == Some(false) {
        let (zero, symbol) =
            (n.b.tensor_of(ElementType::I64, &[], &[Size::ZERO])?, n.b.symbol("holds", 0, 1));
        holds = n.b.bind(symbol, zero, 0);
    }
    let message = format!("{}: the condition must be 1", n.get::<String>("msg")?);
    n.b.check(&holds, Relation::Equal, &Size::ONE, &message).map(|()| Vec::new())
}

fn assert_in_body(p: &mut Point) -> Result<Vec<Element>> {
    let ([holds], message) = (p.reals()?, p.get::<String>("msg")?);
    p.ensure(p.ty(holds) == ElementType::Bool, "the condition must be an i1")?;
    let holds = p.taken.map_or(holds, |taken| formula!(p, or(holds, not(taken))));
    p.require(holds, holds, &message);
    Ok(Vec::new())
}
