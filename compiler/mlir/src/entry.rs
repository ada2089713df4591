//! A line of a dialect's table: an operation's name, its pretty form and its meaning.

use eyrie_graph::Result;
use eyrie_mlir_text::Syntax;

use crate::lower::{Node, Point, Site};
use crate::value::{Array, Element, Item};

/// `%a, %b {…} : types`, which most operations use.
pub const PLAIN: Syntax = Syntax::Format("%* <attrs> : <signature>");

/// `%a, %b : A, B`, or nothing, which most terminators use.
pub const RETURN: Syntax = Syntax::Format("<attrs> %* <attrs> [? : <types> ?]");

/// One result's element, from the operands' elements.
pub type Formula = fn(&mut Point) -> Result<Element>;

/// Like [`Formula`], for any number of results.
pub type Formulas = fn(&mut Point) -> Result<Vec<Element>>;

#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    pub syntax: Syntax,
    /// Outside scalar regions.
    pub on_tensors: OnTensors,
    /// Inside them.
    pub on_elements: OnElements,
}

#[derive(Clone, Copy)]
pub enum OnTensors {
    /// The formula at each position. The operands have one shape, but for those of rank 0.
    Mapped,
    One(fn(&mut Node) -> Result<Array>),
    Many(fn(&mut Node) -> Result<Vec<Item>>),
    /// It ends a block, and whoever runs that reads its operands.
    Terminator,
    Refused(&'static str),
}

#[derive(Clone, Copy)]
pub enum OnElements {
    Refused,
    One(Formula),
    Many(Formulas),
}

impl Entry {
    /// An operation that is one formula, in a scalar region and over tensors alike. Quantised
    /// operands are dequantised first, and a quantised result is quantised afterwards.
    pub const fn elementwise(name: &'static str, syntax: Syntax, formula: Formula) -> Self {
        Self { name, syntax, on_tensors: OnTensors::Mapped, on_elements: OnElements::One(formula) }
    }

    /// Like [`elementwise`](Self::elementwise), for any number of results.
    pub const fn elementwise_many(name: &'static str, syntax: Syntax, formulas: Formulas) -> Self {
        Self::new(name, syntax, OnTensors::Mapped).in_body(formulas)
    }

    /// An operation whose one result is a tensor, or a scalar.
    pub const fn tensor(
        name: &'static str,
        syntax: Syntax,
        lower: fn(&mut Node) -> Result<Array>,
    ) -> Self {
        Self::new(name, syntax, OnTensors::One(lower))
    }

    /// An operation with any results.
    pub const fn general(
        name: &'static str,
        syntax: Syntax,
        lower: fn(&mut Node) -> Result<Vec<Item>>,
    ) -> Self {
        Self::new(name, syntax, OnTensors::Many(lower))
    }

    /// An operation that gives its attribute `value`, and is written as just that.
    pub const fn constant(name: &'static str) -> Self {
        let syntax = Syntax::Format("<attrs> $:value <result:value>");
        Self::general(name, syntax, |n| Ok(vec![n.constant(&n.get("value")?)?]))
            .in_body(|p| Ok(vec![p.constant(&p.get("value")?)?]))
    }

    pub const fn terminator(name: &'static str, syntax: Syntax) -> Self {
        Self::new(name, syntax, OnTensors::Terminator)
    }

    /// An operation that is parsed, and is an error wherever it would be run.
    pub const fn refused(name: &'static str, syntax: Syntax, why: &'static str) -> Self {
        Self::new(name, syntax, OnTensors::Refused(why))
    }

    /// The same, with a meaning in scalar regions too.
    pub const fn in_body(self, formulas: Formulas) -> Self {
        Self { on_elements: OnElements::Many(formulas), ..self }
    }

    const fn new(name: &'static str, syntax: Syntax, on_tensors: OnTensors) -> Self {
        Self { name, syntax, on_tensors, on_elements: OnElements::Refused }
    }
}

/// An [elementwise](Entry::elementwise) operation in the [`PLAIN`] form.
pub const fn plain(name: &'static str, formula: Formula) -> Entry {
    Entry::elementwise(name, PLAIN, formula)
}
