//! The `shape` dialect. A shape is a vector of `i64`, and a witness holds nothing: its constraint
//! is checked when the function is called.

use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    Entry::tensor("shape.shape_of", ARROW, |n| {
        let x = n.array(0)?;
        vector(n, &n.shape(x))
    }),
    Entry::tensor("shape.const_shape", Format("<attrs> $shape : <result>"), |n| {
        vector(n, &Vec::from_iter(n.get::<Vec<i64>>("shape")?.into_iter().map(Size::from)))
    }),
    Entry::general("shape.to_extent_tensor", ARROW, |n| n.items()),
    Entry::tensor("shape.broadcast", ARROW, |n| broadcast(n).and_then(|shape| vector(n, &shape))),
    Entry::general("shape.dim", ARROW, |n| {
        let x = n.array(0)?;
        extent(n, &n.shape(x))
    }),
    Entry::general("shape.get_extent", ARROW, |n| n.extents(0).and_then(|shape| extent(n, &shape))),
    Entry::general("shape.rank", ARROW, |n| Ok(vec![Size::from(n.extents(0)?.len()).into()])),
    Entry::general("shape.num_elements", ARROW, |n| Ok(vec![Size::product(&n.extents(0)?).into()])),
    Entry::general("shape.cstr_broadcastable", WITNESS, |n| {
        broadcast(n).map(|_| vec![Item::Token])
    }),
    Entry::general("shape.cstr_eq", WITNESS, equal),
    Entry::general("shape.assuming_all", WITNESS, |_| Ok(vec![Item::Token])),
    Entry::general("shape.assuming", ASSUMING, |n| n.run(n.region(0)?, Vec::new())),
    Entry::terminator("shape.assuming_yield", RETURN),
]];

const ARROW: Syntax = Format("%* <attrs> : <types> -> <result>");
const ASSUMING: Syntax = Format("% [? -> <results> ?] <region> <attrs>");
const WITNESS: Syntax = Custom(|p, op| {
    op.result_types.push(Type::Other("!shape.witness".into()));
    p.format(op, "%* <attrs> [? : <types> ?]")
});

fn vector(n: &mut Node, shape: &[Size]) -> Result<Array> {
    Ok(n.b.tensor_of(ElementType::I64, &[shape.len()], shape)?.into())
}

fn extent(n: &mut Node, shape: &[Size]) -> Result<Vec<Item>> {
    let size = n.size(1)?.as_usize().and_then(|axis| shape.get(axis));
    Ok(vec![
        size.ok_or_else(|| n.error("the axis must be fixed, and within the rank"))?.clone().into(),
    ])
}

fn broadcast(n: &mut Node) -> Result<Vec<Size>> {
    let shapes = (0..n.operand_count()).map(|k| n.extents(k)).collect::<Result<Vec<_>>>()?;
    n.b.broadcast_shapes(&shapes)
}

fn equal(n: &mut Node) -> Result<Vec<Item>> {
    for k in 1..n.operand_count() {
        let (first, other) = (n.extents(0)?, n.extents(k)?);
        n.b.equate_all(&first, &other, "the shapes must be equal")?;
    }
    Ok(vec![Item::Token])
}
