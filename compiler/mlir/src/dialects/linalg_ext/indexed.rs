//! Reads and writes at positions that come from a tensor or from a region.

use eyrie_graph::formula;

use super::ordered::{part_types, region_over_pairs};
use crate::dialects::arith::cast::{Sign, convert};
use crate::dialects::arith::integer::Integer;
use crate::dialects::linalg::syntax::{NAMED, WITH_REGION};
use crate::dialects::tensor::element::read;
use crate::formulas::element;
use crate::lower::scalar::apply;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("iree_linalg_ext.gather", NAMED, gather),
    Entry::tensor("iree_linalg_ext.scatter", WITH_REGION, scatter),
    Entry::tensor("iree_linalg_ext.map_load", MAPPED, map_load),
    Entry::tensor("iree_linalg_ext.map_gather", MAPPED, map_load),
    Entry::tensor("iree_linalg_ext.map_store", MAPPED, map_store),
    Entry::tensor("iree_linalg_ext.map_scatter", MAPPED, map_store),
];

const MAPPED: Syntax = Format("<attrs> % into % <region> : <type> into <type> -> <result>");

/// How a batch of slices lies in a whole tensor. Operand 1 has where each starts, and a mask may
/// follow.
struct Slices {
    indices: Value,
    mask: Option<Value>,
    /// For each number in an index, the axis of the whole that it is for.
    axes: Vec<usize>,
    /// How many leading axes of the slices are the batch.
    batch: usize,
    rank: usize,
}

impl Slices {
    fn of(n: &mut Node, slices: Array, whole: Array) -> Result<Self> {
        let (indices, axes) = (n.real(1)?, n.get::<Vec<usize>>("dimension_map")?);
        let mask = (n.operand_count() > 3).then(|| n.real(2)).transpose()?;
        let (shape, rank) = (n.shape(slices), n.rank(whole));
        let is_order = (0..axes.len()).all(|axis| axes.contains(&axis)) && axes.len() <= rank;
        n.ensure(is_order, "dimension_map must be an order of the leading axes")?;
        n.ensure(n.b.element(indices).is_integer(), "the indices must be integers")?;
        let batch = (shape.len() + axes.len()).checked_sub(rank);
        let batch = batch.ok_or_else(|| n.error("the slices have too few axes"))?;
        // One number may stand for an index, without an axis of its own.
        let mut expected = shape[..batch].to_vec();
        expected.extend((axes.len() != 1 || n.b.rank(indices) != batch).then(|| axes.len().into()));
        n.b.equate_all(&n.b.shape(indices), &expected, "each slice must have an index")?;
        if let Some(mask) = mask {
            n.b.equate_all(
                &n.b.shape(mask),
                &shape[..batch],
                "the mask must have the batch's shape",
            )?;
        }
        for (size, most) in shape[batch..].iter().zip(&n.shape(whole)[axes.len()..]) {
            n.b.check(size, Relation::AtMost, most, "a slice must fit in the tensor")?;
        }
        Ok(Self { indices, mask, axes, batch, rank })
    }

    /// Where the element at `index` of the slices is in the whole, and whether its slice counts.
    fn place(&self, p: &mut Point, index: &[Size]) -> (Vec<Element>, Option<Scalar>) {
        let (batch, within) = index.split_at(self.batch);
        let mut place = Vec::with_capacity(self.rank);
        for axis in 0..self.axes.len() {
            let mut at = batch.to_vec();
            at.extend(self.axes.iter().position(|&named| named == axis).map(Size::from));
            at.truncate(p.values()[self.indices].shape.len());
            let number = p.load(self.indices, &at);
            place.push(p.cast(number, ElementType::I64).into());
        }
        place.extend(within.iter().cloned().map(Element::from));
        let counts = self.mask.map(|mask| {
            let flag = p.load(mask, batch);
            convert(p, flag, ElementType::Bool, Sign::Unsigned)
        });
        (place, counts)
    }
}

fn gather(n: &mut Node) -> Result<Array> {
    let (source, out) = (n.array(0)?, n.array(n.operand_count().max(3) - 1)?);
    let slices = Slices::of(n, out, source)?;
    n.map(&n.shape(out), |p, index| {
        let (place, counts) = slices.place(p, index);
        let (found, old) = (read(p, source, &place, None)?, p.read(out, index));
        Ok(counts.map_or(found.clone(), |counts| element::select(p, counts, &found, &old)))
    })
}

fn scatter(n: &mut Node) -> Result<Array> {
    let (updates, original) = (n.array(0)?, n.array(n.operand_count().max(3) - 1)?);
    let slices = Slices::of(n, updates, original)?;
    let region = region_over_pairs(n, &[0], &part_types(n, original))?;
    // The trailing axes that a slice spans are written as one row.
    let (shape, whole) = (n.shape(updates), n.shape(original));
    let pairs = shape[slices.batch..].iter().rev().zip(whole.iter().rev());
    let spanned = pairs.take_while(|(part, whole)| part == whole).count();
    let place = |p: &mut Point, index: &[Size]| Ok(slices.place(p, index));
    write(n, [updates, original], spanned, place, |e, old, new| {
        apply(e, &region, &[new, old].concat())
    })
}

/// `target`, with each row of the last `spanned` axes of `updates` combined into the row at its
/// `place`, unless it is masked or that is out of bounds.
fn write(
    n: &mut Node,
    [updates, target]: [Array; 2],
    spanned: usize,
    place: impl FnOnce(&mut Point, &[Size]) -> Result<(Vec<Element>, Option<Scalar>)>,
    combine: impl FnOnce(&mut BodyBuilder, &[Scalar], &[Scalar]) -> Vec<Scalar>,
) -> Result<Array> {
    n.ensure(
        part_types(n, updates) == part_types(n, target),
        "the tensors must have one element type",
    )?;
    let (shape, whole) = (n.shape(updates), n.shape(target));
    let (batch, (rows, row)) =
        (&shape[..shape.len() - spanned], whole.split_at(whole.len() - spanned));
    let numbers = n.map(batch, |p, index| {
        let (place, counts) = place(p, index)?;
        p.ensure(place.len() == rows.len(), "there must be an index for each axis")?;
        let always = p.literal(Literal::highest(ElementType::Bool));
        let (mut number, mut counts) = (Element::from(Size::ZERO), counts.unwrap_or(always));
        for (position, size) in place.iter().zip(rows) {
            let (at, end) = (p.real_of(position)?, p.index(size));
            counts = formula!(p, and(counts, and(le(0.0, at), lt(at, end))));
            let start = Integer::Mul.apply(p, Sign::Signed, &number, &end.into());
            number = Integer::Add.apply(p, Sign::Signed, &start, position);
        }
        let number = p.real_of(&number)?;
        Ok(formula!(p, select(counts, number, { -1.0 })).into())
    })?;
    let (count, width) = (Size::product(batch), Size::product(row));
    let numbers = n.b.reshape(numbers.first(), &[Size::ONE, count.clone()])?;
    let new =
        updates.try_map(|part| n.b.reshape(part, &[Size::ONE, count.clone(), width.clone()]))?;
    let old = target
        .try_map(|part| n.b.reshape(part, &[Size::ONE, Size::product(rows), width.clone()]))?;
    let written = n.b.scatter(&old.parts(), numbers, &new.parts(), combine)?;
    Array::regroup(&[target], &written)[0].try_map(|part| n.b.reshape(part, &whole))
}

/// The place that the region yields for `index`, and the one value after it.
fn mapped(p: &mut Point, index: &[Size]) -> Result<(Vec<Element>, Element)> {
    let mut place =
        p.run(p.region(0)?, &Vec::from_iter(index.iter().cloned().map(Element::from)))?;
    let last = place.pop().ok_or_else(|| p.error("the region yields nothing"))?;
    Ok((place, last))
}

fn map_load(n: &mut Node) -> Result<Array> {
    let (source, out) = (n.array(0)?, n.array(1)?);
    n.map(&n.shape(out), |p, index| {
        let (place, padding) = mapped(p, index)?;
        read(p, source, &place, Some(&padding))
    })
}

fn map_store(n: &mut Node) -> Result<Array> {
    let arrays = [n.array(0)?, n.array(1)?];
    let place = |p: &mut Point, index: &[Size]| {
        let (place, mask) = mapped(p, index)?;
        Ok((place, Some(p.real_of(&mask)?)))
    };
    write(n, arrays, 0, place, |_, _, new| new.to_vec())
}
