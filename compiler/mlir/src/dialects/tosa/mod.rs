//! TOSA 1.0, and the attributes that earlier versions have in place of operands.
//!
//! A quantised type is just its integers here: the operations are given their zero points.

mod contraction;
mod control;
mod elementwise;
mod indexing;
mod layout;
mod operands;
mod reduce;
mod rescale;
mod resize;
mod shape;
mod window;

use crate::prelude::*;

pub const FAMILIES: super::Families = &[
    contraction::ENTRIES,
    control::ENTRIES,
    elementwise::ENTRIES,
    indexing::ENTRIES,
    layout::ENTRIES,
    reduce::ENTRIES,
    rescale::ENTRIES,
    resize::ENTRIES,
    shape::ENTRIES,
];

/// `%a, %b axis(1) mode<BILINEAR> {…} : types`
const SYNTAX: Syntax = Custom(|p, op| {
    p.format(op, "%*")?;
    while p.peek_word().is_some() {
        let name = p.word()?;
        let close = if p.eat("<") { ">" } else { p.expect("(").map(|()| ")")? };
        op.attributes.insert(name.into(), p.typed_attribute()?);
        p.expect(close)?;
    }
    p.format(op, "<attrs> : <signature>")
});

/// An operation whose one result is a tensor.
const fn tensor(name: &'static str, lower: fn(&mut Node) -> Result<Array>) -> Entry {
    Entry::tensor(name, SYNTAX, lower)
}
