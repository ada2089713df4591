//! Reads at positions that come from data.

use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Relation, Result, Scalar, Size, Value, formula,
};

use super::axes::from_end;
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("Gather", "axis", |b, n| {
        let (data, indices) = data_and_indices(b, n)?;
        gather(b, data, indices, n.axis(0, b.rank(data))?)
    }),
    op("GatherElements", "axis", gather_elements),
    op("GatherND", "batch_dims", gather_nd),
];

const OUT_OF_RANGE: &str = "an index is out of range";

pub fn data_and_indices(b: &Builder, n: &Node) -> Result<(Value, Value)> {
    let [data, indices] = n.first()?;
    n.ensure(b.element(indices).is_integer(), "indices must be integers")?;
    Ok((data, indices))
}

/// `index` as an `i64` in `0..size`, counted from the end if it is negative. The call fails if it
/// is out of range.
pub fn checked_index(e: &mut BodyBuilder, index: Scalar, size: &Size) -> Scalar {
    let (index, size) = (e.cast(index, ElementType::I64), e.index(size));
    let index = formula!(e, select(lt(index, 0.0), add(index, size), index));
    let inside = formula!(e, and(le(0.0, index), lt(index, size)));
    e.require(index, inside, OUT_OF_RANGE)
}

/// The position along an axis of `size` that the element of `indices` at `index` names.
pub fn position(e: &mut BodyBuilder, indices: Value, index: &[Size], size: &Size) -> Size {
    let index = e.load(indices, index);
    let index = checked_index(e, index, size);
    e.clamped_index(index, size)
}

/// The element of `x` at `index`, but at `position`, clamped, along `axis`.
pub fn load_along(
    e: &mut BodyBuilder,
    x: Value,
    index: &[Size],
    axis: usize,
    position: Scalar,
) -> Scalar {
    let mut index = index.to_vec();
    index[axis] = e.clamped_index(position, &e.values()[x].shape[axis]);
    e.load(x, &index)
}

/// `lengths`, which has one integer for each of `batch`, as `i64`s that are at most `limit`.
pub fn checked_lengths(
    b: &mut Builder,
    lengths: Value,
    batch: &Size,
    limit: &Size,
) -> Result<Value> {
    let lengths = b.reshape(lengths, &[b.ty(lengths).element_count()])?;
    b.equate_all(
        &b.shape(lengths),
        std::slice::from_ref(batch),
        "each of the batch needs one number",
    )?;
    b.elementwise([lengths], |e, [length]| {
        let (length, limit) = (e.cast(length, ElementType::I64), e.index(limit));
        let fits = formula!(e, and(le(0.0, length), le(length, limit)));
        e.require(length, fits, "a length or position is beyond the sequence")
    })
}

pub fn gather(b: &mut Builder, data: Value, indices: Value, axis: usize) -> Result<Value> {
    let (from, picks) = (b.shape(data), b.shape(indices));
    let size = &from[axis];
    // One known index is a slice, and need not be read from memory.
    let only = match b.known(indices).as_deref() {
        Some([only]) => {
            b.check(only, Relation::AtMost, &(size - 1), "an index must be in range")?;
            b.check(&-size, Relation::AtMost, only, "an index must be in range")?;
            Some(from_end(only, size))
        }
        _ => None,
    };
    b.map(&[&from[..axis], &picks, &from[axis + 1..]].concat(), |e, index| {
        let (pick, after) = index[axis..].split_at(picks.len());
        let position = only.unwrap_or_else(|| position(e, indices, pick, size));
        e.load(data, &[&index[..axis], &[position], after].concat())
    })
}

/// Makes sure that `indices` is no larger than `data`, except along `axis`.
pub fn check_within(b: &mut Builder, data: Value, indices: Value, axis: usize) -> Result<()> {
    if b.rank(data) != b.rank(indices) {
        return Err(b.error("the indices must have as many axes as the data"));
    }
    let sizes = b.shape(indices).into_iter().zip(b.shape(data)).enumerate();
    sizes.filter(|(other, _)| *other != axis).try_for_each(|(_, (size, limit))| {
        b.check(&size, Relation::AtMost, &limit, "the indices must fit the data's other axes")
    })
}

fn gather_elements(b: &mut Builder, n: &Node) -> Result<Value> {
    let (data, indices) = data_and_indices(b, n)?;
    let axis = n.axis(0, b.rank(data))?;
    check_within(b, data, indices, axis)?;
    let size = b.ty(data).shape[axis].clone();
    b.map(&b.shape(indices), |e, index| {
        let mut source = index.to_vec();
        source[axis] = position(e, indices, index, &size);
        e.load(data, &source)
    })
}

fn gather_nd(b: &mut Builder, n: &Node) -> Result<Value> {
    let (data, indices) = data_and_indices(b, n)?;
    let (from, mut picks) = (b.shape(data), b.shape(indices));
    let batch = usize::try_from(n.int("batch_dims").unwrap_or(0)).unwrap_or(usize::MAX);
    let depth = picks.pop().and_then(|depth| depth.as_usize());
    let Some(depth) = depth.filter(|depth| batch <= picks.len() && batch + depth <= from.len())
    else {
        return Err(n.error("the indices' last size must be fixed, and fit the data's rank"));
    };
    b.equate_all(&picks[..batch], &from[..batch], "the batch sizes must be equal")?;
    // This is how exporters write `mask[batch, position]`, so it is where those sizes meet.
    for size in &from[batch..batch + depth] {
        if let Some(namesake) = picks.iter().find(|pick| b.are_namesakes(pick, size)) {
            b.equate(namesake, size, "sizes of one name must be equal")?;
        }
    }
    let from = b.shape(data);
    b.map(&[&picks, &from[batch + depth..]].concat(), |e, index| {
        let (pick, after) = index.split_at(picks.len());
        let mut source = pick[..batch].to_vec();
        for (k, size) in from[batch..batch + depth].iter().enumerate() {
            source.push(position(e, indices, &[pick, &[k.into()]].concat(), size));
        }
        e.load(data, &[&source, after].concat())
    })
}
