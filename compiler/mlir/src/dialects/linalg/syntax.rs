//! The pretty forms of operations with `ins(…)` and `outs(…)`.

use eyrie_mlir_text::{Attribute, Block};

use crate::prelude::*;

/// Clauses, and then the results after `->`, unless they are to have the types of the `outs`.
pub const NAMED: Syntax = Custom(|p, op| {
    let outs = clauses(p, op)?;
    results(p, op, outs)
});

/// Like [`NAMED`], with a region before the results.
pub const WITH_REGION: Syntax = Custom(|p, op| {
    let outs = clauses(p, op)?;
    op.regions.push(p.region()?);
    results(p, op, outs)
});

/// `linalg.map` and `linalg.reduce`, whose region may be just the name of an operation.
pub const WITH_PAYLOAD: Syntax = Custom(parse_with_payload);

/// The attributes that are written `name = value`, or `name(value)`.
const KEYWORDS: [&str; 13] = [
    "indexing_maps",
    "kind",
    "cast",
    "permutation",
    "dimensions",
    "dimension",
    "dimension_map",
    "inclusive",
    "unique_indices",
    "output_tile_size",
    "kernel_size",
    "image_dimensions",
    "kernel_dimensions",
];

/// Operands and attributes, in any order. It gives the types of the `outs`.
fn clauses(p: &mut Parser, op: &mut Operation) -> Parsed<Vec<Type>> {
    let mut outs = Vec::new();
    loop {
        let start = p.at();
        p.attributes(op)?;
        p.format(op, "[? attrs = ?] [? ins ( %: ) ?] [? is_sorted +is_sorted ?]")?;
        if p.eat("outs") {
            let first = op.operands.len();
            p.format(op, "( %: )")?;
            outs.extend(op.operands[first..].iter().map(|&out| p.type_of(out)));
            p.format(op, "[? index_base ( %: ) ?]")?;
        } else if let Some(name) = KEYWORDS.into_iter().find(|name| p.eat(name)) {
            let form = if p.peek("(") { format!("( ${name} )") } else { format!("= ${name}") };
            p.format(op, &form)?;
        } else if op.operands.is_empty() && p.peek("#") {
            let Attribute::Dictionary(traits) = p.attribute()? else {
                return Err(p.error("the alias must be a dictionary"));
            };
            op.attributes.extend(traits.iter().map(|(name, x)| (name.clone(), x.clone())));
        } else if let Some(kind) = p.fields_or_keyword() {
            op.attributes.insert("kind".into(), kind);
        } else if p.at() == start {
            return Ok(outs);
        }
    }
}

fn results(p: &mut Parser, op: &mut Operation, outs: Vec<Type>) -> Parsed {
    if p.eat("->") || p.eat(":") {
        return p.format(op, "<results>");
    }
    op.result_types = outs;
    Ok(())
}

fn parse_with_payload(p: &mut Parser, op: &mut Operation) -> Parsed {
    let mut payload = None;
    if p.eat("{") {
        let at = p.at();
        p.format(
            payload.insert(Operation::new(p.peek_word().unwrap_or_default(), at)),
            "$name <attrs> }",
        )?;
    }
    op.result_types = clauses(p, op)?;
    let region = match payload {
        Some(payload) => region_of(p, op, payload),
        None => {
            let arguments = p.list("(", ")", Parser::typed_argument)?;
            p.region_with(arguments)?
        }
    };
    op.regions.push(region);
    Ok(())
}

/// The region that applies `payload` to the inputs, after the accumulator if `op` reduces.
fn region_of(p: &mut Parser, op: &Operation, mut payload: Operation) -> Region {
    let types = Vec::from_iter(op.operands.iter().map(|&x| p.type_of(x).element().clone()));
    let arguments = Vec::from_iter(types.iter().map(|ty| p.new_value(ty.clone())));
    if let Some(((out, ins), ty)) = arguments.split_last().zip(types.last()) {
        payload.operands.extend((&*op.name == "linalg.reduce").then_some(out));
        payload.operands.extend(ins);
        (payload.results, payload.result_types) = (vec![p.new_value(ty.clone())], vec![ty.clone()]);
    }
    let end =
        Operation { operands: payload.results.clone(), ..Operation::new("linalg.yield", op.at) };
    Region { blocks: vec![Block { arguments, operations: vec![payload, end], ..Block::default() }] }
}
