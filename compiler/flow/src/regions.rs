//! The primitives that form dispatch regions. Whatever calls them, the program stays the same.

use std::collections::{HashMap, HashSet};

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use eyrie_graph::{Block, Dispatch, Op, OpKind, Value, Values, Workgroups};

use crate::stage;

/// An operation, numbered by its place in its block before any region was formed. Clones come last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(u32);
entity_impl!(OpId, "op");

/// A dispatch region.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegionId(u32);
entity_impl!(RegionId, "region");

/// Why a primitive cannot be applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("only maps, reductions and contractions can be in a dispatch region")]
    NotStructured,
    #[error("it is already in a dispatch region")]
    Taken,
    #[error("it does not come before the region")]
    NotPreceding,
    #[error("it does not come after the region")]
    NotSucceeding,
    #[error("its result is used before the region")]
    UsedEarlier(OpId),
    #[error("it needs what is computed after the region")]
    NeedsLater(OpId),
    #[error("the region has already been turned into workgroups")]
    Closed,
}

struct Region {
    /// The operation whose place the region takes.
    place: OpId,
    members: Vec<OpId>,
    /// The results of succeeding operations that are cloned here, and those of their clones.
    clones: HashMap<Value, Value>,
    workgroups: Option<Workgroups>,
}

/// A block whose regions are being formed.
pub struct Regions<'a> {
    block: &'a mut Block,
    values: &'a mut Values,
    /// Those of the whole function.
    constants: &'a EntitySet<Value>,
    ops: PrimaryMap<OpId, Op>,
    regions: PrimaryMap<RegionId, Region>,
    homes: SecondaryMap<OpId, Option<RegionId>>,
    /// The operations that clones have left without a use.
    removed: EntitySet<OpId>,
    /// Hashed, since a small block's values may have numbers as high as any.
    producers: HashMap<Value, OpId>,
    users: HashMap<Value, Vec<OpId>>,
    /// The block's results.
    yielded: HashSet<Value>,
}

impl<'a> Regions<'a> {
    pub fn new(
        block: &'a mut Block,
        values: &'a mut Values,
        constants: &'a EntitySet<Value>,
    ) -> Self {
        let list = std::mem::take(&mut block.ops);
        let (ops, regions, homes, removed, producers, users) = Default::default();
        let yielded = block.results.iter().copied().collect();
        let mut all = Self {
            block,
            values,
            constants,
            ops,
            regions,
            homes,
            removed,
            producers,
            users,
            yielded,
        };
        list.into_iter().for_each(|op| _ = all.add(op));
        all
    }

    /// Makes a region of one operation, in its place.
    pub fn wrap(&mut self, op: OpId) -> Result<RegionId, Refusal> {
        self.check_free(op)?;
        let region =
            Region { place: op, members: vec![op], clones: HashMap::new(), workgroups: None };
        let region = self.regions.push(region);
        self.homes[op] = Some(region);
        Ok(region)
    }

    /// Moves an earlier operation to the start of a region. Its other users read the region.
    pub fn move_preceding(&mut self, op: OpId, region: RegionId) -> Result<(), Refusal> {
        self.check_move(op, region)?;
        self.regions[region].members.insert(0, op);
        self.homes[op] = Some(region);
        Ok(())
    }

    /// Computes an earlier operation again at the start of a region, for its users in there. The
    /// original stays for any others.
    pub fn clone_preceding(&mut self, op: OpId, region: RegionId) -> Result<(), Refusal> {
        self.check_preceding(op, region)?;
        let readers =
            Vec::from_iter(self.users(op).filter(|&user| self.homes[user] == Some(region)));
        if !readers.is_empty() {
            let (clone, renamed) = self.add_clone(op, region);
            self.regions[region].members.insert(0, clone);
            readers.into_iter().for_each(|reader| self.redirect(reader, &renamed));
            self.remove_if_unused(op);
        }
        Ok(())
    }

    /// Moves a later operation to the end of a region. Its users read the region.
    pub fn move_succeeding(&mut self, op: OpId, region: RegionId) -> Result<(), Refusal> {
        self.check_succeeding(op, region)?;
        self.homes[op] = Some(region);
        self.append(op, region);
        Ok(())
    }

    /// Computes a later operation again at the end of a region, for those that join it afterwards.
    /// The original stays for any others.
    pub fn clone_succeeding(&mut self, op: OpId, region: RegionId) -> Result<(), Refusal> {
        self.check_succeeding(op, region)?;
        let (clone, renamed) = self.add_clone(op, region);
        self.append(clone, region);
        self.regions[region].clones.extend(renamed);
        Ok(())
    }

    /// Removes the operations that clones have left without a use, and clones that found none.
    pub fn remove_unused(&mut self) {
        let mut pending = Vec::from_iter(self.ops.keys());
        while let Some(op) = pending.pop() {
            if self.remove_if_unused(op) {
                pending
                    .extend(self.ops[op].operands().into_iter().filter_map(|v| self.producer(v)));
            }
        }
    }

    /// Closes a region, and works out how it divides among workgroups.
    pub fn to_workgroups(&mut self, region: RegionId) {
        let ops: Vec<_> = self.members(region).iter().map(|&op| &self.ops[op]).collect();
        self.regions[region].workgroups = Some(stage::divide(&ops, self.values).0);
    }

    /// Whether [`move_preceding`](Self::move_preceding) would succeed.
    pub fn check_move(&self, op: OpId, region: RegionId) -> Result<(), Refusal> {
        self.check_preceding(op, region)?;
        let early = self.users(op).find(|&user| self.place_of(user) < self.place(region));
        early.map_or(Ok(()), |user| Err(Refusal::UsedEarlier(user)))
    }

    /// Writes the operations back, each region as a dispatch.
    pub fn finish(self) {
        let escapes = |result: &Value| {
            let home = self.homes[self.producers[result]];
            self.yielded.contains(result) || self.readers(*result).any(|it| self.homes[it] != home)
        };
        let placed = self.ops.iter().filter_map(|(id, op)| {
            let Some(home) = self.homes[id] else {
                return (!self.removed.contains(id)).then(|| op.clone());
            };
            let region = Some(&self.regions[home]).filter(|region| region.place == id)?;
            let ops: Vec<_> =
                region.members.iter().map(|&member| self.ops[member].clone()).collect();
            let results = ops.iter().flat_map(|op| op.results.clone()).filter(escapes).collect();
            let source =
                ops.iter().fold(ops.first()?.source.clone(), |all, op| all.merge(&op.source));
            let kind = OpKind::Dispatch(Dispatch { ops, workgroups: region.workgroups.clone() });
            Some(Op { kind, results, source })
        });
        let placed = placed.collect();
        self.block.ops = placed;
    }

    pub fn values(&self) -> &Values {
        self.values
    }

    pub fn is_constant(&self, value: Value) -> bool {
        self.constants.contains(value)
    }

    /// Every operation, in its original order.
    pub fn ops(&self) -> &PrimaryMap<OpId, Op> {
        &self.ops
    }

    /// The operations in a region, in order.
    pub fn members(&self, region: RegionId) -> &[OpId] {
        &self.regions[region].members
    }

    /// The operation whose place a region takes.
    pub fn place(&self, region: RegionId) -> OpId {
        self.regions[region].place
    }

    pub fn is_closed(&self, region: RegionId) -> bool {
        self.regions[region].workgroups.is_some()
    }

    /// Whether clones have taken over all the uses of `op`, so that it is gone.
    pub fn is_removed(&self, op: OpId) -> bool {
        self.removed.contains(op)
    }

    pub fn producer(&self, value: Value) -> Option<OpId> {
        self.producers.get(&value).copied()
    }

    /// The operations that read a result of `op`.
    pub fn users(&self, op: OpId) -> impl Iterator<Item = OpId> {
        self.ops[op].results.iter().flat_map(|&result| self.readers(result))
    }

    fn readers(&self, value: Value) -> impl Iterator<Item = OpId> {
        self.users.get(&value).into_iter().flatten().copied()
    }

    fn place_of(&self, op: OpId) -> OpId {
        self.homes[op].map_or(op, |home| self.place(home))
    }

    fn check_free(&self, op: OpId) -> Result<(), Refusal> {
        self.ops[op].as_structured().ok_or(Refusal::NotStructured)?;
        let is_taken = self.homes[op].is_some() || self.removed.contains(op);
        if is_taken { Err(Refusal::Taken) } else { Ok(()) }
    }

    fn check_joining(&self, op: OpId, region: RegionId) -> Result<(), Refusal> {
        if self.is_closed(region) { Err(Refusal::Closed) } else { self.check_free(op) }
    }

    fn check_preceding(&self, op: OpId, region: RegionId) -> Result<(), Refusal> {
        self.check_joining(op, region)?;
        if op < self.place(region) { Ok(()) } else { Err(Refusal::NotPreceding) }
    }

    fn check_succeeding(&self, op: OpId, region: RegionId) -> Result<(), Refusal> {
        self.check_joining(op, region)?;
        let Region { place, clones, .. } = &self.regions[region];
        if op < *place {
            return Err(Refusal::NotSucceeding);
        }
        let operands = self.ops[op].operands().into_iter().filter(|v| !clones.contains_key(v));
        let mut producers = operands.filter_map(|operand| self.producer(operand));
        // An operation may rely on any check before it, and on any size that has been bound.
        let settles_sizes = |&between: &OpId| {
            let between = &self.ops[between];
            matches!(between.kind, OpKind::Check(_)) || between.bound_symbols().next().is_some()
        };
        let later = producers.find(|&producer| self.place_of(producer) > *place);
        let later = later.or_else(|| (place.0..op.0).map(OpId).find(settles_sizes));
        later.map_or(Ok(()), |later| Err(Refusal::NeedsLater(later)))
    }

    fn add(&mut self, op: Op) -> OpId {
        let id = self.ops.next_key();
        self.producers.extend(op.results.iter().map(|&result| (result, id)));
        op.operands()
            .into_iter()
            .for_each(|operand| self.users.entry(operand).or_default().push(id));
        self.ops.push(op)
    }

    /// Adds a clone of `op` that belongs to `region`, and gives its result for each of the original's.
    fn add_clone(&mut self, op: OpId, region: RegionId) -> (OpId, HashMap<Value, Value>) {
        let mut clone = self.ops[op].clone();
        for result in &mut clone.results {
            *result = self.values.push(self.values[*result].clone());
        }
        let renamed = self.ops[op].results.iter().copied().zip(clone.results.clone()).collect();
        let clone = self.add(clone);
        self.homes[clone] = Some(region);
        (clone, renamed)
    }

    /// Puts `op` at the end of a region, where it reads what has been cloned there.
    fn append(&mut self, op: OpId, region: RegionId) {
        self.regions[region].members.push(op);
        self.redirect(op, &self.regions[region].clones.clone());
    }

    fn redirect(&mut self, reader: OpId, renamed: &HashMap<Value, Value>) {
        self.forget_reads(reader);
        self.ops[reader].replace_operands(&|value| *renamed.get(&value).unwrap_or(&value));
        self.ops[reader]
            .operands()
            .into_iter()
            .for_each(|operand| self.users.entry(operand).or_default().push(reader));
    }

    fn remove_if_unused(&mut self, op: OpId) -> bool {
        let is_unused = !self.removed.contains(op)
            && self.ops[op].as_structured().is_some()
            && self.users(op).next().is_none()
            && !self.ops[op].results.iter().any(|result| self.yielded.contains(result));
        if is_unused {
            self.forget_reads(op);
            self.removed.insert(op);
            if let Some(home) = self.homes[op] {
                self.regions[home].members.retain(|&member| member != op);
                if self.is_closed(home) {
                    self.to_workgroups(home);
                }
            }
        }
        is_unused
    }

    fn forget_reads(&mut self, reader: OpId) {
        for operand in self.ops[reader].operands() {
            self.users.entry(operand).or_default().retain(|&user| user != reader);
        }
    }
}
