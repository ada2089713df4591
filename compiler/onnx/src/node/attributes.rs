//! A node's attributes, each read as the kind of value that its operator takes.

use eyrie_graph::{ElementType, Result, Size, Tensor};

use super::Node;
use crate::{proto, tensor};

/// What an attribute holds. The numbers are `AttributeProto.AttributeType`'s.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Float = 1,
    Int = 2,
    Text = 3,
    Floats = 6,
    Ints = 7,
    Texts = 8,
}

impl Kind {
    /// Whether `a` can be read as this. A writer may leave out the type, or a zero or an empty list.
    fn suits(self, a: &proto::Attribute) -> bool {
        let contents = [
            (Self::Float, a.f.is_some()),
            (Self::Int, a.i.is_some()),
            (Self::Text, a.s.is_some()),
            (Self::Floats, !a.floats.is_empty()),
            (Self::Ints, !a.ints.is_empty()),
            (Self::Texts, !a.strings.is_empty()),
        ];
        let held = contents.iter().find(|(_, is_held)| *is_held).map(|(kind, _)| *kind as i32);
        let code = if a.r#type == 0 { held.unwrap_or(self as i32) } else { a.r#type };
        match self {
            _ if code == self as i32 => true,
            Self::Float => code == Self::Int as i32,
            Self::Int => code == Self::Float as i32 && a.f().fract() == 0.0,
            // An empty list is of any kind.
            Self::Floats | Self::Ints | Self::Texts => held.is_none() && (6..=8).contains(&code),
            Self::Text => false,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Float => "a number",
            Self::Int => "an integer",
            Self::Text => "a string",
            Self::Floats => "a list of floats",
            Self::Ints => "a list of integers",
            Self::Texts => "a list of strings",
        }
    }
}

impl<'a> Node<'a> {
    /// Fails unless the node has the attribute `name`.
    pub fn require(&self, name: &str) -> Result<()> {
        self.find(name).map(drop).ok_or_else(|| self.missing(name))
    }

    /// The attribute `name`. If it is of another kind, the node is [refused](Self::vouch) later.
    pub fn attribute(&self, name: &str, kind: Kind) -> Option<&'a proto::Attribute> {
        let attribute = self.find(name)?;
        if !kind.suits(attribute) {
            let message = format!("{name:?} must be {}", kind.noun());
            self.reading.misread.get_or_init(|| self.error(message));
        }
        Some(attribute)
    }

    fn find(&self, name: &str) -> Option<&'a proto::Attribute> {
        self.attributes.iter().find(|(own, _)| *own == name).map(|(_, attribute)| *attribute)
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.attribute(name, Kind::Int).map(|a| if a.i() == 0 { a.f() as i64 } else { a.i() })
    }

    pub fn required(&self, name: &str) -> Result<i64> {
        self.int(name).ok_or_else(|| self.missing(name))
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.int(name).map_or(default, |value| value != 0)
    }

    /// An attribute that counts something, and so is at least 1.
    pub fn count(&self, name: &str, default: Option<i64>) -> Result<i64> {
        match self.int(name).or(default).ok_or_else(|| self.missing(name))? {
            count @ 1..=0x7FFF_FFFF => Ok(count),
            other => Err(self.error(format!("{name:?} cannot be {other}"))),
        }
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.attribute(name, Kind::Float)
            .map(|a| if a.i() == 0 { a.f().into() } else { a.i() as f64 })
    }

    pub fn float(&self, name: &str, default: f64) -> f64 {
        self.number(name).unwrap_or(default)
    }

    pub fn floats(&self, name: &str) -> Option<&'a [f32]> {
        self.attribute(name, Kind::Floats).map(|a| &a.floats[..])
    }

    /// Saturated far beyond any size, so that arithmetic on them cannot overflow.
    pub fn ints(&self, name: &str) -> Option<Vec<i64>> {
        let all = self.attribute(name, Kind::Ints)?.ints.iter();
        Some(all.map(|&x| x.clamp(-1 << 49, 1 << 49)).collect())
    }

    pub fn sizes(&self, name: &str) -> Option<Vec<Size>> {
        Some(self.ints(name)?.into_iter().map(Size::from).collect())
    }

    pub fn text(&self, name: &str) -> Option<&'a [u8]> {
        self.attribute(name, Kind::Text).map(proto::Attribute::s)
    }

    /// The meaning of a string attribute. The first of `choices` is the default.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let Some(text) = self.text(name).filter(|text| !text.is_empty()) else {
            return Ok(choices[0].1);
        };
        let chosen = choices.iter().find(|(choice, _)| choice.as_bytes() == text);
        chosen.map(|(_, meaning)| *meaning).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(choice, _)| *choice).collect();
            let text = String::from_utf8_lossy(text);
            self.error(format!("{name:?} is {text:?}, which is none of {}", names.join(", ")))
        })
    }

    /// An attribute that names an element type, where 0 names none.
    pub fn element_type(&self, name: &str) -> Result<Option<ElementType>> {
        let code = self.int(name).filter(|&code| code != 0);
        code.map(tensor::element_type).transpose().map_err(|cause| self.error(cause))
    }

    pub fn tensor(&self, name: &str) -> Result<Option<Tensor>> {
        let tensor = self.find(name).map(|a| match (&a.t, &a.sparse_tensor) {
            (Some(dense), _) => tensor::read(dense, self.scope.storage),
            (_, Some(sparse)) => tensor::read_sparse(sparse, self.scope.storage),
            _ => Err(format!("{name:?} must be a tensor")),
        });
        tensor.transpose().map_err(|cause| self.error(cause))
    }

    pub fn graph(&self, name: &str) -> Result<&'a proto::Graph> {
        self.find(name).and_then(|a| a.g.as_ref()).ok_or_else(|| self.missing(name))
    }
}
