//! Stores operands in the form that kernels read fastest: packed in panels, padded, or transposed.
//!
//! Each new form is an ordinary map. One of a constant is later evaluated when compiling.

use eyrie_graph::size::axes;
use eyrie_graph::{
    Body, BodyBuilder, Contraction, ElementType, Function, Guard, Load, Node, Scalar, Size,
    Structured,
};

use crate::Tuning;
use crate::compressed::keep_compressed;
use crate::copies::{Presence, placed, push_guarded, replacing, store, stored_elements, used_axes};
use crate::grain::align_operands;
use crate::layout::LONG;
use crate::narrow::exact_type;
use crate::rewrite::{Rewriter, rewrite};
use crate::views::{Through, as_view};

/// With fewer rows than this, packing a variable operand costs more than it saves.
const FEWEST_ROWS: i64 = 4;

pub fn prepare_operands(function: &mut Function, tuning: &Tuning) {
    rewrite(function, Through::Views, |rewriter, mut op| {
        let is_constant = |right| rewriter.reads_only_constants(&op.body.extract(&[right]));
        match Contraction::of(&op).filter(|it| is_worth_packing(rewriter, &op, it)) {
            Some(contraction) if tuning.stages_operands && !is_constant(contraction.right) => {
                op.body = computing(rewriter, &op.body, op.body.before_casts(contraction.right));
            }
            Some(contraction) => {
                if !tuning.stages_operands {
                    op.body.nodes[contraction.left].0 =
                        Node::Load(stream(rewriter, &op, contraction.left));
                }
                let columns = &op.parallel[op.parallel.len() - 1];
                let width = (tuning.panel_width)(op.body.ty(contraction.right), columns);
                if let Some(compressed) = keep_compressed(rewriter, &op, &contraction, width) {
                    return rewriter.structured(compressed);
                }
                // Narrow weights stay narrow in memory, and are widened as they are loaded.
                let stored = op.body.before_casts(contraction.right);
                let rows = contraction.row_count(&op.parallel).lower_bound();
                let narrow = tuning.widens_cheaply.then(|| exact_type(rewriter, &op, stored, rows));
                let ty = narrow.flatten().unwrap_or(op.body.ty(stored));
                let packed = pack(rewriter, &op, stored, ty, width);
                op.body = reading(rewriter, &op.body, stored, packed);
            }
            None if as_view(&op).is_none() => {
                for (scalar, load) in align_operands(rewriter, &op) {
                    op.body.nodes[scalar].0 = Node::Load(load);
                }
            }
            None => {}
        }
        op.body = op.body.pruned(&op.body.results);
        rewriter.structured(op)
    });
}

pub fn is_worth_packing(rewriter: &Rewriter, op: &Structured, contraction: &Contraction) -> bool {
    let right = op.body.extract(&[contraction.right]);
    let constant = rewriter.reads_only_constants(&right);
    // A sliding window would be stored once for each place it slides to.
    let stored = stored_elements(rewriter, &right);
    let packed = op.points() / contraction.row_count(&op.parallel).estimate().max(1);
    let rows = contraction.row_count(&op.parallel).estimate();
    let has_fma = op.body.ty(contraction.right).bits() >= 32;
    has_fma
        && !right.can_fail()
        && (constant || rows >= FEWEST_ROWS)
        && packed / rows.max(2) <= stored
}

/// `body`, with `scalar` read by `load` and cast back to its own type. `load` uses no scalar.
fn reading(rewriter: &Rewriter, body: &Body, scalar: Scalar, load: Load) -> Body {
    replacing(rewriter, body, scalar, |e| {
        let stored = e.load(load.tensor, &load.index);
        e.cast(stored, body.ty(scalar))
    })
}

/// `body`, with `scalar` computed where it is if it is loaded from a cheap map that would otherwise
/// be a pass of its own, as scaling a cache of keys is.
fn computing(rewriter: &Rewriter, body: &Body, scalar: Scalar) -> Body {
    let own = through_cheap_map(rewriter, body.extract(&[scalar]));
    let is_reduced = |load: &Load| {
        let producer = rewriter.producer(load.tensor).and_then(|op| op.as_structured());
        producer.is_some_and(|op| op.reduction.is_some())
    };
    if own.loads().any(is_reduced) {
        return body.clone();
    }
    replacing(rewriter, body, scalar, |e| e.inline(&own, &[], &mut BodyBuilder::push)[0])
}

/// Stores `scalar` as `[batch.., panel, reduced.., width]` of `stored`, and returns the load that
/// reads it.
fn pack(
    rewriter: &mut Rewriter,
    op: &Structured,
    scalar: Scalar,
    stored: ElementType,
    width: usize,
) -> Load {
    let (extents, columns) = (op.extents(), op.parallel.len() - 1);
    let (order, old) = (used_axes(op, scalar), axes(&extents));
    let in_panels = |axis: usize, whole: &[Size], panels: Size| match axis == columns {
        true => panels,
        false => whole[axis].clone(),
    };
    let shape = order.iter().map(|&axis| in_panels(axis, &extents, extents[axis].ceil_div(width)));
    let shape: Vec<_> = shape.chain([width.into()]).collect();
    let body = through_cheap_map(rewriter, op.body.extract(&[scalar]));
    let presence = Presence::of(rewriter, &extents, &op.body.extract(&[scalar]), &order);
    let tensor = rewriter.map(&presence.shape(shape), |e, index| {
        let index = presence.rest(index);
        let mut position = placed(&order, index, extents.len());
        position[columns] = &position[columns] * width + &index[order.len()];
        let inside = [&extents[columns] - 1 - &position[columns]];
        let element =
            e.inline(&body, &position, &mut |e, node, ty| push_guarded(e, node, ty, &inside));
        e.cast(element[0], stored)
    });
    let index = order.iter().map(|&axis| in_panels(axis, &old, old[axis].floor_div(width)));
    let index = index.chain([old[columns].modulo(width)]).collect();
    Load { tensor, index: presence.index(index), guard: None }
}

/// `body`; or if that only loads what a cheap map computes, such as scaled keys, the map's body.
fn through_cheap_map(rewriter: &Rewriter, body: Body) -> Body {
    const MOST_INSTRUCTIONS: usize = 2;
    let is_free = |tensor| rewriter.producer(tensor).is_some_and(|op| op.source.pin().is_none());
    let load =
        body.load(body.results[0]).filter(|load| load.guard.is_none() && is_free(load.tensor));
    let is_cheap =
        |map: &&Body| map.cost() <= MOST_INSTRUCTIONS && !body.sizes().any(Size::uses_data);
    let Some((load, map)) =
        load.and_then(|load| Some((load, rewriter.map_of(load.tensor).filter(is_cheap)?)))
    else {
        return body;
    };
    let mut e = BodyBuilder::new(rewriter.values);
    let results = e.inline(map, &load.index, &mut BodyBuilder::push);
    e.finish(&results)
}

/// A load for the left factor that runs through memory along the innermost axis, with no test for
/// padding on the way.
fn stream(rewriter: &mut Rewriter, op: &Structured, left: Scalar) -> Load {
    let (extents, order) = (op.extents(), used_axes(op, left));
    let inner = extents.len() - 1;
    let stride = |rewriter: &Rewriter, load: &Load| load.offset(rewriter.values).stride(inner);
    let is_direct = |load: &&Load| {
        stride(rewriter, load).is_some()
            && !load.index.iter().chain(load.conditions()).any(Size::uses_data)
    };
    let Some(mut load) = op.body.load(left).filter(is_direct).cloned() else {
        return store(rewriter, op, left, &order);
    };
    let is_long = extents[inner].estimate() >= LONG;
    if is_long && stride(rewriter, &load) != Some(Size::ONE) {
        load = transpose(rewriter, load, inner);
    }
    let Some(Guard { conditions, fill }) = &load.guard else { return load };
    let fill = op.body.extract(&[*fill]);
    let is_safe = fill.loads().all(|load| load.is_in_bounds(rewriter.values)) && !fill.can_fail();
    if fill.sizes().any(Size::varies) || !is_safe {
        return store(rewriter, op, left, &order);
    }
    let is_zero = fill.is_zero(fill.results[0]);
    // A tile can read a run of zeros in place of padding that covers the run whole.
    let covers_runs = is_long && !conditions.iter().any(|condition| condition.uses_axis(inner));
    if covers_runs && is_zero && stride(rewriter, &load) == Some(Size::ONE) {
        return load;
    }
    store_padding(rewriter, &load, &fill, &extents)
        .unwrap_or_else(|| store(rewriter, op, left, &order))
}

/// `load`, from a copy of its tensor in which the dimensions that `axis` moves along come last.
fn transpose(rewriter: &mut Rewriter, load: Load, axis: usize) -> Load {
    let mut order = Vec::from_iter(0..load.index.len());
    order.sort_by_key(|&dimension| load.index[dimension].uses_axis(axis));
    if order.is_sorted() {
        return load;
    }
    let pick =
        |all: &[Size]| order.iter().map(|&dimension| all[dimension].clone()).collect::<Vec<_>>();
    let shape = pick(&rewriter.values[load.tensor].shape);
    let tensor =
        rewriter.map(&shape, |e, index| e.load(load.tensor, &placed(&order, index, order.len())));
    Load { tensor, index: pick(&load.index), guard: load.guard }
}

/// Stores the box of elements that `load` covers, padding included, if its guard cuts only
/// along the tensor's own axes.
fn store_padding(
    rewriter: &mut Rewriter,
    load: &Load,
    fill: &Body,
    extents: &[Size],
) -> Option<Load> {
    let (first, last): (Vec<_>, Vec<_>) = extents.iter().map(|e| (Size::ZERO, e - 1)).unzip();
    let rises = |index: &Size| {
        (0..extents.len())
            .all(|axis| index.stride(axis).is_some_and(|s| !s.varies() && s.is_nonnegative()))
    };
    let starts: Vec<_> = load.index.iter().map(|index| index.at(&first)).collect();
    let lengths =
        load.index.iter().zip(&starts).map(|(i, start)| (i.at(&last) - start + 1).at_least(0));
    let shape: Vec<_> = lengths.collect();
    let position: Vec<_> = axes(&shape).iter().zip(&starts).map(|(at, start)| at + start).collect();
    let moved = |condition: &Size| {
        let pairs = load
            .index
            .iter()
            .zip(&position)
            .flat_map(|(old, new)| [(-old, -new), (old.clone(), new.clone())]);
        pairs
            .map(|(old, new)| (condition - old, new))
            .find(|(rest, _)| !rest.varies())
            .map(|(rest, new)| rest + new)
    };
    let mut conditions = load.conditions().iter().map(moved).collect::<Option<Vec<_>>>()?;
    if !load.index.iter().all(rises) {
        return None;
    }
    // The box has corners that the operation never reads, which its guard need not cover.
    let bounds = position.iter().zip(&rewriter.values[load.tensor].shape);
    conditions.extend(bounds.flat_map(|(at, size)| [at.clone(), size - 1 - at]));
    let tensor = rewriter.map(&shape, |e, _| {
        let fill = e.inline(fill, &[], &mut BodyBuilder::push)[0];
        e.load_if(load.tensor, &position, conditions, fill)
    });
    let index = load.index.iter().zip(&starts).map(|(index, start)| index - start).collect();
    Some(Load { tensor, index, guard: None })
}
