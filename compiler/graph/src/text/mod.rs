//! The graph as text, which `docs/ir.md` describes.
//!
//! `Display` elides large constants. The alternate form, `{:#}`, prints them, and always parses.

mod control;
mod global;
mod lex;
mod ordered;
mod parse;
mod parse_body;
mod print;
mod print_body;

pub use parse::parse;

use crate::{Reduction, ScalarOp};

/// The reduction by `op` whose initial value goes without saying.
fn usual_reduction(op: ScalarOp, ty: crate::ElementType) -> Option<Reduction> {
    match op {
        ScalarOp::Add => Some(Reduction::sum(ty)),
        ScalarOp::Max => Some(Reduction::max(ty)),
        ScalarOp::Min => Some(Reduction::min(ty)),
        _ => None,
    }
}
