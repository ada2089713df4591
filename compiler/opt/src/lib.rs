//! Rewrites on the graph: the `global-opt` phase.
//!
//! Internal to eyrie.

mod algebra;
mod bf16;
mod compressed;
mod copies;
mod crowds;
mod extend;
mod fuse;
mod grain;
mod hoist;
mod integer;
mod invariant;
mod layout;
mod narrow;
mod operands;
mod prepare;
mod quads;
mod quantise;
mod rewrite;
mod shared_work;
mod simplify;
mod single_row;
mod split;
mod stacking;
mod unmerge;
mod views;
mod winograd;
mod words;

pub use crowds::divide_crowds;
pub use extend::extend_in_place;
use eyrie_graph::{ElementType, Function, ScalarOp, Size};
pub use hoist::hoist_constants;
pub use prepare::prepare_weights;
pub use shared_work::CommonWork;

use crate::views::Through;

/// What the rewrites know of the target.
pub struct Tuning<'a> {
    /// How a contraction's right operand is packed: the width of a panel, given the type of the
    /// sums and the number of columns.
    pub panel_width: &'a dyn Fn(ElementType, &Size) -> usize,
    /// The time of a step of Winograd's transforms, in a contraction's multiply-adds. Without one,
    /// that method is not used.
    pub step_cost: Option<f64>,
    /// Whether a contraction can widen a 16-bit weight sooner than load a 32-bit one.
    pub widens_cheaply: bool,
    /// What a contraction sums products of bytes with, four to a lane, if it can.
    pub quads: Option<ScalarOp>,
    /// Whether the factors of `f32` contractions are rounded to `bf16`.
    pub rounds_to_bf16: bool,
    /// The type of the codes that large weights are rounded to, if any: `i8` or `i4`.
    pub weights: Option<ElementType>,
    /// Whether a contraction copies tiles of its operands as it goes, as on a GPU. Then only
    /// constants are worth rearranging beforehand.
    pub stages_operands: bool,
}

/// Runs every rewrite, in order.
pub fn optimize(function: &mut Function, tuning: &Tuning) {
    stacking::stack_rows(function);
    simplify::simplify(function, Through::Views);
    unmerge::unmerge_axes(function);
    integer::use_integers(function, tuning.quads);
    if tuning.step_cost.is_some_and(|step_cost| winograd::use_winograd(function, step_cost)) {
        simplify::simplify(function, Through::Views);
    }
    fuse::fuse_maps(function);
    layout::choose_layouts(function);
    split::split_reductions(function);
    if !tuning.stages_operands && single_row::branch_on_single_rows(function) {
        simplify::simplify(function, Through::Views);
        fuse::fuse_maps(function);
        split::split_reductions(function);
    }
    if let Some(codes) = tuning.weights {
        quantise::quantise_weights(function, codes);
    }
    if tuning.rounds_to_bf16 {
        bf16::use_bf16(function);
    }
    operands::prepare_operands(function, tuning);
    simplify::simplify(function, Through::Reshapes);
    invariant::move_invariants(function);
}
