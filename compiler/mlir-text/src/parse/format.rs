//! Pretty forms that are given as a line of directives.

use super::Parser;
use crate::{Attribute, Operation, Result};

/// The attribute that says how many operands each group has.
pub const SEGMENTS: &str = "operandSegmentSizes";

/// Stands, in a list of integers, for one that an operand gives.
pub const DYNAMIC: i64 = i64::MIN;

impl Parser<'_> {
    /// Parses what `format` describes into `op`. Its words have spaces between, and are:
    ///
    /// | word | reads |
    /// |---|---|
    /// | `%`, `%*` | one operand; any number, with commas between |
    /// | `%:` | `%a, %b : A, B`, or nothing |
    /// | `$name`, `$:name` | the attribute `name`; the same with its `: type`, if one follows |
    /// | `+name` | nothing, and sets the unit attribute `name` |
    /// | `<attrs>` | see [`attributes`](Self::attributes) |
    /// | `<mixed:name>` | `[%a, 3]`: operands, and the list `name` with [`DYNAMIC`] for each |
    /// | `<segment>` | nothing, and ends a group of operands in [`SEGMENTS`] |
    /// | `<type>`, `<types>` | types, which are dropped |
    /// | `<result>`, `<results>` | a result's type; several, in parentheses or not |
    /// | `<result:name>` | nothing: the result has the type of the attribute `name` |
    /// | `<signature>` | see [`signature`](Self::signature) |
    /// | `<region>`, `^` | a region; a successor with its arguments |
    /// | `[? … ?]`, `[* … *]` | the words within, at most once or repeatedly, if the first is next (the first two, after a comma) |
    /// | any other | itself |
    pub fn format(&mut self, op: &mut Operation, format: &str) -> Result<()> {
        self.directives(op, &format.split_ascii_whitespace().collect::<Vec<_>>())
    }

    fn directives(&mut self, op: &mut Operation, mut words: &[&str]) -> Result<()> {
        while let [word, rest @ ..] = words {
            words = rest;
            if !matches!(*word, "[?" | "[*") {
                self.directive(op, word)?;
                continue;
            }
            let group = &rest[..group_length(rest)];
            words = &rest[group.len() + 1..];
            while self.look(|p| p.starts(group)) {
                self.directives(op, group)?;
                if *word == "[?" {
                    break;
                }
            }
        }
        Ok(())
    }

    fn starts(&mut self, words: &[&str]) -> bool {
        match words {
            [",", rest @ ..] => self.eat(",") && self.starts(rest),
            ["%" | "%*" | "%:", ..] => self.peek("%"),
            ["<region>", ..] => self.peek("{"),
            ["<type>" | "<types>" | "<result>", ..] => self.peek_type(),
            [word, ..] if word.starts_with("<mixed:") => self.peek("["),
            [word, ..] if word.starts_with('$') => self.attribute().is_ok(),
            [word, ..] => self.peek(word),
            [] => true,
        }
    }

    fn directive(&mut self, op: &mut Operation, word: &str) -> Result<()> {
        let argument = |prefix: &str| word.strip_prefix(prefix)?.strip_suffix('>');
        match word {
            "%" => op.operands.push(self.operand()?),
            "%*" => op.operands.extend(self.operands()?),
            "%:" => op.operands.extend(self.typed_operands()?),
            "^" => self.successor(op)?,
            "<attrs>" => self.attributes(op)?,
            "<type>" => drop(self.ty()?),
            "<types>" => drop(self.types()?),
            "<result>" => op.result_types.push(self.ty()?),
            "<results>" if self.peek("(") => op.result_types.extend(self.result_types()?),
            "<results>" => op.result_types.extend(self.types()?),
            "<signature>" => self.signature(op)?,
            "<region>" => op.regions.push(self.region()?),
            "<segment>" => {
                let sizes = op.attribute(SEGMENTS).and_then(Attribute::to::<Vec<usize>>);
                let mut sizes = sizes.unwrap_or_default();
                let earlier = sizes.iter().fold(0usize, |sum, &size| sum.saturating_add(size));
                sizes.push(op.operands.len().saturating_sub(earlier));
                op.attributes.insert(SEGMENTS.into(), sizes.into());
            }
            _ if let Some(name) = argument("<mixed:") => {
                let list = self.list("[", "]", |p| p.integer_or_operand(op))?;
                op.attributes.insert(name.into(), list.into());
            }
            _ if let Some(name) = argument("<result:") => {
                let ty = op.attribute(name).and_then(Attribute::ty).cloned();
                op.result_types.push(ty.ok_or_else(|| self.expected("`:` and a type"))?);
            }
            _ if let Some(name) = word.strip_prefix("$:") => {
                op.attributes.insert(name.into(), self.typed_attribute()?);
            }
            _ if let Some(name) = word.strip_prefix('$') => {
                op.attributes.insert(name.into(), self.attribute()?);
            }
            _ if let Some(name) = word.strip_prefix('+').filter(|name| !name.is_empty()) => {
                op.attributes.insert(name.into(), Attribute::Unit);
            }
            _ => self.expect(word)?,
        }
        Ok(())
    }

    /// An integer; or a value, which becomes an operand of `op` and gives [`DYNAMIC`].
    pub fn integer_or_operand(&mut self, op: &mut Operation) -> Result<i64> {
        if !self.peek("%") {
            return self.integer();
        }
        op.operands.push(self.operand()?);
        Ok(DYNAMIC)
    }
}

/// How many of `words` come before the end of the group that they are in.
fn group_length(words: &[&str]) -> usize {
    let mut depth = 0;
    let end = words.iter().position(|word| {
        depth += i32::from(matches!(*word, "[?" | "[*")) - i32::from(matches!(*word, "?]" | "*]"));
        depth < 0
    });
    end.expect("a format closes its groups")
}
