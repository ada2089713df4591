//! Making signatures, and what they hold that a caller does not see.

use std::collections::BTreeMap;

use eyrie_types::container::Role;
use eyrie_types::{AlignedBytes, Bytes, ElementType, Tensor, TensorError};

use crate::error::ensure;
use crate::{Dim, Result, Signature, TensorSpec};

/// What only eyrie asks of a [`Signature`].
pub trait SignatureExt: Sized {
    /// A function that takes and gives plain tensors.
    fn new(name: &str, inputs: Vec<TensorSpec>, outputs: Vec<TensorSpec>) -> Self;

    /// The signature in which flags and tables are parts of optionals and sequences, and globals
    /// are left out.
    fn grouped(self, inputs: &BTreeMap<usize, Role>, outputs: &BTreeMap<usize, Role>) -> Self;

    /// The signature that the function's code has, which is all tensors.
    fn tensors(&self) -> &Self;

    /// Whether every input and output is a tensor.
    fn is_plain(&self) -> bool;

    /// Fails unless the function can be called with tensors alone.
    fn check_plain(&self) -> Result<()>;
}

impl SignatureExt for Signature {
    fn new(name: &str, inputs: Vec<TensorSpec>, outputs: Vec<TensorSpec>) -> Self {
        Self { name: name.into(), inputs, outputs, tensors: None }
    }

    fn grouped(self, inputs: &BTreeMap<usize, Role>, outputs: &BTreeMap<usize, Role>) -> Self {
        if inputs.is_empty() && outputs.is_empty() {
            return self;
        }
        let (inputs, outputs) = (group(&self.inputs, inputs), group(&self.outputs, outputs));
        Self { name: self.name.clone(), inputs, outputs, tensors: Some(Box::new(self)) }
    }

    fn tensors(&self) -> &Self {
        self.tensors.as_deref().unwrap_or(self)
    }

    fn is_plain(&self) -> bool {
        !self.inputs.iter().chain(&self.outputs).any(|spec| spec.is_sequence || spec.is_optional)
    }

    fn check_plain(&self) -> Result<()> {
        ensure!(
            self.is_plain(),
            InvalidArgument,
            "{self} has a sequence or an optional: use `call_values`"
        );
        Ok(())
    }
}

/// What only eyrie asks of a [`TensorSpec`].
pub trait TensorSpecExt: Sized {
    /// A plain tensor.
    fn new(name: &str, element: ElementType, shape: Vec<Dim>) -> Self;

    /// The same output, which is the input at a position with more rows along an axis.
    fn extending(self, input: usize, axis: usize) -> Self;

    /// The input and the axis that it is [extending](Self::extending). That input may be a global.
    fn extends(&self) -> Option<(usize, usize)>;

    /// Whether the model has a number here, and not a tensor without axes.
    fn is_bare_scalar(&self) -> bool;

    /// The tensor of zeros that has 0 for each size that is not fixed.
    fn zeros(&self) -> Result<Tensor>;
}

impl TensorSpecExt for TensorSpec {
    fn new(name: &str, element: ElementType, shape: Vec<Dim>) -> Self {
        let (is_sequence, is_optional, is_bare_scalar, extends) = Default::default();
        Self {
            name: name.into(),
            element,
            shape,
            is_sequence,
            is_optional,
            is_bare_scalar,
            extends,
        }
    }

    fn extending(self, input: usize, axis: usize) -> Self {
        Self { extends: Some((input, axis)), ..self }
    }

    fn extends(&self) -> Option<(usize, usize)> {
        self.extends
    }

    fn is_bare_scalar(&self) -> bool {
        self.is_bare_scalar
    }

    fn zeros(&self) -> Result<Tensor> {
        let shape = self.least_shape();
        let length = Tensor::byte_len(self.element, &shape).unwrap_or(usize::MAX);
        let zeros = AlignedBytes::zeroed(length).ok_or(TensorError::OutOfMemory(length))?;
        Ok(Tensor::new(self.element, &shape, Bytes::new(zeros))?)
    }
}

fn group(tensors: &[TensorSpec], roles: &BTreeMap<usize, Role>) -> Vec<TensorSpec> {
    let (mut specs, mut is_sequence, mut is_optional) = (Vec::new(), false, false);
    for (position, spec) in tensors.iter().enumerate() {
        match roles.get(&position) {
            Some(Role::Flag) => is_optional = true,
            Some(Role::Table) => is_sequence = true,
            Some(Role::State) => {}
            role => {
                let is_bare_scalar = role == Some(&Role::Scalar);
                let shape = if is_sequence { Vec::new() } else { spec.shape.clone() };
                specs.push(TensorSpec {
                    shape,
                    is_sequence,
                    is_optional,
                    is_bare_scalar,
                    ..spec.clone()
                });
                (is_sequence, is_optional) = (false, false);
            }
        }
    }
    specs
}
