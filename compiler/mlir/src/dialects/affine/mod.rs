//! The arithmetic of the `affine` dialect, and the values of affine expressions.

use eyrie_mlir_text::{AffineExpr, AffineMap, AffineOp, DYNAMIC};

use super::arith::cast::Sign;
use super::arith::integer::Integer;
use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    Entry::elementwise("affine.apply", Custom(parse_map), |p| combined(p, None)),
    Entry::elementwise("affine.min", Custom(parse_map), |p| combined(p, Some(Integer::Min))),
    Entry::elementwise("affine.max", Custom(parse_map), |p| combined(p, Some(Integer::Max))),
    Entry::elementwise("affine.linearize_index", Custom(parse_linearize), linearize),
    Entry::elementwise_many("affine.delinearize_index", Custom(parse_delinearize), delinearize),
]];

/// The value of `expression`, given the `dimensions` and the `symbols`, if `apply` can express it.
pub fn evaluate<T: Clone + From<Size>>(
    expression: &AffineExpr,
    (dimensions, symbols): (&[T], &[T]),
    apply: &mut dyn FnMut(Integer, &T, &T) -> Option<T>,
) -> Option<T> {
    match expression {
        AffineExpr::Constant(value) => Some(Size::from(*value).into()),
        AffineExpr::Dimension(k) => dimensions.get(*k).cloned(),
        AffineExpr::Symbol(k) => symbols.get(*k).cloned(),
        AffineExpr::Binary(op, operands) => {
            let op = match op {
                AffineOp::Add => Integer::Add,
                AffineOp::Mul => Integer::Mul,
                AffineOp::FloorDiv => Integer::FloorDiv,
                AffineOp::CeilDiv => Integer::CeilDiv,
                AffineOp::Mod => Integer::Mod,
            };
            let [a, b] = operands.each_ref().map(|x| evaluate(x, (dimensions, symbols), apply));
            apply(op, &a?, &b?)
        }
    }
}

fn parse_map(p: &mut Parser, op: &mut Operation) -> Parsed {
    op.result_types.push(Type::Index);
    p.format(op, "$map ( %* ) [? [ %* ] ?] <attrs>")
}

/// The one result of a map, or all of them brought together by `op`.
fn combined(p: &mut Point, op: Option<Integer>) -> Result<Element> {
    let (map, operands) = (p.get::<AffineMap>("map")?, indices(p)?);
    p.ensure(operands.len() == map.dimensions + map.symbols, "the operands must fit the map")?;
    let values = operands.split_at(map.dimensions);
    let mut apply = |op: Integer, a: &Element, b: &Element| Some(op.apply(p, Sign::Signed, a, b));
    let results = map.results.iter().map(|result| evaluate(result, values, &mut apply));
    let results = Vec::from_iter(results).into_iter();
    let result = results.reduce(|a, b| apply(op?, &a?, &b?)).flatten();
    result.ok_or_else(|| p.error("the map has the wrong number of results"))
}

fn indices(p: &mut Point) -> Result<Vec<Element>> {
    let are_indices = p.op.operands.iter().all(|&x| *p.type_of(x).element() == Type::Index);
    p.ensure(are_indices, "the operands must be indices")?;
    p.elements()
}

fn parse_basis(p: &mut Parser, op: &mut Operation) -> Parsed {
    let basis = p.list("(", ")", |p| p.integer_or_operand(op))?;
    op.attributes.insert("static_basis".into(), basis.into());
    p.format(op, "<attrs> : <results>")
}

fn parse_linearize(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "[? disjoint ?] [ %* ] by")?;
    parse_basis(p, op)
}

fn parse_delinearize(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "% into")?;
    parse_basis(p, op)
}

/// The operands before the basis, and the sizes in it.
fn split_basis(p: &mut Point) -> Result<(Vec<Element>, Vec<Element>)> {
    let (mut operands, written) = (indices(p)?, p.get::<Vec<i64>>("static_basis")?);
    let size = |&size: &i64| match size {
        DYNAMIC => operands.pop(),
        _ => Some(Size::from(size).into()),
    };
    let basis = written.iter().rev().map(size).collect::<Option<Vec<_>>>();
    let basis = basis.ok_or_else(|| p.error("the basis needs more operands"))?;
    Ok((operands, basis.into_iter().rev().collect()))
}

/// The sizes of all but the first of `count` positions, whose own size may be left out.
fn inner_sizes<'s>(p: &Point, basis: &'s [Element], count: usize) -> Result<&'s [Element]> {
    let fits = count > 0 && (count - 1..=count).contains(&basis.len());
    p.ensure(fits, "the basis must have a size for each index")?;
    Ok(&basis[basis.len() + 1 - count..])
}

fn linearize(p: &mut Point) -> Result<Element> {
    let (index, basis) = split_basis(p)?;
    let sizes = inner_sizes(p, &basis, index.len())?;
    Ok(index[1..].iter().zip(sizes).fold(index[0].clone(), |offset, (position, size)| {
        let start = Integer::Mul.apply(p, Sign::Signed, &offset, size);
        Integer::Add.apply(p, Sign::Signed, &start, position)
    }))
}

fn delinearize(p: &mut Point) -> Result<Vec<Element>> {
    let (mut index, basis) = split_basis(p)?;
    p.ensure(index.len() == 1, "expected one index")?;
    for size in inner_sizes(p, &basis, p.op.results.len())?.iter().rev() {
        let parts =
            [Integer::FloorDiv, Integer::Mod].map(|op| op.apply(p, Sign::Signed, &index[0], size));
        index.splice(..1, parts);
    }
    Ok(index)
}
