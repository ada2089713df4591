//! Lowers MLIR text to the graph IR, with every call inlined.
//!
//! Internal to eyrie.

mod algorithms;
mod calls;
mod dialects;
mod entry;
mod expectation;
mod formulas;
mod lower;
mod names;
mod program;
mod section;
mod signature;
mod suite;
mod unknown;
mod value;

use std::collections::BTreeMap;

pub use expectation::Expectation;
pub use eyrie_graph::{Error, Result};
use eyrie_graph::{Module, Source};
pub use program::{parse, syntax};
pub use suite::{Case, Suite, import_checks};

/// What a dialect's lowerings are written with.
mod prelude {
    pub use eyrie_graph::{
        BodyBuilder, Builder, ElementType, Literal, Reduction, Relation, Result, Scalar, ScalarOp,
        Size, Value,
    };
    pub use eyrie_mlir_text::Syntax::{Custom, Format};
    pub use eyrie_mlir_text::{Attribute, Operation, Parser, Region, Syntax, Type};

    pub use crate::entry::{Entry, PLAIN, RETURN};
    pub use crate::lower::{Node, Point, Site};
    pub use crate::value::{Array, Element, Item};

    /// What a [`Custom`] syntax returns.
    pub type Parsed<T = ()> = eyrie_mlir_text::Result<T>;
}

/// What the failure of a call says if one of its own checks is the cause.
pub const CHECK_FAILED: &str = "the number of elements that fail the check must be 0";

/// How a model is imported.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Values for the `?` sizes of inputs, by the names that signatures give them.
    pub dims: BTreeMap<String, usize>,
}

/// The public functions in `bytes`. Errors and profiles call the text `name`.
pub fn import(name: &str, bytes: &[u8], options: &Options) -> Result<Module> {
    let mut labels = Vec::new();
    let define = |n: &mut lower::Node| signature::lower(n, options, &mut labels).map(|()| true);
    let module = section::lower(name, bytes, &[], define)?;
    if module.functions.is_empty() {
        return Err(fault(format!("{name} has no public function")));
    }
    signature::check_dims(options, &labels).map(|()| module)
}

/// An error that belongs to no operation, or that names its place already.
fn fault(message: impl Into<String>) -> Error {
    Error::new(&Source::default(), message)
}
