//! Constants. Under `eyrie check` they become inputs, so that nothing that reads them is folded.

use eyrie_graph::{Parameter, Tensor};
use eyrie_mlir_text::Dense;
use eyrie_types::{AlignedBytes, Bytes, TensorExt};

use crate::prelude::*;

/// A larger splat is a broadcast of one opaque element.
const MOST_REPEATED: usize = 1 << 22;

impl Node<'_> {
    /// The value of a number or of a dense attribute. An operation may ask for one only.
    pub fn constant(&mut self, value: &Attribute) -> Result<Item> {
        match value {
            Attribute::Number(x, Type::Index) => Ok(Size::from(x.bits() as i64).into()),
            Attribute::Number(x, _) => Ok(self.number(&[*x])?.into()),
            Attribute::Dense(dense) if self.state.case.is_some() => Ok(self.opaque(dense)?.into()),
            Attribute::Dense(dense) => Ok(self.dense(dense)?.into()),
            Attribute::Array(parts)
                if let [Attribute::Number(re, _), Attribute::Number(im, _)] = parts[..] =>
            {
                Ok(self.number(&[re, im])?.into())
            }
            Attribute::Other { ty: Some(ty), .. } => {
                let shape = ty.static_shape().filter(|_| !ty.is_complex());
                let shape = shape
                    .ok_or_else(|| self.error("a parameter must be real, with fixed sizes"))?;
                let (name, element) = (self.parameter_name(value)?, self.storage(ty)?);
                Ok(self.b.named_parameter(name, eyrie_graph::Type::new(element, shape))?.into())
            }
            _ => Err(self.error("expected a number or a dense constant")),
        }
    }

    /// `dense`, as a constant in any case.
    pub fn dense(&mut self, dense: &Dense) -> Result<Array> {
        self.each_part(dense, |n, part| match part.literal(0).filter(|_| dense.is_splat()) {
            Some(literal) => n.splat(&sizes(&dense.shape()), literal),
            None => Ok(n.b.constant(n.shaped(&part, &dense.shape())?)),
        })
    }

    /// All the elements of `dense`; or if it is complex, the real (0) or the imaginary (1) parts.
    pub fn dense_part(&self, dense: &Dense, part: usize) -> Result<Tensor> {
        let step = if dense.is_splat() { 0 } else { dense.parts() };
        match step {
            1 => self.shaped(dense.stored(), &dense.shape()),
            _ => self.gathered(dense.stored(), &dense.shape(), |n| n * step + part % dense.parts()),
        }
    }

    pub fn scalar_tensor(&self, literal: Literal) -> Result<Tensor> {
        let tensor = Tensor::from_literals(literal.ty(), &[], [literal]);
        tensor.map_err(|cause| self.error(cause.to_string()))
    }

    /// The name in `#flow.parameter.named<"scope"::"key">`, or in its namesake in `stream`.
    pub fn parameter_name(&self, value: &Attribute) -> Result<Parameter> {
        let body = match value {
            Attribute::Other { name, body, .. } if name.ends_with(".parameter.named") => body,
            Attribute::Other { name, .. } => {
                return Err(self.error(format!("a value given by {name} is not supported")));
            }
            _ => return Err(self.error("expected a constant or a named parameter")),
        };
        let mut p = Parser::of(body);
        let name = p.string().and_then(|first| match p.eat("::") {
            true => Ok(Parameter { scope: first, key: p.string()? }),
            false => Ok(Parameter { scope: String::new(), key: first }),
        });
        name.map_err(|cause| self.error(format!("in the parameter's name, {}", cause.message)))
    }

    /// The elements of `value`, if it is a constant, even an opaque one, or a little work on
    /// constants. This is for what must be known when compiling, not for folding.
    pub fn peek(&self, value: Value) -> Option<Tensor> {
        self.state.opaque_contents.get(&value).cloned().or_else(|| self.b.evaluate(value))
    }

    /// Like [`peek`](Self::peek), for the one element of a scalar or a splat.
    pub fn peek_uniform(&self, value: Value) -> Option<Literal> {
        let only = || self.peek(value).filter(|tensor| tensor.len() == 1)?.literal(0);
        self.literal(value).or_else(only)
    }

    /// `value`; or if that is an opaque constant, a plain one.
    pub fn reveal(&mut self, value: Value) -> Value {
        match self.state.opaque_contents.get(&value) {
            Some(tensor) => self.b.constant(tensor.clone()),
            None => value,
        }
    }

    /// The one element of `value`, if that was made as a scalar or a splat. Nothing is computed.
    pub fn literal(&self, value: Value) -> Option<Literal> {
        self.state.uniform.get(&value).copied()
    }

    /// The tensor of `shape` whose every element is `literal`.
    pub fn splat(&mut self, shape: &[Size], literal: Literal) -> Result<Value> {
        let value = match shape {
            [] => self.b.constant(self.scalar_tensor(literal)?),
            _ => self.b.splat(shape, literal)?,
        };
        self.state.uniform.insert(value, literal);
        Ok(value)
    }

    /// The scalar with these one or two parts.
    fn number(&mut self, parts: &[Literal]) -> Result<Array> {
        self.once(|n| {
            let mut part = |x: Literal| match n.state.case {
                Some(_) => n.scalar_tensor(x).map(|tensor| n.opaque_input(tensor, Some(x))),
                None => n.splat(&[], x),
            };
            let first = part(parts[0])?;
            parts.get(1).map_or(Ok(first.into()), |&im| Ok(Array::Complex(first, part(im)?)))
        })
    }

    /// A new input, which the case gives as `tensor`.
    fn opaque_input(&mut self, tensor: Tensor, uniform: Option<Literal>) -> Value {
        let inputs = &mut self.state.case.get_or_insert_default().inputs;
        let name = format!("constant{}", inputs.len());
        let value = self.b.input(&name, eyrie_graph::Type::of(&tensor));
        inputs.push(tensor.clone());
        self.state.uniform.extend(uniform.map(|literal| (value, literal)));
        self.state.opaque_contents.insert(value, tensor);
        value
    }

    /// What `make` gives. A callee or a loop's body is lowered repeatedly, and keeps its inputs.
    fn once(&mut self, make: impl FnOnce(&mut Self) -> Result<Array>) -> Result<Array> {
        if let Some(&array) = self.state.opaque.get(&self.op.at) {
            return Ok(array);
        }
        let array = make(self)?;
        if self.state.case.is_some() {
            self.state.opaque.insert(self.op.at, array);
        }
        Ok(array)
    }

    fn opaque(&mut self, dense: &Dense) -> Result<Array> {
        let (shape, count) = (dense.shape(), dense.count());
        let is_broadcast = dense.is_splat() && count > MOST_REPEATED;
        let input = |n: &mut Self, part: Tensor| {
            let uniform = part.literal(0).filter(|_| dense.is_splat());
            let tensor = match uniform {
                Some(_) if is_broadcast => n.shaped(&part, &[])?,
                Some(_) => n.gathered(&part, &shape, |_| 0)?,
                None => n.shaped(&part, &shape)?,
            };
            Ok(n.opaque_input(tensor, uniform))
        };
        let array = self.once(|n| n.each_part(dense, input))?;
        array.try_map(|part| self.b.broadcast(part, &sizes(&shape)))
    }

    /// What `make` makes of the stored elements, or of their real and their imaginary parts.
    fn each_part(
        &mut self,
        dense: &Dense,
        make: impl Fn(&mut Self, Tensor) -> Result<Value>,
    ) -> Result<Array> {
        let stored = dense.stored();
        if !dense.ty.is_complex() {
            return make(self, stored.clone()).map(Array::Real);
        }
        let [re, im] =
            [0, 1].map(|part| self.gathered(stored, &[stored.len() / 2], |n| 2 * n + part));
        Ok(Array::Complex(make(self, re?)?, make(self, im?)?))
    }

    fn shaped(&self, tensor: &Tensor, shape: &[usize]) -> Result<Tensor> {
        tensor.reshape(shape).map_err(|cause| self.error(cause.to_string()))
    }

    /// The tensor of `shape` whose element `n` is element `source(n)` of `tensor`.
    fn gathered(
        &self,
        tensor: &Tensor,
        shape: &[usize],
        source: impl Fn(usize) -> usize,
    ) -> Result<Tensor> {
        let (element, from) = (tensor.element_type(), &tensor.bytes()[..]);
        let bytes = Tensor::byte_len(element, shape).and_then(AlignedBytes::zeroed);
        let mut bytes = bytes.ok_or_else(|| self.error("there is no memory for this constant"))?;
        for (n, slot) in bytes.chunks_exact_mut(element.bytes()).enumerate() {
            slot.copy_from_slice(&from[source(n) * slot.len()..][..slot.len()]);
        }
        Tensor::new(element, shape, Bytes::new(bytes))
            .map_err(|cause| self.error(cause.to_string()))
    }
}

impl Point<'_, '_> {
    /// The value of a number, or of a dense attribute with one element.
    pub fn constant(&mut self, value: &Attribute) -> Result<Element> {
        let parts = match value {
            Attribute::Number(x, Type::Index) => return Ok(Size::from(x.bits() as i64).into()),
            Attribute::Number(x, _) => Some(vec![*x]),
            Attribute::Dense(dense) if dense.count() != 1 => None,
            _ => value.to::<Vec<Literal>>(),
        };
        match parts.as_deref() {
            Some(&[x]) => Ok(self.literal(x).into()),
            Some(&[re, im]) => Ok(Element::Complex(self.literal(re), self.literal(im))),
            _ => Err(self.error("a constant in a scalar region must be one number")),
        }
    }
}

fn sizes(shape: &[usize]) -> Vec<Size> {
    shape.iter().map(|&size| size.into()).collect()
}
