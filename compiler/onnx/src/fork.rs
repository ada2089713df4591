//! An `If` whose branches differ in rank, as PyTorch writes for `squeeze`. A value has one rank, so
//! what follows the `If` is lowered once inside each branch.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use eyrie_graph::build::UNLIKE_BRANCHES;
use eyrie_graph::{Builder, Error, Relation, Result, Size, Source};

use crate::graph::{Scope, fingerprint, label};
use crate::item::{Item, Junction};
use crate::{ops, proto};

/// Each fork doubles what follows it.
const MOST_FORKS: usize = 48;

/// What becomes of some items: the rest of a graph, and of those around it.
pub type Sequel<'s> = &'s mut dyn FnMut(&mut Builder, Vec<Item>) -> Result<Vec<Item>>;

/// A node, its scope's instance, and the counters of the loops around it, which are new whenever
/// their sizes are.
type Place = (*const proto::Node, u64, Vec<Size>);

/// The forks of a model.
#[derive(Default)]
pub struct Forks {
    count: Cell<usize>,
    /// For some nodes, the branch whose ranks the rest of the model cannot take, and why not.
    dead_ends: RefCell<HashMap<Place, (bool, Error)>>,
}

impl Forks {
    /// Whether to fork at a node that failed with `error`.
    pub fn allows(&self, node: &proto::Node, error: &Error) -> bool {
        let is_if = node.op_type == "If" && ops::is_default(&node.domain);
        is_if && is_unlike(error) && self.count.replace(self.count.get() + 1) < MOST_FORKS
    }
}

pub fn is_unlike(error: &Error) -> bool {
    error.message.starts_with(UNLIKE_BRANCHES)
}

/// What `sequel` makes of the outputs of the branch that `node` takes. If it can make nothing of
/// one branch's, a call that takes that branch fails.
pub fn fork(
    b: &mut Builder,
    scope: &Scope,
    node: &proto::Node,
    sequel: Sequel,
) -> Result<Vec<Item>> {
    let source = Source::new(&node.op_type, label(node));
    b.set_source(source.clone());
    let condition = node.input.first().and_then(|name| scope.tensor(name));
    let condition = b.condition(condition.ok_or_else(|| b.error("its condition is missing"))?)?;
    let mut follow = |b: &mut Builder, holds: bool| {
        let name = if holds { "then_branch" } else { "else_branch" };
        let graph = node.attribute.iter().find(|a| a.name == name).and_then(|a| a.g.as_ref());
        let graph = graph.ok_or_else(|| Error::new(&source, format!("{name:?} is missing")))?;
        scope.inline(b, graph, fingerprint(scope.instance, &node.output), Vec::new(), sequel)
    };
    let dead_ends = &scope.forks.dead_ends;
    let place = (std::ptr::from_ref(node), scope.instance, b.trips().to_vec());
    let dead_end = || dead_ends.borrow().get(&place).cloned();
    let (dead, cause) = match dead_end() {
        Some(known) => known,
        None => {
            let outcome = Junction::settle(b, |b, junction| {
                b.branch(&condition, |b, holds| {
                    let items = follow(b, holds).inspect_err(|error| {
                        if !is_unlike(error) {
                            dead_ends.borrow_mut().insert(place.clone(), (holds, error.clone()));
                        }
                    })?;
                    junction.flatten(b, &items)
                })
            });
            match outcome {
                Ok((items, _)) => return Ok(items),
                Err(error) => dead_end().ok_or(error)?,
            }
        }
    };
    rule_out(b, &condition, dead, &cause)?;
    follow(b, !dead)
}

/// Fails every call that takes the branch for `dead`, which could not be lowered for `cause`.
pub fn rule_out(b: &mut Builder, condition: &Size, dead: bool, cause: &Error) -> Result<()> {
    let message = format!("one branch cannot run ({cause}), so the condition must be {}", !dead);
    b.check(condition, Relation::Equal, &Size::from(i64::from(!dead)), &message)
}
