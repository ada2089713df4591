//! Arithmetic on `!tosa.shape`, which is held as a vector of sizes.

use eyrie_graph::formula;

use super::layout::values;
use super::{SYNTAX, tensor};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    tensor("tosa.const_shape", |n| {
        let numbers = values(n)?.to::<Vec<i64>>();
        let numbers = numbers.ok_or_else(|| n.error("a shape must be a list of integers"))?;
        shape(n, numbers.into_iter().map(Size::from))
    }),
    tensor("tosa.dim", |n| {
        let x = n.real(0)?;
        shape(n, [n.b.shape(x).remove(n.axis("axis", n.b.rank(x))?)])
    }),
    tensor("tosa.concat_shape", |n| {
        let parts = (0..n.operand_count()).map(|k| n.sizes(k)).collect::<Result<Vec<_>>>()?;
        shape(n, parts.concat())
    }),
    tensor("tosa.slice_shape", slice),
    tensor("tosa.add_shape", |n| binary(n, |a, b| a + b)),
    tensor("tosa.sub_shape", |n| binary(n, |a, b| a - b)),
    tensor("tosa.mul_shape", |n| binary(n, |a, b| a * b)),
    tensor("tosa.max_shape", |n| binary(n, |a, b| a.at_least(b))),
    tensor("tosa.min_shape", |n| binary(n, |a, b| a.at_most(b))),
    tensor("tosa.div_floor_shape", |n| divide(n, |a, b| a.floor_div(b))),
    tensor("tosa.div_ceil_shape", |n| divide(n, |a, b| a.ceil_div(b))),
    tensor("tosa.mod_shape", |n| divide(n, |a, b| a.modulo(b))),
    tensor("tosa.exp2_shape", |n| scalar(n, 0, |e, x| formula!(e, shl(1.0, x)))),
    tensor("tosa.log2_floor_shape", |n| {
        scalar(n, 1, |e, x| formula!(e, sub(63.0, leading_zeros(x))))
    }),
    tensor("tosa.log2_ceil_shape", |n| {
        scalar(n, 1, |e, x| formula!(e, sub(64.0, leading_zeros(sub(x, 1.0)))))
    }),
    Entry::general("tosa.assert_equal_shape", SYNTAX, assert_equal),
];

fn shape(n: &mut Node, sizes: impl IntoIterator<Item = Size>) -> Result<Array> {
    let sizes = Vec::from_iter(sizes);
    n.b.tensor_of(ElementType::I64, &[sizes.len()], &sizes).map(Array::Real)
}

fn pair(n: &mut Node) -> Result<[Vec<Size>; 2]> {
    let (a, b) = (n.sizes(0)?, n.sizes(1)?);
    n.ensure(a.len() == b.len(), "the shapes must have one length").map(|()| [a, b])
}

fn binary(n: &mut Node, op: fn(&Size, &Size) -> Size) -> Result<Array> {
    let [a, b] = pair(n)?;
    shape(n, a.iter().zip(&b).map(|(a, b)| op(a, b)))
}

fn divide(n: &mut Node, op: fn(&Size, &Size) -> Size) -> Result<Array> {
    check_at_least(n, 1, 1)?;
    binary(n, op)
}

/// A function that sizes cannot express, of numbers from `least` up.
fn scalar(n: &mut Node, least: i64, op: fn(&mut BodyBuilder, Scalar) -> Scalar) -> Result<Array> {
    check_at_least(n, 0, least)?;
    let x = n.real(0)?;
    n.b.elementwise([x], |e, [x]| op(e, x)).map(Array::Real)
}

fn check_at_least(n: &mut Node, k: usize, least: i64) -> Result<()> {
    let message = format!("the sizes of operand {k} must be at least {least}");
    n.sizes(k)?.iter().try_for_each(|size| n.b.check_nonnegative(&(size - least), &message))
}

fn slice(n: &mut Node) -> Result<Array> {
    let (sizes, start, count) = (n.sizes(0)?, n.size(1)?.as_usize(), n.size(2)?.as_usize());
    let part = start.zip(count).and_then(|(start, count)| sizes.get(start..)?.get(..count));
    shape(
        n,
        part.ok_or_else(|| n.error("the slice must be constant, and within the shape"))?.to_vec(),
    )
}

fn assert_equal(n: &mut Node) -> Result<Vec<Item>> {
    let shapes = pair(n)?;
    match n.get("allow_broadcast")? {
        true => n.b.broadcast_shapes(&shapes)?,
        false => n.b.equate_all(&shapes[0], &shapes[1], "the shapes must be equal")?,
    };
    Ok(Vec::new())
}
