//! Carries out a recipe's steps on the optimised graph, where a node is any number of operations.

use std::collections::{BTreeSet, HashMap, HashSet};

use eyrie_flow::{Device, OpId, Refusal, RegionId, Regions};
use eyrie_graph::{Block, Function, Op, OpKind, Origin, Value};
use eyrie_mlir_text::Error;

use crate::pin::computes;
use crate::recipe::{Action, Joining, Recipe, Region, Step};

/// What forming one function's regions has led to.
#[derive(Default)]
pub struct Former {
    /// A value that is computed in each dispatch that a region has become.
    pub members: HashMap<Region, Vec<Value>>,
    pub effective: BTreeSet<usize>,
}

/// One block, as the steps find it.
struct Scene<'a, 'r> {
    recipe: &'a Recipe,
    regions: &'a mut Regions<'r>,
    /// The operations that have each pin, in order.
    pinned: HashMap<u32, Vec<OpId>>,
    formed: HashMap<Region, Vec<RegionId>>,
    /// The layout copies of each region's nodes that are still outside it.
    copies: HashMap<RegionId, BTreeSet<OpId>>,
}

impl Former {
    pub fn form(
        &mut self,
        recipe: &Recipe,
        function: &mut Function,
        device: Device,
    ) -> Result<(), Error> {
        if !recipe.pins.is_empty() {
            function.body.for_each_block(&mut clear_the_way);
        }
        let mut outcome = Ok(());
        eyrie_flow::form_dispatches_after(function, device, &mut |regions| {
            if outcome.is_ok() && !recipe.pins.is_empty() {
                outcome = self.block(recipe, regions);
            }
        });
        outcome
    }

    fn block(&mut self, recipe: &Recipe, regions: &mut Regions) -> Result<(), Error> {
        let mut pinned = HashMap::<_, Vec<_>>::new();
        for (id, op) in regions.ops().iter().filter(|(_, op)| does_work(op)) {
            op.source
                .pin()
                .into_iter()
                .for_each(|pin| pinned.entry(pin.number).or_default().push(id));
        }
        let mut scene =
            Scene { recipe, regions, pinned, formed: HashMap::new(), copies: HashMap::new() };
        for Step { at, action } in &recipe.steps {
            scene.act(action).map_err(|message| Error::new(*at, message))?;
        }
        scene.regions.remove_unused();
        for Step { at, action } in &recipe.steps {
            let Action::Wrap(_, region) = action else { continue };
            for &formed in scene.formed.get(region).into_iter().flatten() {
                scene.regions.to_workgroups(formed);
                self.effective.insert(*at);
                let last = scene.regions.members(formed).last();
                let member = last.map(|&op| scene.regions.ops()[op].results[0]);
                self.members.entry(*region).or_default().extend(member);
            }
        }
        Ok(())
    }
}

impl Scene<'_, '_> {
    fn act(&mut self, action: &Action) -> Result<(), String> {
        match action {
            Action::Wrap(node, region) => self.wrap(node, *region),
            Action::Join(how, nodes, region) => {
                // Each node must find its users in the region already, or else its operands.
                let mut nodes = Vec::from_iter(nodes);
                nodes.sort_by_cached_key(|node| self.instances(node).first().map(|ops| ops[0]));
                if how.is_preceding() {
                    nodes.reverse();
                }
                nodes.into_iter().try_for_each(|node| self.join(*how, node, *region))
            }
            Action::Close(region) => {
                let formed = self.formed.get(region).into_iter().flatten();
                formed.for_each(|&formed| self.regions.to_workgroups(formed));
                Ok(())
            }
            Action::Configure(..) => Ok(()),
        }
    }

    /// The operations of each time that the block computes `node`.
    fn instances(&self, node: &Origin) -> Vec<Vec<OpId>> {
        let pins = self.recipe.pins.get(node).into_iter().flatten();
        let present = |ops: &Vec<OpId>| {
            Vec::from_iter(ops.iter().copied().filter(|&op| !self.regions.is_removed(op)))
        };
        let instances = pins.filter_map(|pin| self.pinned.get(pin)).map(present);
        let mut instances = Vec::from_iter(instances.filter(|ops| !ops.is_empty()));
        instances.sort();
        instances
    }

    /// The operations that are a node's own work, and the copies that lay out its operands and
    /// results. A copy has other axes, so it would leave a region little to share among workgroups.
    fn work_and_copies(&self, ops: &[OpId]) -> (Vec<OpId>, Vec<OpId>) {
        let all = self.regions.ops();
        let has_work = ops.iter().any(|&op| computes(&all[op]));
        ops.iter().partition(|&&op| !has_work || !is_copy(&all[op]))
    }

    fn wrap(&mut self, node: &Origin, region: Region) -> Result<(), String> {
        for ops in self.instances(node) {
            let formed = self.wrap_instance(&ops);
            let formed = formed
                .map_err(|refusal| format!("cannot wrap {node}: {}", self.explain(refusal)))?;
            self.formed.entry(region).or_default().push(formed);
        }
        Ok(())
    }

    fn wrap_instance(&mut self, ops: &[OpId]) -> Result<RegionId, Refusal> {
        let (mut work, copies) = self.work_and_copies(ops);
        let region = self.regions.wrap(work.pop().expect("an instance has an operation"))?;
        self.copies.insert(region, copies.into_iter().collect());
        work.into_iter()
            .rev()
            .try_for_each(|op| self.draw_in(Joining::MovePreceding, op, region))?;
        Ok(region)
    }

    fn join(&mut self, how: Joining, node: &Origin, region: Region) -> Result<(), String> {
        let Some(formed) = self.formed.get(&region).cloned() else {
            // The region's nodes so far have no operations, so it starts with this one's.
            return if how.is_move() { self.wrap(node, region) } else { Ok(()) };
        };
        let instances = self.instances(node);
        for (ops, formed) in self.pairs(how, &instances, &formed) {
            self.join_instance(how, ops, formed).map_err(|refusal| {
                let verb = if how.is_move() { "move" } else { "clone" };
                format!("cannot {verb} {node} into the region: {}", self.explain(refusal))
            })?;
        }
        Ok(())
    }

    /// Which instance of a node belongs with each of a region: in one call of an inlined function,
    /// they are neighbours.
    fn pairs<'i>(
        &self,
        how: Joining,
        instances: &'i [Vec<OpId>],
        formed: &[RegionId],
    ) -> Vec<(&'i [OpId], RegionId)> {
        if instances.len() == formed.len() {
            return instances.iter().map(Vec::as_slice).zip(formed.iter().copied()).collect();
        }
        let places = Vec::from_iter(formed.iter().map(|&region| self.regions.place(region)));
        let neighbour = |(n, &region): (usize, &RegionId)| {
            let gap = if how.is_preceding() { n } else { n + 1 };
            let mut within = instances
                .iter()
                .filter(|ops| places.partition_point(|&place| place < ops[0]) == gap);
            let nearest = if how.is_preceding() { within.next_back() } else { within.next() };
            Some((nearest?.as_slice(), region))
        };
        formed.iter().enumerate().filter_map(neighbour).collect()
    }

    fn join_instance(
        &mut self,
        how: Joining,
        ops: &[OpId],
        region: RegionId,
    ) -> Result<(), Refusal> {
        let (work, copies) = self.work_and_copies(ops);
        if how == Joining::MovePreceding {
            self.copies.entry(region).or_default().extend(copies);
            return work.into_iter().rev().try_for_each(|op| self.draw_in(how, op, region));
        }
        if how == Joining::ClonePreceding {
            // The copies ahead of the work serve the clone as they are.
            let own = ops.iter().rev().filter(|&&op| op >= work[0]);
            return { own }.try_for_each(|&op| self.draw_in(how, op, region));
        }
        let last = work[work.len() - 1];
        ops.iter().filter(|&&op| op <= last).try_for_each(|&op| match how {
            Joining::MoveSucceeding => self.regions.move_succeeding(op, region),
            _ => self.regions.clone_succeeding(op, region),
        })
    }

    /// Brings in a preceding operation, after the copies through which the region reads it.
    fn draw_in(&mut self, how: Joining, op: OpId, region: RegionId) -> Result<(), Refusal> {
        let users: BTreeSet<_> = self.regions.users(op).collect();
        for user in users.into_iter().rev() {
            let is_earlier = user < self.regions.place(region);
            if is_earlier && self.copies.entry(region).or_default().remove(&user) {
                self.draw_in(Joining::MovePreceding, user, region)?;
            }
        }
        match how {
            Joining::MovePreceding => self.regions.move_preceding(op, region),
            _ => self.regions.clone_preceding(op, region),
        }
    }

    fn explain(&self, refusal: Refusal) -> String {
        let (Refusal::UsedEarlier(other) | Refusal::NeedsLater(other)) = refusal else {
            return refusal.to_string();
        };
        let culprit = self.regions.ops()[other].source.origins().first();
        culprit.map_or(refusal.to_string(), |node| format!("{refusal}, by {node}"))
    }
}

fn does_work(op: &Op) -> bool {
    let is_given = matches!(op.kind, OpKind::Constant(_) | OpKind::Weight(_) | OpKind::Reshape(_));
    !is_given && !op.results.is_empty()
}

fn is_copy(op: &Op) -> bool {
    op.as_structured().is_some() && !computes(op)
}

/// Moves what a script cannot see out from between its nodes: constants and checks as early as they
/// can go, and reshapes and layout copies as late.
fn clear_the_way(block: &mut Block) {
    let working = block.ops.iter().filter(|op| computes(op)).filter_map(|op| op.source.pin());
    let working: HashSet<_> = working.collect();
    let mut places = Vec::from_iter(1..=block.ops.len());
    let mut sizes_known = 0;
    for (op, place) in block.ops.iter().zip(&mut places) {
        match op.kind {
            OpKind::Constant(_) | OpKind::Weight(_) => *place = 0,
            OpKind::Check(_) => *place = sizes_known,
            _ if op.bound_symbols().next().is_some() => sizes_known = *place,
            _ => {}
        }
    }
    let mut first_uses = HashMap::<Value, usize>::new();
    for (op, place) in block.ops.iter().zip(&mut places).rev() {
        let is_layout = is_copy(op) && op.source.pin().is_some_and(|pin| working.contains(&pin));
        if is_layout || matches!(op.kind, OpKind::Reshape(_)) {
            let uses = op.results.iter().filter_map(|result| first_uses.get(result));
            *place = uses.copied().min().unwrap_or(usize::MAX);
        }
        for operand in op.operands() {
            first_uses
                .entry(operand)
                .and_modify(|first| *first = (*first).min(*place))
                .or_insert(*place);
        }
    }
    let mut placed = Vec::from_iter(places.into_iter().zip(std::mem::take(&mut block.ops)));
    placed.sort_by_key(|(place, _)| *place);
    block.ops = placed.into_iter().map(|(_, op)| op).collect();
}
