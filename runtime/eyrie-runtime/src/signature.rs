//! What a function takes and gives.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use eyrie_types::ElementType;
use eyrie_types::container::Role;
use serde::{Deserialize, Serialize};

/// A function's name, inputs and outputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    name: String,
    inputs: Vec<TensorSpec>,
    outputs: Vec<TensorSpec>,
    /// If there are sequences or optionals, the inputs and outputs that stand for them.
    #[serde(with = "unnested")]
    tensors: Option<Box<Signature>>,
}

/// Stores the inner signature without an inner one of its own, so that no file nests them deeply.
mod unnested {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Signature;

    type Inner = Option<Box<Signature>>;

    pub fn serialize<S: Serializer>(inner: &Inner, to: S) -> Result<S::Ok, S::Error> {
        inner.as_ref().map(|inner| (&inner.name, &inner.inputs, &inner.outputs)).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Inner, D::Error> {
        let signature =
            |(name, inputs, outputs)| Signature { name, inputs, outputs, tensors: None };
        Ok(Option::deserialize(from)?.map(signature).map(Box::new))
    }
}

/// The name and the type of one input or output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TensorSpec {
    name: String,
    #[serde(with = "coded")]
    element: ElementType,
    shape: Vec<Dim>,
    is_sequence: bool,
    is_optional: bool,
}

/// The size of an axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Dim {
    /// The same in every call.
    Fixed(usize),
    /// Any size, but the same wherever this name appears in one call.
    Symbol(String),
    /// A size that follows from symbols, written for people to read: `past + new`.
    Expression(String),
}

impl Signature {
    #[doc(hidden)]
    pub fn new(name: &str, inputs: Vec<TensorSpec>, outputs: Vec<TensorSpec>) -> Self {
        Self { name: name.into(), inputs, outputs, tensors: None }
    }

    /// The signature in which flags and tables are parts of optionals and sequences.
    #[doc(hidden)]
    pub fn grouped(self, inputs: &BTreeMap<usize, Role>, outputs: &BTreeMap<usize, Role>) -> Self {
        if !inputs.values().chain(outputs.values()).any(|r| matches!(r, Role::Flag | Role::Table)) {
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
        self.tensors.is_none()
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
        Self { name: name.into(), element, shape, is_sequence: false, is_optional: false }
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
            _ => {
                let shape = if is_sequence { Vec::new() } else { spec.shape.clone() };
                specs.push(TensorSpec { shape, is_sequence, is_optional, ..spec.clone() });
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

/// Stores an element type as its code.
mod coded {
    use eyrie_types::ElementType;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(ty: &ElementType, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u8(ty.code())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<ElementType, D::Error> {
        ElementType::from_code(u8::deserialize(from)?).ok_or_else(|| Error::custom("no such type"))
    }
}
