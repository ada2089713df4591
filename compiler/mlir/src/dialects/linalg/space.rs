//! An iteration space, and the operands that its loops index.

use eyrie_graph::size::axes;
use eyrie_mlir_text::{AffineExpr, AffineMap};

use crate::dialects::affine::evaluate;
use crate::prelude::*;

/// More loops than this are a mistake.
const MOST_LOOPS: usize = 64;

pub struct Space {
    /// How many steps each loop takes.
    pub extents: Vec<Size>,
    pub operands: Vec<Operand>,
}

pub struct Operand {
    pub array: Array,
    /// Its index, in terms of the loops as axes.
    index: Vec<Size>,
    /// For each of its axes, the loop that alone indexes that, if one does.
    pub loops: Vec<Option<usize>>,
}

/// The map of `count` loops that takes each of `loops` in turn.
pub fn projection(count: usize, loops: impl IntoIterator<Item = usize>) -> AffineMap {
    let results = loops.into_iter().map(AffineExpr::Dimension).collect();
    AffineMap { dimensions: count, symbols: 0, results }
}

/// `value`, which goes through its loops `from`, with its axes in the order of the loops `to`.
pub fn reordered(b: &mut Builder, value: Value, from: &[usize], to: &[usize]) -> Result<Value> {
    let order = to.iter().filter_map(|wanted| from.iter().position(|found| found == wanted));
    b.transpose(value, &Vec::from_iter(order))
}

impl Space {
    /// The space of the operation's operands, each of which has one of `maps`.
    pub fn of_operands(n: &mut Node, maps: &[AffineMap]) -> Result<Space> {
        let arrays = n.arrays(0..n.operand_count())?;
        Space::new(n, &arrays, maps)
    }

    /// The space in which each loop runs along the axes that it alone indexes, which must agree.
    pub fn new(n: &mut Node, arrays: &[Array], maps: &[AffineMap]) -> Result<Space> {
        let (wanted, found) = (maps.len(), arrays.len());
        n.ensure(wanted == found, &format!("expected {wanted} operands, found {found}"))?;
        let count = maps.first().map_or(0, |map| map.dimensions);
        let agree = maps.iter().all(|map| map.dimensions == count && map.symbols == 0);
        n.ensure(agree, "the maps must have the same loops, and no symbols")?;
        n.ensure(count <= MOST_LOOPS, &format!("there are more than {MOST_LOOPS} loops"))?;

        let (mut extents, mut operands) = (vec![None; count], Vec::new());
        for (k, (&array, map)) in arrays.iter().zip(maps).enumerate() {
            let (shape, rank) = (n.shape(array), map.results.len());
            n.ensure(shape.len() == rank, &format!("operand {k} must have rank {rank}"))?;
            let loops = Vec::from_iter(map.results.iter().map(|result| match *result {
                AffineExpr::Dimension(number) => Some(number),
                _ => None,
            }));
            for (axis, (number, size)) in loops.iter().zip(shape).enumerate() {
                if let Some(extent) = number.and_then(|number| extents.get_mut(number)) {
                    let message = format!("axis {axis} of operand {k} must be as long as its loop");
                    *extent =
                        Some(n.b.equate(&size, extent.as_ref().unwrap_or(&size), &message)?);
                }
            }
            operands.push(Operand { array, index: Vec::new(), loops });
        }
        let extents: Option<Vec<_>> = extents.into_iter().collect();
        let extents = extents.ok_or_else(|| n.error("each loop must be an operand's axis"))?;
        let extents = n.b.resolve_all(&extents);

        let loops = axes(&extents);
        for (k, (operand, map)) in operands.iter_mut().zip(maps).enumerate() {
            let value = |result| evaluate(result, (&loops, &[]), &mut |op, a, b| op.on_sizes(a, b));
            let index: Option<_> = map.results.iter().map(value).collect();
            operand.index = index.ok_or_else(|| n.error("a map's divisor must be positive"))?;
            for (position, size) in operand.index.iter().zip(n.shape(operand.array)) {
                check_reach(n, position, &size, &extents, k)?;
            }
        }
        Ok(Space { extents, operands })
    }

    pub fn sizes(&self, loops: &[usize]) -> Vec<Size> {
        loops.iter().map(|&number| self.extents[number].clone()).collect()
    }

    /// The position of each loop, where the loops `order` are at `index`, and the rest at 0.
    pub fn position(&self, order: &[&[usize]], index: &[&[Size]]) -> Vec<Size> {
        let mut position = vec![Size::ZERO; self.extents.len()];
        order.concat().into_iter().zip(index.concat()).for_each(|(k, at)| position[k] = at);
        position
    }

    /// The element of operand `k` with the loops at `position`.
    pub fn read(&self, p: &mut Point, k: usize, position: &[Size]) -> Element {
        let Operand { array, index, .. } = &self.operands[k];
        let is_checked = index.iter().all(|at| ends(at, &self.extents).is_some());
        let index = Vec::from_iter(index.iter().map(|at| at.at(position)));
        p.each_part(*array, |p, part| match is_checked {
            true => p.load(part, &index),
            false => {
                let zero = Literal::zero(p.values()[part].element);
                let zero = p.literal(zero);
                p.load_padded(part, &index, zero)
            }
        })
    }

    /// The loops along the axes of operand `k`, which is to be written. Another axis has size 1.
    pub fn written_loops(&self, n: &mut Node, k: usize) -> Result<Vec<usize>> {
        const UNSUPPORTED: &str =
            "an output must be indexed by distinct loops, or by 0 on an axis of size 1";
        let (Operand { array, index, loops }, mut used) = (&self.operands[k], Vec::new());
        for ((number, position), size) in loops.iter().zip(index).zip(n.shape(*array)) {
            match number {
                Some(number) if !used.contains(number) => used.push(*number),
                None if *position == 0 => drop(n.b.equate(&size, &Size::ONE, UNSUPPORTED)?),
                _ => return Err(n.error(UNSUPPORTED)),
            }
        }
        Ok(used)
    }
}

/// The least and the greatest value of `position`, if it moves by fixed steps.
fn ends(position: &Size, extents: &[Size]) -> Option<[Size; 2]> {
    let first = position.at(&vec![Size::ZERO; extents.len()]);
    let [mut least, mut most] = [first.clone(), first];
    for (axis, extent) in extents.iter().enumerate() {
        let step = position.stride(axis)?.as_const()?;
        let end = if step < 0 { &mut least } else { &mut most };
        *end = &*end + (extent - 1) * step;
    }
    Some([least, most])
}

/// Makes sure that a `position` with [`ends`] stays below `size`, if the loops run at all.
fn check_reach(
    n: &mut Node,
    position: &Size,
    size: &Size,
    extents: &[Size],
    k: usize,
) -> Result<()> {
    let Some([least, most]) = ends(position, extents) else { return Ok(()) };
    let runs = extents.iter().fold(Size::ONE, |runs, extent| runs.at_most(extent));
    let message = format!("the loops must stay within operand {k}");
    if !least.is_nonnegative() {
        n.b.check(&Size::ZERO, Relation::AtMost, &(least * &runs), &message)?;
    }
    if !(&most + 1).is_at_most(n.b.resolve(size)) {
        n.b.check(&((most + 1) * runs), Relation::AtMost, size, &message)?;
    }
    Ok(())
}
