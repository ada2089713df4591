//! The `arith` dialect, and the pretty forms that `math` and `complex` share with it.

pub mod cast;
pub mod compare;
pub mod float;
pub mod integer;

use crate::entry::Formula;
use crate::formulas::operation;
use crate::prelude::*;

pub const FAMILIES: super::Families = &[
    &[
        Entry::constant("arith.constant"),
        Entry::elementwise("arith.select", FLAGGED, operation::select),
    ],
    cast::ENTRIES,
    compare::ENTRIES,
    float::ENTRIES,
    integer::ENTRIES,
    integer::EXTENDED,
];

/// `%a, %b fastmath<fast> {…} : types`.
pub const FLAGGED: Syntax = Custom(parse_flagged);

/// Like [`FLAGGED`], where the result is a boolean.
pub const TEST: Syntax = Custom(parse_test);

/// Like [`FLAGGED`], where the result has the first operand's type.
pub const LIKE_FIRST: Syntax = Custom(|p, op| parse_retyped(p, op, Type::clone));

/// Each allows a compiler to assume something, and eyrie assumes nothing.
const FLAGS: [&str; 5] = ["fastmath", "overflow", "exact", "nneg", "to_nearest_even"];

/// The ways to round, in the order of their numbers.
const ROUNDINGS: [&str; 5] =
    ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"];

pub const fn flagged(name: &'static str, formula: Formula) -> Entry {
    Entry::elementwise(name, FLAGGED, formula)
}

pub fn parse_flagged(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "%*")?;
    loop {
        if FLAGS.iter().any(|flag| p.eat(flag)) {
            if p.peek("<") {
                p.bracketed()?;
            }
        } else if let Some(mode) = ROUNDINGS.iter().position(|mode| p.eat(mode)) {
            op.attributes.insert("roundingmode".into(), mode.into());
        } else {
            return p.format(op, "<attrs> : <signature>");
        }
    }
}

fn parse_test(p: &mut Parser, op: &mut Operation) -> Parsed {
    parse_retyped(p, op, |ty| ty.with_element(Type::Scalar(ElementType::Bool)))
}

/// Like [`FLAGGED`], where the type of the one result follows from that of the first operand.
pub fn parse_retyped(p: &mut Parser, op: &mut Operation, retype: fn(&Type) -> Type) -> Parsed {
    parse_flagged(p, op)?;
    op.result_types = Vec::from_iter(op.operands.first().map(|&x| retype(&p.type_of(x))));
    Ok(())
}

/// The position in `names` of an attribute that is written as a name, or as that position.
pub fn enumerated<'a>(site: &impl Site<'a>, attribute: &str, names: &[&str]) -> Result<usize> {
    let value: Attribute = site.get(attribute)?;
    let named = names.iter().position(|name| value.as_str() == Some(name));
    named.or(value.to::<usize>().filter(|&position| position < names.len())).ok_or_else(|| {
        site.error(format!("the attribute {attribute} must be one of {}", names.join(", ")))
    })
}

pub fn check_rounding(p: &Point) -> Result<()> {
    let is_stated = p.op.attribute("roundingmode").is_some();
    let is_nearest = !is_stated || enumerated(p, "roundingmode", &ROUNDINGS)? == 0;
    p.ensure(is_nearest, "only rounding to the nearest, with ties to even, is supported")
}
