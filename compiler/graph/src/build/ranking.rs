//! Orders positions by their keys: all of them, or only the first few.

use super::{BodyBuilder, Builder, Stride};
use crate::{Literal, Reduction, Relation, Result, Scalar, Size, Value, formula};

impl Builder {
    /// `keys`, sorted together along `axis`, and then the position that each came from.
    pub fn sort_keys(&mut self, keys: &[Value], axis: usize) -> Result<Vec<Value>> {
        let positions = self.map(&self.shape(keys[0]), |e, index| e.index(&index[axis]))?;
        let count = keys.len();
        self.sort(&[keys, &[positions]].concat(), axis, |e, a, b| {
            precedes(e, &a[..count], &b[..count])
        })
    }

    /// The positions along `axis` of the `k` least integer `keys`, in order. Ties keep theirs.
    pub fn positions_of_least(&mut self, keys: Value, axis: usize, k: &Size) -> Result<Value> {
        let shape = self.shape(keys);
        self.check_extent(k)?;
        self.check(k, Relation::AtMost, &shape[axis], "k cannot exceed the axis")?;
        // The square root makes the two sorts of `shortlist` equally long.
        let block = match (k.as_usize(), shape[axis].as_usize()) {
            (Some(k), Some(length)) => (length / k.max(1)).isqrt(),
            (Some(_), None) => 16,
            (None, _) => 1,
        };
        let order = if block < 4 {
            self.sort_keys(&[keys], axis)?[1]
        } else {
            shortlist(self, keys, axis, k, block)?
        };
        self.slice_axis(order, axis, Stride::run(0, k))
    }
}

/// Whether the tuple `a` comes before `b`, as words do in a dictionary.
pub fn precedes(e: &mut BodyBuilder, a: &[Scalar], b: &[Scalar]) -> Scalar {
    let (x, y) = (a[0], b[0]);
    if a.len() == 1 {
        return e.lt(x, y);
    }
    let rest = precedes(e, &a[1..], &b[1..]);
    formula!(e, or(lt(x, y), and(eq(x, y), rest)))
}

fn replaced(sizes: &[Size], axis: usize, size: Size) -> Vec<Size> {
    [&sizes[..axis], &[size], &sizes[axis + 1..]].concat()
}

/// Positions along `axis` that start with those of the `k` least keys, in order. They all lie in
/// the `k` blocks whose own least keys come first, so the other blocks need no sorting.
fn shortlist(b: &mut Builder, keys: Value, axis: usize, k: &Size, block: usize) -> Result<Value> {
    let (shape, ty) = (b.shape(keys), b.element(keys));
    let key_at = |e: &mut BodyBuilder, index: &[Size], position: Size| {
        let last = e.literal(Literal::highest(ty));
        e.load_padded(keys, &replaced(index, axis, position), last)
    };
    let blocks = shape[axis].ceil_div(block);
    let by_block = replaced(&shape, axis, blocks.clone());
    let least = b.reduce(&by_block, &[block.into()], Reduction::min(ty), |e, index, offset| {
        key_at(e, index, &index[axis] * block + &offset[0])
    })?;
    let ranking = b.sort_keys(&[least], axis)?[1];
    let listed = replaced(&shape, axis, blocks.at_most(k) * block);
    let candidates = b.structured(&listed, &[], None, |e, index, _| {
        let (rank, offset) = index[axis].div_mod(&block.into());
        let chosen = e.load(ranking, &replaced(index, axis, rank));
        let position = e.clamped_index(chosen, &blocks) * block + offset;
        vec![key_at(e, index, position.clone()), e.index(position)]
    })?;
    Ok(b.sort(&candidates, axis, precedes)?[1])
}
