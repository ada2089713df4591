//! What a script comes to: the steps that it takes, in terms of the model's nodes.

use std::collections::{BTreeSet, HashMap};

use cranelift_entity::entity_impl;
use eyrie_flow::Device;
use eyrie_graph::{Configuration, Function, Op, Origin, Values};
use eyrie_mlir_text::{Error, Result};

use crate::form::Former;

/// A region of a script. It is formed wherever its first node is computed, as by each call of the
/// function that holds that node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Region(u32);
entity_impl!(Region);

/// Says why a target cannot compile a dispatch with its configuration, if it cannot.
pub type Check<'a> = &'a dyn Fn(&Op, &Values) -> std::result::Result<(), String>;

#[derive(Default)]
pub struct Recipe {
    pub(crate) steps: Vec<Step>,
    /// What the script has asked to print.
    pub printed: String,
    /// The numbers of each placed node's pins: one for each time that the model computes it.
    pub(crate) pins: HashMap<Origin, Vec<u32>>,
    pub(crate) pin_count: u32,
    /// The places of the steps that have had something to act on.
    pub(crate) effective: BTreeSet<usize>,
}

pub(crate) struct Step {
    /// Its offset in the script.
    pub at: usize,
    pub action: Action,
}

pub(crate) enum Action {
    Wrap(Origin, Region),
    Join(Joining, Vec<Origin>, Region),
    Close(Region),
    Configure(Subject, Configuration),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Joining {
    MovePreceding,
    ClonePreceding,
    MoveSucceeding,
    CloneSucceeding,
}

pub(crate) enum Subject {
    Region(Region),
    /// A node, and perhaps which of the dispatches that compute it.
    Node(Origin, Option<usize>),
}

impl Recipe {
    /// Puts every structured operation of an optimised function in a dispatch: by the steps, and
    /// then by the built-in policy.
    pub fn form_dispatches(
        &mut self,
        function: &mut Function,
        device: Device,
        check: Check,
    ) -> Result<()> {
        let mut former = Former::default();
        former.form(self, function, device)?;
        self.effective.extend(former.effective);
        self.configure(function, &former.members, check)
    }

    /// Fails if a step has found nothing to act on in any function, which its author would not notice.
    pub fn finish(&self) -> Result<()> {
        let idle = self.steps.iter().filter(|step| !self.effective.contains(&step.at));
        let mut faults = idle.filter_map(|Step { at, action }| match action {
            Action::Wrap(node, _) | Action::Configure(Subject::Node(node, None), _) => {
                Some(Error::new(*at, format!("no dispatch computes {node}: {NO_WORK}")))
            }
            Action::Configure(Subject::Node(node, Some(part)), _) => {
                Some(Error::new(*at, format!("{node} has no part {part}")))
            }
            _ => None,
        });
        faults.next().map_or(Ok(()), Err)
    }
}

const NO_WORK: &str = "it is a reshape, a constant, a size, unused, or inside another operation";

impl Joining {
    pub fn is_preceding(self) -> bool {
        matches!(self, Self::MovePreceding | Self::ClonePreceding)
    }

    pub fn is_move(self) -> bool {
        matches!(self, Self::MovePreceding | Self::MoveSucceeding)
    }
}
