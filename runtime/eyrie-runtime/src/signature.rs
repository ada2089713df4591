//! What a function takes and gives.

use std::fmt::{self, Display, Formatter};

use eyrie_types::ElementType;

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

/// Names as a message lists them: `"a", "b"`, or `none`.
pub(crate) fn quoted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names = join(names.map(|name| format!("{name:?}")));
    if names.is_empty() { "none".into() } else { names }
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
