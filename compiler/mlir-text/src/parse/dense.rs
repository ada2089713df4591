//! Decodes constants, once, straight into aligned bytes.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use eyrie_types::{AlignedBytes, Bytes, ElementType, Literal, Tensor};

use super::Parser;
use super::attribute::unsupported;
use crate::{Dense, Error, Result};

impl<'a> Parser<'a> {
    /// `<…> : type`. The type is read first, since it says what the elements mean.
    pub(super) fn dense(&mut self) -> Result<Dense> {
        let start = self.at;
        let length = self.bracketed()?.len();
        let (dense, element) = self.dense_type()?;
        let end = std::mem::replace(&mut self.at, start);
        self.expect("<")?;
        let bytes = if self.peek("\"") {
            let (at, digits) = (self.at, self.hex_digits()?);
            unpack(decode_hex(digits, at)?, &dense, element, at)?
        } else {
            // A number takes a byte of text at least, which bounds what a false shape can ask for.
            let count = if self.peek("[") || self.peek(">") { dense.count() } else { 1 };
            let numbers = (count * dense.parts()).min(length);
            let mut bytes = allocate(numbers * element.bytes(), start)?;
            let mut slots = bytes.chunks_exact_mut(element.bytes());
            let shape = if self.peek("[") { dense.shape() } else { Vec::new() };
            if length > 0 {
                self.elements(&shape, &dense, element, &mut slots)?;
            }
            Bytes::new(bytes)
        };
        self.expect(">")?;
        self.at = end;
        store(&dense, bytes, start).map(|()| dense)
    }

    /// `<name> : type`.
    pub(super) fn dense_resource(&mut self) -> Result<Dense> {
        self.expect("<")?;
        let (at, name) = (self.at, self.name()?);
        self.expect(">")?;
        let (dense, _) = self.dense_type()?;
        self.awaited.push((name, dense.clone(), at));
        Ok(dense)
    }

    fn dense_type(&mut self) -> Result<(Dense, ElementType)> {
        self.expect(":")?;
        let (at, ty) = (self.at, self.ty()?);
        let element = ty.storage().ok_or_else(|| unsupported(at, &ty))?;
        if !ty.is_tensor() || ty.static_shape().is_none() {
            return Err(Error::new(at, "a dense constant needs a tensor type with fixed sizes"));
        }
        Ok((Dense { ty, stored: Arc::default() }, element))
    }

    /// Lists nested as `shape` says.
    fn elements(
        &mut self,
        shape: &[usize],
        dense: &Dense,
        element: ElementType,
        slots: &mut std::slice::ChunksExactMut<u8>,
    ) -> Result<()> {
        let at = self.at;
        let mut number = |p: &mut Self| {
            let bits = p.literal(element)?.bits().to_le_bytes();
            slots.next().into_iter().for_each(|slot| slot.copy_from_slice(&bits[..slot.len()]));
            Ok(())
        };
        let (found, wanted) = match shape.split_first() {
            None if dense.parts() == 1 => return number(self),
            None => (self.list("(", ")", number)?.len(), 2),
            Some((&size, inner)) => {
                (self.list("[", "]", |p| p.elements(inner, dense, element, slots))?.len(), size)
            }
        };
        if found != wanted {
            let ty = &dense.ty;
            return Err(Error::new(
                at,
                format!("this list has {found} items; {ty} needs {wanted}"),
            ));
        }
        Ok(())
    }

    fn hex_digits(&mut self) -> Result<&'a [u8]> {
        let at = self.at;
        let digits = self.raw_string()?.strip_prefix("0x").map(str::as_bytes);
        digits.ok_or_else(|| Error::new(at, "expected hexadecimal digits after \"0x"))
    }

    /// The rest of `{-# dialect_resources: { builtin: { name: "0x…" } } #-}`.
    pub(super) fn metadata(&mut self) -> Result<()> {
        while !self.eat("#-}") {
            let holds_resources = self.word()? == "dialect_resources";
            self.expect(":")?;
            self.list("{", "}", |p| {
                let is_builtin = p.name()? == "builtin";
                p.expect(":")?;
                match holds_resources && is_builtin {
                    true => p.list("{", "}", Self::resource).map(drop),
                    false => p.bracketed().map(drop),
                }
            })?;
            self.eat(",");
        }
        Ok(())
    }

    fn resource(&mut self) -> Result<()> {
        let name = self.name()?;
        self.expect(":")?;
        let (at, digits) = (self.at, self.hex_digits()?);
        // The first four bytes give an alignment.
        let digits = digits.get(8..).ok_or_else(|| Error::new(at, "this resource is cut short"))?;
        self.resources.insert(name, Bytes::new(decode_hex(digits, at)?));
        Ok(())
    }

    pub(super) fn resolve_resources(&mut self) -> Result<()> {
        // A resource may be named any number of times, and must not be copied for each.
        let mut unpacked = HashMap::new();
        for (name, dense, at) in &self.awaited {
            let missing = || match name.as_str() {
                "__elided__" => "this constant was elided when the text was printed".to_owned(),
                _ => format!("the resource {name:?} is not in the text"),
            };
            let mut bytes =
                self.resources.get(name).ok_or_else(|| Error::new(*at, missing()))?.clone();
            if let Some(element) = dense.ty.storage().filter(|element| element.bits() < 8) {
                let key = (name, element, dense.count());
                if let Entry::Vacant(entry) = unpacked.entry(key) {
                    let mut copy = allocate(bytes.len(), *at)?;
                    copy.copy_from_slice(&bytes);
                    entry.insert(unpack(copy, dense, element, *at)?);
                }
                bytes = unpacked[&key].clone();
            }
            store(dense, bytes, *at)?;
        }
        Ok(())
    }
}

fn allocate(length: usize, at: usize) -> Result<AlignedBytes> {
    AlignedBytes::zeroed(length)
        .ok_or_else(|| Error::new(at, format!("no memory for a constant of {length} bytes")))
}

fn decode_hex(digits: &[u8], at: usize) -> Result<AlignedBytes> {
    let mut bytes = allocate(digits.len() / 2, at)?;
    match const_hex::decode_to_slice(digits, &mut bytes) {
        Ok(()) => Ok(bytes),
        Err(_) => Err(Error::new(at, "expected pairs of hexadecimal digits")),
    }
}

/// Raw elements of fewer than 8 bits, as tensors hold them. Booleans may come 8 to the byte.
fn unpack(mut raw: AlignedBytes, dense: &Dense, element: ElementType, at: usize) -> Result<Bytes> {
    let count = dense.count();
    if element == ElementType::Bool && count > 1 && raw.len() == count.div_ceil(8) {
        let mut bytes = allocate(count, at)?;
        bytes.iter_mut().enumerate().for_each(|(n, byte)| *byte = raw[n / 8] >> (n % 8) & 1);
        return Ok(Bytes::new(bytes));
    }
    if element.bits() < 8 {
        let extend =
            |byte: &mut u8| *byte = Literal::from_bits(element, (*byte).into()).bits() as u8;
        raw.iter_mut().for_each(extend);
    }
    Ok(Bytes::new(raw))
}

/// Gives `dense` all its elements, or one for all.
fn store(dense: &Dense, bytes: Bytes, at: usize) -> Result<()> {
    let element = dense.ty.storage().ok_or_else(|| unsupported(at, &dense.ty))?;
    let (found, each) = (bytes.len(), dense.parts() * element.bytes());
    let (ty, wanted) = (&dense.ty, dense.count() * each);
    let tensor = Tensor::new(element, &[found / element.bytes()], bytes).ok();
    let tensor = tensor.filter(|_| found == wanted || found == each).ok_or_else(|| {
        Error::new(at, format!("this constant has {found} bytes; {ty} needs {wanted}"))
    })?;
    dense.stored.get_or_init(|| tensor);
    Ok(())
}
