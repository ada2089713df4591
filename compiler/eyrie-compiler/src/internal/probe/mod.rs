//! Looks inside a model, to find where a wrong answer comes from. `docs/verify.md` is the manual.
//!
//! All of it works on the graph as imported, where the operations of a node are still together.

mod nodes;
mod part;
mod search;
mod tap;
mod trace;
mod trap;

use std::path::Path;

pub use part::Part;
pub use search::Reduced;
pub(crate) use tap::add_taps;
pub use trace::Trace;
pub(crate) use trap::trap_nans;

use crate::internal::ModelExt;
use crate::{Error, Model, Phase, Result};

/// The model in a file that holds a [`Part::text`]. Nothing proves that its loads are in bounds, so
/// it must be trusted like machine code, and [`Model::open`] does not take it.
pub fn open_part(path: &Path) -> Result<Model> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, cause))?;
    let parse = || eyrie_graph::text::parse(text.trim_start_matches('\u{feff}'));
    let refusal = |cause| Error::invalid(format!("{}: {cause}", path.display()));
    Phase::Input.run(|| parse().map_err(refusal)).map(Model::from_graph)
}
