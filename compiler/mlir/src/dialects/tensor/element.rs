//! Operations on one element or one size of a tensor, inside scalar regions and outside.

use eyrie_graph::build::Stride;
use eyrie_graph::formula;

use super::slice;
use crate::dialects::arith::integer::as_size;
use crate::formulas::element;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("tensor.extract", Custom(parse_extract), |n| extract(n, 1))
        .in_body(extract_in_body),
    Entry::tensor("tensor.insert", Format("% into % [ %* ] <attrs> : <result>"), |n| insert(n, 2)),
    Entry::general("tensor.dim", Custom(parse_size), dim).in_body(dim_in_body),
    Entry::general("tensor.rank", Custom(parse_size), |n| {
        Ok(vec![Size::from(n.operand_type(0)?.shape().len()).into()])
    }),
];

fn parse_extract(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "% [ %* ] <attrs> :")?;
    op.result_types.push(p.ty()?.element().clone());
    Ok(())
}

fn parse_size(p: &mut Parser, op: &mut Operation) -> Parsed {
    op.result_types.push(Type::Index);
    p.format(op, "<attrs> %* <attrs> : <type>")
}

/// The one position that the operands from `first` on give.
fn position(n: &mut Node, first: usize) -> Result<Vec<Stride>> {
    (first..n.operand_count()).map(|k| Ok(Stride::run(n.size(k)?, 1))).collect()
}

/// The element of operand 0 at the index that starts at operand `first`.
pub fn extract(n: &mut Node, first: usize) -> Result<Array> {
    let (source, index) = (n.array(0)?, position(n, first)?);
    slice::extract(n, source, &index)?.try_map(|part| n.b.reshape(part, &[]))
}

/// Operand 1, with operand 0 at the index that starts at operand `first`.
pub fn insert(n: &mut Node, first: usize) -> Result<Array> {
    let (scalar, target, index) = (n.array(0)?, n.array(1)?, position(n, first)?);
    let ones = vec![Size::ONE; index.len()];
    let piece = scalar.try_map(|part| n.b.reshape(part, &ones))?;
    slice::insert(n, piece, target, &index)
}

fn extract_in_body(p: &mut Point) -> Result<Vec<Element>> {
    let index = (1..p.operand_count()).map(|k| p.operand(k)).collect::<Result<Vec<_>>>()?;
    Ok(vec![read(p, p.array(0)?, &index, None)?])
}

/// The element of `array` at `index`. Out of bounds it is `fill`, or without one, unspecified.
pub fn read(
    p: &mut Point,
    array: Array,
    index: &[Element],
    fill: Option<&Element>,
) -> Result<Element> {
    let eyrie_graph::Type { element: ty, shape } = &p.values()[array.first()];
    p.ensure(index.len() == shape.len(), "there must be an index for each axis")?;
    let (mut position, mut conditions, mut tests) = (Vec::new(), Vec::new(), Vec::new());
    for (index, extent) in index.iter().zip(shape) {
        // A position that is a size stays one, so that neighbours can be loaded together.
        if let Some(size) = as_size(p, index) {
            conditions.extend([size.clone(), extent - 1 - &size]);
            position.push(size);
        } else {
            let (x, end) = (p.real_of(index)?, p.index(extent));
            p.ensure(p.ty(x).is_integer(), "an index must be an integer")?;
            let x = p.cast(x, ElementType::I64);
            tests.push(formula!(p, and(le(0.0, x), lt(x, end))));
            position.push(p.clamped_index(x, extent));
        }
    }
    let zero = p.literal(Literal::zero(*ty));
    let mut fills = fill.map_or([zero; 2], |fill| element::parts(p, fill)).into_iter();
    p.ensure(
        fills.clone().all(|fill| p.ty(fill) == *ty),
        "the padding must have the elements' type",
    )?;
    let found = p.each_part(array, |p, part| {
        p.load_if(part, &position, conditions.clone(), fills.next().unwrap_or(zero))
    });
    Ok(match fill.zip(tests.into_iter().reduce(|a, b| p.and(a, b))) {
        Some((fill, is_inside)) => element::select(p, is_inside, &found, fill),
        None => found,
    })
}

/// The size in `shape` of an `axis` that may not be known until the call.
fn size_along<'a>(site: &impl Site<'a>, shape: &[Size], axis: &Size) -> Result<Size> {
    let exists = axis.upper_bound() >= 0 && axis.lower_bound() < shape.len() as i64;
    site.ensure(exists, &format!("there is no axis {axis} among {}", shape.len()))?;
    let sizes = shape.iter().enumerate();
    Ok(sizes.map(|(k, size)| eyrie_graph::build::Flag::equal(axis, k).select(size, 0)).sum())
}

fn dim(n: &mut Node) -> Result<Vec<Item>> {
    let (source, axis) = (n.array(0)?, n.size(1)?);
    Ok(vec![size_along(n, &n.shape(source), &axis)?.into()])
}

fn dim_in_body(p: &mut Point) -> Result<Vec<Element>> {
    let (source, axis) = (p.array(0)?, p.operand(1)?);
    let axis = as_size(p, &axis).ok_or_else(|| p.error("the axis cannot depend on data here"))?;
    Ok(vec![size_along(p, &p.values()[source.first()].shape, &axis)?.into()])
}
