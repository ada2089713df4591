//! Running totals, and the selections that count their way to each place.

use eyrie_graph::build::{Flag, accumulator};
use eyrie_graph::{
    BodyBuilder, Builder, ElementType, Literal, Reduction, Result, Scalar, ScalarOp, Size, Value,
    formula,
};

use super::axes::Axes;
use super::gather::gather;
use super::scatter::{Mode, scatter};
use super::{Operator, op};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("CumSum", "exclusive reverse", |b, n| along_input(b, n, (0.0, |e, x, y| e.add(x, y)))),
    op("CumProd", "exclusive reverse", |b, n| along_input(b, n, (1.0, |e, x, y| e.mul(x, y)))),
    op("LogCumSumExp", "axis", |b, n| {
        cumulative(b, n, n.int("axis").unwrap_or(0).into(), (f64::NEG_INFINITY, log_add_exp))
    }),
    op("NonZero", "", non_zero),
    op("Compress", "axis", compress),
];

/// An identity, and an associative operation.
type Monoid = (f64, fn(&mut BodyBuilder, Scalar, Scalar) -> Scalar);

fn log_add_exp(e: &mut BodyBuilder, x: Scalar, y: Scalar) -> Scalar {
    let gap = formula!(e, select(eq(x, y), 0.0, abs(sub(x, y))));
    formula!(e, add(max(x, y), log1p(exp(neg(gap)))))
}

fn along_input(b: &mut Builder, n: &Node, monoid: Monoid) -> Result<Value> {
    let axis = n.integer(b, 1)?.ok_or_else(|| n.missing("axis"))?;
    cumulative(b, n, axis, monoid)
}

fn cumulative(b: &mut Builder, n: &Node, axis: Size, monoid: Monoid) -> Result<Value> {
    let x = n.input(0)?;
    let (shape, ty) = (b.shape(x), b.element(x));

    let folded = Axes::new(b, n, &[axis], shape.len())?.around(b, &shape)?;
    let x = b.reshape(x, &folded)?;
    let turned = |position: &Size| match n.flag("reverse", false) {
        true => &folded[1] - 1 - position,
        false => position.clone(),
    };
    let terms = b.map(&folded, |e, index| {
        let earlier = &index[1] - i64::from(n.flag("exclusive", false));
        let identity = e.literal(Literal::from_f64(ty, monoid.0));
        let source = [index[0].clone(), turned(&earlier), index[2].clone()];
        let term = e.load_if(x, &source, vec![earlier], identity);
        e.cast(term, accumulator(ty))
    })?;
    let init = vec![Literal::from_f64(accumulator(ty), monoid.0)];
    let combiner = b.binary_body(&[accumulator(ty)], |e, x, y| vec![monoid.1(e, x[0], y[0])]);
    let totals = b.scan(&[terms], 1, Reduction { init, combiner, reorder: true })?[0];
    let totals = b.map(&folded, |e, index| {
        let total = e.load(totals, &[index[0].clone(), turned(&index[1]), index[2].clone()]);
        e.cast(total, ty)
    })?;
    b.reshape(totals, &shape)
}

/// For each row of the matrix `x`, the positions of the elements that are not zero. The result is
/// as wide as the fullest row needs, and the others end in -1.
pub fn non_zero_positions(b: &mut Builder, x: Value) -> Result<Value> {
    let (shape, none) = (b.shape(x), Literal::from_int(ElementType::I64, -1));
    let flags = b.elementwise([x], |e, [x]| {
        let flag = formula!(e, ne(x, 0.0));
        e.cast(flag, none.ty())
    })?;
    let counts = b.scan(&[flags], 1, Reduction::sum(none.ty()))?[0];
    let greatest = Reduction::by(ScalarOp::Max, Literal::zero(none.ty()));
    let most = b.reduce(&[], &shape[..1], greatest, |e, _, row| {
        let zero = e.index(0);
        e.load_padded(counts, &[row[0].clone(), &shape[1] - 1], zero)
    })?;
    let folded = [shape[0].clone(), b.extents(most)?.remove(0), Size::ONE];
    let places =
        b.elementwise([flags, counts], |e, [flag, count]| formula!(e, sub(mul(flag, count), 1.0)))?;
    let (empty, positions) = (b.splat(&folded[..2], none)?, b.map(&shape, |e, i| e.index(&i[1]))?);
    scatter(b, Mode::Replace, (empty, folded), (places, shape[1].clone()), positions)
}

/// The row-major offsets of the elements of `x` that are not zero.
pub fn offsets_of_non_zeros(b: &mut Builder, x: Value) -> Result<Value> {
    let row = b.reshape(x, &[Size::ONE, b.ty(x).element_count()])?;
    let offsets = non_zero_positions(b, row)?;
    b.reshape(offsets, &[b.ty(offsets).element_count()])
}

fn non_zero(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.input(0)?;
    let (offsets, shape) = (offsets_of_non_zeros(b, x)?, b.shape(x));
    b.map(&[shape.len().into(), b.ty(offsets).element_count()], |e, index| {
        let (mut stride, mut size) = (Size::ZERO, Size::ZERO);
        for axis in 0..shape.len() {
            let here = Flag::equal(&index[0], axis);
            stride = stride + here.select(Size::product(&shape[axis + 1..]), 0);
            size = size + here.select(&shape[axis], 0);
        }
        let (offset, stride, size) = (e.load(offsets, &index[1..]), e.index(stride), e.index(size));
        formula!(e, rem(div(offset, stride), size))
    })
}

fn compress(b: &mut Builder, n: &Node) -> Result<Value> {
    let [mut x, condition] = n.first()?;
    n.shape::<1>(b, condition)?;
    if n.int("axis").is_none() {
        x = b.reshape(x, &[b.ty(x).element_count()])?;
    }
    let offsets = offsets_of_non_zeros(b, condition)?;
    gather(b, x, offsets, n.axis(0, b.rank(x))?)
}
