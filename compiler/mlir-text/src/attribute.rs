//! Attributes, and how they are read as Rust values.

use std::collections::BTreeMap;
use std::sync::Arc;

use eyrie_types::{ElementType, Literal};

use crate::{AffineMap, Dense, Type};

/// A `dense` splat is not expanded to a longer list than this.
const LONGEST_LIST: usize = 1 << 20;

pub type Attributes = BTreeMap<Arc<str>, Attribute>;

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Unit,
    /// A boolean, an integer or a float, with the type that was written, or `i1`, `i64` or `f64`.
    Number(Literal, Type),
    String(Arc<str>),
    /// A bare word, or the last of `#stablehlo<precision HIGH>` or `#linalg.iterator_type<parallel>`.
    Keyword(Arc<str>),
    /// Without the `@`. The parts of a nested one are joined by `::`.
    Symbol(Arc<str>),
    Type(Type),
    /// `[…]`, and `array<i64: …>` too.
    Array(Arc<[Attribute]>),
    /// `{a = 1}`, and a dialect's `#stablehlo.gather<a = 1>` too.
    Dictionary(Arc<Attributes>),
    Dense(Dense),
    Map(Arc<AffineMap>),
    /// Any other: `#name<body> : ty`.
    Other {
        name: Arc<str>,
        body: Arc<str>,
        ty: Option<Type>,
    },
}

impl Attribute {
    /// The value as a `T`, if it is one.
    pub fn to<T: FromAttribute>(&self) -> Option<T> {
        T::from_attribute(self)
    }

    /// The text of a string, a keyword or a symbol.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) | Self::Keyword(text) | Self::Symbol(text) => Some(text),
            _ => None,
        }
    }

    /// An entry of a dictionary.
    pub fn field(&self, name: &str) -> Option<&Attribute> {
        match self {
            Self::Dictionary(fields) => fields.get(name),
            _ => None,
        }
    }

    /// The type of the value that a constant with this attribute has.
    pub fn ty(&self) -> Option<&Type> {
        match self {
            Self::Number(_, ty) | Self::Dense(Dense { ty, .. }) => Some(ty),
            Self::Other { ty, .. } => ty.as_ref(),
            _ => None,
        }
    }
}

impl From<Literal> for Attribute {
    fn from(literal: Literal) -> Self {
        Self::Number(literal, Type::Scalar(literal.ty()))
    }
}

impl From<i64> for Attribute {
    fn from(value: i64) -> Self {
        Literal::from_int(ElementType::I64, value.into()).into()
    }
}

impl From<usize> for Attribute {
    fn from(value: usize) -> Self {
        (value as i64).into()
    }
}

impl From<bool> for Attribute {
    fn from(value: bool) -> Self {
        Literal::from_int(ElementType::Bool, value.into()).into()
    }
}

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<Attributes> for Attribute {
    fn from(fields: Attributes) -> Self {
        Self::Dictionary(Arc::new(fields))
    }
}

impl<T: Into<Attribute>> From<Vec<T>> for Attribute {
    fn from(items: Vec<T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

/// A Rust type that some attributes can be read as.
pub trait FromAttribute: Sized {
    /// What such an attribute is, for errors: "an integer".
    fn expected() -> String;
    fn from_attribute(attribute: &Attribute) -> Option<Self>;
}

macro_rules! readers {
    ($($ty:ty, $expected:literal, $pattern:pat => $value:expr;)*) => {$(
        impl FromAttribute for $ty {
            fn expected() -> String {
                $expected.into()
            }

            fn from_attribute(attribute: &Attribute) -> Option<Self> {
                #[allow(unreachable_patterns)]
                match attribute {
                    $pattern => $value,
                    _ => None,
                }
            }
        }
    )*};
}

readers! {
    Attribute, "an attribute", any => Some(any.clone());
    Literal, "a number", Attribute::Number(x, _) => Some(*x);
    f64, "a number", Attribute::Number(x, _) => Some(x.to_f64());
    i64, "an integer", Attribute::Number(x, _) => integer(*x);
    usize, "an integer that is not negative", Attribute::Number(x, _) => integer(*x);
    bool, "true or false", any => match any {
        Attribute::Unit => Some(true),
        _ => any.to::<i64>().map(|x| x != 0),
    };
    String, "a name", any => any.as_str().map(str::to_owned);
    Type, "a type", Attribute::Type(ty) => Some(ty.clone());
    Dense, "a dense constant", Attribute::Dense(dense) => Some(dense.clone());
    AffineMap, "an affine map", Attribute::Map(map) => Some(AffineMap::clone(map));
}

fn integer<T: TryFrom<i128>>(x: Literal) -> Option<T> {
    x.to_int().try_into().ok().filter(|_| !x.ty().is_float())
}

/// An array, or the elements of a `dense` constant in row-major order.
impl<T: FromAttribute> FromAttribute for Vec<T> {
    fn expected() -> String {
        format!("a list, each of whose items is {}", T::expected())
    }

    fn from_attribute(attribute: &Attribute) -> Option<Self> {
        match attribute {
            Attribute::Array(items) => items.iter().map(Attribute::to).collect(),
            Attribute::Dense(dense) if dense.count() <= LONGEST_LIST => {
                dense.literals().map(|literal| Attribute::from(literal).to()).collect()
            }
            _ => None,
        }
    }
}
