//! Operations that only move or convert elements, each as a map.

use eyrie_types::{ElementType, Literal};

use super::Builder;
use crate::{Result, Size, Value};

/// A join tests each of its parts at each element, so one of more parts is made of shorter ones.
const MOST_PARTS: usize = 64;

/// Evenly spaced positions along an axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stride {
    pub start: Size,
    pub step: Size,
    pub count: Size,
}

impl Stride {
    /// `count` neighbours from `start` on.
    pub fn run(start: impl Into<Size>, count: impl Into<Size>) -> Self {
        Self { start: start.into(), step: Size::ONE, count: count.into() }
    }
}

impl Builder {
    /// The tensor of `shape` whose every element is `value`.
    pub fn splat(&mut self, shape: &[Size], value: Literal) -> Result<Value> {
        self.map(shape, |e, _| e.literal(value))
    }

    pub fn cast(&mut self, value: Value, ty: ElementType) -> Result<Value> {
        if self.element(value) == ty {
            return Ok(value);
        }
        self.elementwise([value], |e, [x]| e.cast(x, ty))
    }

    /// The tensor of `shape` whose element at each index is that of `value` at `source(index)`,
    /// which the caller has made sure is in bounds.
    pub fn rearrange(
        &mut self,
        value: Value,
        shape: &[Size],
        source: impl FnOnce(&[Size]) -> Vec<Size>,
    ) -> Result<Value> {
        self.map(shape, |e, index| e.load(value, &source(index)))
    }

    /// Axis `n` of the result is axis `order[n]` of `value`.
    pub fn transpose(&mut self, value: Value, order: &[usize]) -> Result<Value> {
        let shape = self.shape(value);
        let inverse = (0..shape.len()).map(|axis| order.iter().position(|&from| from == axis));
        let inverse = inverse.collect::<Option<Vec<_>>>().filter(|_| order.len() == shape.len());
        let Some(inverse) = inverse else {
            return Err(self.error(format!("{order:?} is no order of {} axes", shape.len())));
        };
        if order.is_sorted() {
            return Ok(value);
        }
        let shape: Vec<_> = order.iter().map(|&from| shape[from].clone()).collect();
        self.rearrange(value, &shape, |index| inverse.iter().map(|&n| index[n].clone()).collect())
    }

    /// The elements at one [`Stride`] for each axis, which the caller has made sure is in bounds.
    pub fn slice(&mut self, value: Value, strides: &[Stride]) -> Result<Value> {
        if strides.iter().zip(&self.ty(value).shape).all(|(s, size)| *s == Stride::run(0, size)) {
            return Ok(value);
        }
        let shape: Vec<_> = strides.iter().map(|stride| stride.count.clone()).collect();
        self.rearrange(value, &shape, |index| {
            index.iter().zip(strides).map(|(i, stride)| i * &stride.step + &stride.start).collect()
        })
    }

    /// A [`slice`](Self::slice) along one axis.
    pub fn slice_axis(&mut self, value: Value, axis: usize, stride: Stride) -> Result<Value> {
        let mut strides: Vec<_> = self.ty(value).shape.iter().map(|n| Stride::run(0, n)).collect();
        strides[axis] = stride;
        self.slice(value, &strides)
    }

    /// `parts`, one after another along `axis`.
    pub fn concat(&mut self, parts: &[Value], axis: usize) -> Result<Value> {
        let Some(&first) = parts.first() else {
            return Err(self.error("there is nothing to join"));
        };
        if parts.len() > MOST_PARTS {
            let runs = parts.chunks(MOST_PARTS / 4).map(|run| self.concat(run, axis));
            let runs = runs.collect::<Result<Vec<_>>>()?;
            return self.concat(&runs, axis);
        }
        let mut shape = self.shape(first);
        for &part in parts {
            let (expected, found) = (self.element(first), self.element(part));
            if expected != found {
                return Err(self.error(format!("cannot join {expected} and {found}")));
            }
            let mut own = self.shape(part);
            if let Some((own, common)) = own.get_mut(axis).zip(shape.get(axis)) {
                own.clone_from(common);
            }
            shape = self.equate_all(&shape, &own, "joined tensors must agree on the other axes")?;
        }
        let length = |part: &Value| self.ty(*part).shape[axis].clone();
        let parts: Vec<_> = parts.iter().map(|p| (*p, length(p))).filter(|p| p.1 != 0).collect();
        match parts[..] {
            [] => return Ok(first),
            [(only, _)] => return Ok(only),
            _ => shape[axis] = parts.iter().map(|(_, length)| length.clone()).sum(),
        }
        let zero = Literal::zero(self.element(first));
        self.map(&shape, |e, index| {
            let (mut index, mut element) = (index.to_vec(), e.literal(zero));
            for (part, length) in parts {
                let inside = vec![index[axis].clone(), &length - 1 - &index[axis]];
                element = e.load_if(part, &index, inside, element);
                index[axis] = &index[axis] - length;
            }
            element
        })
    }
}
