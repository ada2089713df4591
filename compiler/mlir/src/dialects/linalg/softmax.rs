//! Softmax, as the stages that fusion brings together again.

use super::syntax::NAMED;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[Entry::tensor("linalg.softmax", NAMED, softmax)];

fn softmax(n: &mut Node) -> Result<Array> {
    let (x, out) = (n.real(0)?, n.real(1)?);
    let shape =
        n.b.equate_all(&n.b.shape(x), &n.b.shape(out), "the output must have the input's shape")?;
    let (axis, ty) = (n.axis("dimension", shape.len())?, n.b.element(x));
    let wide = n.b.cast(x, eyrie_graph::build::accumulator(ty))?;
    let (length, mut rows) = ([shape[axis].clone()], shape.clone());
    rows[axis] = Size::ONE;
    let along_rows = |b: &mut Builder, value: Value, reduction: fn(ElementType) -> Reduction| {
        b.reduce(&rows, &length, reduction(b.element(value)), |e, index, inner| {
            e.load(value, &[&index[..axis], inner, &index[axis + 1..]].concat())
        })
    };
    let greatest = along_rows(n.b, wide, Reduction::max)?;
    let powers = n.b.elementwise([wide, greatest], |e, [x, most]| {
        eyrie_graph::formula!(e, exp(sub(x, most)))
    })?;
    let total = along_rows(n.b, powers, Reduction::sum)?;
    let shares = n.b.elementwise([powers, total], |e, [power, total]| e.div(power, total))?;
    Ok(n.b.cast(shares, ty)?.into())
}
