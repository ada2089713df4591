//! Cutting a tensor into tiles, and putting it together again.

use eyrie_mlir_text::DYNAMIC;

use crate::dialects::tensor::element::read;
use crate::dialects::tensor::mixed;
use crate::prelude::*;

/// Older text has them in the `tensor` dialect.
pub const ENTRIES: &[Entry] = &[
    Entry::tensor("linalg.pack", Custom(parse), pack),
    Entry::tensor("tensor.pack", Custom(parse), pack),
    Entry::tensor("linalg.unpack", Custom(parse), unpack),
    Entry::tensor("tensor.unpack", Custom(parse), unpack),
];

/// The operands are the source, the output, the padding if there is one, and the `?` tile sizes.
fn parse(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(
        op,
        "% [? padding_value ( %: ) ?] [? outer_dims_perm = $outer_dims_perm ?] \
         inner_dims_pos = $inner_dims_pos inner_tiles = <mixed:static_inner_tiles> into",
    )?;
    op.operands.insert(1, p.operand()?);
    p.format(op, "<attrs> : <type> -> <result>")
}

struct Tiling {
    /// For each axis of the packed tensor that counts tiles, the plain tensor's axis.
    outer: Vec<usize>,
    /// For each axis within a tile, the plain tensor's axis and the tile's size.
    inner: Vec<(usize, Size)>,
    has_padding: bool,
}

impl Tiling {
    fn of(n: &mut Node, rank: usize) -> Result<Tiling> {
        let written: Vec<i64> = n.get("static_inner_tiles")?;
        let dynamic = written.iter().filter(|&&size| size == DYNAMIC).count();
        let mut first = n.operand_count().saturating_sub(dynamic);
        let has_padding = first > 2;
        let (sizes, axes) =
            (mixed(n, "static_inner_tiles", &mut first)?, n.get::<Vec<usize>>("inner_dims_pos")?);
        let outer = n.optional::<Vec<usize>>("outer_dims_perm")?.filter(|order| !order.is_empty());
        let outer = outer.unwrap_or_else(|| (0..rank).collect());
        let are_distinct =
            |axes: &[usize]| (0..rank).filter(|axis| axes.contains(axis)).count() == axes.len();
        n.ensure(
            are_distinct(&outer) && outer.len() == rank,
            "outer_dims_perm must order every axis",
        )?;
        n.ensure(
            are_distinct(&axes) && axes.len() == sizes.len(),
            "each tile size needs an axis of its own",
        )?;
        for size in &sizes {
            n.b.check_nonnegative(&(size - 1), "a tile's size less one cannot be negative")?;
        }
        let sizes = sizes.iter().map(|size| n.b.resolve(size).at_least(1));
        Ok(Tiling { outer, inner: axes.into_iter().zip(sizes).collect(), has_padding })
    }

    fn size_along(&self, axis: usize) -> Size {
        self.inner
            .iter()
            .find(|(tiled, _)| *tiled == axis)
            .map_or(Size::ONE, |(_, size)| size.clone())
    }

    /// Makes sure that the `packed` shape covers the `plain` one, and if `exactly`, no more.
    fn check(&self, n: &mut Node, plain: &[Size], packed: &[Size], exactly: bool) -> Result<()> {
        let (counts, tile) = packed.split_at(plain.len().min(packed.len()));
        let sizes = Vec::from_iter(self.inner.iter().map(|(_, size)| size.clone()));
        n.ensure(counts.len() == plain.len(), "the packed tensor has too few axes")?;
        n.b.equate_all(tile, &sizes, "the packed tensor must end with the tile's sizes")?;
        let (relation, message) = match exactly {
            true => (Relation::Equal, "without a padding value, the tiles must fit exactly"),
            false => (Relation::AtMost, "the tiles must cover the tensor"),
        };
        let mut pairs = self.outer.iter().zip(counts);
        pairs.try_for_each(|(&axis, count)| {
            n.b.check(&plain[axis], relation, &(count * self.size_along(axis)), message)
        })
    }
}

fn pack(n: &mut Node) -> Result<Array> {
    let (source, out) = (n.array(0)?, n.array(1)?);
    let (plain, tiling) = (n.shape(source), Tiling::of(n, n.rank(source))?);
    tiling.check(n, &plain, &n.shape(out), !tiling.has_padding)?;
    n.map(&n.shape(out), |p, index| {
        let mut at = plain.clone();
        for (&axis, count) in tiling.outer.iter().zip(index) {
            at[axis] = count * tiling.size_along(axis);
        }
        for ((axis, _), within) in tiling.inner.iter().zip(&index[plain.len()..]) {
            at[*axis] = &at[*axis] + within;
        }
        if !tiling.has_padding {
            return Ok(p.read(source, &at));
        }
        let padding = p.operand(2)?;
        read(p, source, &Vec::from_iter(at.into_iter().map(Element::from)), Some(&padding))
    })
}

fn unpack(n: &mut Node) -> Result<Array> {
    let (source, out) = (n.array(0)?, n.array(1)?);
    let (plain, tiling) = (n.shape(out), Tiling::of(n, n.rank(out))?);
    tiling.check(n, &plain, &n.shape(source), false)?;
    n.map(&plain, |p, index| {
        let tiles = tiling.outer.iter().map(|&axis| index[axis].floor_div(tiling.size_along(axis)));
        let within = tiling.inner.iter().map(|(axis, size)| index[*axis].modulo(size));
        Ok(p.read(source, &Vec::from_iter(tiles.chain(within))))
    })
}
