//! What has to be known of a whole kernel before any of it is lowered.

use std::collections::{BTreeMap, HashMap, HashSet};

use cranelift_entity::SecondaryMap;
use eyrie_graph::ScalarOp;
use eyrie_hal_wgpu::{Constant, MOST_TRIPS};
use eyrie_kernel::gpu::{GpuInst, ROW_BYTES, Workgroup};
use eyrie_kernel::{Access, Block, Inst, Kernel, Lanes, Statement, Value};

use crate::memory::Unit;

/// The memory that a view is of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Binding(usize),
    Scratch,
    Shared(usize),
}

pub struct Survey<'k> {
    kernel: &'k Kernel,
    pub workgroup: &'k Workgroup,
    pub roots: HashMap<Value, Root>,
    pub alignments: SecondaryMap<Value, usize>,
    /// How each memory that is used has to be declared.
    pub units: BTreeMap<Root, Unit>,
    pub constants: Vec<Constant>,
    /// What loops carry, and sums of products that continue from that. The order of such a sum is
    /// open, so it does not matter how often it rounds.
    pub running_sums: HashSet<Value>,
    pub shuffles: bool,
    /// Whether an invocation may make more than [`MOST_TRIPS`].
    pub counts_trips: bool,
    literals: HashMap<Value, u64>,
}

impl<'k> Survey<'k> {
    /// Refuses what SPIR-V cannot express.
    pub fn of(kernel: &'k Kernel) -> Result<Self, String> {
        let workgroup = kernel.workgroup.as_ref().ok_or("it is a CPU's kernel")?;
        if workgroup.byte_stores {
            return Err("it is for a device that stores single bytes".to_owned());
        }
        let mut survey = Self {
            kernel,
            workgroup,
            roots: HashMap::new(),
            alignments: kernel.alignments(),
            units: BTreeMap::new(),
            constants: Vec::new(),
            running_sums: HashSet::new(),
            shuffles: false,
            counts_trips: false,
            literals: HashMap::new(),
        };
        let mut outcome = Ok(());
        kernel.body.walk(&mut |it| outcome = outcome.clone().and_then(|()| survey.note(it)));
        survey.counts_trips = survey.trips(&kernel.body) > MOST_TRIPS;
        outcome.map(|()| survey)
    }

    pub fn has_scratch(&self) -> bool {
        self.units.contains_key(&Root::Scratch)
    }

    /// Whether an access of `value` moves whole, aligned runs of so many bytes.
    pub fn moves_whole(&self, access: &Access, value: Value, bytes: usize) -> bool {
        let ty = self.kernel.types[value];
        access.lanes == Lanes::Contiguous
            && self.alignments[access.view].max(ty.element().bytes()) >= bytes
            && (ty.lanes() * ty.element().bytes()).is_multiple_of(bytes)
    }

    fn note(&mut self, Statement { inst, results }: &Statement) -> Result<(), String> {
        match *inst {
            Inst::Literal(literal) => self.literals.extend([(results[0], literal.bits())]),
            Inst::Constant(index) => {
                let is_wide = self.kernel.types[results[0]].element().bits() == 64;
                let constant = Constant { index: index as u32, is_wide };
                if !self.constants.contains(&constant) {
                    self.constants.push(constant);
                }
            }
            Inst::Binding(index) => self.root(results[0], Root::Binding(index)),
            Inst::Scratch(_) => self.root(results[0], Root::Scratch),
            Inst::Gpu(GpuInst::Shared(array)) => self.root(results[0], Root::Shared(array)),
            Inst::Advance(view, _) => self.root(results[0], self.roots[&view]),
            Inst::Load(ref access) => self.access(access, results[0]),
            Inst::Store(ref access, value) => self.access(access, value),
            Inst::Gpu(GpuInst::StoreAtomic(view, _)) => self.require(view, Unit::Atomic),
            Inst::Gpu(GpuInst::ShuffleXor(..)) => self.shuffles = true,
            Inst::Gpu(GpuInst::InvocationId | GpuInst::Barrier(_)) => {}
            Inst::Gpu(ref inst) => return Err(format!("it has `{}`", inst.text("").trim_end())),
            Inst::For { ref body, .. } => {
                self.running_sums.extend(body.parameters.iter().chain(results));
            }
            Inst::Apply(ScalarOp::Fma, ref x) if self.running_sums.contains(&x[2]) => {
                self.running_sums.insert(results[0]);
            }
            _ => {}
        }
        Ok(())
    }

    fn root(&mut self, view: Value, root: Root) {
        self.roots.insert(view, root);
        self.require(view, Unit::Word);
    }

    fn access(&mut self, access: &Access, value: Value) {
        if self.moves_whole(access, value, ROW_BYTES) {
            self.require(access.view, Unit::Row);
        }
    }

    fn require(&mut self, view: Value, unit: Unit) {
        let known = self.units.entry(self.roots[&view]).or_insert(unit);
        *known = unit.max(*known);
    }

    /// A bound on the trips of all the loops in `block`. A device that masks lanes goes through
    /// both sides of a branch, and once through a loop that no lane takes.
    fn trips(&self, block: &Block) -> u64 {
        let trips = block.statements.iter().map(|statement| match &statement.inst {
            Inst::For { count, body, .. } => {
                let count = self.literals.get(count).map_or(u64::MAX, |&count| count.max(1));
                count.saturating_mul(self.trips(body).saturating_add(1))
            }
            Inst::If { then, otherwise, .. } => {
                self.trips(then).saturating_add(self.trips(otherwise))
            }
            _ => 0,
        });
        trips.fold(0, u64::saturating_add)
    }
}
