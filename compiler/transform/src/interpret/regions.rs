//! The operations that form and configure dispatches. Each adds steps to the recipe.

use eyrie_graph::Configuration;
use eyrie_mlir_text::Operation;

use super::failure::{Result, definite, optional, unsupported};
use super::{Interpreter, Item, Lists, RegionState};
use crate::outline::NodeId;
use crate::recipe::{Action, Joining, Region, Step, Subject};

/// No size of a tile is larger, which keeps the arithmetic on a workgroup's scratch memory in range.
const LARGEST_SIZE: usize = 1 << 20;
const SETTINGS: [&str; 4] = ["tile_sizes", "register_rows", "workgroup_size", "part"];

impl Interpreter<'_> {
    pub(super) fn form(&mut self, op: &Operation, name: &str, operands: &Lists) -> Result<Lists> {
        let joining = name.strip_suffix("_op_into_dispatch_region").unwrap_or_default();
        Ok(vec![match (name, joining, &operands[..]) {
            ("iree.wrap_in_dispatch_region", _, [items]) => self
                .nodes(op, items)?
                .into_iter()
                .map(|node| self.wrap(op, node))
                .collect::<Result<_>>()?,
            ("iree.region_to_workgroups", _, [items]) => {
                for &item in items {
                    let region = self.open_region(op, item)?;
                    self.regions[region].is_closed = true;
                    self.regions[region].consumed = Some((self.time, op.at));
                    self.step(op, Action::Close(region));
                }
                items.clone()
            }
            (_, "iree.move_preceding", [items, into]) => {
                self.join(op, Joining::MovePreceding, items, into)?
            }
            (_, "iree.clone_preceding", [items, into]) => {
                self.join(op, Joining::ClonePreceding, items, into)?
            }
            (_, "iree.move_succeeding", [items, into]) => {
                self.join(op, Joining::MoveSucceeding, items, into)?
            }
            (_, "iree.clone_succeeding", [items, into]) => {
                // A clone that takes over every use leaves nothing of the original, as a move does.
                let takes_over = optional(op, "update_uses_outside_of_region")?.unwrap_or(true);
                let how =
                    if takes_over { Joining::MoveSucceeding } else { Joining::CloneSucceeding };
                self.join(op, how, items, into)?
            }
            _ => return Err(unsupported(op)),
        }])
    }

    fn wrap(&mut self, op: &Operation, node: NodeId) -> Result<Item> {
        self.check_free(op, node)?;
        let region =
            self.regions.push(RegionState { nodes: vec![node], is_closed: false, consumed: None });
        self.homes[node] = Some(region);
        self.step(op, Action::Wrap(self.outline.nodes[node].origin.clone(), region));
        Ok(Item::Region(region))
    }

    /// A move consumes the region's handle and gives a new one. A clone gives the clones.
    fn join(
        &mut self,
        op: &Operation,
        how: Joining,
        items: &[Item],
        into: &[Item],
    ) -> Result<Vec<Item>> {
        let region = match into {
            [] if items.is_empty() => return Ok(Vec::new()),
            [region] => self.open_region(op, *region)?,
            _ => {
                return Err(definite(
                    op,
                    format!("it needs one region, and the handle holds {}", into.len()),
                ));
            }
        };
        let mut nodes = self.nodes(op, items)?;
        nodes.sort();
        nodes.dedup();
        let first = &self.outline.nodes[self.regions[region].nodes[0]];
        for &id in &nodes {
            self.check_free(op, id)?;
            let node = &self.outline.nodes[id];
            if (node.parent, node.block) != (first.parent, first.block) {
                return Err(definite(op, format!("{} is not in the region's block", node.origin)));
            }
            self.regions[region].nodes.push(id);
            self.homes[id] = how.is_move().then_some(region);
        }
        let origins = nodes.iter().map(|&node| self.outline.nodes[node].origin.clone());
        self.step(op, Action::Join(how, origins.collect(), region));
        if !op.name.contains(".move_") {
            return Ok(nodes.into_iter().map(Item::Node).collect());
        }
        self.regions[region].consumed = Some((self.time, op.at));
        Ok(vec![Item::Region(region)])
    }

    pub(super) fn configure(&mut self, op: &Operation, items: &[Item]) -> Result<Lists> {
        if let Some(other) = op.attributes.keys().find(|name| !SETTINGS.contains(&&***name)) {
            return Err(definite(
                op,
                format!("it takes {}, and not {other:?}", SETTINGS.join(", ")),
            ));
        }
        let tile = sizes(op, "tile_sizes", 2)?;
        let invocations = sizes(op, "workgroup_size", 3)?;
        let register_rows = optional(op, "register_rows")?;
        if register_rows.is_some_and(|rows| !(1..=LARGEST_SIZE).contains(&rows)) {
            return Err(definite(op, "register_rows must be from 1 to 16"));
        }
        let along = |axis: usize| invocations.get(axis).copied().unwrap_or(1);
        let configuration = Configuration {
            rows: tile.first().copied(),
            columns: tile.get(1).copied(),
            register_rows,
            workgroup_size: (!invocations.is_empty()).then(|| [0, 1, 2].map(along)),
        };
        let part = optional(op, "part")?;
        for &item in items {
            let subject = match item {
                Item::Node(node) => Subject::Node(self.outline.nodes[node].origin.clone(), part),
                Item::Region(_) if part.is_some() => {
                    return Err(definite(op, "a region has no parts"));
                }
                Item::Region(region) => Subject::Region(region),
            };
            self.step(op, Action::Configure(subject, configuration));
        }
        Ok(Vec::new())
    }

    fn open_region(&self, op: &Operation, item: Item) -> Result<Region> {
        match item {
            Item::Region(region) if !self.regions[region].is_closed => Ok(region),
            Item::Region(_) => {
                Err(definite(op, "the region has already been turned into workgroups"))
            }
            Item::Node(_) => {
                Err(definite(op, format!("{} is not a dispatch region", self.describe(item))))
            }
        }
    }

    fn check_free(&self, op: &Operation, node: NodeId) -> Result<()> {
        let origin = &self.outline.nodes[node].origin;
        if self.outline.nodes[node].is_call {
            return Err(definite(
                op,
                format!("{origin} is inlined, so take the operations of its function"),
            ));
        }
        self.homes[node].map_or(Ok(()), |_| {
            Err(definite(op, format!("{origin} is already in a dispatch region")))
        })
    }

    fn step(&mut self, op: &Operation, action: Action) {
        self.recipe.steps.push(Step { at: op.at, action });
    }
}

/// A list of up to `most` sizes, which may be absent.
fn sizes(op: &Operation, name: &str, most: usize) -> Result<Vec<usize>> {
    let sizes: Vec<usize> = optional(op, name)?.unwrap_or_default();
    if sizes.len() > most || sizes.iter().any(|size| !(1..=LARGEST_SIZE).contains(size)) {
        return Err(definite(
            op,
            format!("{name} takes up to {most} sizes, each from 1 to {LARGEST_SIZE}"),
        ));
    }
    Ok(sizes)
}
