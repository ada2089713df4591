//! Random scans, sorts and scatters.

use eyrie_graph::ElementType::{Bool, I64};
use eyrie_graph::build::accumulator;
use eyrie_graph::{Reduction, Result, ScalarOp, Size, Value, formula};

use super::case::Case;
use super::data::Data;
use super::movement::any_axis;

pub fn scan(case: &mut Case, x: Value) -> Result<Value> {
    let (x, _, axis) = any_axis(case, x)?;
    if case.one_in(3) {
        let greatest = Reduction::max(case.builder.element(x));
        return Ok(case.builder.scan(&[x], axis, greatest)?[0]);
    }
    let x = case.summable(x)?;
    let ty = accumulator(case.builder.element(x));
    let x = case.builder.cast(x, ty)?;
    if case.one_in(2) {
        return Ok(case.builder.scan(&[x], axis, Reduction::sum(ty))?[0]);
    }
    // Two values that feed each other, in order.
    let y = case.operand(ty, &case.builder.shape(x), Data::Small);
    let combiner = case
        .builder
        .binary_body(&[ty; 2], |e, old, new| vec![e.sub(new[0], old[1]), e.max(old[0], new[1])]);
    let init = Vec::from([(); 2].map(|()| Data::Small.element(&mut case.random, ty)));
    let results = case.builder.scan(&[x, y], axis, Reduction { init, combiner, reorder: false })?;
    Ok(case.pick(&results))
}

/// Sorts `x` without its NaNs, and another tensor along with it, which shows how ties fall.
pub fn sort(case: &mut Case, x: Value) -> Result<Value> {
    let (x, shape, axis) = any_axis(case, x)?;
    let keys = case.builder.elementwise([x], |e, [x]| formula!(e, select(eq(x, x), x, 1.0)))?;
    let (ty, descends) = (case.any_type(), case.one_in(2));
    let operands = [keys, case.operand(ty, &shape, Data::Wild)];
    let operands = &operands[..case.random.usize(1..=2)];
    let sorted = case.builder.sort(operands, axis, |e, a, b| match descends {
        true => e.lt(b[0], a[0]),
        false => e.lt(a[0], b[0]),
    })?;
    Ok(sorted[sorted.len() - 1])
}

/// Updates rows of `x`: some of them several times, and some that it does not have.
pub fn scatter(case: &mut Case, x: Value) -> Result<Value> {
    let (x, shape, axis) = any_axis(case, x)?;
    let (batch, width) = (Size::product(&shape[..axis]), Size::product(&shape[axis + 1..]));
    let base = case.builder.reshape(x, &[batch.clone(), shape[axis].clone(), width.clone()])?;
    let (ty, count) = (case.builder.element(x), case.size(0..=33));
    let reach = Data::Uniform(case.largest(&shape[axis]) as f64 + 1.5);
    let rows = case.operand(I64, &[batch.clone(), count.clone()], reach);
    let data = case.any_data();
    let updates = case.operand(ty, &[batch, count, width], data);
    let op = case.pick(&[None, Some(ScalarOp::Max), Some(ScalarOp::Add), Some(ScalarOp::Sub)]);
    let op = op.filter(|&op| ty != Bool || op == ScalarOp::Max);
    let results = case.builder.scatter(&[base], rows, &[updates], |e, old, new| {
        vec![op.map_or(new[0], |op| e.apply(op, &[old[0], new[0]]))]
    })?;
    case.builder.reshape(results[0], &shape)
}
