//! Reductions over axes and over windows, and the other operations that apply a region.

use eyrie_mlir_text::Block;

use super::accumulate::{Reducer, is_short};
use super::axes::{axes, common_shape, from_end, others, pick, place};
use super::combiner::Combiner;
use super::window::{Slide, Window, counts, load_tap};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("stablehlo.reduce", Custom(parse_reduce), reduce),
    Entry::general("stablehlo.reduce_window", PLAIN, |n| {
        let first = n.array(0)?;
        reduce_window(n, n.operand_count(), n.region(0)?, &Window::of_pool(n, n.rank(first))?)
    }),
    Entry::general("stablehlo.sort", PLAIN, |n| {
        let sorted = sort(n, n.operand_count(), n.region(0)?, n.get_or("dimension", -1)?)?;
        Ok(Item::all(sorted))
    }),
    Entry::tensor("stablehlo.map", PLAIN, map),
];

/// `(%x init: %y), … applies OP across dimensions = […] : types`; or without `applies`, and with
/// `reducer(%total: T, %new: T) … { … }` at the end.
fn parse_reduce(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.separated(|p| p.format(op, "( % init : % )"))?;
    let column = |k| op.operands.iter().skip(k).step_by(2).copied();
    op.operands = column(0).chain(column(1)).collect();
    let applied = p.eat("applies").then(|| Ok((p.at(), p.word()?))).transpose()?;
    p.format(op, "across dimensions = $dimensions <attrs> : <signature>")?;
    let Some((at, name)) = applied else {
        p.expect("reducer")?;
        let (mut totals, mut elements) = (Vec::new(), Vec::new());
        while p.eat("(") {
            totals.push(p.typed_argument()?);
            p.expect(",")?;
            elements.push(p.typed_argument()?);
            p.expect(")")?;
        }
        op.regions.push(p.region_with([totals, elements].concat())?);
        return Ok(());
    };
    let ty = p.type_of(op.operands[op.operands.len() - 1]);
    let [total, new, next] = [(); 3].map(|()| p.new_value(ty.clone()));
    let (operands, results) = (vec![total, new], vec![next]);
    let step = Operation { operands, results, result_types: vec![ty], ..Operation::new(name, at) };
    let end = Operation { operands: vec![next], ..Operation::new("stablehlo.return", at) };
    let block =
        Block { arguments: vec![total, new], operations: vec![step, end], label: "".into() };
    op.regions.push(Region { blocks: vec![block] });
    Ok(())
}

/// The inputs among the first `count` operands, their parts in the region's types, and how those
/// are reduced from the rest.
fn inputs(
    n: &mut Node,
    count: usize,
    region: &Region,
) -> Result<(Vec<Array>, Vec<Value>, Reducer)> {
    n.ensure(count.is_multiple_of(2), "each input must have one initial value")?;
    let reducer = Reducer::new(n, region, count / 2..count)?;
    Ok((n.arrays(0..count / 2)?, reducer.combiner.promote(n, 0..count / 2)?, reducer))
}

fn reduce(n: &mut Node) -> Result<Vec<Item>> {
    let (inputs, parts, reducer) = inputs(n, n.operand_count(), n.region(0)?)?;
    let shape = common_shape(n, &parts)?;
    let mut reduced = axes(n, "dimensions", shape.len())?;
    reduced.sort();
    let kept = others(shape.len(), &reduced);
    let (outer, inner, order) =
        (pick(&shape, &kept), pick(&shape, &reduced), [kept, reduced].concat());
    let totals = reducer.reduce(n.b, &outer, &inner, &|e, k, _, index, inner| {
        e.load(parts[k], &place(&order, &[index, inner].concat()))
    })?;
    Ok(Item::all(Array::regroup(&inputs, &totals)))
}

/// The first `count` operands are the inputs and their initial values.
pub fn reduce_window(
    n: &mut Node,
    count: usize,
    region: &Region,
    window: &Window,
) -> Result<Vec<Item>> {
    let (inputs, parts, reducer) = inputs(n, count, region)?;
    let shape = common_shape(n, &parts)?;
    let slides = window.slides(n.b, &shape)?;
    let running = match cumulative(&slides, &shape).filter(|_| !is_short(&window.taps)) {
        Some((axis, backwards)) => reducer.scan(n.b, &parts, axis, backwards)?,
        None => None,
    };
    let totals = match running {
        Some(totals) => totals,
        None => {
            reducer.reduce(n.b, &counts(&slides), &window.taps, &|e, k, init, index, taps| {
                load_tap(e, parts[k], &slides, [index, taps], init)
            })?
        }
    };
    Ok(Item::all(Array::regroup(&inputs, &totals)))
}

/// The axis on which each window holds an element and all before it, or else (`true`) all after.
fn cumulative(slides: &[Slide], shape: &[Size]) -> Option<(usize, bool)> {
    let mut moving = slides.iter().enumerate().filter(|(_, slide)| !slide.is_idle());
    let ((axis, slide), None) = (moving.next()?, moving.next()) else { return None };
    let (ends, rest) = ([&slide.padding.low, &slide.padding.high], &shape[axis] - 1);
    let backwards = ends == [&Size::ZERO, &rest];
    let fits = backwards || ends == [&rest, &Size::ZERO];
    (fits && slide.is_dense() && slide.taps == shape[axis]).then_some((axis, backwards))
}

/// The first `count` operands, sorted together. The sort is always stable.
pub fn sort(n: &mut Node, count: usize, region: &Region, axis: i64) -> Result<Vec<Array>> {
    let (inputs, less) = (n.arrays(0..count)?, Combiner::comparison(n, region)?);
    let parts = less.promote(n, 0..count)?;
    let (axis, parts) = (from_end(n, axis, n.b.rank(parts[0]))?, less.supply(n.b, &parts)?);
    let sorted = n.b.sort(&parts, axis, |e, first, second| less.apply(e, first, second)[0])?;
    Ok(Array::regroup(&inputs, &sorted))
}

fn map(n: &mut Node) -> Result<Array> {
    let (inputs, region) = (n.arrays(0..n.operand_count())?, n.region(0)?);
    let shape = common_shape(n, &Array::flatten(&inputs))?;
    n.map(&shape, |p, index| {
        let elements = Vec::from_iter(inputs.iter().map(|&input| p.read(input, index)));
        match <[Element; 1]>::try_from(p.run(region, &elements)?) {
            Ok([element]) => Ok(element),
            Err(_) => Err(p.error("the region must yield one value")),
        }
    })
}
