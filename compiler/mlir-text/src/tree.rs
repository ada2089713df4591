//! Operations, the regions and blocks in them, and the values between them.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Attribute, Attributes, MOST_NESTING, Type};

/// A result or a block's argument. No two in a document are equal, whatever their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub(crate) usize);

/// One section of a text.
#[derive(Debug, Default)]
pub struct Document {
    pub operations: Vec<Operation>,
    pub(crate) types: Vec<Type>,
    pub(crate) locations: HashMap<Arc<str>, Location>,
    pub(crate) argument_locations: HashMap<ValueId, Location>,
}

#[derive(Clone, Debug, Default)]
pub struct Operation {
    /// With its dialect: `func.return`, even if it was written `return`.
    pub name: Arc<str>,
    pub operands: Vec<ValueId>,
    pub results: Vec<ValueId>,
    pub result_types: Vec<Type>,
    /// Properties too.
    pub attributes: Attributes,
    pub regions: Vec<Region>,
    /// The labels of the blocks that it may jump to. Their arguments are among the operands.
    pub successors: Vec<Arc<str>>,
    /// As written: see [`Document::resolve`].
    pub location: Location,
    /// The offset of its name in the text.
    pub at: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Without the `^`. The first block's may be empty.
    pub label: Arc<str>,
    pub arguments: Vec<ValueId>,
    pub operations: Vec<Operation>,
}

/// The first name and the first position in a `loc(…)`, however they are nested.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    pub name: Option<Arc<str>>,
    /// `file:line:column`.
    pub position: Option<Arc<str>>,
    /// Where to look for what is missing. Aliases are often defined after their use.
    pub(crate) alias: Option<Arc<str>>,
}

impl Document {
    pub fn type_of(&self, value: ValueId) -> &Type {
        &self.types[value.0]
    }

    /// `location`, with its aliases followed.
    pub fn resolve(&self, location: &Location) -> Location {
        let mut found = location.clone();
        for _ in 0..MOST_NESTING {
            let Some(next) = found.alias.take().and_then(|alias| self.locations.get(&alias)) else {
                break;
            };
            found = found.or(next.clone());
        }
        found
    }

    /// The resolved location of a block's argument.
    pub fn location_of(&self, argument: ValueId) -> Location {
        self.argument_locations.get(&argument).map(|at| self.resolve(at)).unwrap_or_default()
    }
}

impl Operation {
    pub fn new(name: &str, at: usize) -> Self {
        Self { name: name.into(), at, ..Self::default() }
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.get(name)
    }

    /// Calls `visit` on this operation, and then on all those within it, in order.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Operation)) {
        visit(self);
        let blocks = self.regions.iter().flat_map(|region| &region.blocks);
        blocks.flat_map(|block| &block.operations).for_each(|op| op.walk(visit));
    }
}

impl Location {
    pub(crate) fn or(self, other: Location) -> Location {
        Location {
            name: self.name.or(other.name),
            position: self.position.or(other.position),
            alias: self.alias.or(other.alias),
        }
    }
}
