//! Follows small integer tensors element by element, so that shape arithmetic needs no kernel.
//!
//! A front end builds such arithmetic like any other. When it asks for the elements, the bodies
//! that compute them are [traced](super::trace).

use std::rc::Rc;

use eyrie_types::{ElementType, Literal, Tensor, TensorExt};

use super::Builder;
use super::trace::size_of;
use crate::size::{delinearize, linearize};
use crate::{OpKind, Result, Scoped, Size, Symbol, Value};

/// A longer tensor is data, not a shape.
pub(super) const MOST_ELEMENTS: usize = 64;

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
    pub(super) fn elements(&mut self, value: Value) -> Option<Elements> {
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
}
