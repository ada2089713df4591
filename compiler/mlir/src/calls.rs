//! Measures what inlining would make of a function, so that too much is refused before any is done.

use std::collections::HashMap;

use crate::prelude::*;
use crate::program::{Program, name_of};

/// How deep calls and regions may be nested, together.
pub const MOST_DEPTH: usize = 128;

/// How many operations a function may have, with its calls inlined.
pub const MOST_OPERATIONS: usize = 1 << 20;

/// The size of an operation with all that it holds and calls.
#[derive(Clone, Copy)]
struct Expansion {
    operations: usize,
    depth: usize,
}

/// The functions that have been measured, by name. One that is being measured has no size yet.
#[derive(Default)]
pub struct Calls<'a>(HashMap<&'a str, Option<Expansion>>);

impl<'a> Calls<'a> {
    /// Makes sure that `function` is not recursive, and stays within the limits when inlined.
    pub fn check(&mut self, program: &Program<'a>, function: &'a Operation) -> Result<()> {
        self.operation(program, function, 0).map(drop)
    }

    fn operation(
        &mut self,
        program: &Program<'a>,
        op: &'a Operation,
        level: usize,
    ) -> Result<Expansion> {
        let too_deep = || program.fault(op, nesting_refusal());
        if level > MOST_DEPTH {
            return Err(too_deep());
        }
        let mut total = Expansion { operations: 1, depth: 0 };
        let mut add = |part: Expansion, depth: usize| {
            total.operations = total.operations.saturating_add(part.operations);
            total.depth = total.depth.max(part.depth + depth);
        };
        let blocks = op.regions.iter().flat_map(|region| &region.blocks);
        for inner in blocks.flat_map(|block| &block.operations) {
            add(self.operation(program, inner, level + 1)?, 1);
        }
        for callee in callees(program, op) {
            let name = name_of(callee).unwrap_or_default();
            let known = match self.0.insert(name, None) {
                Some(None) => {
                    return Err(
                        program.fault(op, format!("@{name} is recursive, which is not supported"))
                    );
                }
                Some(Some(known)) => known,
                None => self.operation(program, callee, level)?,
            };
            self.0.insert(name, Some(known));
            add(known, 0);
        }
        match total {
            _ if level + total.depth > MOST_DEPTH => Err(too_deep()),
            _ if total.operations > MOST_OPERATIONS => Err(program.fault(op, size_refusal())),
            _ => Ok(total),
        }
    }
}

/// The functions that the attributes of `op` name.
fn callees<'a>(program: &Program<'a>, op: &'a Operation) -> impl Iterator<Item = &'a Operation> {
    let is_function = |op: &Operation| op.name.ends_with(".func");
    let attributes = op
        .attributes
        .iter()
        .filter(move |(key, _)| !is_function(op) && &***key != "call_target_name");
    let items = attributes.flat_map(|(_, attribute)| match attribute {
        Attribute::Array(items) => &items[..],
        _ => std::slice::from_ref(attribute),
    });
    items.filter_map(move |item| match item {
        Attribute::Symbol(name) => program.symbol(name).filter(|op| is_function(op)),
        _ => None,
    })
}

pub fn nesting_refusal() -> String {
    format!("calls and regions are nested more than {MOST_DEPTH} deep")
}

pub fn size_refusal() -> String {
    format!("with its calls inlined, the function has more than {MOST_OPERATIONS} operations")
}
