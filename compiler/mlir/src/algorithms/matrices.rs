//! A batch of matrices as one array `[batch, rows, columns]`, and loops over their columns.

use eyrie_graph::build::accumulator;
use eyrie_graph::formula;

use crate::prelude::*;

/// What [`gather`](Self::gather) took away from an operand, to be given back to the results.
pub struct Batch {
    shape: Vec<Size>,
    ty: ElementType,
}

impl Batch {
    /// `x` with one leading axis, in at least `f32`.
    pub fn gather(n: &mut Node, x: Array) -> Result<(Self, Array)> {
        let (mut shape, ty) = (n.shape(x), n.b.element(x.first()));
        n.ensure(shape.len() >= 2 && ty.is_float(), "expected matrices of floats")?;
        shape.truncate(shape.len() - 2);
        let batch = Self { shape, ty };
        let x = batch.gather_like(n, x, 2)?;
        Ok((batch, x))
    }

    /// The same for another operand of the batch, with `rank` axes of its own.
    pub fn gather_like(&self, n: &mut Node, x: Array, rank: usize) -> Result<Array> {
        let shape = n.shape(x);
        let fits = shape.len() == self.shape.len() + rank && n.b.element(x.first()) == self.ty;
        n.ensure(fits, "the operands' ranks and element types must agree")?;
        let (outer, inner) = shape.split_at(self.shape.len());
        n.b.equate_all(outer, &self.shape, "the operands must have the same batch sizes")?;
        let shape = [&[Size::product(outer)], inner].concat();
        x.try_map(|part| n.b.cast(part, accumulator(self.ty)).and_then(|x| n.b.reshape(x, &shape)))
    }

    /// A result with the batch's own axes and, unless it is of integers, its own type.
    pub fn restore(&self, n: &mut Node, x: Array) -> Result<Array> {
        let shape = [&self.shape[..], &n.shape(x)[1..]].concat();
        let ty = Some(n.b.element(x.first())).filter(|ty| ty.is_integer()).unwrap_or(self.ty);
        x.try_map(|part| n.b.cast(part, ty).and_then(|x| n.b.reshape(x, &shape)))
    }
}

/// The batch, the rows and the columns.
pub fn sides(n: &Node, matrices: Array) -> [Size; 3] {
    let shape = n.shape(matrices);
    [0, 1, 2].map(|axis| shape[axis].clone())
}

/// The order of square `matrices`.
pub fn order(n: &mut Node, matrices: Array) -> Result<Size> {
    let [_, rows, columns] = sides(n, matrices);
    n.b.equate(&rows, &columns, "the matrix must be square")
}

pub fn at<const N: usize>(p: &mut Point, array: Array, index: [&Size; N]) -> Element {
    p.read(array, &index.map(Size::clone))
}

/// The element of `cases` that says whether `position` is before `step`, at it, or after it.
pub fn by_side(p: &mut Point, position: &Size, step: &Size, cases: [&Element; 3]) -> Element {
    let offset = p.index(position - step);
    let (before, after) = (formula!(p, lt(offset, 0.0)), formula!(p, lt(0.0, offset)));
    let later = crate::formulas::element::select(p, after, cases[2], cases[1]);
    crate::formulas::element::select(p, before, cases[0], &later)
}

/// The arrays after `step` has been taken for each number in `0..count`.
pub fn sweep<const N: usize>(
    n: &mut Node,
    count: &Size,
    initial: [Array; N],
    mut step: impl FnMut(&mut Node, &Size, [Array; N]) -> Result<[Array; N]>,
) -> Result<[Array; N]> {
    let arrays = |n: &mut Node, items: Vec<Item>| -> Result<[Array; N]> {
        let arrays = items.iter().map(|item| n.array_of(item)).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|k| arrays[k]))
    };
    if *count == 0 {
        return Ok(initial);
    }
    let last = n.repeat(Some(count.clone()), None, &Item::all(initial), |n, k, carried| {
        let carried = arrays(n, carried)?;
        Ok((Item::all(step(n, k, carried)?), None))
    })?;
    arrays(n, last)
}

/// LAPACK's `info`: for each matrix, the first place on its diagonal, from 1, whose element
/// `is_bad`, or else 0.
pub fn first_on_diagonal(
    n: &mut Node,
    matrices: Array,
    is_bad: fn(&mut BodyBuilder, &Element) -> Scalar,
) -> Result<Array> {
    let [batch, rows, columns] = sides(n, matrices);
    let (none, least) = (Literal::highest(ElementType::I32), Reduction::min(ElementType::I32));
    let first = n.structured(&[batch], &[rows.at_most(columns)], Some(least), |p, index, k| {
        let (entry, place) = (at(p, matrices, [&index[0], &k[0], &k[0]]), p.index(&k[0] + 1));
        let (bad, place, none) = (is_bad(p, &entry), p.cast(place, none.ty()), p.literal(none));
        Ok(vec![p.select(bad, place, none).into()])
    })?;
    let info = n.b.elementwise([first[0].first()], |e, [place]| {
        formula!(e, select(eq(place, { none.to_f64() }), 0.0, place))
    });
    info.map(Array::Real)
}
