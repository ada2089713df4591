//! The cost model: how large a workgroup's tile is.

use eyrie_graph::Size;

use super::{Nest, Plan};
use crate::Target;
use crate::contraction::{Tiling, mmt4d};

/// Enough workgroups to keep a large machine busy, and to even out a small one.
const WORKGROUPS: i64 = 64;
/// A workgroup of fewer scalar instructions than this would mostly be overhead.
const LEAST_WORK: i64 = 1 << 15;
/// One of more would keep the others waiting at the end of the dispatch.
const MOST_WORK: i64 = 1 << 23;
/// Expanding a block of compressed weights is cheap beside so many tiles of rows.
const EXPANSION_TILES: usize = 24;
/// So many rows hide the time that a block takes to come from memory.
const FEWEST_BAND_ROWS: usize = 200;
/// Each column of a transposition reads a page of its own.
const WIDEST_TRANSPOSED: i64 = 64;
/// So many rows already make reading the right operands of a chain cheap.
const MOST_CHAINED_ROWS: usize = 48;
/// With fewer, they cannot come from the shared cache fast enough.
const FEWEST_CHAINED_ROWS: usize = 12;

/// The tile of a workgroup. Its size has no bearing on the results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Config {
    /// A multiple of the height of every register tile in the dispatch.
    pub rows: usize,
    /// A multiple of the vector or panel width. With none, the columns are not divided.
    pub columns: Option<usize>,
    /// How many tiles of rows go across all the columns before the next ones start, if not all.
    pub band: Option<usize>,
}

impl Config {
    /// Chooses for a dispatch of so many scalar instructions in all.
    pub fn choose(plan: &Plan, work: i64, target: &Target) -> Self {
        let all_rows = Size::product(&plan.shared).estimate().max(1);
        let row_work = (work / all_rows).max(1);
        let share = (work / WORKGROUPS).clamp(LEAST_WORK, MOST_WORK);
        let tilings: Vec<_> = plan.nests.iter().filter_map(|nest| nest.strategy.tiling()).collect();
        match (plan.nests.as_slice(), tilings.as_slice()) {
            ([nest], [tiling]) if target.calls_mmt4d(tiling.element) => {
                mmt4d::config(plan, nest, share as usize)
            }
            ([nest], [tiling]) => {
                Self::for_contraction(plan, nest, tiling, row_work, share, target)
            }
            (_, []) => Self::for_rows(plan, row_work, share, target),
            _ => Self::for_chain(plan, &tilings, target),
        }
    }

    /// Whole rows, unless one row is more than a workgroup's share.
    fn for_rows(plan: &Plan, row_work: i64, share: i64, target: &Target) -> Self {
        let (nest, all) = (&plan.nests[0], plan.columns().map_or(1, Size::estimate).max(1));
        let per_column = (row_work / all).max(1);
        let is_transposing = nest.head.reduction.is_none() && !nest.head.body.results.is_empty();
        let widest =
            (share / per_column).clamp(1, if is_transposing { WIDEST_TRANSPOSED } else { all });
        let columns = plan.columns().filter(|_| widest < all);
        let columns = columns.map(|_| (widest as usize).next_multiple_of(4 * nest.lanes(target)));
        let rows = share / columns.map_or(row_work, |columns| columns as i64 * per_column);
        Self { rows: rows.max(1) as usize, columns, band: None }
    }

    /// A block of the right operand that stays in cache while every row passes by it.
    fn for_contraction(
        plan: &Plan,
        nest: &Nest,
        tiling: &Tiling,
        row_work: i64,
        share: i64,
        target: &Target,
    ) -> Self {
        let columns = plan.columns().map_or(1, Size::estimate).max(1) as usize;
        let mut block =
            tiling.block(&nest.head, target).min(columns.next_multiple_of(tiling.width));
        // With few rows, only the columns can give every worker something to do.
        let rows = plan.count(&plan.rows).estimate().max(1) as usize;
        let column_work = (row_work as usize / columns).max(1);
        let affordable = share as usize / (column_work * rows.min(tiling.rows));
        block = block.min(affordable.max(1).next_multiple_of(tiling.width));
        let tiles = share as usize / (column_work * block * tiling.rows);
        let tiles = if tiling.is_compressed { tiles.max(EXPANSION_TILES) } else { tiles };
        // Tiles of equal height end together.
        let all_tiles = rows.div_ceil(tiling.rows);
        let tiles = all_tiles.div_ceil(all_tiles.div_ceil(tiles.max(1)));
        let row_bytes =
            Size::product(&nest.head.reduced).estimate().max(1) as usize * tiling.element.bytes();
        let band = (target.cache_bytes / 2 / row_bytes)
            .max(FEWEST_BAND_ROWS)
            .div_ceil(tiles * tiling.rows);
        let has_blocks = plan.columns().is_some_and(|columns| !columns.is_at_most(block));
        Self { rows: tiles * tiling.rows, columns: Some(block), band: has_blocks.then_some(band) }
    }

    /// As many rows as leave what passes between the stages in cache.
    fn for_chain(plan: &Plan, tilings: &[&Tiling], target: &Target) -> Self {
        let whole = plan.slots.iter().filter(|slot| slot.whole_tile);
        let row_bytes: usize =
            whole.map(|slot| slot.pitch.estimate() as usize * slot.element.bytes()).sum();
        let step = (1..).find(|n| tilings.iter().all(|tiling| n % tiling.rows == 0)).unwrap_or(1);
        let fitting = target.cache_bytes / 3 / row_bytes.max(1);
        let all_rows = Size::product(&plan.shared).estimate() as usize;
        let rows = fitting
            .max(FEWEST_CHAINED_ROWS)
            .min(all_rows / WORKGROUPS as usize)
            .min(MOST_CHAINED_ROWS);
        Self { rows: rows.max(1).next_multiple_of(step), columns: None, band: None }
    }
}
