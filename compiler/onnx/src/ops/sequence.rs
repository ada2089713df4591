//! Sequences and optionals. A sequence becomes a list in the IR only once its length or a position
//! in it waits for run time.

use eyrie_graph::build::{Flag, Loop, Shapes, Stride, Trip};
use eyrie_graph::{Builder, ElementType, Relation, Result, Size, Value};

use super::control::{repeat_items, take};
use super::slice::split_into;
use super::{Operator, items, op};
use crate::item::Item;
use crate::node::Node;

const RANKED: &str = "the sequence's tensors have one rank, which the model states or implies";

/// A sequence of more parts than this is made by a loop.
const MOST_FIXED_PARTS: usize = 256;

pub const OPERATORS: &[Operator] = &[
    items("SequenceEmpty", "dtype", |_, n| {
        Ok(vec![Item::Sequence(n.element_type("dtype")?.unwrap_or(ElementType::F32), Vec::new())])
    }),
    items("SequenceConstruct", "", |b, n| {
        n.all()?.into_iter().try_fold(EMPTY, |all, x| push(b, &all, x)).map(|all| vec![all])
    }),
    items("SequenceInsert", "", insert),
    items("SequenceErase", "", erase),
    op("SequenceAt", "", |b, n| position(b, n, 1, 0).and_then(|at| get(b, n.item(0)?, &at)))
        .limited(RANKED),
    op("SequenceLength", "", |b, n| b.tensor_of(ElementType::I64, &[], &[length(b, n.item(0)?)?])),
    items("SequenceMap", "body", map).limited(RANKED),
    items("SplitToSequence", "axis keepdims", split),
    op("ConcatFromSequence", "axis new_axis", concat).limited(RANKED),
    items("Optional", "type", |_, n| Ok(vec![n.item(0).cloned().unwrap_or(Item::Nothing)])),
    op("OptionalHasElement", "", |b, n| n.item(0).unwrap_or(&Item::Nothing).flag(b)),
    items("OptionalGetElement", "", |b, n| Ok(vec![n.item(0)?.content(b)?])),
];

/// It takes the element type of the first tensor that is added.
const EMPTY: Item = Item::Sequence(ElementType::F32, Vec::new());

fn length(b: &Builder, sequence: &Item) -> Result<Size> {
    match sequence {
        Item::Sequence(_, tensors) => Ok(tensors.len().into()),
        Item::List(list) => Ok(b.list_length(list)),
        _ => Err(b.error("input 0 must be a sequence")),
    }
}

/// The position that an input names, among `extra` more than the sequence has: by default the last.
fn position(b: &mut Builder, n: &Node, input: usize, extra: usize) -> Result<Size> {
    let length = length(b, n.item(0)?)?;
    let stated = n.integer(b, input)?.unwrap_or_else(|| &length + extra - 1);
    let position = Flag::less(&stated, 0).select(&stated + &length, &stated);
    match position.as_const().zip(length.as_const()) {
        Some((at, length)) if !(0..length + extra as i64).contains(&at) => {
            Err(n.error(format!("a sequence of {length} has no position {stated}")))
        }
        _ => Ok(position),
    }
}

fn get(b: &mut Builder, sequence: &Item, position: &Size) -> Result<Value> {
    match (sequence, position.as_usize()) {
        (Item::Sequence(_, tensors), Some(position)) => Ok(tensors[position]),
        _ => sequence.list(b).and_then(|list| b.list_get(&list, position)),
    }
}

fn push(b: &mut Builder, sequence: &Item, x: Value) -> Result<Item> {
    match sequence {
        Item::Sequence(element, tensors) if tensors.is_empty() || *element == b.element(x) => {
            Ok(Item::Sequence(b.element(x), [tensors, &[x][..]].concat()))
        }
        _ => sequence.list(b).and_then(|list| b.list_push(&list, x)).map(Item::List),
    }
}

fn insert(b: &mut Builder, n: &Node) -> Result<Vec<Item>> {
    let (sequence, x) = (n.item(0)?, n.input(1)?);
    if n.optional(2)?.is_none() {
        return Ok(vec![push(b, sequence, x)?]);
    }
    let position = position(b, n, 2, 1)?;
    if let (Item::Sequence(..), Some(position)) = (sequence, position.as_usize())
        && let Item::Sequence(element, mut tensors) = push(b, sequence, x)?
    {
        tensors[position..].rotate_right(1);
        return Ok(vec![Item::Sequence(element, tensors)]);
    }
    let list = match sequence {
        Item::Sequence(_, tensors) if tensors.is_empty() => b.list_of(b.element(x), &[])?,
        _ => sequence.list(b)?,
    };
    Ok(vec![Item::List(b.list_insert(&list, &position, x)?)])
}

fn erase(b: &mut Builder, n: &Node) -> Result<Vec<Item>> {
    let (mut sequence, position) = (n.item(0)?.clone(), position(b, n, 1, 0)?);
    if let (Item::Sequence(_, tensors), Some(position)) = (&mut sequence, position.as_usize()) {
        tensors.remove(position);
        return Ok(vec![sequence]);
    }
    let list = sequence.list(b)?;
    Ok(vec![Item::List(b.list_remove(&list, &position)?)])
}

fn map(b: &mut Builder, n: &Node) -> Result<Vec<Item>> {
    let (body, mut count) = (n.graph("body")?, length(b, n.item(0)?)?);
    let inputs = (0..n.inputs.len()).map(|input| n.item(input)).collect::<Result<Vec<_>>>()?;
    for input in inputs.iter().filter(|input| !matches!(input, Item::Tensor(_))) {
        count = b.equate(&count, &length(b, input)?, "the sequences must be equally long")?;
    }
    let step = |b: &mut Builder, position: &Size, outputs: Vec<Item>| {
        let arguments = inputs.iter().map(|&input| match input {
            Item::Tensor(_) => Ok(input.clone()),
            _ => get(b, input, position).map(Item::Tensor),
        });
        let arguments = arguments.collect::<Result<_>>()?;
        let results = n.inline_copy(b, body, position.as_usize().unwrap_or(0), arguments)?;
        outputs.iter().zip(&results).map(|(output, x)| push(b, output, n.as_tensor(x)?)).collect()
    };
    let declared = |output: &crate::proto::ValueInfo| {
        let code = output.r#type.as_ref()?.tensor_type.as_ref()?.elem_type;
        Some(Item::Sequence(crate::tensor::element_type(code.into()).ok()?, Vec::new()))
    };
    let empty = Vec::from_iter(body.output.iter().map(|output| declared(output).unwrap_or(EMPTY)));
    for_each(b, count, empty, step)
}

/// What `step` makes of `initial` for each position below `count`: unrolled, if those are few.
fn for_each(
    b: &mut Builder,
    count: Size,
    initial: Vec<Item>,
    mut step: impl FnMut(&mut Builder, &Size, Vec<Item>) -> Result<Vec<Item>>,
) -> Result<Vec<Item>> {
    if let Some(count) = count.as_usize().filter(|&count| count <= MOST_FIXED_PARTS) {
        return (0..count).try_fold(initial, |items, position| step(b, &position.into(), items));
    }
    let start = Loop { limit: Some(count), ..Loop::default() };
    let body = |b: &mut Builder, trip: &Size, items| Ok((step(b, trip, items)?, Trip::default()));
    Ok(repeat_items(b, start, &initial, body)?.0)
}

fn split(b: &mut Builder, n: &Node) -> Result<Vec<Item>> {
    let (x, split) = (n.input(0)?, n.optional(1)?);
    let axis = n.axis(0, b.rank(x))?;
    if let Some(lengths) = split.filter(|&lengths| b.rank(lengths) > 0) {
        return split_by_lengths(b, n, axis, lengths);
    }
    let (size, length) = (b.shape(x).swap_remove(axis), n.integer(b, 1)?.unwrap_or(Size::ONE));
    b.check(&Size::ONE, Relation::AtMost, &length, "a part cannot be empty")?;
    let length = length.at_least(1);
    let empty = vec![Item::Sequence(b.element(x), Vec::new())];
    for_each(b, size.ceil_div(&length), empty, |b, position, parts| {
        let start = &length * position;
        let part = match length == 1 {
            true if split.is_none() && !n.flag("keepdims", true) => take(b, x, axis, start)?,
            true => b.slice_axis(x, axis, Stride::run(start, 1))?,
            false => b.slice_axis(
                x,
                axis,
                Stride::run(&start, length.at_most(&size - &start).at_least(0)),
            )?,
        };
        Ok(vec![push(b, &parts[0], part)?])
    })
}

fn split_by_lengths(b: &mut Builder, n: &Node, axis: usize, lengths: Value) -> Result<Vec<Item>> {
    const UNEVEN: &str = "the parts must add up to the whole";
    let (x, [count]) = (n.input(0)?, n.shape(b, lengths)?);
    let (size, element) = (b.shape(x).swap_remove(axis), b.element(x));
    if count.as_usize().is_some_and(|count| count <= MOST_FIXED_PARTS) {
        let lengths = b.extents(lengths)?;
        return Ok(vec![Item::Sequence(element, split_into(b, x, axis, &lengths)?)]);
    }
    let offset = |b: &mut Builder, at| b.tensor_of(ElementType::I64, &[], &[at]).map(Item::Tensor);
    let initial = vec![Item::Sequence(element, Vec::new()), offset(b, Size::ZERO)?];
    let mut state = for_each(b, count, initial, |b, position, state| {
        let length = take(b, lengths, 0, position).and_then(|x| b.extents(x))?.remove(0);
        let start = b.extents(n.as_tensor(&state[1])?)?.remove(0);
        b.check(&(&start + &length), Relation::AtMost, &size, UNEVEN)?;
        let part = b.slice_axis(x, axis, Stride::run(&start, &length))?;
        Ok(vec![push(b, &state[0], part)?, offset(b, start + length)?])
    })?;
    let end = b.extents(n.as_tensor(&state.remove(1))?)?.remove(0);
    b.check(&end, Relation::Equal, &size, UNEVEN)?;
    Ok(state)
}

fn concat(b: &mut Builder, n: &Node) -> Result<Value> {
    let (axis, is_new) = (n.required("axis")?, n.flag("new_axis", false));
    let axis = |rank: usize| n.axis_of(axis, rank + usize::from(is_new));
    match n.item(0)? {
        Item::Sequence(_, parts) if !parts.is_empty() => {
            let axis = axis(b.rank(parts[0]))?;
            if is_new { stack(b, parts, axis) } else { b.concat(parts, axis) }
        }
        sequence => {
            let list = sequence.list(b)?;
            // A list of no known rank is refused when its first tensor is read.
            let axis =
                if let Shapes::Ranked(sizes) = &list.shapes { axis(sizes.len())? } else { 0 };
            b.list_concat(&list, axis, is_new)
        }
    }
}

/// `parts`, one after another along a new `axis`.
pub fn stack(b: &mut Builder, parts: &[Value], axis: usize) -> Result<Value> {
    let parts = parts.iter().map(|&part| {
        let mut shape = b.shape(part);
        shape.insert(axis.min(shape.len()), Size::ONE);
        b.reshape(part, &shape)
    });
    let parts = parts.collect::<Result<Vec<_>>>()?;
    b.concat(&parts, axis)
}
