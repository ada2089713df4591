//! The product whose left operand is cut into groups of given sizes along one axis.

use eyrie_graph::build::accumulator;
use eyrie_graph::formula;

use crate::algorithms::factor::sum_of;
use crate::formulas::element::{convert, mul, number, select};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[Entry::tensor("chlo.ragged_dot", PLAIN, ragged_dot)];

/// An operand's axes, by what they do.
struct Axes {
    batch: Vec<usize>,
    contracting: Vec<usize>,
    /// The ragged axis on the left, which is one of the others too; the groups' on the right.
    special: Option<usize>,
    free: Vec<usize>,
}

impl Axes {
    fn of(n: &Node, side: &str, special: &str, rank: usize) -> Result<Self> {
        let list = |name: &str| -> Result<Vec<usize>> {
            n.get_or(&format!("ragged_dot_dimension_numbers/{side}_{name}_dimensions"), Vec::new())
        };
        let (batch, contracting, special) =
            (list("batching")?, list("contracting")?, list(special)?);
        let taken = [&batch[..], &contracting, if side == "rhs" { &special } else { &[] }].concat();
        let free: Vec<_> = (0..rank).filter(|axis| !taken.contains(axis)).collect();
        let fits = free.len() + taken.len() == rank && special.iter().all(|&axis| axis < rank);
        n.ensure(fits && special.len() <= 1, "the dimension numbers do not fit the operands")?;
        Ok(Self { batch, contracting, special: special.first().copied(), free })
    }

    /// The index with these positions on each kind of axis.
    fn index(&self, rank: usize, [batch, free, contracting]: [&[Size]; 3]) -> Vec<Size> {
        let mut index = vec![Size::ZERO; rank];
        for (axes, at) in
            [(&self.batch, batch), (&self.free, free), (&self.contracting, contracting)]
        {
            axes.iter().zip(at).for_each(|(&axis, at)| index[axis] = at.clone());
        }
        index
    }
}

/// A ragged free axis picks each row's right operand. A ragged contracting axis gives a product
/// for each group. Whatever lies past the last group counts as zero.
fn ragged_dot(n: &mut Node) -> Result<Array> {
    let (lhs, rhs, ty) = (n.array(0)?, n.array(1)?, n.result_element(0)?);
    let shapes = [n.shape(lhs), n.shape(rhs)];
    let left = Axes::of(n, "lhs", "ragged", shapes[0].len())?;
    let right = Axes::of(n, "rhs", "group", shapes[1].len())?;
    let ragged = left.special.ok_or_else(|| n.error("there must be one ragged axis"))?;
    let (picks, splits) = (left.free.contains(&ragged), left.contracting.contains(&ragged));
    n.ensure(picks == right.special.is_some(), "only a ragged free axis goes with a group axis")?;
    let pick =
        |side: usize, axes: &[usize]| Vec::from_iter(axes.iter().map(|&a| shapes[side][a].clone()));
    let message = "the operands' paired axes must be equal";
    let batch = n.b.equate_all(&pick(0, &left.batch), &pick(1, &right.batch), message)?;
    let depth =
        n.b.equate_all(&pick(0, &left.contracting), &pick(1, &right.contracting), message)?;

    let own = if splits { &left.contracting } else { &left.free };
    let outer = left.batch.iter().chain(own).copied().take_while(|&axis| axis != ragged);
    let mut outer: Vec<_> = outer.collect();
    let (groups, count) = group_of_each(n, &pick(0, &outer), &shapes[0][ragged])?;
    outer.push(ragged);
    if let Some(axis) = right.special {
        n.b.equate(&shapes[1][axis], &count, "there must be a size for each group")?;
    }
    let leading = Vec::from_iter(splits.then(|| count.clone()));
    let shape = [leading, batch, pick(0, &left.free), pick(1, &right.free)].concat();
    let (wide, is_complex) = (accumulator(ty), n.result_type(0)?.is_complex());
    let sum = sum_of(n, wide, 1 + usize::from(is_complex));
    let sums = n.structured(&shape, &depth, Some(sum), |p, index, k| {
        let (batch, free) = index[splits.into()..].split_at(left.batch.len());
        let (rows, columns) = free.split_at(left.free.len());
        let first = left.index(shapes[0].len(), [batch, rows, k]);
        let mut second = right.index(shapes[1].len(), [batch, columns, k]);
        let group = p.load(groups, &Vec::from_iter(outer.iter().map(|&a| first[a].clone())));
        right.special.into_iter().for_each(|axis| second[axis] = p.clamped_index(group, &count));
        let [x, y] = [(lhs, first), (rhs, second)].map(|(array, index)| {
            let factor = p.read(array, &index);
            convert(p, &factor, wide, is_complex)
        });
        let bound = p.index(if splits { &index[0] } else { &count });
        let counts = if splits { p.eq(group, bound) } else { p.lt(group, bound) };
        let (product, zero) = (mul(p, &x, &y), number(p, &x, 0.0));
        Ok(vec![select(p, counts, &product, &zero)])
    })?;
    sums[0].try_map(|part| n.b.cast(part, ty))
}

/// The group of each of `length` positions, under axes of sizes `outer`, and the number of groups.
fn group_of_each(n: &mut Node, outer: &[Size], length: &Size) -> Result<(Value, Size)> {
    let sizes = n.real(2)?;
    let count = n.b.shape(sizes).pop().ok_or_else(|| n.error("the group sizes need an axis"))?;
    let sizes = n.b.cast(sizes, ElementType::I64)?;
    let sizes = n.b.broadcast(sizes, &[outer, std::slice::from_ref(&count)].concat())?;
    let sum = Reduction::sum(ElementType::I64);
    let ends = n.b.scan(&[sizes], outer.len(), sum.clone())?[0];
    let shape = [outer, std::slice::from_ref(length)].concat();
    let groups = n.b.reduce(&shape, std::slice::from_ref(&count), sum, |e, index, group| {
        let end = e.load(ends, &[&index[..outer.len()], group].concat());
        let position = e.index(&index[outer.len()]);
        let is_past = formula!(e, le(end, position));
        e.cast(is_past, ElementType::I64)
    })?;
    Ok((groups, count))
}
