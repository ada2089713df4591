//! Follows small integer tensors element by element, so that shape arithmetic needs no kernel.
//!
//! A front end builds such arithmetic like any other. When it asks for the elements, the bodies
//! that compute them are run here on [`Size`]s in place of numbers.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use eyrie_types::{ElementType, Literal, Tensor, TensorExt};

use super::{Builder, Flag};
use crate::size::{delinearize, linearize};
use crate::{
    Atom, Body, Check, Node, OpKind, Relation, Result, ScalarOp, Scoped, Size, Structured, Symbol,
    Value,
};

/// A longer tensor is data, not a shape.
const MOST_ELEMENTS: usize = 64;

/// Beyond any size, yet far from overflow.
const SATURATED: i64 = 2 * Symbol::LARGEST_SIZE;

/// Each element of a tensor in row-major order, where it is known.
type Elements = Rc<[Option<Size>]>;

#[derive(Default)]
pub(super) struct Tracked {
    pub elements: Scoped<Value, Elements>,
    /// The elements that have been read at run time.
    pub bound: Scoped<(Value, usize), Size>,
}

impl Builder {
    /// The tensor of `shape` with these elements, as integers of type `ty`.
    pub fn tensor_of(&mut self, ty: ElementType, shape: &[usize], sizes: &[Size]) -> Result<Value> {
        let literal = |size: &Size| Some(Literal::from_int(ty, size.as_const()?.into()));
        let value = if let Some(literals) = sizes.iter().map(literal).collect::<Option<Vec<_>>>() {
            let tensor = Tensor::from_literals(ty, shape, literals);
            self.constant(tensor.map_err(|cause| self.error(cause.to_string()))?)
        } else {
            let shape: Vec<Size> = shape.iter().map(|&size| size.into()).collect();
            self.map(&shape, |e, index| {
                let position = e.index(linearize(index, &shape));
                let mut element = e.index(&sizes[0]);
                for (n, size) in sizes.iter().enumerate().skip(1) {
                    let (n, size) = (e.index(n), e.index(size));
                    let here = e.eq(position, n);
                    element = e.select(here, size, element);
                }
                e.cast(element, ty)
            })?
        };
        self.tracked.elements.insert(value, sizes.iter().cloned().map(Some).collect());
        Ok(value)
    }

    /// `value`, rebuilt straight from its elements if they are all known.
    pub fn fold(&mut self, value: Value) -> Result<Value> {
        let built = self.tracked.elements.get(&value).is_some()
            || matches!(self.definition(value), Some(OpKind::Constant(_)));
        match self.known(value).zip(self.ty(value).static_shape()) {
            Some((sizes, shape)) if !built => self.tensor_of(self.element(value), &shape, &sizes),
            _ => Ok(value),
        }
    }

    /// The elements of a small integer or boolean tensor, if none depends on data.
    pub fn known(&mut self, value: Value) -> Option<Vec<Size>> {
        self.elements(value)?.iter().map(|size| Some(self.resolve(size.as_ref()?))).collect()
    }

    /// The elements of an integer tensor of static shape, read at run time where they must be.
    /// Those far beyond any size are saturated, so that arithmetic on them cannot overflow.
    pub fn integers(&mut self, value: Value) -> Result<Vec<Size>> {
        let saturate =
            |size: Size| match size.as_const().is_some() || size.lower_bound() == i64::MIN {
                true => size.at_most(SATURATED).at_least(-SATURATED),
                false => size,
            };
        Ok(self.read(value, i64::MIN, i64::MAX)?.into_iter().map(saturate).collect())
    }

    /// Like [`integers`](Self::integers), for elements that must be sizes.
    pub fn extents(&mut self, value: Value) -> Result<Vec<Size>> {
        let sizes = self.read(value, 0, Symbol::LARGEST_SIZE)?;
        sizes.iter().try_for_each(|size| self.check_extent(size))?;
        Ok(self.resolve_all(&sizes))
    }

    pub(super) fn read(&mut self, value: Value, min: i64, max: i64) -> Result<Vec<Size>> {
        let (element, count) = (self.element(value), self.ty(value).element_count());
        let Some(count) = count.as_usize().filter(|&n| n <= 1 << 16 && !element.is_float()) else {
            let shape = self.shape(value);
            let found = format!("{element} of shape {shape:?}");
            return Err(self.error(format!("expected a fixed number of integers, found {found}")));
        };
        let elements = self.elements(value).or_else(|| self.constant_elements(value));
        let mut sizes = Vec::with_capacity(count);
        let mut wide = None;
        for position in 0..count {
            let known = elements.as_ref().and_then(|elements| elements[position].as_ref());
            if let Some(size) = known.or(self.tracked.bound.get(&(value, position))) {
                sizes.push(self.resolve(size));
                continue;
            }
            let tensor = wide.map_or_else(|| self.cast(value, ElementType::I64), Ok)?;
            wide = Some(tensor);
            let kind = self.source.origins().first().map(|origin| origin.kind.to_lowercase());
            let symbol = self.symbol(&format!("{}_size", kind.unwrap_or_default()), min, max);
            let size = self.bind(symbol, tensor, position);
            self.tracked.bound.insert((value, position), size.clone());
            sizes.push(size);
        }
        // A list that is no longer than a shape may become one.
        if count <= MOST_ELEMENTS { self.abbreviate_all(&sizes) } else { Ok(sizes) }
    }

    /// Operands are followed first, from a list, since a chain may be too long to recurse along.
    fn elements(&mut self, value: Value) -> Option<Elements> {
        let is_new =
            |b: &Self, value| b.tracked.elements.get(&value).is_none() && b.is_followed(value);
        let mut pending = vec![value];
        while let Some(&value) = pending.last() {
            let operands = match self.definition(value) {
                _ if !is_new(self, value) => {
                    pending.pop();
                    continue;
                }
                Some(&OpKind::Reshape(operand)) => vec![operand],
                Some(OpKind::Structured(op)) => op.body.loads().map(|load| load.tensor).collect(),
                _ => Vec::new(),
            };
            let waiting = pending.len();
            pending.extend(operands.into_iter().rev().filter(|&operand| is_new(self, operand)));
            if pending.len() == waiting {
                let elements = self.follow(value);
                self.tracked.elements.insert(value, elements);
            }
        }
        self.tracked.elements.get(&value).cloned()
    }

    /// Whether `value` is few enough integers to be a shape.
    fn is_followed(&self, value: Value) -> bool {
        let times = |count: usize, size: &Size| Some(count.saturating_mul(size.as_usize()?));
        let count = self.ty(value).shape.iter().try_fold(1, times);
        !self.element(value).is_float() && count.is_some_and(|count| count <= MOST_ELEMENTS)
    }

    /// The elements of `value`, from those of its operands.
    fn follow(&mut self, value: Value) -> Elements {
        let shape = self.shape(value);
        let count = Size::product(&shape).as_usize().unwrap_or(0);
        let traced = match self.definition(value) {
            Some(&OpKind::Reshape(operand)) => self.elements(operand),
            Some(OpKind::Structured(op)) if op.body.results.len() == 1 => {
                let op = op.clone();
                let indices = (0..count).map(|position| delinearize(&position.into(), &shape));
                Some(indices.map(|index| self.trace_element(&op, index)).collect())
            }
            _ => None,
        };
        let complete = traced.as_ref().is_some_and(|traced| traced.iter().all(Option::is_some));
        let elements = if complete { traced } else { self.constant_elements(value).or(traced) };
        elements.unwrap_or_else(|| vec![None; count].into())
    }

    fn constant_elements(&mut self, value: Value) -> Option<Elements> {
        Some(self.evaluate(value)?.literals().map(size_of).collect())
    }

    fn trace_element(&mut self, op: &Structured, mut index: Vec<Size>) -> Option<Size> {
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

fn size_of(literal: Literal) -> Option<Size> {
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
