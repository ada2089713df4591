//! The syntax of MLIR: text in, a tree of operations out.
//!
//! It knows no dialect. The caller gives each operation's pretty form as a [`Syntax`], and both
//! that and the generic form make the same [`Operation`].
//!
//! Internal to eyrie.

mod affine;
mod attribute;
mod dense;
mod parse;
mod text;
mod tree;
mod types;

pub use affine::{AffineExpr, AffineMap, AffineOp};
pub use attribute::{Attribute, Attributes, FromAttribute};
pub use dense::Dense;
pub use parse::{Argument, DYNAMIC, MOST_NESTING, Parser, SEGMENTS, Syntax, parse};
pub use text::{Error, Result, Text};
pub use tree::{Block, Document, Location, Operation, Region, ValueId};
pub use types::{FunctionType, Quantization, TensorType, Type};
