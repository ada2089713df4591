//! Operators that find where the largest or smallest elements are. NaN counts as the extreme.

use eyrie_graph::size::linearize;
use eyrie_graph::{Builder, ElementType, Reduction, Relation, Result, Size, Value, formula};

use super::over::Over;
use super::{Operator, op, softmax};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("ArgMax", "axis keepdims select_last_index", |b, n| arg(b, n, Reduction::max)),
    op("ArgMin", "axis keepdims select_last_index", |b, n| arg(b, n, Reduction::min)),
    op("Hardmax", "axis", hardmax),
];

/// The offset, among the reduced axes, of the first or the last element that is the `extreme`.
pub fn position_of(
    b: &mut Builder,
    x: Value,
    over: &Over,
    extreme: fn(ElementType) -> Reduction,
    last: bool,
) -> Result<Value> {
    let best = over.fold(b, x, extreme, |_, x, _| x)?;
    let choose =
        if last { Reduction::max(ElementType::I64) } else { Reduction::min(ElementType::I64) };
    let none = choose.init[0];
    b.reduce(&over.parallel, &over.reduced, choose, |e, outer, inner| {
        let (x, best) = (e.load(x, &over.join(outer, inner)), e.load(best, outer));
        let (x, offset, none) =
            (e.widen(x), e.index(linearize(inner, &over.reduced)), e.literal(none));
        formula!(e, select(or(eq(x, best), ne(x, x)), offset, none))
    })
}

fn arg(b: &mut Builder, n: &Node, extreme: fn(ElementType) -> Reduction) -> Result<Value> {
    let x = n.input(0)?;
    let (axis, shape) = (n.axis(0, b.rank(x))?, b.shape(x));
    b.check(&Size::ONE, Relation::AtMost, &shape[axis], "the axis cannot be empty")?;
    let over = Over::new(&shape, |other| other == axis);
    let positions = position_of(b, x, &over, extreme, n.flag("select_last_index", false))?;
    if n.flag("keepdims", true) { over.keep(b, positions) } else { Ok(positions) }
}

fn hardmax(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, over) = (n.input(0)?, softmax::over(b, n)?);
    let (first, ty) = (position_of(b, x, &over, Reduction::max, false)?, b.element(x));
    b.map(&b.shape(x), |e, index| {
        let (first, offset) = (over.load(e, first, index), e.index(over.offset(index)));
        let is_first = e.eq(offset, first);
        e.cast(is_first, ty)
    })
}
