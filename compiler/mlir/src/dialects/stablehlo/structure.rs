//! What needs no kernel: constants, tuples, tokens, composites and annotations. And what needs
//! another device.

use crate::dialects;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::constant("stablehlo.constant"),
    Entry::terminator("stablehlo.return", RETURN),
    Entry::general("stablehlo.tuple", PLAIN, |n| Ok(vec![Item::Tuple(n.items()?)])),
    Entry::general("stablehlo.get_tuple_element", ELEMENT, get_tuple_element),
    Entry::general("stablehlo.create_token", PLAIN, |_| Ok(vec![Item::Token])),
    Entry::general("stablehlo.after_all", PLAIN, |_| Ok(vec![Item::Token])),
    Entry::general("stablehlo.optimization_barrier", BARRIER, |n| n.items())
        .in_body(|p| p.elements()),
    Entry::general("stablehlo.composite", COMPOSITE, composite).in_body(|p| {
        let arguments = p.elements()?;
        p.run(p.body_of(p.symbol("decomposition")?)?, &arguments)
    }),
    Entry::tensor("stablehlo.replica_id", PLAIN, only_device),
    Entry::tensor("stablehlo.partition_id", PLAIN, only_device),
    Entry::refused("stablehlo.all_gather", PLAIN, COLLECTIVE),
    Entry::refused("stablehlo.all_reduce", PLAIN, COLLECTIVE),
    Entry::refused("stablehlo.all_to_all", PLAIN, COLLECTIVE),
    Entry::refused("stablehlo.collective_broadcast", PLAIN, COLLECTIVE),
    Entry::refused("stablehlo.collective_permute", PLAIN, COLLECTIVE),
    Entry::refused("stablehlo.cross-replica-sum", PLAIN, COLLECTIVE),
    Entry::refused("stablehlo.reduce_scatter", PLAIN, COLLECTIVE),
    Entry::refused("stablehlo.infeed", PLAIN, TRANSFER),
    Entry::refused("stablehlo.outfeed", PLAIN, TRANSFER),
    Entry::refused("stablehlo.send", PLAIN, TRANSFER),
    Entry::refused("stablehlo.recv", PLAIN, TRANSFER),
    // Shardy says how to share a program among devices. On one, that changes nothing.
    Entry::refused("sdy.mesh", Custom(parse_mesh), "this must be in a module"),
    Entry::general("sdy.sharding_constraint", Custom(parse_sharding), |n| n.items()),
    Entry::general("sdy.reshard", Custom(parse_sharding), |n| n.items()),
    Entry::general("sdy.sharding_group", GROUP, |_| Ok(Vec::new())),
];

const ELEMENT: Syntax = Format("% [ $index ] <attrs> : <signature>");
const BARRIER: Syntax = Format("<attrs> [? ( ) ?] [? %* : <results> ?]");
const COMPOSITE: Syntax = Format("$name %* <attrs> : <signature>");
const GROUP: Syntax = Format("% group_id = $group_id <attrs> : <type>");

const COLLECTIVE: &str = "collectives are not supported: a module runs on one device";
const TRANSFER: &str = "transfers during a call are not supported: use arguments and results";

fn parse_mesh(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "$sym_name =")?;
    p.bracketed()?;
    p.attributes(op)
}

fn parse_sharding(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "%")?;
    p.bracketed()?;
    p.format(op, "<attrs> : <result>")
}

fn get_tuple_element(n: &mut Node) -> Result<Vec<Item>> {
    let (Item::Tuple(items), index) = (n.item(0)?, n.get::<usize>("index")?) else {
        return Err(n.error("the operand must be a tuple"));
    };
    let item = items.get(index).ok_or_else(|| n.error(format!("there is no element {index}")))?;
    Ok(vec![item.clone()])
}

fn only_device(n: &mut Node) -> Result<Array> {
    Ok(n.b.splat(&[], Literal::zero(ElementType::U32))?.into())
}

/// JAX wraps CHLO's operations so. Any other composite means what it decomposes into.
fn composite(n: &mut Node) -> Result<Vec<Item>> {
    let name: String = n.get("name")?;
    match name.starts_with("chlo.") && dialects::find(&name).is_some() {
        true => lower_as(n, &name, "composite_attributes"),
        false => n.call(n.symbol("decomposition")?, n.items()?),
    }
}

/// Lowers the operation as the one called `name`, with the dictionary `attributes` as its own.
pub fn lower_as(n: &mut Node, name: &str, attributes: &str) -> Result<Vec<Item>> {
    let mut op = Operation { name: name.into(), ..n.op.clone() };
    if let Some(Attribute::Dictionary(attributes)) = n.op.attribute(attributes) {
        op.attributes.extend(attributes.iter().map(|(name, value)| (name.clone(), value.clone())));
    }
    n.lower(&op)?;
    n.lookup_all(&op.results)
}
