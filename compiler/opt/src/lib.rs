//! Rewrites on the graph: the `global-opt` phase.
//!
//! Internal to eyrie.

mod algebra;
mod compressed;
mod extend;
mod fuse;
mod hoist;
mod integer;
mod invariant;
mod layout;
mod narrow;
mod operands;
mod prepare;
mod rewrite;
mod simplify;
mod stacking;
mod views;
mod winograd;

pub use extend::extend_in_place;
use eyrie_graph::{ElementType, Function, Size};
pub use hoist::hoist_constants;
pub use prepare::prepare_weights;

use crate::views::Through;

/// How a target wants a contraction's right operand packed: the width of a panel, given the type
/// of the sums and the number of columns.
pub type PanelWidth<'a> = &'a dyn Fn(ElementType, &Size) -> usize;

/// Runs every rewrite, in order. `step_cost` is the time of a step of Winograd's transforms, in a
/// contraction's multiply-adds; without one, that method is not used.
pub fn optimize(function: &mut Function, panel_width: PanelWidth, step_cost: Option<f64>) {
    stacking::stack_rows(function);
    simplify::simplify(function, Through::Views);
    integer::use_integers(function);
    if let Some(step_cost) = step_cost {
        winograd::use_winograd(function, step_cost);
    }
    fuse::fuse_maps(function);
    layout::choose_layouts(function);
    operands::prepare_operands(function, panel_width);
    simplify::simplify(function, Through::Reshapes);
    invariant::move_invariants(function);
}
