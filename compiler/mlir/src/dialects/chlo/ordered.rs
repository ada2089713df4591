//! The operations that go along one axis in order: the greatest elements, and running results.

use eyrie_graph::build::{Loop, Trip};

use crate::formulas::bits::total_order_key;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("chlo.top_k", TOP_K, |n| top_k(n, &n.get::<usize>("k")?.into())),
    Entry::general("chlo.scan", Custom(parse_scan), scan),
];

const TOP_K: Syntax = Format("( % , k = $k ) <attrs> : <signature>");

/// The `k` greatest elements along operand 0's last axis, in total order, and their positions.
pub fn top_k(n: &mut Node, k: &Size) -> Result<Vec<Item>> {
    let x = n.real(0)?;
    let last = n.b.rank(x).checked_sub(1).ok_or_else(|| n.error("a scalar has no last axis"))?;
    let keys = n.b.elementwise([x], |e, [x]| {
        let key = if e.ty(x).is_float() { total_order_key(e, x) } else { x };
        let key = if e.ty(key).bits() < 32 { e.cast(key, ElementType::I32) } else { key };
        e.not(key)
    })?;
    let (positions, length) = (n.b.positions_of_least(keys, last, k)?, n.b.shape(x).remove(last));
    let found = n.b.structured(&n.b.shape(positions), &[], None, |e, index, _| {
        let position = e.load(positions, index);
        let source = [&index[..last], &[e.clamped_index(position, &length)]].concat();
        vec![e.load(x, &source), e.cast(position, ElementType::I32)]
    })?;
    Ok(Item::all(found))
}

/// `(%x) inits (%c) dimension = 0 attributes {…} { … } : types`
fn parse_scan(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "( %* ) <segment> inits ( %* ) <segment> dimension = $dimension")?;
    p.format(op, "[? attributes <attrs> ?] <region> : <signature>")
}

/// The body takes a slice of each input and then the carries; it gives outputs and then carries.
fn scan(n: &mut Node) -> Result<Vec<Item>> {
    let (axis, reverses): (usize, _) = (n.get("dimension")?, n.get_or("is_reverse", false)?);
    let count = n.get::<Vec<usize>>("operandSegmentSizes")?.first().copied().unwrap_or(0);
    let (inputs, carries) = (n.arrays(0..count)?, n.arrays(count..n.operand_count())?);
    let mut length = n.optional::<usize>("scan_dim_size")?.map(Size::from);
    for &input in &inputs {
        let own =
            n.shape(input).get(axis).cloned().ok_or_else(|| n.error("there is no such axis"))?;
        let message = "the inputs must have one length";
        length = Some(n.b.equate(length.as_ref().unwrap_or(&own), &own, message)?);
    }
    let length = length.ok_or_else(|| n.error("nothing gives the scan's length"))?;
    let turn = |step: &Size| if reverses { &length - 1 - step } else { step.clone() };
    let initial = Array::flatten(&carries);
    let start = Loop { limit: Some(length.clone()), initial, ..Loop::default() };
    let mut outputs = Vec::new();
    let values = n.conditionally(|Node { b, op, program, state }| {
        b.repeat(&start, |b, step, carried| {
            let n = &mut program.node(b, state, op);
            let mut arguments = Vec::new();
            for &input in &inputs {
                let mut shape = n.shape(input);
                shape.remove(axis);
                let source = |at: &[Size]| [&at[..axis], &[turn(step)], &at[axis..]].concat();
                arguments.push(input.try_map(|part| n.b.rearrange(part, &shape, source))?);
            }
            arguments.extend(Array::regroup(&carries, carried));
            let results = n.run(n.region(0)?, Item::all(arguments))?;
            outputs = results.iter().map(|item| n.array_of(item)).collect::<Result<_>>()?;
            let next = outputs.split_off(outputs.len().saturating_sub(carries.len()));
            let (carried, stacked) = (Array::flatten(&next), Array::flatten(&outputs));
            Ok(Trip { carried, stacked, condition: None })
        })
    })?;
    let (last, stacks) = values.split_at(start.initial.len());
    let mut results = Vec::new();
    for stack in Array::regroup(&outputs, stacks) {
        let mut shape = n.shape(stack);
        n.ensure(axis < shape.len(), "an output has too few axes")?;
        shape[..=axis].rotate_left(1);
        let source = |at: &[Size]| [&[turn(&at[axis])], &at[..axis], &at[axis + 1..]].concat();
        results.push(stack.try_map(|part| n.b.rearrange(part, &shape, source))?);
    }
    Ok(Item::all(results.into_iter().chain(Array::regroup(&carries, last))))
}
