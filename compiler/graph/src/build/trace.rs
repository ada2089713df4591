//! Runs a body on [`Size`]s in place of numbers, as far as sizes can express it exactly.

use cranelift_entity::EntityRef;
use eyrie_types::{ElementType, Literal};

use super::track::MOST_ELEMENTS;
use super::{Builder, Flag};
use crate::size::{delinearize, linearize};
use crate::{Atom, Body, Check, Node, OpKind, Relation, ScalarOp, Size, Structured};

impl Builder {
    /// The element at `index` of the one result of `op`.
    pub(super) fn trace_element(&mut self, op: &Structured, mut index: Vec<Size>) -> Option<Size> {
        let Some(reduction) = &op.reduction else { return self.trace(&op.body, &index, &[]) };
        let reduced = self.resolve_all(&op.reduced);
        let steps = Size::product(&reduced).as_usize().filter(|&steps| steps <= MOST_ELEMENTS)?;
        (0..steps).try_fold(size_of(reduction.init[0])?, |total, step| {
            index.truncate(op.parallel.len());
            index.extend(delinearize(&step.into(), &reduced));
            let element = self.trace(&op.body, &index, &[])?;
            self.trace(&reduction.combiner, &[], &[total, element])
        })
    }

    /// The result of `body` at `position`.
    fn trace(&mut self, body: &Body, position: &[Size], arguments: &[Size]) -> Option<Size> {
        let mut scalars: Vec<Option<Size>> = Vec::with_capacity(body.nodes.len());
        for (node, ty) in body.nodes.values() {
            if !wraps_alike(node, *ty) {
                let operands =
                    node.operands().into_iter().filter_map(|it| scalars[it.index()].as_ref());
                operands.for_each(|operand| self.rule_out_wrapping(operand));
            }
            let size = self.trace_node(node, position, arguments, &scalars);
            let size = size.filter(|_| !ty.is_float());
            let is_not = matches!(node, Node::Apply(ScalarOp::Not, _));
            let size = size.map(|x| if is_not && *ty == ElementType::Bool { x + 2 } else { x });
            let size = size.and_then(|size| self.narrow(size, *ty));
            scalars.push(size.and_then(|size| self.abbreviate(&size).ok()));
        }
        scalars.swap_remove(body.results[0].index())
    }

    fn trace_node(
        &mut self,
        node: &Node,
        position: &[Size],
        arguments: &[Size],
        scalars: &[Option<Size>],
    ) -> Option<Size> {
        let scalar = |scalar: &crate::Scalar| scalars[scalar.index()].clone();
        let place = |builder: &Builder, size: &Size| {
            let size = size.substitute(&|atom| match atom {
                Atom::Data { scalar: data, extent } => {
                    Some(scalar(data)?.at_most(extent - 1).at_least(0))
                }
                _ => atom.position_in(position),
            });
            (!size.varies()).then(|| builder.resolve(&size))
        };
        match node {
            Node::Literal(literal) => size_of(*literal),
            Node::Argument(n) => arguments.get(*n).cloned(),
            Node::Index(size) => place(self, size),
            Node::Require { value, condition, .. } => {
                scalar(value).filter(|_| scalar(condition) == Some(Size::ONE))
            }
            Node::Apply(op, operands) => {
                apply(*op, &operands.iter().map(scalar).collect::<Option<Vec<_>>>()?)
            }
            Node::Load(load) => {
                for condition in load.conditions() {
                    if Flag::less(&place(self, condition)?, 0).known()? {
                        return scalar(&load.guard.as_ref()?.fill);
                    }
                }
                let offset = linearize(&load.index, &self.ty(load.tensor).shape);
                let offset = place(self, &offset)?.as_usize()?;
                let element = self.elements(load.tensor)?.get(offset)?.clone()?;
                Some(self.resolve(&element))
            }
        }
    }

    /// Fails the calls in which `size` is no `i64`. The host computes it exactly or not at all.
    fn rule_out_wrapping(&mut self, size: &Size) {
        let check = Check {
            left: size.clone(),
            relation: Relation::AtMost,
            right: i64::MAX.into(),
            message: "arithmetic on sizes must fit in 64 bits".to_owned(),
        };
        if size.as_const().is_none()
            && !size.never_wraps()
            && self.checks.insert((check.left.clone(), check.relation, check.right.clone()), ())
        {
            self.push(OpKind::Check(check), []);
        }
    }

    /// Whether `size` is taken beyond 32 bits by a large factor or offset. For a loop's counter,
    /// which is not multiplied out into a count of elements, a smaller one is suspect.
    fn is_scrambled(&self, size: &Size) -> bool {
        let has_trip = size.any(&|atom| self.trips.iter().any(|trip| trip.as_atom() == Some(atom)));
        !size.has_numbers_below(if has_trip { (1 << 16) + 1 } else { 1 << 24 })
            && (size.lower_bound() < i32::MIN.into() || size.upper_bound() > i32::MAX.into())
    }

    /// `size` as an element of type `ty`.
    fn narrow(&mut self, size: Size, ty: ElementType) -> Option<Size> {
        let (lowest, highest) = (Literal::lowest(ty).to_int(), Literal::highest(ty).to_int());
        match size.as_const() {
            Some(value) => size_of(Literal::from_int(ty, value.into())),
            None if ty == ElementType::Bool && size.is_below(&2.into()) => Some(size),
            None if ty == ElementType::Bool => Some((!Flag::equal(&size, 0)).into()),
            // A hash, or a choice between a size and `i64::MAX`, is left to a kernel.
            None if ty == ElementType::I64 => size.is_arithmetic_on_sizes().then_some(size),
            // So is a hash in 32 bits.
            None if ty == ElementType::I32 && self.is_scrambled(&size) => None,
            // Some exporters do all their shape arithmetic in 32 bits.
            None if ty == ElementType::I32 => {
                let message = "a size must fit in 32 bits";
                self.check(&size, Relation::AtMost, &i32::MAX.into(), message).ok()?;
                self.check(&i32::MIN.into(), Relation::AtMost, &size, message).ok()?;
                Some(size)
            }
            None => (lowest <= size.lower_bound().into() && highest >= size.upper_bound().into())
                .then_some(size),
        }
    }
}

pub(super) fn size_of(literal: Literal) -> Option<Size> {
    i64::try_from(literal.to_int()).ok().filter(|_| !literal.ty().is_float()).map(Size::from)
}

/// Whether `node` gives the same bits from an operand that has wrapped as from the whole number.
fn wraps_alike(node: &Node, ty: ElementType) -> bool {
    use ScalarOp::{Add, Cast, Mul, Neg, Not, Select, Sub};
    match node {
        Node::Apply(Add | Sub | Mul | Neg | Not | Select, _) => true,
        Node::Apply(Cast, _) => ty != ElementType::Bool,
        _ => false,
    }
}

/// `op` on unbounded integers, where sizes can express it.
fn apply(op: ScalarOp, operands: &[Size]) -> Option<Size> {
    let is_bit = |size: &Size| size.is_below(&2.into());
    let quotient = |a: &Size, b: &Size| a.at_least(0).floor_div(b) - (-a).at_least(0).floor_div(b);
    Some(match (op, operands) {
        (ScalarOp::Add, [a, b]) => a + b,
        (ScalarOp::Sub, [a, b]) => a - b,
        (ScalarOp::Mul, [a, b]) => a * b,
        (ScalarOp::Div, [a, b]) if b.is_nonnegative() && *b != 0 => quotient(a, b),
        (ScalarOp::Rem, [a, b]) if a.is_nonnegative() && b.lower_bound() > 0 => a.modulo(b),
        (ScalarOp::Rem, [a, b]) if b.is_nonnegative() => a - quotient(a, b) * b,
        (ScalarOp::Min, [a, b]) => a.at_most(b),
        (ScalarOp::Max, [a, b]) => a.at_least(b),
        (ScalarOp::Neg, [a]) => -a,
        (ScalarOp::Abs, [a]) => a.at_least(-a),
        (ScalarOp::And, [a, b]) if is_bit(a) && is_bit(b) => a.at_most(b),
        (ScalarOp::Or, [a, b]) if is_bit(a) && is_bit(b) => a.at_least(b),
        (ScalarOp::Not, [a]) => -a - 1,
        (ScalarOp::Eq, [a, b]) => Flag::equal(a, b).into(),
        (ScalarOp::Ne, [a, b]) => (!Flag::equal(a, b)).into(),
        (ScalarOp::Lt, [a, b]) => Flag::less(a, b).into(),
        (ScalarOp::Le, [a, b]) => Flag::less(a, b + 1).into(),
        (ScalarOp::Select, [condition, a, b]) => condition * (a - b) + b,
        (ScalarOp::Cast, [a]) => a.clone(),
        _ => return None,
    })
}
