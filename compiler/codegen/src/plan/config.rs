//! The cost model: how large a workgroup's tile is.
//!
//! The columns of a tile are fixed when compiling. Its rows are an expression over the sizes, so
//! that one kernel splits evenly for a batch of one and of a hundred.

use eyrie_graph::Size;

use super::{Nest, Plan};
use crate::Target;
use crate::contraction::{Tiling, mmt4d};
use crate::estimate::estimate;

/// Enough workgroups to keep a large machine busy, and to even out a small one.
const WORKGROUPS: usize = 64;
/// A workgroup of fewer scalar instructions than this would mostly be overhead.
const LEAST_WORK: usize = 1 << 15;
/// One of more would keep the others waiting at the end of the dispatch.
const MOST_WORK: usize = 1 << 23;
/// Instructions that stream through memory take so many times as long as a register tile's.
const MEMORY_WEIGHT: usize = 4;
/// Expanding a block of compressed weights is cheap beside so many rows.
const EXPANSION_ROWS: usize = 64;
/// So many rows hide the time that a block takes to come from memory.
const FEWEST_BAND_ROWS: usize = 200;
/// Each column of a transposition reads a page of its own.
const WIDEST_TRANSPOSED: usize = 64;
/// So many rows already make reading the right operands of a chain cheap.
const MOST_CHAINED_ROWS: usize = 48;
/// With fewer, they cannot come from the shared cache fast enough.
const FEWEST_CHAINED_ROWS: usize = 12;

/// The tile of a workgroup. Its size has no bearing on the results.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config {
    /// A positive multiple of `step`.
    pub rows: Size,
    /// A multiple of the height of every register tile in the dispatch.
    pub step: usize,
    /// A multiple of the vector or panel width. With none, the columns are not divided.
    pub columns: Option<usize>,
    /// How many rows go across all the columns before the next ones start, if not all.
    pub band: Option<usize>,
}

impl Config {
    /// Chooses for a dispatch of about so many scalar instructions in all.
    pub fn choose(plan: &Plan, work: i64, target: &Target) -> Self {
        let row_work = (work / Size::product(&plan.shared).estimate().max(1)).max(1) as usize;
        let rows = Size::cautious_count(&plan.shared).max(1) as usize;
        let share = (row_work.saturating_mul(rows) / WORKGROUPS).clamp(LEAST_WORK, MOST_WORK);
        let tilings: Vec<_> = plan.nests.iter().filter_map(|nest| nest.strategy.tiling()).collect();
        match (plan.nests.as_slice(), tilings.as_slice()) {
            ([nest], [tiling]) if target.calls_mmt4d(tiling.element) => {
                mmt4d::config(plan, nest, share)
            }
            ([nest], [tiling]) => {
                Self::for_contraction(plan, nest, tiling, row_work, share, target)
            }
            (_, []) => Self::for_rows(plan, row_work, share, target),
            _ => Self::for_chain(plan, &tilings, target),
        }
    }

    /// A tile of so many rows at every size.
    pub fn fixed(rows: usize, columns: Option<usize>) -> Self {
        Self { rows: rows.into(), step: rows, columns, band: None }
    }

    /// The tallest tile of `fewest..=most` rows that leaves enough workgroups, evened out so that
    /// the last is not short.
    fn fitted(plan: &Plan, columns: Option<usize>, step: usize, fewest: usize, most: Size) -> Self {
        let blocks =
            plan.columns().zip(columns).map_or(Size::ONE, |(all, block)| all.ceil_div(block));
        let others = (blocks * plan.count(&plan.batch)).at_least(1);
        let steps = plan.count(&plan.rows).ceil_div(step).at_least(1);
        let most = most.ceil_div(step).at_least(fewest.div_ceil(step)).at_least(1);
        let tallest = steps.floor_div(Size::from(WORKGROUPS).ceil_div(others).at_least(1));
        let tallest = tallest.at_least(fewest.div_ceil(step)).at_most(&most).at_least(1);
        let even = steps.ceil_div(steps.ceil_div(tallest).at_least(1));
        Self { rows: even.at_most(most).at_least(1) * step, step, columns, band: None }
    }

    /// Whole rows, unless one row is more than a workgroup's share.
    fn for_rows(plan: &Plan, row_work: usize, share: usize, target: &Target) -> Self {
        let (nest, all) = (&plan.nests[0], plan.columns().map_or(1, estimate));
        let per_column = (row_work / all).max(1);
        let is_transposing = nest.head.reduction.is_none() && !nest.head.body.results.is_empty();
        let widest = (share / per_column)
            .clamp(1, if is_transposing { WIDEST_TRANSPOSED } else { usize::MAX });
        // A row of unknown length may be far longer than its estimate.
        let columns = plan.columns().filter(|all| !all.is_at_most(widest));
        let columns = columns.map(|_| widest.next_multiple_of(4 * nest.lanes(target)));
        let work = columns.map_or(row_work, |columns| columns.min(all) * per_column);
        Self::fitted(plan, columns, 1, LEAST_WORK / MEMORY_WEIGHT / work, (MOST_WORK / work).into())
    }

    /// A block of the right operand that stays in cache while a band of rows passes by it.
    fn for_contraction(
        plan: &Plan,
        nest: &Nest,
        tiling: &Tiling,
        row_work: usize,
        share: usize,
        target: &Target,
    ) -> Self {
        let columns = plan.columns().map_or(1, estimate);
        let column_work = (row_work / columns).max(1);
        let least = if tiling.is_compressed { EXPANSION_ROWS } else { tiling.rows };
        // With few rows, only the columns can give every worker something to do.
        let rows = estimate(&plan.count(&plan.rows)).min(tiling.rows);
        let affordable = share / column_work.saturating_mul(rows);
        let block = tiling.block(&nest.head, target).min(columns.next_multiple_of(tiling.width));
        let block = block.min((affordable / tiling.width).max(1) * tiling.width);

        let work = column_work.saturating_mul(block);
        let most = (MOST_WORK / work).max(if tiling.is_compressed { FEWEST_BAND_ROWS } else { 1 });
        let fitted =
            Self::fitted(plan, Some(block), tiling.rows, least.max(LEAST_WORK / work), most.into());
        let row_bytes = estimate(&Size::product(&nest.head.reduced)) * tiling.element.bytes();
        let band = (target.cache_bytes / 2 / row_bytes).max(FEWEST_BAND_ROWS);
        let has_blocks = plan.columns().is_some_and(|columns| !columns.is_at_most(block));
        Self { band: has_blocks.then_some(band), ..fitted }
    }

    /// As many rows as leave what passes between the stages in cache.
    fn for_chain(plan: &Plan, tilings: &[&Tiling], target: &Target) -> Self {
        let whole = plan.slots.iter().filter(|slot| slot.whole_tile);
        let row_bytes: Size = whole.map(|slot| &slot.pitch * slot.element.bytes()).sum();
        let step = row_step(tilings);
        let fitting = Size::from(target.cache_bytes / 3).floor_div(row_bytes.at_least(1));
        let most = fitting.at_least(FEWEST_CHAINED_ROWS).at_most(MOST_CHAINED_ROWS);
        Self::fitted(plan, None, step, 1, most)
    }
}

/// The fewest rows that fill whole register tiles of every tiling.
pub fn row_step(tilings: &[&Tiling]) -> usize {
    (1..).find(|n| tilings.iter().all(|tiling| n % tiling.rows == 0)).unwrap_or(1)
}
