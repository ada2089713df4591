//! Rows that are read or replaced by index. An index out of range fails the call.

use eyrie_graph::formula;

use super::operands::ranked;
use super::tensor;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    tensor("tosa.gather", |n| gather(n, Size::ONE)),
    tensor("tosa.row_gather", |n| n.size(2).and_then(|run| gather(n, run))),
    tensor("tosa.scatter", scatter),
];

/// Operand 1 as `i64`, of which none may exceed `last`.
fn indices(n: &mut Node, batch: &Size, last: Size) -> Result<Value> {
    let (indices, [own, _]) = ranked(n, 1)?;
    n.ensure(n.b.element(indices).is_integer(), "the indices must be integers")?;
    n.b.equate(&own, batch, "the operands must have one batch size")?;
    n.b.elementwise([indices], |e, [index]| {
        let (index, last) = (e.cast(index, ElementType::I64), e.index(last));
        let is_inside = formula!(e, and(le(0.0, index), le(index, last)));
        e.require(index, is_inside, "an index is out of range")
    })
}

/// A `run` of rows from each index on.
fn gather(n: &mut Node, run: Size) -> Result<Array> {
    let (values, [batch, rows, width]) = ranked(n, 0)?;
    n.b.check_extent(&run)?;
    let indices = indices(n, &batch, &rows - &run)?;
    let count = n.b.shape(indices).remove(1);
    let gathered = n.b.map(&[&batch, &count, &run, &width].map(Size::clone), |e, at| {
        let (first, offset) = (e.load(indices, &at[..2]), e.index(&at[2]));
        let row = if run == 1 { first } else { e.add(first, offset) };
        let row = e.clamped_index(row, &rows);
        e.load(values, &[at[0].clone(), row, at[3].clone()])
    })?;
    n.b.reshape(gathered, &[batch, count * run, width]).map(Array::Real)
}

fn scatter(n: &mut Node) -> Result<Array> {
    let ((base, [batch, rows, _]), (updates, _)) = (ranked(n, 0)?, ranked::<3>(n, 2)?);
    let indices = indices(n, &batch, rows - 1)?;
    Ok(n.b.scatter(&[base], indices, &[updates], |_, _, new| new.to_vec())?[0].into())
}
