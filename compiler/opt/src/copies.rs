//! Computes a part of an operation's body ahead of it, over only the axes that the part uses.
//!
//! An operation with an empty axis reads nothing, so its loads may name elements that do not exist.
//! A copy that leaves that axis out must not read them either.

use eyrie_graph::size::axes;
use eyrie_graph::{
    Body, BodyBuilder, ElementType, Guard, Literal, Load, Node, Scalar, Size, Structured,
};

use crate::rewrite::Rewriter;

/// Stores `scalar` with its axes in `order`, and returns the load that reads it.
pub fn store(rewriter: &mut Rewriter, op: &Structured, scalar: Scalar, order: &[usize]) -> Load {
    let (extents, part) = (op.extents(), op.body.extract(&[scalar]));
    let pick = |all: &[Size]| order.iter().map(|&axis| all[axis].clone()).collect::<Vec<_>>();
    let presence = Presence::of(rewriter, &extents, &part, order);
    let tensor = rewriter.map(&presence.shape(pick(&extents)), |e, index| {
        let position = placed(order, presence.rest(index), extents.len());
        e.inline(&part, &position, &mut BodyBuilder::push)[0]
    });
    Load { tensor, index: presence.index(pick(&axes(&extents))), guard: None }
}

/// A further leading axis for a copy that needs one. Its size is 1, or 0 where the operation is
/// empty along an axis that the copy lacks.
pub struct Presence(Option<Size>);

impl Presence {
    /// For a copy of `part`, over the `kept` axes of an operation with these `extents`.
    pub fn of(rewriter: &Rewriter, extents: &[Size], part: &Body, kept: &[usize]) -> Self {
        let others = (0..extents.len()).filter(|axis| !kept.contains(axis));
        let size = others.fold(Size::ONE, |size, axis| size.at_most(&extents[axis]));
        // What is the same in every call is in bounds in all of them, if in any.
        let is_static = size != 0 && kept.iter().all(|&axis| extents[axis].is_static());
        let is_safe = |load: &Load| {
            let sizes = load.index.iter().chain(load.conditions());
            is_static && sizes.chain(&rewriter.values[load.tensor].shape).all(Size::is_static)
                || load.is_in_bounds(rewriter.values)
        };
        let is_needed = size != 1 && (part.can_fail() || !part.loads().all(is_safe));
        Self(is_needed.then_some(size))
    }

    /// The copy's shape, given its other axes.
    pub fn shape(&self, rest: Vec<Size>) -> Vec<Size> {
        self.0.iter().cloned().chain(rest).collect()
    }

    /// An index into the copy, given its other parts.
    pub fn index(&self, rest: Vec<Size>) -> Vec<Size> {
        self.0.iter().map(|_| Size::ZERO).chain(rest).collect()
    }

    /// The other parts of an `index` into the copy.
    pub fn rest<'a>(&self, index: &'a [Size]) -> &'a [Size] {
        &index[usize::from(self.0.is_some())..]
    }
}

/// Conditions that hold where `op` has something to reduce. What is read again for each result,
/// such as a scale, exists only there.
pub fn has_terms(op: &Structured) -> Vec<Size> {
    op.reduced.iter().map(|extent| extent - 1).collect()
}

/// The axes that `scalar` uses, in order.
pub fn used_axes(op: &Structured, scalar: Scalar) -> Vec<usize> {
    (0..op.extents().len()).filter(|&axis| op.body.uses_axis(scalar, axis)).collect()
}

/// About how many elements there are in the tensors that `body` loads from, counted for each load.
pub fn stored_elements(rewriter: &Rewriter, body: &Body) -> i64 {
    let counts = body.loads().map(|load| rewriter.values[load.tensor].element_count().estimate());
    counts.fold(0, i64::saturating_add)
}

/// `body`, with what `by` adds in place of `scalar`.
pub fn replacing(
    rewriter: &Rewriter,
    body: &Body,
    scalar: Scalar,
    by: impl Fn(&mut BodyBuilder) -> Scalar,
) -> Body {
    let (mut e, mut keys) = (BodyBuilder::new(rewriter.values), body.nodes.keys());
    let results = e.inline(body, &[], &mut |e, node, ty| match keys.next() == Some(scalar) {
        true => by(e),
        false => e.push(node, ty),
    });
    e.finish(&results)
}

/// Adds `node`, which reads no memory where one of `conditions` is negative.
pub fn push_guarded(
    e: &mut BodyBuilder,
    mut node: Node,
    ty: ElementType,
    conditions: &[Size],
) -> Scalar {
    if let Node::Load(load) = &mut node {
        let fill = e.literal(Literal::zero(ty));
        let guard = load.guard.get_or_insert(Guard { conditions: Vec::new(), fill });
        guard.conditions.extend_from_slice(conditions);
    }
    e.push(node, ty)
}

/// The position at which the axes in `order` are at `index`, and the others at 0.
pub fn placed(order: &[usize], index: &[Size], rank: usize) -> Vec<Size> {
    let mut position = vec![Size::ZERO; rank];
    order.iter().zip(index).for_each(|(&axis, at)| position[axis] = at.clone());
    position
}
