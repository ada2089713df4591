//! Parses attributes.

use std::sync::Arc;

use eyrie_types::{ElementType, Literal};

use super::Parser;
use super::scan::parse_integer;
use crate::{Attribute, Attributes, Error, Operation, Result, Type};

impl Parser<'_> {
    /// An attribute within a pretty form, where a `:` after a number belongs to the operation.
    pub fn attribute(&mut self) -> Result<Attribute> {
        self.nested(|p| p.any_attribute(false))
    }

    /// An attribute, with its `: type` if one follows.
    pub fn typed_attribute(&mut self) -> Result<Attribute> {
        self.nested(|p| p.any_attribute(true))
    }

    /// `{a = 1, b}`.
    pub fn dictionary(&mut self) -> Result<Attributes> {
        Ok(self.list("{", "}", Self::entry)?.into_iter().collect())
    }

    /// Adds to `op` the `<{…}>`, and the `{…}` or `attributes {…}`, that are next, if any are.
    pub fn attributes(&mut self, op: &mut Operation) -> Result<()> {
        if self.look(|p| p.eat("<") && p.peek("{")) {
            op.attributes.extend(self.list("<", ">", Self::dictionary)?.into_iter().flatten());
        }
        if self.eat("attributes") || self.look(Self::starts_dictionary) {
            op.attributes.extend(self.dictionary()?);
        }
        Ok(())
    }

    /// Whether a `{` is next, and opens no region.
    fn starts_dictionary(&mut self) -> bool {
        if !self.eat("{") {
            return false;
        }
        let Ok(name) = self.name() else { return self.peek("}") };
        self.peek("=") || self.peek(",") || self.peek("}") && self.lookup(&name).is_none()
    }

    fn entry(&mut self) -> Result<(Arc<str>, Attribute)> {
        let name = self.name()?.into();
        Ok((name, if self.eat("=") { self.typed_attribute()? } else { Attribute::Unit }))
    }

    fn any_attribute(&mut self, typed: bool) -> Result<Attribute> {
        let at = self.at;
        match self.rest().bytes().next() {
            _ if self.peek_number() => {
                let text = self.number()?;
                let default = match parse_integer(text) {
                    Some(value) if value > i64::MAX.into() => ElementType::U64,
                    Some(_) => ElementType::I64,
                    None => ElementType::F64,
                };
                let ty = self.trailing_type(typed)?.unwrap_or(Type::Scalar(default));
                let storage = ty.storage().filter(|_| !ty.is_tensor() && !ty.is_complex());
                let storage = storage.ok_or_else(|| unsupported(at, &ty))?;
                Ok(Attribute::Number(literal(text, storage, at)?, ty))
            }
            Some(b'"') => {
                let text = self.string()?;
                self.trailing_type(typed).map(|_| Attribute::String(text.into()))
            }
            Some(b'@') => {
                let mut name = self.symbol()?;
                while self.eat("::") {
                    name = name + "::" + &self.symbol()?;
                }
                Ok(Attribute::Symbol(name.into()))
            }
            Some(b'[') => Ok(self.list("[", "]", Self::typed_attribute)?.into()),
            Some(b'{') => Ok(self.dictionary()?.into()),
            Some(b'#') => self.dialect_attribute(typed),
            _ if self.peek("(") || self.peek_type() => Ok(Attribute::Type(self.ty()?)),
            _ if self.peek_word().is_some() => self.named_attribute(),
            _ => Err(self.expected("an attribute")),
        }
    }

    fn trailing_type(&mut self, typed: bool) -> Result<Option<Type>> {
        (typed && self.eat(":")).then(|| self.ty()).transpose()
    }

    fn named_attribute(&mut self) -> Result<Attribute> {
        Ok(match self.word()? {
            "true" => true.into(),
            "false" => false.into(),
            "unit" => Attribute::Unit,
            "dense" => Attribute::Dense(self.dense()?),
            "dense_resource" => Attribute::Dense(self.dense_resource()?),
            "affine_map" => Attribute::Map(Arc::new(self.affine_map()?)),
            "array" => self.array()?,
            name @ ("affine_set" | "strided" | "sparse" | "loc") => {
                let body = self.bracketed()?.into();
                Attribute::Other {
                    name: name.into(),
                    body,
                    ty: self.trailing_type(name == "sparse")?,
                }
            }
            word => Attribute::Keyword(word.into()),
        })
    }

    /// `<i64: 1, 2>`.
    fn array(&mut self) -> Result<Attribute> {
        self.expect("<")?;
        let (at, ty) = (self.at, self.ty()?);
        let element = ty.storage().ok_or_else(|| unsupported(at, &ty))?;
        let items = if self.eat(":") { self.separated(|p| p.literal(element))? } else { vec![] };
        self.expect(">").map(|()| items.into())
    }

    fn dialect_attribute(&mut self, typed: bool) -> Result<Attribute> {
        let (at, name) = (self.at, self.sigil_name()?);
        if !self.peek("<") && (!name.contains('.') || self.aliases.contains_key(name)) {
            let is_location = self.document.locations.contains_key(name);
            return if is_location { Ok(Attribute::Unit) } else { self.alias(name, at) };
        }
        if let Some(known) = self.fields_or_keyword() {
            return Ok(known);
        }
        let body = if self.peek("<") { self.bracketed()? } else { "" }.into();
        Ok(Attribute::Other { name: name[1..].into(), body, ty: self.trailing_type(typed)? })
    }

    /// `<a = 1, b = 2>`, `<>`, `<word>` or `<kind word>`, if one of those is next.
    pub fn fields_or_keyword(&mut self) -> Option<Attribute> {
        let start = self.at;
        let mut attempt = || {
            if self.look(|p| p.eat("<") && (p.peek(">") || p.word().is_ok() && p.peek("="))) {
                let mut fields = Attributes::new();
                self.eat("<");
                while !self.eat(">") {
                    fields.extend([self.entry().ok()?]);
                    self.eat(",");
                }
                return Some(fields.into());
            }
            self.expect("<").ok()?;
            let first = self.word().ok()?;
            let last = self.word().unwrap_or(first);
            self.eat(">").then(|| Attribute::Keyword(last.into()))
        };
        let found = attempt();
        if found.is_none() {
            self.at = start;
        }
        found
    }

    /// `true`, `false` or a number, as an element of type `ty`.
    pub fn literal(&mut self, ty: ElementType) -> Result<Literal> {
        if ty == ElementType::Bool && !self.peek_number() {
            let value = self.eat("true");
            if value || self.eat("false") {
                return Ok(Literal::from_int(ty, value.into()));
            }
        }
        let at = self.at;
        literal(self.number()?, ty, at)
    }
}

pub(super) fn unsupported(at: usize, ty: &Type) -> Error {
    Error::new(at, format!("the type {} is not supported", ty.element()))
}

/// A float in hexadecimal gives its bits. An integer may be written signed or unsigned.
fn literal(text: &str, ty: ElementType, at: usize) -> Result<Literal> {
    let value = if let Some(value) = ty.is_float().then(|| text.parse::<f64>().ok()).flatten() {
        // MLIR rounds twice too. Most weights are `f32`, which the processor rounds soonest.
        Some(match ty {
            ElementType::F32 => Literal::from_bits(ty, (value as f32).to_bits().into()),
            _ => Literal::from_f64(ty, value),
        })
    } else {
        let least = if ty.is_float() { 0 } else { -(1 << (ty.bits() - 1)) };
        let value = parse_integer(text).filter(|value| (least..1 << ty.bits()).contains(value));
        value.map(|value| Literal::from_bits(ty, value as u64))
    };
    value.ok_or_else(|| Error::new(at, format!("this is no value of type {ty}")))
}
