//! A parsed section of text, with its symbols.

use std::collections::HashMap;
use std::ops::Range;

use eyrie_graph::{Builder, Error, Result, Source};
use eyrie_mlir_text::{Attribute, Document, Operation, Syntax, Text, ValueId};

use crate::lower::{Node, State};
use crate::{dialects, fault, unknown};

pub struct Program<'a> {
    pub text: &'a Text<'a>,
    pub document: &'a Document,
    /// What the modules hold, in order.
    pub members: Vec<&'a Operation>,
    /// What sets this section's names apart from those of earlier ones.
    pub suffix: String,
    symbols: HashMap<&'a str, &'a Operation>,
    definitions: HashMap<ValueId, &'a Operation>,
    first_users: HashMap<ValueId, &'a Operation>,
}

/// The pretty form of the operation `name`, if that is known.
pub fn syntax(name: &str) -> Option<Syntax> {
    dialects::find(name).map(|entry| entry.syntax)
}

/// The document in `section`, if every operation in it is known.
pub fn parse(text: &Text, section: Range<usize>) -> Result<Document> {
    let parsed = eyrie_mlir_text::parse(text, section, &syntax).and_then(|document| {
        let mut unknown = None;
        for op in &document.operations {
            op.walk(&mut |op| unknown = unknown.or(syntax(&op.name).is_none().then_some(op)));
        }
        let refusal = unknown.map(|op| {
            let message = format!("the operation {} is not supported", op.name.escape_debug());
            eyrie_mlir_text::Error::new(op.at, message)
        });
        refusal.map_or(Ok(document), Err)
    });
    parsed.map_err(|error| fault(text.render(&error) + &unknown::advice(text, error.at)))
}

impl<'a> Program<'a> {
    pub fn new(text: &'a Text<'a>, document: &'a Document, section: usize) -> Result<Self> {
        let (symbols, definitions, first_users) = Default::default();
        let suffix = if section == 0 { String::new() } else { format!("#{section}") };
        let mut program =
            Self { text, document, suffix, members: Vec::new(), symbols, definitions, first_users };
        for op in &document.operations {
            op.walk(&mut |op| {
                program.definitions.extend(op.results.iter().map(|&id| (id, op)));
                for &id in &op.operands {
                    program.first_users.entry(id).or_insert(op);
                }
            });
            program.declare(op)?;
        }
        Ok(program)
    }

    fn declare(&mut self, op: &'a Operation) -> Result<()> {
        if &*op.name == "builtin.module" {
            let blocks = op.regions.iter().flat_map(|region| &region.blocks);
            return blocks.flat_map(|block| &block.operations).try_for_each(|op| self.declare(op));
        }
        if dialects::transform::owns(&op.name) {
            return Ok(());
        }
        self.members.push(op);
        match name_of(op) {
            Some(name) if self.symbols.insert(name, op).is_some() => {
                Err(self.fault(op, format!("@{name} is defined twice")))
            }
            None if &*op.name != "util.initializer" => {
                Err(self.fault(op, format!("{} must be inside a function", op.name)))
            }
            _ => Ok(()),
        }
    }

    pub fn symbol(&self, name: &str) -> Option<&'a Operation> {
        self.symbols.get(name).copied()
    }

    /// The operation whose result `value` is. A block's argument has none.
    pub fn definition(&self, value: ValueId) -> Option<&'a Operation> {
        self.definitions.get(&value).copied()
    }

    pub fn first_user(&self, value: ValueId) -> Option<&'a Operation> {
        self.first_users.get(&value).copied()
    }

    /// The functions that have a body and can be called from outside, with their names.
    pub fn public_functions(&self) -> impl Iterator<Item = (&'a str, &'a Operation)> {
        let is_entry = |op: &&&Operation| {
            let visibility = op.attribute("sym_visibility").and_then(Attribute::as_str);
            op.name.ends_with(".func")
                && visibility.is_none_or(|visibility| visibility == "public")
                && op.regions.iter().any(|region| !region.blocks.is_empty())
        };
        self.members.iter().filter(is_entry).filter_map(|&op| Some((name_of(op)?, op)))
    }

    /// Where `op` is in the text, and then where its `loc(…)` says that it came from.
    pub fn source(&self, op: &Operation) -> Source {
        let location = self.document.resolve(&op.location);
        let origins = [location.name, location.position].into_iter().flatten();
        let written = Source::new(&op.name, &self.text.place(op.at));
        origins.fold(written, |source, name| source.merge(&Source::new(&op.name, &name)))
    }

    /// A start for lowering `op`.
    pub fn node<'n>(
        &'n self,
        b: &'n mut Builder,
        state: &'n mut State,
        op: &'n Operation,
    ) -> Node<'n> {
        b.set_source(self.source(op));
        Node { b, state, program: self, op }
    }

    pub fn fault(&self, op: &Operation, message: String) -> Error {
        fault(self.text.render(&eyrie_mlir_text::Error::new(op.at, message)))
    }

    /// `error`, with the line of the operation that it names.
    pub fn explain(&self, error: Error) -> Error {
        let Some(origin) = error.source.origins().first() else { return error };
        let Some(at) = self.text.offset(&origin.name) else { return error };
        let message = format!("{}: {}", origin.kind, error.message);
        fault(self.text.render(&eyrie_mlir_text::Error::new(at, message)))
    }
}

pub fn name_of(op: &Operation) -> Option<&str> {
    op.attribute("sym_name")?.as_str()
}
