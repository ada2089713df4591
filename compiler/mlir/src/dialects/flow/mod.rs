//! The operations on tensors in IREE's `flow` dialect.
//!
//! They repeat the `?` sizes of their tensors as operands, in braces after the types.

mod bitcast;

use eyrie_graph::build::Stride;

use super::tensor::{checked_shape, create, element, shape_from_operands, slice};
use crate::prelude::*;

pub const FAMILIES: super::Families = &[&[
    Entry::constant("flow.tensor.constant"),
    Entry::tensor("flow.tensor.dynamic_constant", DYNAMIC_CONSTANT, dynamic_constant),
    Entry::tensor("flow.tensor.empty", EMPTY, create::empty),
    Entry::tensor("flow.tensor.alloca", EMPTY, create::empty),
    Entry::tensor("flow.tensor.splat", SIZED, create::splat),
    Entry::tensor("flow.tensor.tie_shape", SIZED, tie_shape),
    Entry::tensor("flow.tensor.clone", SIZED, tie_shape),
    Entry::tensor("flow.tensor.barrier", PLACED, tie_shape),
    Entry::tensor("flow.tensor.transfer", PLACED, tie_shape),
    Entry::tensor("flow.tensor.reshape", CONVERSION, reshape),
    Entry::tensor("flow.tensor.bitcast", CONVERSION, bitcast::bitcast),
    Entry::tensor("flow.tensor.load", Custom(parse_load), |n| {
        element::extract(n, after_sizes(n, 0)?)
    }),
    Entry::tensor("flow.tensor.store", Custom(parse_store), |n| {
        element::insert(n, after_sizes(n, 1)?)
    }),
    Entry::tensor("flow.tensor.slice", Custom(parse_slice), take_slice),
    Entry::tensor("flow.tensor.update", Custom(parse_update), update),
]];

const DYNAMIC_CONSTANT: Syntax = Format("<attrs> $:value -> <result>");
const EMPTY: Syntax = Format(": <result> [? { %* } ?] <attrs>");
const SIZED: Syntax = Format("% <attrs> : <result> [? { %* } ?] <attrs>");
const PLACED: Syntax =
    Format("% : <result> [? { %* } ?] [? on $target ?] [? to $target ?] <attrs>");
const CONVERSION: Syntax = Format("% : <type> [? { %* } ?] -> <result> [? { %* } ?] <attrs>");

/// `[%i, %j]` or `[%i, %j for %m, %n]`, or nothing.
fn parse_index(p: &mut Parser) -> Parsed<Operation> {
    let mut index = Operation::default();
    p.format(&mut index, "[? [ %* [? for %* ?] ] ?] :").map(|()| index)
}

/// A type and its sizes, which are operands that come before the `index`.
fn parse_indexed(p: &mut Parser, op: &mut Operation, index: Operation) -> Parsed<Type> {
    let ty = p.ty()?;
    p.format(op, "[? { %* } ?]")?;
    op.operands.extend(index.operands);
    Ok(ty)
}

fn parse_load(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "%")?;
    let ty = parse_index(p).and_then(|index| parse_indexed(p, op, index))?;
    op.result_types.push(ty.element().clone());
    p.attributes(op)
}

fn parse_store(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "% , %")?;
    let ty = parse_index(p).and_then(|index| parse_indexed(p, op, index))?;
    op.result_types.push(ty);
    p.attributes(op)
}

fn parse_slice(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "%")?;
    parse_index(p).and_then(|index| parse_indexed(p, op, index))?;
    p.format(op, "-> <result> [? { %* } ?] <attrs>")
}

/// The operands are the target, its sizes, the index, the update and its sizes.
fn parse_update(p: &mut Parser, op: &mut Operation) -> Parsed {
    let mut update = Operation::default();
    p.format(&mut update, "% ,")?;
    p.format(op, "%")?;
    let index = parse_index(p)?;
    p.format(&mut update, "<type> [? { %* } ?] ->")?;
    p.format(&mut Operation::default(), "[? % as ?]")?;
    let ty = parse_indexed(p, op, index)?;
    op.result_types.push(ty);
    op.operands.extend(update.operands);
    p.attributes(op)
}

/// The position of the operand that follows operand `k` and its sizes.
fn after_sizes(n: &Node, k: usize) -> Result<usize> {
    Ok(k + 1 + n.operand_type(k)?.shape().iter().filter(|size| size.is_none()).count())
}

/// A constant whose `?` sizes are read at run time, so that the code for any size is what runs.
fn dynamic_constant(n: &mut Node) -> Result<Array> {
    let item = n.constant(&n.get("value")?)?;
    let (whole, declared) = (n.array_of(&item)?, n.result_type(0)?.shape());
    let mut shape = n.shape(whole);
    let sizes = n.b.tensor_of(ElementType::I64, &[shape.len()], &shape)?;
    for (axis, size) in shape.iter_mut().enumerate() {
        if declared.get(axis) == Some(&None) {
            let symbol = n.b.symbol("hidden_size", 0, size.upper_bound());
            *size = n.b.bind(symbol, sizes, axis);
        }
    }
    whole.try_map(|part| n.b.rearrange(part, &shape, <[Size]>::to_vec))
}

fn tie_shape(n: &mut Node) -> Result<Array> {
    let (source, shape) = (n.array(0)?, shape_from_operands(n, 1)?);
    n.b.equate_all(&n.shape(source), &shape, "the sizes must be the tensor's")?;
    Ok(source)
}

fn reshape(n: &mut Node) -> Result<Array> {
    let (source, shape) = (n.array(0)?, shape_from_operands(n, after_sizes(n, 0)?)?);
    source.try_map(|part| n.b.reshape(part, &shape))
}

/// `count` sizes, from operand `first` on.
fn sizes(n: &mut Node, first: usize, count: usize) -> Result<Vec<Size>> {
    (first..first + count).map(|k| n.size(k)).collect()
}

fn runs(starts: Vec<Size>, counts: Vec<Size>) -> Vec<Stride> {
    starts.into_iter().zip(counts).map(|(start, count)| Stride::run(start, count)).collect()
}

fn take_slice(n: &mut Node) -> Result<Array> {
    let (source, first) = (n.array(0)?, after_sizes(n, 0)?);
    let rank = n.rank(source);
    let (starts, counts) = (sizes(n, first, rank)?, sizes(n, first + rank, rank)?);
    let strides = runs(starts, checked_shape(n, &counts)?);
    slice::extract(n, source, &strides)
}

fn update(n: &mut Node) -> Result<Array> {
    let (target, first) = (n.array(0)?, after_sizes(n, 0)?);
    let rank = n.rank(target);
    let (starts, piece) = (sizes(n, first, rank)?, n.array(first + rank)?);
    let strides = runs(starts, n.shape(piece));
    slice::insert(n, piece, target, &strides)
}
