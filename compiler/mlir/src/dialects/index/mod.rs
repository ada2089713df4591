//! The `index` dialect, which is `arith` on indices.

use super::arith::cast::{self, Sign};
use super::arith::compare;
use super::arith::integer::{Integer, integer_entries};
use crate::prelude::*;

pub const FAMILIES: super::Families = &[
    ARITHMETIC,
    &[
        Entry { syntax: Custom(parse_constant), ..Entry::constant("index.constant") },
        Entry::constant("index.bool.constant"),
        Entry::elementwise("index.sizeof", INDEX, |_| Ok(Size::from(i64::from(i64::BITS)).into())),
        Entry::elementwise("index.cmp", Custom(parse_comparison), |p| {
            compare::of_integers(p, "pred")
        }),
        Entry::elementwise("index.casts", PLAIN, cast::signed),
        Entry::elementwise("index.castu", PLAIN, cast::unsigned),
    ],
];

const ARITHMETIC: &[Entry] = integer_entries! { INDEX;
    "index.add" Add Signed,
    "index.sub" Sub Signed,
    "index.mul" Mul Signed,
    "index.divs" Div Signed,
    "index.divu" Div Unsigned,
    "index.rems" Rem Signed,
    "index.remu" Rem Unsigned,
    "index.floordivs" FloorDiv Signed,
    "index.ceildivs" CeilDiv Signed,
    "index.ceildivu" CeilDiv Unsigned,
    "index.mins" Min Signed,
    "index.minu" Min Unsigned,
    "index.maxs" Max Signed,
    "index.maxu" Max Unsigned,
    "index.shl" Shl Signed,
    "index.shrs" Shr Signed,
    "index.shru" Shr Unsigned,
    "index.and" And Signed,
    "index.or" Or Signed,
    "index.xor" Xor Signed,
};

/// No type is written, so an operation with no operand cannot look for any.
const INDEX: Syntax = Custom(|p, op| {
    op.result_types.push(Type::Index);
    p.format(op, if &*op.name == "index.sizeof" { "<attrs>" } else { "% , % <attrs>" })
});

fn parse_constant(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.attributes(op)?;
    let value = Attribute::Number(p.literal(ElementType::I64)?, Type::Index);
    op.attributes.insert("value".into(), value);
    op.result_types.push(Type::Index);
    Ok(())
}

fn parse_comparison(p: &mut Parser, op: &mut Operation) -> Parsed {
    op.result_types.push(Type::Scalar(ElementType::Bool));
    p.format(op, "$pred ( % , % ) <attrs>")
}
