//! Branches and loops. A branch that is settled when compiling leaves no trace.

use eyrie_graph::build::{Loop, Stride, Trip};
use eyrie_graph::{Builder, ElementType, Result, Size, Value};

use super::scan::{SCAN_ATTRIBUTES, scan};
use super::{Operator, items, multi};
use crate::fork::{is_unlike, rule_out};
use crate::item::{Item, Junction};
use crate::node::Node;
use crate::{proto, signature};

pub const OPERATORS: &[Operator] = &[
    items("If", "then_branch else_branch", branch).limited("ranks that differ by branch must agree again by the end of the model, function or loop body"),
    items("Loop", "body", repeat).limited("a carried value keeps its rank"),
    multi("Scan", SCAN_ATTRIBUTES, scan),
];

/// The slice of `x` at `position` along `axis`, without that axis.
pub fn take(b: &mut Builder, x: Value, axis: usize, position: impl Into<Size>) -> Result<Value> {
    let (position, mut shape) = (position.into(), b.shape(x));
    if position.as_const().is_some() {
        let slice = b.slice_axis(x, axis, Stride::run(position, 1))?;
        shape.remove(axis);
        return b.reshape(slice, &shape);
    }
    shape.remove(axis);
    b.rearrange(x, &shape, |index| [&index[..axis], &[position], &index[axis..]].concat())
}

/// What a loop stacked, with its first axis moved to `axis`, and turned round if `backward`.
pub fn place_steps(b: &mut Builder, x: Value, axis: usize, backward: bool) -> Result<Value> {
    let count = b.shape(x).swap_remove(0);
    let reversed = Stride { start: &count - 1, step: (-1).into(), count };
    let x = if backward { b.slice_axis(x, 0, reversed)? } else { x };
    let mut order = Vec::from_iter(0..b.rank(x));
    order[..=axis].rotate_left(1);
    b.transpose(x, &order)
}

/// [`Builder::repeat`] for items. `body` returns those for the next trip, and how its trip ends.
pub fn repeat_items(
    b: &mut Builder,
    start: Loop,
    initial: &[Item],
    mut body: impl FnMut(&mut Builder, &Size, Vec<Item>) -> Result<(Vec<Item>, Trip)>,
) -> Result<(Vec<Item>, Vec<Value>)> {
    Junction::settle(b, |b, junction| {
        let initial = junction.flatten(b, initial)?;
        let start = Loop { initial, growing: junction.growing(), ..start.clone() };
        b.repeat(&start, |b, trip, carried| {
            let carried = junction.assemble(b, &mut carried.iter().copied())?;
            let (carried, end) = body(b, trip, carried)?;
            Ok(Trip { carried: junction.flatten(b, &carried)?, ..end })
        })
    })
}

fn branch(b: &mut Builder, n: &Node) -> Result<Vec<Item>> {
    let (yes, no) = (n.graph("then_branch")?, n.graph("else_branch")?);
    let arm = |b: &mut Builder, holds| n.inline(b, if holds { yes } else { no }, Vec::new());
    let condition = b.condition(n.input(0)?)?;
    if let Some(holds) = b.settled(&condition) {
        return arm(b, holds);
    }
    let mut dead_end = None;
    let outcome = Junction::settle(b, |b, junction| {
        b.branch(&condition, |b, holds| {
            let items =
                arm(b, holds).inspect_err(|error| dead_end = Some((holds, error.clone())))?;
            junction.flatten(b, &items)
        })
    });
    // A model may guard what is impossible at these sizes by a branch that it never takes.
    let Some((dead, cause)) = dead_end.filter(|(_, cause)| !is_unlike(cause)) else {
        return Ok(outcome?.0);
    };
    rule_out(b, &condition, dead, &cause)?;
    arm(b, !dead)
}

fn repeat(b: &mut Builder, n: &Node) -> Result<Vec<Item>> {
    let body = n.graph("body")?;
    let initial = (2..n.inputs.len()).map(|k| n.item(k).cloned()).collect::<Result<Vec<_>>>()?;
    let count = initial.len();
    n.ensure(body.output.len() > count, "the body must yield a condition and every carried value")?;
    let condition = n.optional(1)?.map(|condition| b.condition(condition)).transpose()?;
    // Without a condition to start from, the body's is ignored.
    let can_stop = condition.is_some();
    let start = Loop { limit: n.integer(b, 0)?, condition, ..Loop::default() };
    let (carried, stacked) = repeat_items(b, start, &initial, |b, trip, carried| {
        let counter = scalar_input(b, body.input.first(), ElementType::I64, trip.clone())?;
        let running = scalar_input(b, body.input.get(1), ElementType::Bool, Size::ONE)?;
        let outputs = n.inline(b, body, [vec![counter, running], carried].concat())?;
        let (carried, stacked) = outputs[1..].split_at(count);
        let stacked = stacked.iter().map(|item| n.as_tensor(item)).collect::<Result<_>>()?;
        let condition = can_stop.then(|| b.condition(n.as_tensor(&outputs[0])?)).transpose()?;
        Ok((carried.to_vec(), Trip { stacked, condition, ..Trip::default() }))
    })?;
    // An optional may go in where the body's own type for it is not optional.
    let as_declared = |(item, output): (Item, &proto::ValueInfo)| match &output.r#type {
        Some(ty) if ty.tensor_type.is_some() || ty.sequence_type.is_some() => item.content(b),
        _ => Ok(item),
    };
    let carried = carried.into_iter().zip(&body.output[1..]).map(as_declared);
    carried.chain(stacked.into_iter().map(|x| Ok(Item::Tensor(x)))).collect()
}

/// One number for an input of a body, which may declare it as a vector.
fn scalar_input(
    b: &mut Builder,
    declared: Option<&proto::ValueInfo>,
    ty: ElementType,
    number: Size,
) -> Result<Item> {
    let rank = declared.and_then(signature::dimensions).map_or(0, |(_, dims)| dims.len());
    b.tensor_of(ty, &vec![1; rank], &[number]).map(Item::Tensor)
}
