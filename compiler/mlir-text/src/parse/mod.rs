//! The parser. It reads characters, not tokens, since `2x3xf32` is no run of tokens.

mod affine;
mod attribute;
mod dense;
mod format;
mod function;
mod location;
mod operation;
mod scan;
mod types;
mod values;

use std::collections::HashMap;
use std::ops::Range;

pub use format::{DYNAMIC, SEGMENTS};
pub use values::Argument;

use crate::{Attribute, Dense, Document, Error, Operation, Result, Text};

/// How deep regions, types, attributes and the brackets of a constant may be nested.
pub const MOST_NESTING: usize = 64;

/// How many types and attributes one alias may stand for, with the aliases in it expanded.
const MOST_ALIASED: usize = 1 << 20;

/// How an operation is written after its name, if not in the generic form.
#[derive(Clone, Copy)]
pub enum Syntax {
    /// See [`Parser::format`].
    Format(&'static str),
    /// Fills in the operands, result types, attributes, regions and successors.
    Custom(fn(&mut Parser, &mut Operation) -> Result<()>),
}

pub struct Parser<'a> {
    /// The whole text up to the end of the section, so that offsets are the file's.
    text: &'a str,
    at: usize,
    syntax: &'a dyn Fn(&str) -> Option<Syntax>,
    document: Document,
    names: values::Names<'a>,
    /// By name, with its `#` or `!`.
    aliases: HashMap<&'a str, (Attribute, Bulk)>,
    /// The resources that have been named, and where.
    awaited: Vec<(String, Dense, usize)>,
    resources: HashMap<String, eyrie_types::Bytes>,
    depth: usize,
    /// Of what has been parsed since the current alias began.
    bulk: Bulk,
}

#[derive(Clone, Copy, Default)]
struct Bulk {
    nodes: usize,
    depth: usize,
}

/// The document in a `section` of `text`. `syntax` gives the pretty form of each known operation.
pub fn parse(
    text: &Text,
    section: Range<usize>,
    syntax: &dyn Fn(&str) -> Option<Syntax>,
) -> Result<Document> {
    let mut p = Parser::new(&text.content[..section.end], section.start, syntax);
    while !p.rest().is_empty() {
        if p.peek("#") || p.peek("!") {
            p.alias_definition()?;
        } else if p.eat("{-#") {
            p.metadata()?;
        } else {
            let operation = p.operation()?;
            p.document.operations.push(operation);
        }
    }
    p.check_defined()?;
    p.resolve_resources()?;
    Ok(p.document)
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, at: usize, syntax: &'a dyn Fn(&str) -> Option<Syntax>) -> Self {
        let mut parser = Self {
            text,
            at,
            syntax,
            document: Document::default(),
            names: values::Names::new(),
            aliases: HashMap::new(),
            awaited: Vec::new(),
            resources: HashMap::new(),
            depth: 0,
            bulk: Bulk::default(),
        };
        parser.advance(0);
        parser
    }

    /// A parser of a fragment, such as the body of an [`Attribute::Other`].
    pub fn of(fragment: &'a str) -> Self {
        Self::new(fragment, 0, &|_| None)
    }

    /// Runs `parse` one level deeper.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.grow(Bulk { nodes: 1, depth: 1 })?;
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn grow(&mut self, by: Bulk) -> Result<()> {
        self.bulk.nodes = self.bulk.nodes.saturating_add(by.nodes);
        self.bulk.depth = self.bulk.depth.max(self.depth + by.depth);
        if self.depth + by.depth > MOST_NESTING {
            return Err(self.error(format!("this is nested more than {MOST_NESTING} deep")));
        }
        Ok(())
    }

    fn alias_definition(&mut self) -> Result<()> {
        let (at, name) = (self.at, self.sigil_name()?);
        self.expect("=")?;
        if self.peek("loc") {
            let location = self.location()?;
            self.document.locations.insert(name.into(), location);
            return Ok(());
        }
        self.bulk = Bulk::default();
        let value = self.typed_attribute()?;
        if self.bulk.nodes > MOST_ALIASED {
            return Err(Error::new(at, format!("{name} has more than {MOST_ALIASED} parts")));
        }
        match self.aliases.insert(name, (value, self.bulk)) {
            Some(_) => Err(Error::new(at, format!("{name} is defined twice"))),
            None => Ok(()),
        }
    }

    /// What the alias `name`, which was written `at`, stands for.
    fn alias(&mut self, name: &str, at: usize) -> Result<Attribute> {
        let found = self.aliases.get(name).cloned();
        let (value, bulk) =
            found.ok_or_else(|| Error::new(at, format!("{name} is not defined")))?;
        self.grow(bulk)?;
        Ok(value)
    }
}
