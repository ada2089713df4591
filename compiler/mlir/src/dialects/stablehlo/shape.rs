//! Operations that make or change a shape. Each `dynamic_` one takes that as an operand.

use eyrie_graph::build::Stride;

use super::axes::{axes, numbers, pick};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("stablehlo.reshape", PLAIN, |n| reshape(n, &n.result_shape(0)?)).in_body(same),
    Entry::tensor("stablehlo.dynamic_reshape", PLAIN, |n| given(n, 1, reshape)),
    Entry::tensor("stablehlo.broadcast", BROADCAST, broadcast),
    Entry::tensor("stablehlo.broadcast_in_dim", IN_DIM, |n| in_dim(n, &n.result_shape(0)?))
        .in_body(same),
    Entry::tensor("stablehlo.dynamic_broadcast_in_dim", IN_DIM, |n| given(n, 1, in_dim)),
    Entry::tensor("stablehlo.iota", IOTA, |n| iota(n, &n.result_shape(0)?)),
    Entry::tensor("stablehlo.dynamic_iota", DYNAMIC_IOTA, |n| given(n, 0, iota)),
    Entry::tensor("stablehlo.transpose", TRANSPOSE, transpose),
    Entry::tensor("stablehlo.reverse", REVERSE, reverse),
    Entry::tensor("stablehlo.concatenate", DIMENSION, concatenate),
    Entry::tensor("stablehlo.get_dimension_size", DIMENSION, get_dimension_size),
    Entry::tensor("stablehlo.set_dimension_size", DIMENSION, set_dimension_size),
];

const BROADCAST: Syntax = Format("% , sizes = $broadcast_sizes <attrs> : <signature>");
const IN_DIM: Syntax = Format("%* , dims = $broadcast_dimensions <attrs> : <signature>");
const IOTA: Syntax = Format("dim = $iota_dimension <attrs> : <result>");
const DYNAMIC_IOTA: Syntax = Format("% , dim = $iota_dimension <attrs> : <signature>");
const TRANSPOSE: Syntax = Format("% , dims = $permutation <attrs> : <signature>");
const REVERSE: Syntax = Format("% , dims = $dimensions <attrs> : <signature>");
const DIMENSION: Syntax = Format("%* , dim = $dimension <attrs> : <signature>");

/// `lower` with the shape that operand `k` holds.
fn given(n: &mut Node, k: usize, lower: fn(&mut Node, &[Size]) -> Result<Array>) -> Result<Array> {
    let shape = n.extents(k)?;
    lower(n, &shape)
}

fn same(p: &mut Point) -> Result<Vec<Element>> {
    p.elements()
}

fn reshape(n: &mut Node, shape: &[Size]) -> Result<Array> {
    n.array(0)?.try_map(|part| n.b.reshape(part, shape))
}

fn broadcast(n: &mut Node) -> Result<Array> {
    let (x, count) = (n.array(0)?, n.get::<Vec<usize>>("broadcast_sizes")?.len());
    let shape = [numbers(n, "broadcast_sizes", count, None)?, n.shape(x)].concat();
    x.try_map(|part| n.b.broadcast(part, &shape))
}

fn in_dim(n: &mut Node, shape: &[Size]) -> Result<Array> {
    let (x, targets) = (n.array(0)?, axes(n, "broadcast_dimensions", shape.len())?);
    let (own, wanted) = (n.shape(x), pick(shape, &targets));
    n.ensure(own.len() == targets.len(), "broadcast_dimensions must place each of the axes")?;
    for axis in axes(n, "known_nonexpanding_dimensions", own.len())? {
        n.b.equate(&own[axis], &wanted[axis], "this axis is declared not to expand")?;
    }
    if own == shape && targets.is_sorted() {
        return Ok(x);
    }
    n.b.check_broadcast(x.first(), &wanted)?;
    x.try_map(|part| n.b.map(shape, |e, index| e.load_broadcast(part, &pick(index, &targets))))
}

fn iota(n: &mut Node, shape: &[Size]) -> Result<Array> {
    let (axis, ty) = (n.axis("iota_dimension", shape.len())?, n.result_element(0)?);
    let positions = n.b.map(shape, |e, index| {
        let position = e.index(&index[axis]);
        e.cast(position, ty)
    })?;
    match n.result_type(0)?.is_complex() {
        true => Ok(Array::Complex(positions, n.b.splat(shape, Literal::zero(ty))?)),
        false => n.stored(0, positions.into()),
    }
}

fn transpose(n: &mut Node) -> Result<Array> {
    let order: Vec<usize> = n.get("permutation")?;
    n.array(0)?.try_map(|part| n.b.transpose(part, &order))
}

fn reverse(n: &mut Node) -> Result<Array> {
    let x = n.array(0)?;
    let axes = axes(n, "dimensions", n.rank(x))?;
    x.try_map(|part| reversed(n.b, part, &axes))
}

pub fn reversed(b: &mut Builder, value: Value, axes: &[usize]) -> Result<Value> {
    let shape = b.shape(value);
    b.rearrange(value, &shape, |index| {
        let mut source = index.to_vec();
        axes.iter().for_each(|&axis| source[axis] = &shape[axis] - 1 - &index[axis]);
        source
    })
}

fn concatenate(n: &mut Node) -> Result<Array> {
    let first = n.array(0)?;
    let (axis, arrays) = (n.axis("dimension", n.rank(first))?, n.arrays(0..n.operand_count())?);
    Array::zip(n.b, &arrays, |b, parts| b.concat(parts, axis))
}

fn get_dimension_size(n: &mut Node) -> Result<Array> {
    let x = n.array(0)?;
    let size = n.shape(x).swap_remove(n.axis("dimension", n.rank(x))?);
    n.b.check(&size, Relation::AtMost, &i32::MAX.into(), "a size must fit in 32 bits")?;
    Ok(n.b.tensor_of(ElementType::I32, &[], &[size])?.into())
}

fn set_dimension_size(n: &mut Node) -> Result<Array> {
    let (x, size) = (n.array(0)?, n.size(1)?);
    let axis = n.axis("dimension", n.rank(x))?;
    n.b.check_extent(&size)?;
    n.b.check(&size, Relation::AtMost, &n.shape(x)[axis], "an axis cannot grow")?;
    x.try_map(|part| n.b.slice_axis(part, axis, Stride::run(0, &size)))
}
