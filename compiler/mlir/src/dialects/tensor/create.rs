//! Operations that make a tensor from scalars.

use super::shape_from_operands;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("tensor.empty", Format("( %* ) <attrs> : <result>"), empty),
    Entry::tensor("tensor.splat", Format("% [? [ %* ] ?] <attrs> : <result>"), splat),
    Entry::tensor("tensor.generate", Format("%* <region> <attrs> : <result>"), generate),
    Entry::tensor("tensor.from_elements", Format("%* <attrs> : <result>"), from_elements),
    Entry::terminator("tensor.yield", RETURN),
];

/// Its elements may be anything, so they are zeros. Most are never read, and so never stored.
pub fn empty(n: &mut Node) -> Result<Array> {
    let (shape, ty) = (shape_from_operands(n, 0)?, n.result_type(0)?);
    let zeros = n.splat(&shape, Literal::zero(n.storage(ty)?))?;
    Ok(if ty.is_complex() { Array::Complex(zeros, zeros) } else { zeros.into() })
}

pub fn splat(n: &mut Node) -> Result<Array> {
    let (shape, scalar) = (shape_from_operands(n, 1)?, n.array(0)?);
    filled(n, &shape, scalar)
}

/// The tensor of `shape` whose every element is `scalar`.
pub fn filled(n: &mut Node, shape: &[Size], scalar: Array) -> Result<Array> {
    n.ensure(n.rank(scalar) == 0, "the value must be a scalar")?;
    scalar.try_map(|part| match n.literal(part) {
        Some(literal) => n.splat(shape, literal),
        None => n.b.broadcast(part, shape),
    })
}

fn generate(n: &mut Node) -> Result<Array> {
    let shape = shape_from_operands(n, 0)?;
    n.map(&shape, yielded_at)
}

/// The one element that the operation's region yields for `index`.
pub fn yielded_at(p: &mut Point, index: &[Size]) -> Result<Element> {
    let index = Vec::from_iter(index.iter().cloned().map(Element::from));
    let [element] =
        p.run(p.region(0)?, &index)?.try_into().map_err(|_| p.error("expected one yield"))?;
    Ok(element)
}

fn from_elements(n: &mut Node) -> Result<Array> {
    let (shape, scalars) = (n.result_shape(0)?, n.arrays(0..n.operand_count())?);
    if scalars.is_empty() {
        n.ensure(Size::product(&shape) == 0, "the elements are missing")?;
        return empty(n);
    }
    Array::zip(n.b, &scalars, |b, parts| {
        let rows = parts.iter().map(|&part| b.reshape(part, &[Size::ONE]));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let joined = b.concat(&rows, 0)?;
        let whole = b.reshape(joined, &shape)?;
        b.fold(whole)
    })
}
