//! Reductions over axes and over windows, and the other operations that apply a region.

use eyrie_graph::formula;
use eyrie_graph::size::linearize;
use eyrie_mlir_text::Block;

use super::accumulate::{Reducer, is_short};
use super::axes::{axes, common_shape, from_end, others, pick, place};
use super::combiner::Combiner;
use super::window::{Slide, Window, load_padded};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::general("stablehlo.reduce", Custom(parse_reduce), reduce),
    Entry::general("stablehlo.reduce_window", PLAIN, |n| {
        let first = n.array(0)?;
        reduce_window(n, n.operand_count(), n.region(0)?, &Window::of_pool(n, n.rank(first))?)
    }),
    Entry::tensor("stablehlo.select_and_scatter", PLAIN, select_and_scatter),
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

fn counts(slides: &[Slide]) -> Vec<Size> {
    slides.iter().map(|slide| slide.count.clone()).collect()
}

fn load_tap(
    e: &mut BodyBuilder,
    tensor: Value,
    slides: &[Slide],
    [index, taps]: [&[Size]; 2],
    fill: Scalar,
) -> Scalar {
    let axes = slides.iter().zip(index).zip(taps);
    let (paddings, position): (Vec<_>, Vec<_>) =
        axes.map(|((slide, at), tap)| (slide.padding.clone(), slide.reach(at, tap))).unzip();
    load_padded(e, tensor, &paddings, &position, fill)
}

/// Finds the offset of the element that each window selects, and scatters the source there.
/// Leading axes on which the window stays still are a batch.
fn select_and_scatter(n: &mut Node) -> Result<Array> {
    let (x, source, init) = (n.array(0)?, n.array(1)?, n.array(2)?);
    let (select, add) = (Combiner::comparison(n, n.region(0)?)?, Combiner::of(n, n.region(1)?)?);
    let (shape, window) = (n.shape(x), Window::of_pool(n, n.rank(x))?);
    let slides = window.slides(n.b, &shape)?;
    let positions = counts(&slides);
    n.b.equate_all(
        &n.shape(source),
        &positions,
        "the source must have an element for each window",
    )?;
    let batch = slides.iter().take_while(|slide| slide.is_idle()).count();
    let parts = select.promote(n, 0..1)?;
    let parts = select.supply(n.b, &parts)?;
    let offsets = selected(n.b, &parts, &select, &slides, batch)?;

    let [outer, height, count] =
        [&shape[..batch], &shape[batch..], &positions[batch..]].map(Size::product);
    let rows = n.b.reshape(offsets, &[outer.clone(), count.clone()])?;
    let (mut bases, mut updates) = (add.promote(n, 2..3)?, add.promote(n, 1..2)?);
    for (base, update) in bases.iter_mut().zip(&mut updates) {
        n.ensure(n.b.rank(*base) == 0, "the initial value must be a scalar")?;
        *base = n.b.broadcast(*base, &[outer.clone(), height.clone(), Size::ONE])?;
        *update = n.b.reshape(*update, &[outer.clone(), count.clone(), Size::ONE])?;
    }
    let (bases, updates) = (add.supply(n.b, &bases)?, add.supply(n.b, &updates)?);
    let totals = n.b.scatter(&bases, rows, &updates, |e, old, new| add.apply(e, old, new))?;
    Array::regroup(&[init], &totals)[0].try_map(|part| n.b.reshape(part, &shape))
}

/// For each window, the offset past the `batch` axes of what it selects; -1 if it holds only padding.
fn selected(
    b: &mut Builder,
    parts: &[Value],
    select: &Combiner,
    slides: &[Slide],
    batch: usize,
) -> Result<Value> {
    let shape = b.shape(parts[0]);
    let mut init = vec![Literal::from_int(ElementType::I64, -1)];
    init.extend(parts.iter().map(|&part| Literal::zero(b.element(part))));
    let combiner = b.binary_body(&Vec::from_iter(init.iter().map(|x| x.ty())), |e, best, new| {
        let (wins, at, next) = (select.apply(e, &best[1..], &new[1..])[0], best[0], new[0]);
        let stays = formula!(e, or(lt(next, 0.0), and(le(0.0, at), wins)));
        best.iter().zip(new).map(|(&best, &new)| e.select(stays, best, new)).collect()
    });
    let taps = Vec::from_iter(slides.iter().map(|slide| slide.taps.clone()));
    let reduction = Reduction { init, combiner, reorder: false };
    let best = b.structured(&counts(slides), &taps, Some(reduction), |e, index, taps| {
        let mut offset = Vec::new();
        let mut inside = e.literal(Literal::from_int(ElementType::Bool, 1));
        for (axis, slide) in slides.iter().enumerate().skip(batch) {
            let at = slide.reach(&index[axis], &taps[axis]) - &slide.padding.low;
            if !at.is_below(&shape[axis]) {
                let (at, size) = (e.index(&at), e.index(&shape[axis]));
                inside = formula!(e, and(inside, and(le(0.0, at), lt(at, size))));
            }
            offset.push(at);
        }
        let offset = e.index(linearize(&offset, &shape[batch..]));
        let mut tuple = vec![formula!(e, select(inside, offset, { -1.0 }))];
        for &part in parts {
            let zero = e.literal(Literal::zero(e.values()[part].element));
            tuple.push(load_tap(e, part, slides, [index, taps], zero));
        }
        tuple
    })?;
    Ok(best[0])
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
