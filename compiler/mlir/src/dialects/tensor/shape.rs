//! Operations that give the same elements another shape or type.

use super::{checked_shape, mixed};
use crate::dialects::arith::cast;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    // Every result is held to its declared type.
    Entry::tensor("tensor.cast", PLAIN, |n| n.array(0)),
    Entry::elementwise("tensor.bitcast", PLAIN, cast::bitcast),
    Entry::tensor("tensor.reshape", Format("% ( % ) <attrs> : <signature>"), reshape),
    Entry::tensor("tensor.collapse_shape", REGROUP, collapse),
    Entry::tensor("tensor.expand_shape", REGROUP, expand),
    Entry::tensor("tensor.concat", Format("dim ( $dim ) %* <attrs> : <signature>"), concat),
];

const REGROUP: Syntax = Format(
    "% $reassociation [? output_shape <mixed:static_output_shape> ?] <attrs> : <type> into <result>",
);

fn reshape(n: &mut Node) -> Result<Array> {
    let (source, shape) = (n.array(0)?, n.extents(1)?);
    source.try_map(|part| n.b.reshape(part, &shape))
}

/// The groups of axes, which must take each of `rank` in turn. With no group, all have size 1.
fn groups(n: &Node, rank: usize) -> Result<Vec<Vec<usize>>> {
    let groups: Vec<Vec<usize>> = n.get("reassociation")?;
    let are_in_turn = groups.is_empty() || groups.iter().flatten().copied().eq(0..rank);
    n.ensure(are_in_turn, &format!("the groups must take each of {rank} axes in turn"))?;
    Ok(groups)
}

fn collapsed(shape: &[Size], groups: &[Vec<usize>]) -> Vec<Size> {
    groups.iter().map(|group| Size::product(group.iter().map(|&axis| &shape[axis]))).collect()
}

fn collapse(n: &mut Node) -> Result<Array> {
    let source = n.array(0)?;
    let shape = collapsed(&n.shape(source), &groups(n, n.rank(source))?);
    source.try_map(|part| n.b.reshape(part, &shape))
}

fn expand(n: &mut Node) -> Result<Array> {
    let (source, declared) = (n.array(0)?, n.result_type(0)?.shape());
    let (old, groups) = (n.shape(source), groups(n, declared.len())?);
    let shape = if n.op.attribute("static_output_shape").is_some() {
        mixed(n, "static_output_shape", &mut 1)?
    } else {
        // Older text leaves a group's one `?` to be worked out.
        let mut shape = Vec::from_iter(declared.iter().map(|size| Size::from(size.unwrap_or(1))));
        for ((group, whole), fixed) in groups.iter().zip(&old).zip(collapsed(&shape, &groups)) {
            for &axis in group.iter().filter(|&&axis| declared[axis].is_none()) {
                shape[axis] = whole.floor_div(&fixed);
            }
        }
        shape
    };
    n.ensure(shape.len() == declared.len(), "output_shape must have a size for each axis")?;
    let shape = checked_shape(n, &shape)?;
    n.b.equate_all(
        &old,
        &collapsed(&shape, &groups),
        "a group's sizes must multiply to its axis's",
    )?;
    source.try_map(|part| n.b.reshape(part, &shape))
}

fn concat(n: &mut Node) -> Result<Array> {
    let (first, parts) = (n.array(0)?, n.arrays(0..n.operand_count())?);
    let axis = n.axis("dim", n.rank(first))?;
    Array::zip(n.b, &parts, |b, parts| b.concat(parts, axis))
}
