//! Stores element types as their codes.

use eyrie_types::{ElementType, ElementTypeExt};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<S: Serializer>(ty: &ElementType, to: S) -> Result<S::Ok, S::Error> {
    ty.code().serialize(to)
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<ElementType, D::Error> {
    decode(u8::deserialize(from)?)
}

fn decode<E: Error>(code: u8) -> Result<ElementType, E> {
    let real = ElementType::from_code(code).filter(|ty| !ty.is_complex());
    real.ok_or_else(|| E::custom("a kernel has no such element type"))
}

/// The same, for a product's three types.
pub mod each {
    use super::{
        Deserialize, Deserializer, ElementType, ElementTypeExt, Serialize, Serializer, decode,
    };

    pub fn serialize<S: Serializer>(types: &[ElementType; 3], to: S) -> Result<S::Ok, S::Error> {
        types.map(ElementType::code).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<[ElementType; 3], D::Error> {
        let [a, b, c] = <[u8; 3]>::deserialize(from)?;
        Ok([decode(a)?, decode(b)?, decode(c)?])
    }
}
