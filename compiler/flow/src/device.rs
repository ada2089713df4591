//! What a GPU wants of a dispatch, beyond what the policy asks for any processor.

use std::collections::HashSet;

use eyrie_graph::{Op, Size};

use crate::stage::{self, Stage};
use crate::{OpId, Regions};

/// A kernel may also have a status and scratch.
const OTHER_BINDINGS: usize = 2;
/// With fewer rows than this, a chain leaves most of a GPU idle.
const FEWEST_ROWS: i64 = 128;
/// One workgroup does so many instructions in about the time that another launch would take.
const LARGEST_ROW_WORK: i64 = 1 << 19;

/// What dispatches are formed for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Device {
    #[default]
    Cpu,
    /// One that gives a kernel at most so many buffers.
    Gpu { bindings: usize },
}

impl Device {
    /// How many tensors a dispatch may read and write, if there is a limit.
    pub fn most_tensors(self) -> Option<usize> {
        let Device::Gpu { bindings } = self else { return None };
        Some(bindings.saturating_sub(OTHER_BINDINGS))
    }

    /// Whether `members` may be one dispatch.
    pub(crate) fn suits(self, regions: &Regions, members: &[OpId]) -> bool {
        let Some(most) = self.most_tensors() else { return true };
        let ops: Vec<&Op> = members.iter().map(|&op| &regions.ops()[op]).collect();
        let is_outside =
            |value: &_| regions.producer(*value).is_none_or(|op| !members.contains(&op));
        let inputs: HashSet<_> =
            ops.iter().flat_map(|op| op.operands()).filter(is_outside).collect();
        let stays_inside = |op: OpId| {
            regions.users(op).next().is_some() && regions.users(op).all(|it| members.contains(&it))
        };
        let outputs = members.iter().filter(|&&op| !stays_inside(op));
        let outputs: usize = outputs.map(|&op| regions.ops()[op].results.len()).sum();

        let (workgroups, stages) = stage::divide(&ops, regions.values());
        let rows = &stages[0].head.parallel[..workgroups.shared_axes];
        let work = stages.iter().map(Stage::work).fold(0, i64::saturating_add);
        let is_spread = stages.len() == 1
            || Size::cautious_count(rows) >= FEWEST_ROWS
            || work / Size::product(rows).estimate().max(1) <= LARGEST_ROW_WORK;
        is_spread && inputs.len() + outputs <= most
    }
}
