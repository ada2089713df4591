//! Chooses the axis along which each nest is vectorised.

use eyrie_graph::{Configuration, Load, Size, Structured, Values};

use crate::Target;
use crate::contraction::Tiling;

/// Which way a nest's vectors run.
#[derive(Clone)]
pub enum Strategy {
    /// Along the last parallel axis.
    Across,
    /// Along the last reduced axis, and then the lanes are combined.
    Along,
    /// Along the columns of a contraction, several rows and vectors at a time.
    Tiled(Tiling),
}

impl Strategy {
    /// The strategy for `head`. If its dispatch has other stages, it has `shared` axes with them.
    pub fn choose(
        head: &Structured,
        shared: Option<usize>,
        scripted: &Configuration,
        values: &Values,
        target: &Target,
    ) -> Self {
        let takes_rows = |tiling: &Tiling, shared: usize| {
            let columns = head.parallel.len() - 1;
            shared <= columns && (shared..columns).all(|axis| tiling.batch.contains(&axis))
        };
        let tiled = Tiling::of(head, values, target);
        match tiled.filter(|tiling| shared.is_none_or(|shared| takes_rows(tiling, shared))) {
            Some(mut tiling) => {
                tiling.rows = scripted.register_rows.unwrap_or(tiling.rows);
                Strategy::Tiled(tiling)
            }
            None if reduces_along_memory(head) => Strategy::Along,
            None => Strategy::Across,
        }
    }

    pub fn tiling(&self) -> Option<&Tiling> {
        match self {
            Strategy::Tiled(tiling) => Some(tiling),
            _ => None,
        }
    }
}

/// Whether vectors along the last reduced axis need fewer gathers than those across the results.
fn reduces_along_memory(head: &Structured) -> bool {
    if head.reduced.is_empty()
        || !head.reduction.as_ref().is_some_and(|reduction| reduction.reorder)
    {
        return false;
    }
    let extents = head.extents();
    let cost = |axis: usize| {
        let is_gather = |load: &&Load| {
            let is_uneven = load.index[0].uses_data() || load.index[0].stride(axis).is_none();
            head.body.typical_stride(&load.index[0], axis, &extents[axis]) > f64::from(!is_uneven)
        };
        const GATHER: f64 = 6.0;
        const TYPICAL_LANES: i64 = 8;
        let gathers = head.body.loads().filter(is_gather).count() as f64;
        (1.0 + GATHER * gathers) / extents[axis].estimate().clamp(1, TYPICAL_LANES) as f64
    };
    // Combining the lanes at the end takes about as long as this many elements.
    const COMBINING: f64 = 32.0;
    let length = Size::product(&head.reduced).estimate().max(1) as f64;
    let along = cost(extents.len() - 1) * (1.0 + COMBINING / length);
    head.parallel.len().checked_sub(1).is_none_or(|last| along < cost(last))
}
