//! The `Reduce` operators.

use eyrie_graph::{Builder, ElementType, Literal, Reduction, Result, ScalarOp, Value, formula};

use super::axes::Axes;
use super::over::{Over, square};
use super::{Operator, op};
use crate::node::Node;

const ATTRIBUTES: &str = "axes keepdims noop_with_empty_axes";

pub const OPERATORS: &[Operator] = &[
    op("ReduceSum", ATTRIBUTES, |b, n| reduce(b, n, |b, over, x| over.sum(b, x, |_, x| x))),
    op("ReduceL1", ATTRIBUTES, |b, n| reduce(b, n, |b, over, x| over.sum(b, x, |e, x| e.abs(x)))),
    op("ReduceSumSquare", ATTRIBUTES, |b, n| reduce(b, n, |b, over, x| over.sum(b, x, square))),
    op("ReduceMean", ATTRIBUTES, |b, n| reduce(b, n, mean)),
    op("ReduceMax", ATTRIBUTES, |b, n| reduce(b, n, |b, over, x| over.max(b, x))),
    op("ReduceMin", ATTRIBUTES, |b, n| reduce(b, n, |b, over, x| over.min(b, x))),
    op("ReduceProd", ATTRIBUTES, |b, n| reduce(b, n, product)),
    op("ReduceL2", ATTRIBUTES, |b, n| reduce(b, n, l2_norm)),
    op("ReduceLogSum", ATTRIBUTES, |b, n| reduce(b, n, log_sum)),
    op("ReduceLogSumExp", ATTRIBUTES, |b, n| reduce(b, n, log_sum_exp)),
];

fn reduce(
    b: &mut Builder,
    n: &Node,
    compute: fn(&mut Builder, &Over, Value) -> Result<Value>,
) -> Result<Value> {
    let x = n.input(0)?;
    let (list, rank) = (n.list(b, 1, "axes")?.unwrap_or_default(), b.rank(x));
    let axes = match list.is_empty() && !n.flag("noop_with_empty_axes", false) {
        true => Axes::leading(rank, rank),
        false => Axes::new(b, n, &list, rank)?,
    };
    let shape = b.shape(x);
    let over = Over::listed(&shape, &axes);
    let result = compute(b, &over, x)?;
    let result = b.cast(result, b.element(x))?;
    match n.flag("keepdims", true) {
        true => over.keep(b, result),
        false => b.reshape(result, &axes.remove(&shape)),
    }
}

/// Integers are summed in 64 bits, since their mean fits a type that their sum may not.
fn mean(b: &mut Builder, over: &Over, x: Value) -> Result<Value> {
    let ty = b.element(x);
    let x = if ty.is_integer() && ty.bits() < 64 { b.cast(x, ElementType::I64)? } else { x };
    over.mean(b, x, |_, x| x)
}

fn product(b: &mut Builder, over: &Over, x: Value) -> Result<Value> {
    over.fold(b, x, |ty| Reduction::by(ScalarOp::Mul, Literal::from_int(ty, 1)), |_, x, _| x)
}

/// `x` in a type that has roots and logarithms.
fn as_real(b: &mut Builder, x: Value) -> Result<Value> {
    if b.element(x).is_float() { Ok(x) } else { b.cast(x, ElementType::F64) }
}

pub fn l2_norm(b: &mut Builder, over: &Over, x: Value) -> Result<Value> {
    let x = as_real(b, x)?;
    let sum = over.sum(b, x, square)?;
    b.elementwise([sum], |e, [sum]| e.sqrt(sum))
}

fn log_sum(b: &mut Builder, over: &Over, x: Value) -> Result<Value> {
    let x = as_real(b, x)?;
    let sum = over.sum(b, x, |_, x| x)?;
    b.elementwise([sum], |e, [sum]| e.log(sum))
}

/// Shifted by the maximum where that is finite, so that nothing overflows.
fn log_sum_exp(b: &mut Builder, over: &Over, x: Value) -> Result<Value> {
    let x = as_real(b, x)?;
    let max = over.max(b, x)?;
    let shift =
        b.elementwise([max], |e, [m]| formula!(e, select(lt(abs(m), { f64::INFINITY }), m, 0.0)))?;
    let sum = over.fold(b, x, Reduction::sum, |e, x, outer| {
        let shift = e.load(shift, outer);
        formula!(e, exp(sub(x, shift)))
    })?;
    b.elementwise([sum, shift], |e, [sum, shift]| formula!(e, add(log(sum), shift)))
}
