//! How an operation of a script fails, as by having attributes of the wrong kind.

use eyrie_mlir_text::{Attribute, Error, FromAttribute, Operation};

use crate::syntax;

pub struct Failure {
    pub error: Error,
    /// Whether `failures(suppress)` passes over it, as it does when a match fails.
    pub is_silenceable: bool,
}

pub type Result<T> = std::result::Result<T, Failure>;

pub fn definite(op: &Operation, message: impl std::fmt::Display) -> Failure {
    Failure { error: Error::new(op.at, format!("{}: {message}", op.name)), is_silenceable: false }
}

pub fn silenceable(op: &Operation, message: impl std::fmt::Display) -> Failure {
    Failure { is_silenceable: true, ..definite(op, message) }
}

pub fn optional<T: FromAttribute>(op: &Operation, name: &str) -> Result<Option<T>> {
    let read = |value: &Attribute| {
        value.to().ok_or_else(|| definite(op, format!("{name} must be {}", T::expected())))
    };
    op.attribute(name).map(read).transpose()
}

pub fn required<T: FromAttribute>(op: &Operation, name: &str) -> Result<T> {
    optional(op, name)?.ok_or_else(|| definite(op, format!("it needs {name}")))
}

/// The failure of an operation that is unknown, or has the wrong number of operands.
pub fn unsupported(op: &Operation) -> Failure {
    match syntax::of(&op.name) {
        Some(_) => {
            definite(op, format!("it cannot be used here with {} operands", op.operands.len()))
        }
        None => definite(op, "the operation is not supported"),
    }
}
