//! Rotary position embeddings.

use eyrie_graph::build::Stride;
use eyrie_graph::{Builder, Relation, Result, Size, Value, formula};

use super::attention::{merge_heads, split_heads};
use super::gather::gather;
use crate::node::Node;

/// Turns the leading pairs of each head of `x` by the angles in `tables`, which are the cosines
/// and the sines as `[batch, length, pairs]`. A pair is two neighbours, or else one from each half.
pub fn rotate(
    b: &mut Builder,
    n: &Node,
    x: Value,
    tables: [Value; 2],
    interleaved: bool,
) -> Result<Value> {
    let ([batch, heads, length, size], ty) = (n.shape(b, x)?, b.element(x));
    let [.., pairs] = n.shape::<3>(b, tables[0])?;
    let (angles, turned) = ([&batch, &length, &pairs].map(Size::clone), &pairs * 2);
    tables.iter().try_for_each(|&table| b.check_broadcast(table, &angles))?;
    b.check(&turned, Relation::AtMost, &size, "the rotated part must fit in a head")?;
    let leading = [batch, heads, length];
    let split = if interleaved { [pairs.clone(), 2.into()] } else { [2.into(), pairs.clone()] };
    let rotated = b.map(&[&leading[..], &split].concat(), |e, index| {
        let (pair, side) =
            if interleaved { (&index[3], &index[4]) } else { (&index[4], &index[3]) };
        let [own, other] = [side.clone(), Size::ONE - side].map(|side| {
            let position = if interleaved { pair * 2 + side } else { side * &pairs + pair };
            e.load(x, &[&index[..3], &[position]].concat())
        });
        let [cos, sin] = tables
            .map(|table| e.load_broadcast(table, &[&index[0], &index[2], pair].map(Size::clone)));
        let (along, across, side) = (e.wide_mul(own, cos), e.wide_mul(other, sin), e.index(side));
        let y = formula!(e, add(along, select(eq(side, 0.0), neg(across), across)));
        e.cast(y, ty)
    })?;
    let rotated = b.reshape(rotated, &[&leading[..], std::slice::from_ref(&turned)].concat())?;
    let rest = b.slice_axis(x, 3, Stride::run(&turned, size - &turned))?;
    b.concat(&[rotated, rest], 3)
}

/// The rows of two tables of `[positions, pairs]` at `positions`.
pub fn look_up(
    b: &mut Builder,
    n: &Node,
    tables: [Value; 2],
    positions: Value,
) -> Result<[Value; 2]> {
    n.ensure(b.element(positions).is_integer(), "positions must be integers")?;
    let [cos, sin] =
        tables.map(|table| n.shape::<2>(b, table).and_then(|_| gather(b, table, positions, 0)));
    Ok([cos?, sin?])
}

/// [`rotate`] for the node's first input, whose heads may be merged.
pub fn rotate_input(
    b: &mut Builder,
    n: &Node,
    heads: Option<i64>,
    tables: [Value; 2],
) -> Result<Value> {
    let (x, interleaved) = (n.input(0)?, n.flag("interleaved", false));
    let is_merged = b.rank(x) == 3;
    let heads = n.int("num_heads").filter(|&heads| heads > 0).or(heads);
    let x = if is_merged {
        split_heads(b, n, x, heads.ok_or_else(|| n.missing("num_heads"))?)?
    } else {
        x
    };
    let ([.., size], [.., pairs]) = (n.shape::<4>(b, x)?, n.shape::<3>(b, tables[0])?);
    let turned = n.int("rotary_embedding_dim").filter(|&size| size > 0).map_or(size, Size::from);
    let wanted = Stride::run(0, turned.floor_div(2));
    b.check(
        &wanted.count,
        Relation::AtMost,
        &pairs,
        "the tables must have an angle for each pair",
    )?;
    b.equate_all(&b.shape(tables[0]), &b.shape(tables[1]), "the two tables must match")?;
    let tables = [b.slice_axis(tables[0], 2, wanted.clone())?, b.slice_axis(tables[1], 2, wanted)?];
    let y = rotate(b, n, x, tables, interleaved)?;
    if is_merged { merge_heads(b, n, y) } else { Ok(y) }
}

pub fn rotary_embedding(b: &mut Builder, n: &Node) -> Result<Value> {
    let tables = [n.input(1)?, n.input(2)?];
    let tables = n.optional(3)?.map_or(Ok(tables), |positions| look_up(b, n, tables, positions))?;
    rotate_input(b, n, None, tables)
}
