//! Transform scripts, which form and configure dispatches in the syntax of MLIR's transform dialect.
//!
//! A script speaks of the model as its author wrote it, and dispatches are formed from the
//! optimised graph. So the script is [run](interpret) first, on an [`Outline`] of the model, and
//! leaves a [`Recipe`]. That [pins](pin) the nodes that it places, so that the rewrites keep them
//! apart, and is then [carried out](form) with the same primitives as the built-in policy.
//!
//! Internal to eyrie.

mod configure;
mod form;
mod interpret;
mod outline;
mod pin;
mod recipe;
mod syntax;
mod write;

pub use eyrie_mlir_text::Text;
pub use interpret::run;
pub use outline::Outline;
pub use recipe::Recipe;
pub use write::{Setting, write};
