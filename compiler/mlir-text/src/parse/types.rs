//! Parses types.

use std::sync::Arc;

use eyrie_types::{ElementType, Literal};

use super::Parser;
use crate::{Attribute, Error, FunctionType, Quantization, Result, TensorType, Type};

/// How many axes a tensor may have.
const MOST_AXES: usize = 64;

/// How many elements a tensor may have.
const MOST_ELEMENTS: usize = 1 << 48;

impl Parser<'_> {
    pub fn ty(&mut self) -> Result<Type> {
        self.nested(|p| {
            let start = p.at;
            if p.peek("(") {
                return Ok(Type::Function(Arc::new(p.function_type()?)));
            } else if p.peek("!") {
                return p.dialect_type();
            } else if !p.peek_type() {
                return Err(p.expected("a type"));
            }
            let word = p.word()?;
            let is_ranked = |p: &mut Self| p.eat("<") && !p.peek("*") && !p.peek("[");
            Ok(match word {
                "index" => Type::Index,
                "tensor" | "vector" if p.look(is_ranked) => p.tensor_type()?,
                "tuple" => Type::Tuple(p.list("<", ">", Self::ty)?.into()),
                "complex" => match p.list("<", ">", Self::ty)?[..] {
                    [Type::Scalar(part)] if part.is_float() => Type::Complex(part),
                    _ => return Err(Error::new(start, "a complex number's parts must be floats")),
                },
                "tensor" | "vector" | "memref" => other(word, Some(p.bracketed()?)),
                _ => scalar(word).map_or_else(|| other(word, None), Type::Scalar),
            })
        })
    }

    /// Whether a type is next, other than a function's.
    pub fn peek_type(&self) -> bool {
        let is_sized = |word: &str| {
            let width = ["i", "si", "ui", "f", "bf", "tf"].map(|kind| word.strip_prefix(kind));
            width.into_iter().flatten().any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let named = ["index", "none", "tensor", "vector", "memref", "tuple", "complex"];
        self.peek("!") || self.peek_word().is_some_and(|w| named.contains(&w) || is_sized(w))
    }

    /// One or more types, with commas between.
    pub fn types(&mut self) -> Result<Vec<Type>> {
        self.separated(Self::ty)
    }

    /// One type, or any number in parentheses, as after `->`.
    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.peek("(") { self.list("(", ")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    /// `(a, b) -> c`.
    pub fn function_type(&mut self) -> Result<FunctionType> {
        let inputs = self.list("(", ")", Self::ty)?;
        self.expect("->")?;
        Ok(FunctionType { inputs, results: self.result_types()? })
    }

    fn tensor_type(&mut self) -> Result<Type> {
        let (start, mut shape) = (self.at, Vec::new());
        self.expect("<")?;
        loop {
            let digits = self.run(0, |byte| byte.is_ascii_digit());
            if digits > 0 {
                shape.push(Some(self.rest()[..digits].parse().unwrap_or(usize::MAX)));
                self.advance(digits);
            } else if self.eat("?") {
                shape.push(None);
            } else {
                break;
            }
            if !self.rest().starts_with('x') {
                return Err(self.expected("`x`"));
            }
            self.advance(1);
        }
        let count = shape.iter().flatten().fold(1usize, |count, &n| count.saturating_mul(n.max(1)));
        if count > MOST_ELEMENTS || shape.len() > MOST_AXES {
            let limits = format!("a tensor can have 2^48 elements and {MOST_AXES} axes at most");
            return Err(Error::new(start, limits));
        }
        let (at, element) = (self.at, self.ty()?);
        if matches!(element, Type::Tensor(_) | Type::Tuple(_) | Type::Function(_)) {
            return Err(Error::new(at, "a tensor's elements must be numbers"));
        }
        if let Some(Quantization { axis: Some(axis), scales, .. }) = element.quantization()
            && shape.get(*axis).is_none_or(|size| size.is_some_and(|size| size != scales.len()))
        {
            return Err(Error::new(at, "there must be a scale for each position on the axis"));
        }
        let mut encoding = None;
        if self.eat(",") {
            let start = self.at;
            self.typed_attribute()?;
            encoding = Some(self.text[start..self.at].trim().into());
        }
        self.expect(">")?;
        Ok(Type::Tensor(Arc::new(TensorType { shape, element, encoding })))
    }

    fn dialect_type(&mut self) -> Result<Type> {
        let (at, name) = (self.at, self.sigil_name()?);
        if name == "!quant.uniform" {
            Ok(Type::Quantized(Arc::new(self.quantization()?)))
        } else if self.peek("<") {
            Ok(other(name, Some(self.bracketed()?)))
        } else if name.contains('.') {
            Ok(other(name, None))
        } else {
            match self.alias(name, at)? {
                Attribute::Type(ty) => Ok(ty),
                _ => Err(Error::new(at, format!("{name} is not a type"))),
            }
        }
    }

    /// `<i8<-127:127>:f32, 0.5:3>`, or along an axis, `<i8:f32:0, {0.5:3, 0.25}>`.
    fn quantization(&mut self) -> Result<Quantization> {
        let start = self.at;
        self.expect("<")?;
        let word = self.word()?;
        let storage = scalar(word).or_else(|| scalar(&word.replacen('u', "ui", 1)));
        let storage = storage.filter(|ty| ty.is_integer() && ty.bits() <= 32);
        let storage = storage
            .ok_or_else(|| Error::new(start, format!("quantising to {word} is not supported")))?;
        let full =
            (Literal::lowest(storage).bits() as i64, Literal::highest(storage).bits() as i64);
        let mut range = full;
        if self.eat("<") {
            range.0 = self.integer()?;
            self.expect(":")?;
            range.1 = self.integer()?;
            self.expect(">")?;
        }
        self.expect(":")?;
        let expressed = scalar(self.word()?).filter(|ty| ty.is_float());
        let expressed =
            expressed.ok_or_else(|| Error::new(start, "a quantised type must express a float"))?;
        let has_axis = self.eat(":");
        if self.peek("{") {
            return Err(self.error("quantisation in blocks is not supported"));
        }
        let axis = if has_axis { Some(self.integer()?) } else { None };
        self.expect(",")?;
        let pair = |p: &mut Self| Ok((p.float()?, if p.eat(":") { p.integer()? } else { 0i64 }));
        let pairs = if has_axis { self.list("{", "}", pair)? } else { vec![pair(self)?] };
        self.expect(">")?;
        if pairs.is_empty() || ![full.0, range.0, range.1, full.1].is_sorted() {
            return Err(Error::new(start, "a quantised type needs a scale, and a range that fits"));
        }
        let (scales, zero_points) = pairs.into_iter().unzip();
        Ok(Quantization { storage, expressed, range, axis, scales, zero_points })
    }
}

fn scalar(word: &str) -> Option<ElementType> {
    ElementType::from_name(if word.starts_with("si") { &word[1..] } else { word })
}

fn other(name: &str, body: Option<&str>) -> Type {
    Type::Other(body.map_or_else(|| name.into(), |body| format!("{name}<{body}>").into()))
}
