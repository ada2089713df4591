//! Which sizes a transform script, or a tuner, may give a dispatch.

use eyrie_graph::{Configuration, Op, OpKind, Size, Values};

use super::Plan;
use crate::Target;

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
}

impl Choices {
    /// Those of `op`, if it is a dispatch.
    pub fn of(op: &Op, values: &Values, target: &Target) -> Option<Self> {
        let OpKind::Dispatch(dispatch) = &op.kind else { return None };
        let plan = Plan::new(dispatch, &op.results, values, target);
        let tilings: Vec<_> = plan.nests.iter().filter_map(|nest| nest.strategy.tiling()).collect();
        let row_step = (1..).find(|n| tilings.iter().all(|tiling| n % tiling.rows == 0))?;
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
        Some(Self { chosen, rows, columns, steps: [row_step, column_step] })
    }

    /// Says why the dispatch cannot be compiled with the sizes that it has been given, if it cannot.
    pub fn check(&self, given: &Configuration) -> Result<(), String> {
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
