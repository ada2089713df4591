//! What a function takes and gives.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use eyrie_types::container::Role;
use eyrie_types::{AlignedBytes, Bytes, ElementType, Tensor, TensorError};

/// A function's name, inputs and outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub(crate) name: String,
    pub(crate) inputs: Vec<TensorSpec>,
    pub(crate) outputs: Vec<TensorSpec>,
    /// What the function's code takes and gives, if there are sequences, optionals or globals.
    pub(crate) tensors: Option<Box<Signature>>,
}

/// The name and the type of one input, output or global.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorSpec {
    pub(crate) name: String,
    pub(crate) element: ElementType,
    pub(crate) shape: Vec<Dim>,
    pub(crate) is_sequence: bool,
    pub(crate) is_optional: bool,
    pub(crate) is_bare_scalar: bool,
    pub(crate) extends: Option<(usize, usize)>,
}

/// The size of an axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dim {
    /// The same in every call.
    Fixed(usize),
    /// Any size, but the same wherever this name appears in one call.
    Symbol(String),
    /// A size that follows from symbols, written for people to read: `past + new`.
    Expression(String),
}

impl Dim {
    pub(crate) fn fixed(&self) -> Option<usize> {
        if let Dim::Fixed(size) = self { Some(*size) } else { None }
    }
}

impl Signature {
    #[doc(hidden)]
    pub fn new(name: &str, inputs: Vec<TensorSpec>, outputs: Vec<TensorSpec>) -> Self {
        Self { name: name.into(), inputs, outputs, tensors: None }
    }

    /// The signature in which flags and tables are parts of optionals and sequences, and globals
    /// are left out.
    #[doc(hidden)]
    pub fn grouped(self, inputs: &BTreeMap<usize, Role>, outputs: &BTreeMap<usize, Role>) -> Self {
        if inputs.is_empty() && outputs.is_empty() {
            return self;
        }
        let (inputs, outputs) = (group(&self.inputs, inputs), group(&self.outputs, outputs));
        Self { name: self.name.clone(), inputs, outputs, tensors: Some(Box::new(self)) }
    }

    /// The signature that the function's code has, which is all tensors.
    #[doc(hidden)]
    pub fn tensors(&self) -> &Self {
        self.tensors.as_deref().unwrap_or(self)
    }

    /// Whether every input and output is a tensor.
    #[doc(hidden)]
    pub fn is_plain(&self) -> bool {
        !self.inputs.iter().chain(&self.outputs).any(|spec| spec.is_sequence || spec.is_optional)
    }

    /// Fails unless the function can be called with tensors alone.
    #[doc(hidden)]
    pub fn check_plain(&self) -> crate::Result<()> {
        crate::error::ensure!(
            self.is_plain(),
            InvalidArgument,
            "{self} has a sequence or an optional: use `call_values`"
        );
        Ok(())
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The inputs, in the order in which a call passes them.
    pub fn inputs(&self) -> &[TensorSpec] {
        &self.inputs
    }

    /// The outputs, in the order in which a call returns them.
    pub fn outputs(&self) -> &[TensorSpec] {
        &self.outputs
    }
}

impl TensorSpec {
    #[doc(hidden)]
    pub fn new(name: &str, element: ElementType, shape: Vec<Dim>) -> Self {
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

    /// The same output, which is the input at a position with more rows along an axis.
    #[doc(hidden)]
    pub fn extending(self, input: usize, axis: usize) -> Self {
        Self { extends: Some((input, axis)), ..self }
    }

    /// The input and the axis that it is [extending](Self::extending). That input may be a global.
    #[doc(hidden)]
    pub fn extends(&self) -> Option<(usize, usize)> {
        self.extends
    }

    /// Whether the model has a number here, and not a tensor without axes.
    #[doc(hidden)]
    pub fn is_bare_scalar(&self) -> bool {
        self.is_bare_scalar
    }

    /// The name that the model gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of the elements.
    pub fn element_type(&self) -> ElementType {
        self.element
    }

    /// The size of each axis, outermost first. A sequence has none: its tensors each have their own.
    pub fn shape(&self) -> &[Dim] {
        &self.shape
    }

    /// Whether it is a sequence of tensors, which only [`Value`](crate::Value) can hold.
    pub fn is_sequence(&self) -> bool {
        self.is_sequence
    }

    /// Whether it may be [`Value::Nothing`](crate::Value::Nothing).
    pub fn is_optional(&self) -> bool {
        self.is_optional
    }

    /// The tensor of zeros that has 0 for each size that is not fixed.
    #[doc(hidden)]
    pub fn zeros(&self) -> crate::Result<Tensor> {
        let shape = self.least_shape();
        let length = Tensor::byte_len(self.element, &shape).unwrap_or(usize::MAX);
        let zeros = AlignedBytes::zeroed(length).ok_or(TensorError::OutOfMemory(length))?;
        Ok(Tensor::new(self.element, &shape, Bytes::new(zeros))?)
    }

    pub(crate) fn least_shape(&self) -> Vec<usize> {
        self.shape.iter().map(|dim| dim.fixed().unwrap_or(0)).collect()
    }

    /// How many axes have a size that is not fixed.
    pub(crate) fn varying_axes(&self) -> usize {
        self.shape.iter().filter(|dim| !matches!(dim, Dim::Fixed(_))).count()
    }
}

/// `main(image: f32[batch, 28, 28]) -> (scores: f32[batch, 10])`
impl Display for Signature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let list = |specs: &[TensorSpec]| {
            join(specs.iter().map(|spec| format!("{}: {spec}", spec.name.escape_debug())))
        };
        write!(
            f,
            "{}({}) -> ({})",
            self.name.escape_debug(),
            list(&self.inputs),
            list(&self.outputs)
        )
    }
}

/// The type, without the name: `f32[batch, 10]`, `optional sequence of f32`.
impl Display for TensorSpec {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_optional { "optional " } else { "" })?;
        if self.is_sequence {
            return write!(f, "sequence of {}", self.element);
        }
        write!(f, "{}[{}]", self.element, join(self.shape.iter().map(Dim::to_string)))
    }
}

impl Display for Dim {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Dim::Fixed(size) => write!(f, "{size}"),
            Dim::Symbol(name) => write!(f, "{}", name.escape_debug()),
            Dim::Expression(text) => f.write_str(text),
        }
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

/// Names as a message lists them: `"a", "b"`, or `none`.
pub(crate) fn quoted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names = join(names.map(|name| format!("{name:?}")));
    if names.is_empty() { "none".into() } else { names }
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
