//! The operations whose step is a region, and those that only move elements.

use eyrie_mlir_text::AffineMap;

use super::lower;
use super::space::{Space, projection};
use super::syntax::{NAMED, WITH_PAYLOAD, WITH_REGION};
use crate::dialects::arith::cast::{Sign, convert};
use crate::dialects::tensor::create::filled;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("linalg.generic", WITH_REGION, generic),
    Entry::general("linalg.map", WITH_PAYLOAD, map),
    Entry::general("linalg.reduce", WITH_PAYLOAD, reduce),
    Entry::general("linalg.broadcast", NAMED, broadcast),
    Entry::tensor("linalg.transpose", NAMED, transpose),
    Entry::tensor("linalg.fill", NAMED, fill),
    Entry::refused("linalg.index", INDEX, "this must be in a linalg operation").in_body(index),
    Entry::terminator("linalg.yield", RETURN),
];

const INDEX: Syntax = Format("$dim <attrs> : <result>");

fn index(p: &mut Point) -> Result<Vec<Element>> {
    let position = p.iteration.get(p.get::<usize>("dim")?).cloned();
    Ok(vec![position.ok_or_else(|| p.error("there is no such loop"))?.into()])
}

fn run_region(n: &mut Node, maps: &[AffineMap]) -> Result<Vec<Item>> {
    let space = Space::of_operands(n, maps)?;
    lower(n, &space, |p, elements| p.run(p.region(0)?, &elements))
}

/// A loop reduces if an output lacks it, whatever `iterator_types` says.
fn generic(n: &mut Node) -> Result<Vec<Item>> {
    run_region(n, &n.get::<Vec<_>>("indexing_maps")?)
}

fn map(n: &mut Node) -> Result<Vec<Item>> {
    let rank = n.result_type(0)?.shape().len();
    let space = Space::of_operands(n, &vec![projection(rank, 0..rank); n.operand_count()])?;
    // In older text, the region does not see the output.
    let seen = n.only_block(n.region(0)?)?.arguments.len().min(n.operand_count());
    lower(n, &space, |p, elements| p.run(p.region(0)?, &elements[..seen]))
}

/// The maps of all of `rank` loops, and of those that are not among the `dimensions`.
fn all_and_rest(n: &Node, rank: usize) -> Result<[AffineMap; 2]> {
    let dimensions: Vec<usize> = n.get("dimensions")?;
    let rest = projection(rank, (0..rank).filter(|axis| !dimensions.contains(axis)));
    let are_axes = rest.results.len() + dimensions.len() == rank;
    n.ensure(are_axes, &format!("the dimensions must be distinct axes among {rank}"))?;
    Ok([projection(rank, 0..rank), rest])
}

fn reduce(n: &mut Node) -> Result<Vec<Item>> {
    let maps = all_and_rest(n, n.operand_type(0)?.shape().len())?;
    run_region(n, &maps.map(|map| vec![map; n.op.results.len()]).concat())
}

fn broadcast(n: &mut Node) -> Result<Vec<Item>> {
    let [all, rest] = all_and_rest(n, n.result_type(0)?.shape().len())?;
    let space = Space::of_operands(n, &[rest, all])?;
    lower(n, &space, |_, elements| Ok(elements[..1].to_vec()))
}

fn transpose(n: &mut Node) -> Result<Array> {
    let (order, out) = (n.get::<Vec<usize>>("permutation")?, n.array(1)?);
    let result = n.array(0)?.try_map(|part| n.b.transpose(part, &order))?;
    n.b.equate_all(&n.shape(result), &n.shape(out), "the output must have the permuted shape")?;
    Ok(result)
}

fn fill(n: &mut Node) -> Result<Array> {
    let (value, out) = (n.array(0)?, n.array(1)?);
    let ty = n.b.element(out.first());
    let value = value.try_map(|part| match n.b.element(part) == ty {
        true => Ok(part),
        false => n.b.elementwise([part], |e, [x]| convert(e, x, ty, Sign::Signed)),
    })?;
    filled(n, &n.shape(out), value)
}
