//! Keeps quantised weights as small as they came, to be expanded as they are used.

use eyrie_graph::size::{axes, delinearize};
use eyrie_graph::{
    Body, BodyBuilder, Contraction, ElementType, Load, Node, Scalar, ScalarOp, Size, Structured,
    formula,
};

use crate::copies::{placed, stored_elements, used_axes};
use crate::rewrite::Rewriter;
use crate::words::join;

/// Expanding takes time, which is repaid if the weights are at least this many times smaller.
const LEAST_RATIO: i64 = 3;
/// The 4-bit codes in an `i32`. They are neighbours along the depth, so that each lane shifts its
/// own word.
const NIBBLES: usize = 8;

/// The load of the right factor and the map that it reads, if that is a constant computed from far
/// fewer bits.
pub fn expansion<'a>(
    rewriter: &Rewriter,
    op: &'a Structured,
    contraction: &Contraction,
) -> Option<(&'a Load, Body)> {
    let right = op.body.load(op.body.before_casts(contraction.right))?;
    let map = rewriter.map_of(right.tensor).filter(|_| rewriter.is_constant(right.tensor))?;
    let bits = |load: &Load| {
        let ty = &rewriter.values[load.tensor];
        let is_nibble = matches!(ty.element, ElementType::I4 | ElementType::U4);
        ty.byte_count().estimate().saturating_mul(if is_nibble { 4 } else { 8 })
    };
    let stored: i64 = map.loads().map(bits).sum();
    let is_plain = |load: &Load| load.guard.is_none() && !load.index.iter().any(Size::uses_data);
    (stored > 0 && stored * LEAST_RATIO <= bits(right) && map.loads().chain([right]).all(is_plain))
        .then(|| (right, map.clone()))
}

/// `op` with the [expansion] of its right factor inlined, and each constant that this reads packed
/// in panels.
pub fn keep_compressed(
    rewriter: &mut Rewriter,
    op: &Structured,
    contraction: &Contraction,
    width: usize,
) -> Option<Structured> {
    let (right, map) = expansion(rewriter, op, contraction)?;
    let mut e = BodyBuilder::new(rewriter.values);
    let results = e.inline(&op.body, &[], &mut |e, node, ty| match &node {
        Node::Load(load) if load == right => e.inline(&map, &load.index, &mut BodyBuilder::push)[0],
        _ => e.push(node, ty),
    });
    let mut op = Structured { body: e.finish(&results), ..op.clone() };
    let (columns, first_new) = (op.parallel.len() - 1, rewriter.values.next_key());
    op.body = with_nibbles_in_words(rewriter, &op, width);
    for (node, _) in op.body.nodes.values_mut() {
        if let Node::Load(load) = node
            && load.tensor < first_new
            && load.index.iter().any(|index| index.uses_axis(columns))
        {
            *load = in_panels(rewriter, load, columns, &op.parallel[columns], width)?;
        }
    }
    Contraction::of(&op).map(|_| op)
}

/// The body of `op`, with the 4-bit codes that it casts taken from panels of words.
fn with_nibbles_in_words(rewriter: &mut Rewriter, op: &Structured, width: usize) -> Body {
    let words = op.body.nodes.values().map(|(node, _)| match node {
        Node::Apply(ScalarOp::Cast, code) if is_nibble(&op.body, code[0]) => {
            Some((in_words(rewriter, op, code[0], width)?, op.body.ty(code[0]) == ElementType::I4))
        }
        _ => None,
    });
    let mut words = words.collect::<Vec<_>>().into_iter();
    let bit = axes(&op.extents()).last().expect("a contraction has axes").modulo(NIBBLES) * 4;
    let mut e = BodyBuilder::new(rewriter.values);
    let results = e.inline(&op.body, &[], &mut |e, node, ty| {
        let Some((load, is_signed)) = words.next().flatten() else { return e.push(node, ty) };
        let word = e.load(load.tensor, &load.index);
        let shift = e.index(if is_signed { -&bit + 28 } else { bit.clone() });
        let shift = e.cast(shift, ElementType::I32);
        let code = match is_signed {
            true => formula!(e, shr(shl(word, shift), 28.0)),
            false => formula!(e, and(shr(word, shift), 15.0)),
        };
        e.cast(code, ty)
    });
    e.finish(&results)
}

/// Whether `scalar` is of a 4-bit type, or is masked to its lowest 4 bits.
fn is_nibble(body: &Body, scalar: Scalar) -> bool {
    let is_mask = |x: Scalar| matches!(body.node(x), Node::Literal(mask) if mask.bits() == 15);
    matches!(body.ty(scalar), ElementType::I4 | ElementType::U4)
        || matches!(body.node(scalar), Node::Apply(ScalarOp::And, x) if is_mask(x[1]))
}

/// Stores `code` as `[batch.., panel, reduced.., width]` of words, if it is another one in each
/// column and at each step of the innermost axis.
fn in_words(rewriter: &mut Rewriter, op: &Structured, code: Scalar, width: usize) -> Option<Load> {
    let (extents, order, body) = (op.extents(), used_axes(op, code), op.body.extract(&[code]));
    let (columns, inner) = (op.parallel.len() - 1, extents.len() - 1);
    let stored = stored_elements(rewriter, &body);
    let count = Size::product(order.iter().map(|&axis| &extents[axis])).as_const()?;
    if !order.contains(&columns) || !order.contains(&inner) || count > 2 * stored {
        return None;
    }
    let step = |axis| {
        if axis == columns {
            width
        } else if axis == inner {
            NIBBLES
        } else {
            1
        }
    };
    let shape = order.iter().map(|&axis| extents[axis].ceil_div(step(axis)));
    let tensor = rewriter.map(&Vec::from_iter(shape.chain([width.into()])), |e, index| {
        join(e, NIBBLES, |e, n| {
            // What overhangs repeats the last column, or the last step.
            let mut position = placed(&order, index, extents.len());
            for (axis, within) in [(columns, index[order.len()].clone()), (inner, n.into())] {
                position[axis] =
                    (&position[axis] * step(axis) + within).at_most(&extents[axis] - 1);
            }
            let code = e.inline(&body, &position, &mut BodyBuilder::push)[0];
            e.cast(code, ElementType::I32)
        })
    });
    let position = axes(&extents);
    let index = order.iter().map(|&axis| position[axis].floor_div(step(axis)));
    Some(Load {
        tensor,
        index: index.chain([position[columns].modulo(width)]).collect(),
        guard: None,
    })
}

/// Sees the tensor of `load` as `[outer, columns, inner]`, and stores it as
/// `[panel, outer, inner, width]`.
fn in_panels(
    rewriter: &mut Rewriter,
    load: &Load,
    axis: usize,
    columns: &Size,
    width: usize,
) -> Option<Load> {
    let (ty, offset) = (rewriter.values[load.tensor].clone(), load.offset(rewriter.values));
    let inner =
        offset.stride(axis).filter(|stride| stride.as_const().is_some_and(|stride| stride > 0))?;
    let outer = ty.element_count().exact_div(columns * &inner)?;
    let (before, within) = offset.with_axis(axis, &Size::ZERO).div_mod(&(columns * &inner));
    if !within.is_below(&inner) {
        return None;
    }
    let shape = [columns.ceil_div(width), outer, inner.clone(), width.into()];
    let tensor = rewriter.map(&shape, |e, index| {
        // The last panel repeats the last column.
        let column = (&index[0] * width + &index[3]).at_most(columns - 1);
        let offset = (&index[1] * columns + column) * &inner + &index[2];
        e.load(load.tensor, &delinearize(&offset, &ty.shape))
    });
    let (panel, lane) = Size::axis(axis, columns.clone()).div_mod(&width.into());
    Some(Load { tensor, index: vec![panel, before, within, lane], guard: None })
}
