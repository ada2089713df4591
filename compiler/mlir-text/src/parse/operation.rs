//! Parses operations in the generic form, and regions.

use std::collections::HashMap;

use super::{Argument, Parser, Syntax};
use crate::{Block, Error, Operation, Region, Result, Type, ValueId};

/// How many results an operation may have.
const MOST_RESULTS: usize = 1 << 16;

impl<'a> Parser<'a> {
    pub(super) fn operation(&mut self) -> Result<Operation> {
        let (start, names) = (self.at, self.result_names()?);
        let mut op = Operation::new("", self.at);
        // Only their number is known yet, which some pretty forms need.
        op.results = vec![ValueId(usize::MAX); names.len()];
        if self.peek("\"") {
            op.name = self.string()?.into();
            self.generic(&mut op)?;
        } else {
            let word = self.peek_word().ok_or_else(|| self.expected("an operation"))?;
            let unknown = || self.error(format!("the operation {word} is not supported"));
            let (name, syntax) = self.lookup(word).ok_or_else(unknown)?;
            self.advance(word.len());
            op.name = name.into();
            match syntax {
                Syntax::Format(format) => self.format(&mut op, format)?,
                Syntax::Custom(parse) => parse(self, &mut op)?,
            }
        }
        op.location = self.location()?;
        let (named, count) = (names.len(), op.result_types.len());
        if named != 0 && named != count {
            let name = &op.name;
            return Err(Error::new(start, format!("{name} has {count} results, not {named}")));
        }
        op.results.clear();
        for (n, ty) in op.result_types.iter().cloned().enumerate() {
            op.results.push(match names.get(n) {
                Some(&name) => self.define(name, ty, start)?,
                None => self.new_value(ty),
            });
        }
        Ok(op)
    }

    /// The full name and the syntax of the operation that is written `word`.
    pub(super) fn lookup(&self, word: &str) -> Option<(String, Syntax)> {
        ["", "func.", "builtin."].iter().find_map(|dialect| {
            let name = format!("{dialect}{word}");
            (self.syntax)(&name).map(|syntax| (name, syntax))
        })
    }

    /// `%a, %b:2 =`, or nothing.
    fn result_names(&mut self) -> Result<Vec<(&'a str, usize)>> {
        let mut names = Vec::new();
        if self.peek("%") {
            self.separated(|p| {
                let name = p.value_name()?;
                let count = if p.eat(":") { p.integer()? } else { 1 };
                if count > MOST_RESULTS - names.len() {
                    return Err(p.error(format!("there are more than {MOST_RESULTS} results")));
                }
                // A count takes a few bytes, which must not ask for memory out of all proportion.
                if p.document.types.len() > MOST_RESULTS + p.text.len() {
                    return Err(p.error("there are more values than the text has bytes"));
                }
                names.extend((0..count).map(|n| (name, n)));
                Ok(())
            })?;
            self.expect("=")?;
        }
        Ok(names)
    }

    fn generic(&mut self, op: &mut Operation) -> Result<()> {
        op.operands = self.list("(", ")", Self::operand)?;
        if self.peek("[") {
            self.list("[", "]", |p| p.successor(op))?;
        }
        self.attributes(op)?;
        if self.peek("(") {
            op.regions = self.list("(", ")", Self::region)?;
        }
        self.attributes(op)?;
        self.expect(":")?;
        let (at, ty) = (self.at, self.function_type()?);
        op.result_types = ty.results;
        self.check_types(&op.operands, &ty.inputs, at)
    }

    /// `^label`, or `^label(%a : A)`, whose values become operands of `op`.
    pub fn successor(&mut self, op: &mut Operation) -> Result<()> {
        if !self.peek("^") {
            return Err(self.expected("a block's label"));
        }
        op.successors.push(self.sigil_name()?[1..].into());
        if self.eat("(") {
            op.operands.extend(self.typed_operands()?);
            self.expect(")")?;
        }
        Ok(())
    }

    /// `{ … }`.
    pub fn region(&mut self) -> Result<Region> {
        self.region_with(Vec::new())
    }

    /// Passes over all up to the end of the next region, of which only the brackets must be sound.
    pub fn skip_through_region(&mut self) -> Result<()> {
        while !self.peek("{") {
            if self.eat("attributes") || ["(", "[", "<"].iter().any(|open| self.peek(open)) {
                self.bracketed()?;
            } else if self.word().is_err() {
                let next = self.rest().chars().next().filter(|&next| next != '}');
                self.advance(next.ok_or_else(|| self.expected("a region"))?.len_utf8());
            }
        }
        self.bracketed().map(drop)
    }

    /// `{ … }`, whose first block has `arguments` that were written before it.
    pub fn region_with(&mut self, arguments: Vec<Argument<'a>>) -> Result<Region> {
        self.expect("{")?;
        self.names.scopes.push(HashMap::new());
        let later_blocks = self.names.later_blocks;
        let mut blocks = Vec::new();
        if !arguments.is_empty() || !self.peek("}") {
            blocks.push(self.nested(|p| p.block(arguments))?);
        }
        self.names.later_blocks += 1;
        while !self.eat("}") {
            blocks.push(self.nested(|p| p.block(Vec::new()))?);
        }
        self.names.scopes.pop();
        self.names.later_blocks = later_blocks;
        if later_blocks == 0 {
            self.check_defined()?;
        }
        Ok(Region { blocks })
    }

    fn block(&mut self, mut arguments: Vec<Argument<'a>>) -> Result<Block> {
        let mut block = Block::default();
        if self.peek("^") {
            block.label = self.sigil_name()?[1..].into();
            if self.peek("(") {
                arguments = self.list("(", ")", Self::typed_argument)?;
            }
            self.expect(":")?;
        }
        for argument in arguments {
            block.arguments.push(self.define_argument(argument)?);
        }
        while !self.peek("}") && !self.peek("^") {
            block.operations.push(self.operation()?);
        }
        Ok(block)
    }

    /// The types after an operation's `:`, in any of the usual forms.
    ///
    /// `(A, B) -> R`, `A, B -> R` and `A to R` state the results. A plain list gives a type to
    /// each result if it has as many, and otherwise its last type to all.
    pub fn signature(&mut self, op: &mut Operation) -> Result<()> {
        let at = self.at;
        let is_function = self.peek("(");
        let types = if is_function { self.result_types()? } else { self.types()? };
        if self.eat("->") || self.eat("to") || self.eat("into") {
            op.result_types = self.result_types()?;
            let states_all = is_function || types.len() == op.operands.len();
            return if states_all { self.check_types(&op.operands, &types, at) } else { Ok(()) };
        }
        op.result_types = match types.last() {
            Some(last) if types.len() != op.results.len() => {
                vec![Type::clone(last); op.results.len().max(1)]
            }
            _ => types,
        };
        Ok(())
    }
}
