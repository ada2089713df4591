//! Which sizes a transform script, or a tuner, may give a dispatch.

use eyrie_graph::{Configuration, Op, OpKind, Size, Values};

use super::Plan;
use crate::gpu::{COLUMN_STEP, Layout};
use crate::{Gpu, Target};

/// A taller register tile would only spill, and code grows with the square of the height.
const MOST_REGISTER_ROWS: usize = 16;

/// A dispatch's tile, and the rules that another must keep to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Choices {
    /// What a script has set, and for the rest what the cost model picks.
    pub chosen: Configuration,
    /// How many rows there are to divide.
    pub rows: Size,
    /// How many columns there are, if they can be divided.
    pub columns: Option<Size>,
    /// The tile's rows and columns are multiples of these.
    pub steps: [usize; 2],
    /// The fewest and the most invocations of a workgroup, on a GPU.
    invocations: Option<[usize; 2]>,
}

impl Choices {
    /// Those of `op`, if it is a dispatch.
    pub fn of(op: &Op, values: &Values, target: &Target) -> Option<Self> {
        let OpKind::Dispatch(dispatch) = &op.kind else { return None };
        let plan = Plan::new(dispatch, &op.results, values, target);
        if let Some(gpu) = &target.gpu {
            return Some(Self::on_gpu(&plan, gpu));
        }
        let tilings: Vec<_> = plan.nests.iter().filter_map(|nest| nest.strategy.tiling()).collect();
        let row_step = super::config::row_step(&tilings);
        let column_step =
            tilings.first().map_or(plan.nests[0].lanes(target), |tiling| tiling.width);
        let has_registers = !tilings.iter().any(|tiling| target.calls_mmt4d(tiling.element));
        let chosen = Configuration {
            rows: Some(plan.config.rows.estimate() as usize),
            columns: plan.config.columns,
            register_rows: tilings.first().filter(|_| has_registers).map(|tiling| tiling.rows),
            workgroup_size: None,
        };
        let (rows, columns) = (plan.count(&plan.rows), plan.columns().cloned());
        Some(Self { chosen, rows, columns, steps: [row_step, column_step], invocations: None })
    }

    fn on_gpu(plan: &Plan, gpu: &Gpu) -> Self {
        let layout = Layout::typical(plan, gpu);
        let has_product = layout.products.iter().any(Option::is_some);
        let chosen = Configuration {
            rows: Some(layout.height),
            columns: layout.columns,
            register_rows: has_product.then_some(plan.scripted.register_rows.unwrap_or(1)),
            workgroup_size: Some([layout.invocations, 1, 1]),
        };
        let [rows, columns, _] = layout.loops().map(|record| record.extent);
        let (columns, invocations) =
            (layout.columns.map(|_| columns), [gpu.subgroup, gpu.invocations]);
        Self { chosen, rows, columns, steps: [1, COLUMN_STEP], invocations: Some(invocations) }
    }

    /// Says why the dispatch cannot be compiled with the sizes that it has been given, if it cannot.
    pub fn check(&self, given: &Configuration) -> Result<(), String> {
        if let (Some(size), Some([fewest, most])) = (given.workgroup_size, self.invocations)
            && let count = size.into_iter().fold(1, usize::saturating_mul)
            && !(count.is_power_of_two() && (fewest..=most).contains(&count))
        {
            return Err(format!(
                "a workgroup has a power of two of invocations from {fewest} to {most}, not {count}"
            ));
        }
        let [row_step, column_step] = self.steps;
        match (given.register_rows, given.rows, given.columns) {
            (Some(_), ..) if self.chosen.register_rows.is_none() => {
                Err("it has no register tile on this target".into())
            }
            (Some(rows), ..) if rows > MOST_REGISTER_ROWS => {
                Err(format!("a register tile has at most {MOST_REGISTER_ROWS} rows, not {rows}"))
            }
            (_, Some(rows), _) if !rows.is_multiple_of(row_step) => Err(format!(
                "the tile's rows must be a multiple of the register tile's, {row_step}, not {rows}"
            )),
            (.., Some(_)) if self.columns.is_none() => {
                Err("its workgroups take whole rows, so its tile has one size and not two".into())
            }
            (.., Some(columns)) if !columns.is_multiple_of(column_step) => Err(format!(
                "the tile's columns must be a multiple of {column_step} on this target, not {columns}"
            )),
            _ => Ok(()),
        }
    }
}
