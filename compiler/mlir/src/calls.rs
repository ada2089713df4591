//! Measures what inlining would make of a function, so that too much is refused before any is done.

use std::collections::HashMap;

use eyrie_graph::limits::Expansion;

use crate::prelude::*;
use crate::program::{Program, name_of};

/// The functions that have been measured, by name. One that is being measured has no size yet.
#[derive(Default)]
pub struct Calls<'a>(HashMap<&'a str, Option<Expansion>>);

impl<'a> Calls<'a> {
    /// The size of `function` when inlined, unless that is too large or it is recursive.
    pub fn check(&mut self, program: &Program<'a>, function: &'a Operation) -> Result<Expansion> {
        self.operation(program, function, 0)
    }

    fn operation(
        &mut self,
        program: &Program<'a>,
        op: &'a Operation,
        level: usize,
    ) -> Result<Expansion> {
        let refuse = |message| program.fault(op, message);
        let mut total = Expansion::NODE.check(level).map_err(refuse)?;
        let blocks = op.regions.iter().flat_map(|region| &region.blocks);
        for inner in blocks.flat_map(|block| &block.operations) {
            total.add(self.operation(program, inner, level + 1)?, 1);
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
            total.add(known, 0);
        }
        total.check(level).map_err(refuse)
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
