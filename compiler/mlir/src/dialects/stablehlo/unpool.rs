//! `select_and_scatter`, the gradient of a pool.

use eyrie_graph::formula;
use eyrie_graph::size::linearize;

use super::combiner::Combiner;
use super::window::{Slide, Window, counts, load_tap};
use crate::prelude::*;

pub const ENTRIES: &[Entry] =
    &[Entry::tensor("stablehlo.select_and_scatter", PLAIN, select_and_scatter)];

/// Finds the offset of the element that each window selects, and scatters the source there.
/// Leading axes on which the window stays still are a batch.
fn select_and_scatter(n: &mut Node) -> Result<Array> {
    let (x, source, init) = (n.array(0)?, n.array(1)?, n.array(2)?);
    let (select, add) = (Combiner::comparison(n, n.region(0)?)?, Combiner::of(n, n.region(1)?)?);
    let (shape, window) = (n.shape(x), Window::of_pool(n, n.rank(x))?);
    let is_dilated = window.dilations.iter().chain(&window.base_dilations).any(|step| *step != 1);
    n.ensure(!is_dilated, "the window cannot be dilated")?;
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
    let (shape, positions) = (b.shape(parts[0]), counts(slides));
    let taps = Vec::from_iter(slides.iter().map(|slide| slide.taps.clone()));
    // The search keeps offsets from the window's corner, which are short and so fill vectors.
    let from_corner = |taps: &[Size]| linearize(&taps[batch..], &shape[batch..]);
    let fits = from_corner(&taps).upper_bound() <= i32::MAX.into();
    let mut init =
        vec![Literal::from_int(if fits { ElementType::I32 } else { ElementType::I64 }, -1)];
    let ty = init[0].ty();
    init.extend(parts.iter().map(|&part| Literal::zero(b.element(part))));
    let combiner = b.binary_body(&Vec::from_iter(init.iter().map(|x| x.ty())), |e, best, new| {
        let (wins, at, next) = (select.apply(e, &best[1..], &new[1..])[0], best[0], new[0]);
        let stays = formula!(e, or(lt(next, 0.0), and(le(0.0, at), wins)));
        best.iter().zip(new).map(|(&best, &new)| e.select(stays, best, new)).collect()
    });
    let reduction = Reduction { init, combiner, reorder: false };
    let best = b.structured(&positions, &taps, Some(reduction), |e, index, taps| {
        let mut inside = e.literal(Literal::from_int(ElementType::Bool, 1));
        for (axis, slide) in slides.iter().enumerate().skip(batch) {
            let at = slide.reach(&index[axis], &taps[axis]) - &slide.padding.low;
            if !at.is_below(&shape[axis]) {
                let (at, size) = (e.index(&at), e.index(&shape[axis]));
                inside = formula!(e, and(inside, and(le(0.0, at), lt(at, size))));
            }
        }
        let offset = e.index(from_corner(taps));
        let offset = e.cast(offset, ty);
        let mut tuple = vec![formula!(e, select(inside, offset, { -1.0 }))];
        for &part in parts {
            let zero = e.literal(Literal::zero(e.values()[part].element));
            tuple.push(load_tap(e, part, slides, [index, taps], zero));
        }
        tuple
    })?;
    b.map(&positions, |e, index| {
        let corner =
            slides.iter().zip(index).map(|(slide, at)| at * &slide.stride - &slide.padding.low);
        let (corner, offset) =
            (e.index(from_corner(&Vec::from_iter(corner))), e.load(best[0], index));
        let offset = e.cast(offset, ElementType::I64);
        formula!(e, select(lt(offset, 0.0), offset, add(corner, offset)))
    })
}
