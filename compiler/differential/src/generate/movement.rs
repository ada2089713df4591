//! Random operations that only move elements.

use eyrie_graph::build::Stride;
use eyrie_graph::size::linearize;
use eyrie_graph::{ElementType, Literal, Result, Size, Type, Value};

use super::case::{Case, ON_PURPOSE};
use super::data::Data;

/// `x` with at least one axis, its shape, and one of its axes.
pub fn any_axis(case: &mut Case, mut x: Value) -> Result<(Value, Vec<Size>, usize)> {
    if case.builder.rank(x) == 0 {
        x = case.builder.reshape(x, &[Size::ONE])?;
    }
    let shape = case.builder.shape(x);
    let axis = case.random.usize(..shape.len());
    Ok((x, shape, axis))
}

pub fn transpose(case: &mut Case, x: Value) -> Result<Value> {
    let mut order: Vec<_> = (0..case.builder.rank(x)).collect();
    case.random.shuffle(&mut order);
    let moved = case.builder.transpose(x, &order)?;
    case.moved(x, moved)
}

/// Merges two axes, splits one, or both, which cuts across the old axes.
pub fn reshape(case: &mut Case, x: Value) -> Result<Value> {
    let (x, mut shape, axis) = any_axis(case, x)?;
    let merges = axis + 1 < shape.len() && !case.one_in(3);
    let mut factors: Vec<Size> = [2, 3, 4, 5, 7, 8, 16].map(Size::from).into();
    if merges {
        let next = shape.remove(axis + 1);
        factors.push(shape[axis].clone());
        shape[axis] = &shape[axis] * next;
    }
    if !merges || case.one_in(2) {
        case.random.shuffle(&mut factors);
        let split = factors.into_iter().find_map(|f| Some([shape[axis].exact_div(&f)?, f]));
        let mut split = split.unwrap_or([shape[axis].clone(), Size::ONE]);
        if case.one_in(3) {
            split.reverse();
        }
        shape.splice(axis..=axis, split);
    }
    let moved = case.builder.reshape(x, &shape)?;
    case.moved(x, moved)
}

pub fn slice(case: &mut Case, x: Value) -> Result<Value> {
    let (x, shape, axis) = any_axis(case, x)?;
    let (skipped, step) = (case.pick(&[0, 0, 1, 2, 5]), case.pick(&[1, 1, 1, 2, 3]));
    let mut count = (&shape[axis] - skipped).at_least(0).ceil_div(step);
    if case.one_in(3) {
        count = count.at_most(case.awkward(0..=33));
    }
    let stride = match case.one_in(4) {
        true => Stride { start: &shape[axis] - 1 - skipped, step: (-step).into(), count },
        false => Stride { start: skipped.into(), step: step.into(), count },
    };
    let moved = case.builder.slice_axis(x, axis, stride)?;
    case.moved(x, moved)
}

pub fn pad(case: &mut Case, x: Value) -> Result<Value> {
    let mut shape = case.builder.shape(x);
    let mut margin = || case.pick(&[0, 0, 0, 1, 2, 7]);
    let margins: Vec<_> = shape.iter().map(|_| [margin(), margin()]).collect();
    shape.iter_mut().zip(&margins).for_each(|(size, [low, high])| *size = &*size + *low + *high);
    let fill = Data::Small.element(&mut case.random, case.builder.element(x));
    let moved = case.builder.map(&shape, |e, index| {
        let index: Vec<_> = index.iter().zip(&margins).map(|(i, [low, _])| i - *low).collect();
        let fill = e.literal(fill);
        e.load_padded(x, &index, fill)
    })?;
    case.moved(x, moved)
}

/// Repeats `x` along a new axis, or each of its elements along an old one.
pub fn broadcast(case: &mut Case, x: Value) -> Result<Value> {
    let (x, mut shape, axis) = any_axis(case, x)?;
    let (new, repeats) = (case.random.usize(..=shape.len()), case.size(0..=9));
    let moved = if case.one_in(3) {
        shape[axis] = &shape[axis] * &repeats;
        case.builder.rearrange(x, &shape, |index| {
            [&index[..axis], &[index[axis].floor_div(repeats)], &index[axis + 1..]].concat()
        })?
    } else {
        shape.insert(new, repeats);
        case.builder.rearrange(x, &shape, |index| [&index[..new], &index[new + 1..]].concat())?
    };
    case.moved(x, moved)
}

/// The first or the last element along an axis, in place of each. It exists only since they do.
pub fn spread_end(case: &mut Case, x: Value) -> Result<Value> {
    let (x, shape, axis) = any_axis(case, x)?;
    let end = case.pick(&[Size::ZERO, &shape[axis] - 1]);
    let moved = case
        .builder
        .rearrange(x, &shape, |index| [&index[..axis], &[end], &index[axis + 1..]].concat())?;
    case.moved(x, moved)
}

/// The elements of `x` as a tensor of `ty`, repeated or cut short as need be.
pub fn refill(case: &mut Case, x: Value, ty: &Type) -> Result<Value> {
    let x = case.builder.cast(x, ty.element)?;
    if case.builder.ty(x) == ty {
        return Ok(x);
    }
    let count = case.builder.ty(x).element_count();
    let flat = case.builder.reshape(x, std::slice::from_ref(&count))?;
    let moved = case.builder.map(&ty.shape, |e, index| {
        let (place, zero) = (linearize(index, &ty.shape), e.literal(Literal::zero(ty.element)));
        e.load_if(flat, &[place.modulo(count.at_least(1))], vec![&count - 1], zero)
    })?;
    case.moved(x, moved)
}

/// Takes slices, or single elements, at indices of which some are out of range.
pub fn gather(case: &mut Case, x: Value) -> Result<Value> {
    let (x, old, axis) = any_axis(case, x)?;
    let (each, mut shape) = (case.one_in(3), old.clone());
    let added = if each { vec![case.size(0..=33)] } else { case.shape(2, 40) };
    shape.splice(axis..=axis, added.iter().cloned());
    let own = if each { 0..shape.len() } else { axis..axis + added.len() };
    let ty = case.pick(&[ElementType::I64, ElementType::I32]);
    let reach = case.largest(&old[axis]) as f64 + 1.5;
    let indices = case.operand(ty, &shape[own.clone()], Data::Uniform(reach));
    let strict = case.depth() == 0 && case.one_in(6);
    let moved = case.builder.map(&shape, |e, index| {
        let found = e.load(indices, &index[own]);
        let found = e.cast(found, ElementType::I64);
        let (zero, length) = (e.index(0), e.index(&old[axis]));
        let (from_end, wrapped) = (e.lt(found, zero), e.add(found, length));
        let mut found = e.select(from_end, wrapped, found);
        if strict {
            let inside = e.lt(found, length);
            found = e.require(found, inside, ON_PURPOSE);
        }
        let at = e.clamped_index(found, &old[axis]);
        e.load(x, &[&index[..axis], &[at], &index[axis + added.len()..]].concat())
    })?;
    if strict {
        // A requirement is checked only where its value is needed.
        case.output(moved);
    }
    case.moved(x, moved)
}

pub fn concat(case: &mut Case, x: Value) -> Result<Value> {
    let (x, mut shape, axis) = any_axis(case, x)?;
    let mut parts = vec![x];
    for _ in 0..case.random.usize(1..=3) {
        shape[axis] = case.size(0..=33);
        let data = case.any_data();
        let part =
            if case.one_in(4) { x } else { case.operand(case.builder.element(x), &shape, data) };
        parts.push(part);
    }
    case.random.shuffle(&mut parts);
    case.builder.concat(&parts, axis)
}
