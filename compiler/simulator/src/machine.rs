//! A workgroup's registers, and its way through the statements of a kernel.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use eyrie_graph::{ElementType, Literal};
use eyrie_kernel::gpu::{Fence, GpuInst, Workgroup};
use eyrie_kernel::{Block, Inst, Kernel, Statement, Type, Value};

use crate::access::Transfer;
use crate::memory::{Agent, Memory};
use crate::{Dispatch, Fault, Result};

/// Where a value is among the registers: the lanes of each invocation in turn, each as its bits. A
/// view is a signed count of bytes.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    start: usize,
    pub lanes: usize,
    /// The memory that a view is of.
    pub memory: usize,
}

pub struct Machine<'a> {
    pub kernel: &'a Kernel,
    pub workgroup: &'a Workgroup,
    constants: Vec<i64>,
    pub slots: SecondaryMap<Value, Slot>,
    pub registers: Vec<u64>,
    /// The bindings, the scratch, and then the shared arrays.
    pub memories: Vec<Memory>,
    /// For each invocation, its groups of copies, oldest first. The last is still open.
    pub copies: Vec<VecDeque<Vec<Transfer>>>,
    alignments: SecondaryMap<Value, usize>,
    id: [u32; 3],
    started: u32,
    /// How many barriers have ordered the device's memory, and the shared memory.
    epochs: [u32; 2],
}

impl Slot {
    pub fn at(self, invocation: usize, lane: usize) -> usize {
        self.start + invocation * self.lanes + lane
    }
}

impl<'a> Machine<'a> {
    pub fn new(kernel: &'a Kernel, dispatch: &Dispatch) -> Result<Self> {
        let not_for_gpu = || Fault::Refused("it is a CPU's".to_owned());
        let workgroup = kernel.workgroup.as_ref().ok_or_else(not_for_gpu)?;
        let (mut slots, mut end, mut grain) = (SecondaryMap::new(), 0, 8);
        kernel.body.walk(&mut |Statement { inst, results }| {
            let parameters =
                if let Inst::For { body, .. } = inst { &body.parameters[..] } else { &[] };
            for &value in results.iter().chain(parameters) {
                slots[value] = Slot { start: end, lanes: kernel.types[value].lanes(), memory: 0 };
                end += workgroup.size * kernel.types[value].lanes();
            }
            if let Inst::Scratch(_) = inst {
                grain = kernel.types[results[0]].element().bytes().min(grain);
            }
        });
        let bound = kernel.bindings.iter().zip(&*dispatch.bindings).enumerate();
        let bindings = bound.map(|(number, (binding, bytes))| {
            let (name, bytes) = (format!("binding {number}"), bytes.clone());
            match binding.writable {
                true => Memory::writable(name, bytes, binding.element.bytes(), false),
                false => Memory::read_only(name, bytes),
            }
        });
        let scratch =
            Memory::writable("scratch".into(), vec![0; dispatch.scratch_bytes], grain, false);
        let shared = workgroup.shared.iter().enumerate().map(|(number, (element, length))| {
            let bytes = vec![0; element.bytes() * length];
            Memory::writable(format!("shared array {number}"), bytes, element.bytes(), true)
        });
        Ok(Self {
            kernel,
            workgroup,
            constants: dispatch.constants.to_vec(),
            slots,
            registers: vec![0; end],
            memories: bindings.chain([scratch]).chain(shared).collect(),
            copies: Vec::new(),
            alignments: kernel.alignments(),
            id: [0; 3],
            started: 0,
            epochs: [0; 2],
        })
    }

    pub fn run_workgroup(&mut self, id: [u32; 3]) -> Result {
        (self.id, self.started) = (id, self.started + 1);
        self.copies = vec![VecDeque::from([Vec::new()]); self.workgroup.size];
        self.memories.iter_mut().filter(|memory| memory.is_shared).for_each(Memory::forget);
        self.block(&self.kernel.body, &Vec::from_iter(0..self.workgroup.size))
    }

    /// An invocation, as `memory` sees it now.
    pub fn agent(&self, invocation: usize, memory: usize) -> Agent {
        let epoch = self.epochs[usize::from(self.memories[memory].is_shared)];
        Agent { workgroup: self.started, invocation: invocation as u32, epoch }
    }

    /// A lane of an index, or of a vector of offsets.
    pub fn index(&self, value: Value, invocation: usize, lane: usize) -> i64 {
        let bits = self.registers[self.slots[value].at(invocation, lane)];
        match self.kernel.types[value].element() {
            ElementType::I32 => (bits as i32).into(),
            element => Literal::from_bits(element, bits).to_int() as i64,
        }
    }

    /// Sets each lane of `value`, from the registers, the invocation and the lane.
    pub fn set(
        &mut self,
        value: Value,
        active: &[usize],
        bits: impl Fn(&[u64], usize, usize) -> u64,
    ) {
        let slot = self.slots[value];
        for &invocation in active {
            for lane in 0..slot.lanes {
                self.registers[slot.at(invocation, lane)] = bits(&self.registers, invocation, lane);
            }
        }
    }

    fn block(&mut self, block: &Block, active: &[usize]) -> Result {
        block.statements.iter().try_for_each(|statement| self.statement(statement, active))
    }

    fn statement(&mut self, Statement { inst, results }: &Statement, active: &[usize]) -> Result {
        let scratch = self.kernel.bindings.len();
        let element = || self.kernel.types[results[0]].element();
        match *inst {
            Inst::Literal(literal) => self.set(results[0], active, |_, _, _| literal.bits()),
            Inst::Constant(number) => {
                let constant = self.constants[number];
                let literal = Literal::from_int(element(), constant.into());
                if literal.to_int() != constant.into() {
                    return Err(Fault::Refused(format!("the size {constant} exceeds 32 bits")));
                }
                self.set(results[0], active, |_, _, _| literal.bits());
            }
            Inst::WorkgroupId(dimension) => {
                let id = self.id[dimension].into();
                self.set(results[0], active, |_, _, _| id);
            }
            Inst::Iota => {
                let element = element();
                self.set(results[0], active, |_, _, n| {
                    Literal::from_int(element, n as i128).bits()
                });
            }
            Inst::Splat(x) => {
                let x = self.slots[x];
                self.set(results[0], active, |all, i, _| all[x.at(i, 0)]);
            }
            Inst::Apply(op, ref operands) => self.apply(op, operands, results[0], active),
            Inst::Shuffle(a, b, ref lanes) => {
                let (a, b) = (self.slots[a], self.slots[b]);
                let source =
                    |i, n: usize| n.checked_sub(a.lanes).map_or(a.at(i, n), |n| b.at(i, n));
                self.set(results[0], active, |all, i, lane| all[source(i, lanes[lane])]);
            }
            Inst::Binding(number) => self.slots[results[0]].memory = number,
            Inst::Scratch(bytes) => {
                self.slots[results[0]].memory = scratch;
                self.assign(results, &[bytes], active);
            }
            Inst::Advance(view, by) => self.advance(results[0], view, by, active)?,
            Inst::Load(ref access) => self.load(access, results[0], active)?,
            Inst::Store(ref access, value) => self.store(access, value, active)?,
            Inst::For { count, ref carried, ref body } => {
                self.repeat(count, carried, body, active)?;
                self.assign(results, &body.parameters[1..], active);
            }
            Inst::If { condition, ref then, ref otherwise } => {
                let holds = |&i: &usize| self.registers[self.slots[condition].at(i, 0)] != 0;
                let (taken, others): (Vec<_>, Vec<_>) = active.iter().copied().partition(holds);
                for (block, active) in [(then, taken), (otherwise, others)] {
                    if !active.is_empty() {
                        self.block(block, &active)?;
                        self.assign(results, &block.results, &active);
                    }
                }
            }
            Inst::Gpu(inst) => self.gpu(inst, results, active)?,
            Inst::Prefetch(_) | Inst::Mmt4d(_) | Inst::MatrixQuads(_) => {
                return Err(Fault::Refused(format!("a GPU has no {inst:?}")));
            }
        }
        Ok(())
    }

    fn gpu(&mut self, inst: GpuInst, results: &[Value], active: &[usize]) -> Result {
        if inst.is_collective() && active.len() < self.workgroup.size {
            return Err(Fault::Divergent(format!("`{}`", inst.text("").trim_end())));
        }
        match inst {
            GpuInst::InvocationId => self.set(results[0], active, |_, i, _| i as u64),
            GpuInst::Shared(n) => {
                self.slots[results[0]].memory = self.kernel.bindings.len() + 1 + n
            }
            GpuInst::Barrier(fence) => {
                self.epochs[0] += u32::from(fence == Fence::All);
                self.epochs[1] += 1;
            }
            GpuInst::ShuffleXor(x, bits) => {
                let x = self.slots[x];
                self.set(results[0], active, |all, i, _| all[x.at(i ^ bits, 0)]);
            }
            GpuInst::StoreAtomic(view, value) => self.store_atomic(view, value, active)?,
            GpuInst::LoadMatrices { row, transposed } => {
                self.load_matrices(row, transposed, results[0])?
            }
            GpuInst::Mma { format, left, right, sums } => {
                self.mma(format, [left, right, sums], results[0])
            }
            GpuInst::CopyAsync { to, from, valid } => self.start_copies(to, from, valid, active)?,
            GpuInst::CommitCopies => {
                active.iter().for_each(|&i| self.copies[i].push_back(Vec::new()))
            }
            GpuInst::AwaitCopies(pending) => self.await_copies(pending, active),
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        count: Value,
        carried: &[Value],
        body: &Block,
        active: &[usize],
    ) -> Result {
        let mut active = active.to_vec();
        self.assign(&body.parameters[1..], carried, &active);
        for trip in 0.. {
            active.retain(|&invocation| trip < self.index(count, invocation, 0));
            if active.is_empty() {
                break;
            }
            self.set(body.parameters[0], &active, |_, _, _| trip as u64);
            self.block(body, &active)?;
            self.assign(&body.parameters[1..], &body.results, &active);
        }
        Ok(())
    }

    /// Sets all of `to` at once, so that they may be among `from`.
    fn assign(&mut self, to: &[Value], from: &[Value], active: &[usize]) {
        if active.len() == self.workgroup.size && !from.iter().any(|value| to.contains(value)) {
            for (&to, &from) in to.iter().zip(from) {
                let (to, from) = (self.slots[to], self.slots[from]);
                self.registers.copy_within(from.start..from.at(active.len(), 0), to.start);
            }
            return;
        }
        let mut moved = Vec::new();
        for &i in active {
            moved.clear();
            for slot in from.iter().map(|&value| self.slots[value]) {
                moved.extend_from_slice(&self.registers[slot.at(i, 0)..][..slot.lanes]);
            }
            let places = to.iter().map(|&value| self.slots[value]);
            let places = places.flat_map(|slot| slot.at(i, 0)..slot.at(i, slot.lanes));
            places.zip(&moved).for_each(|(place, &bits)| self.registers[place] = bits);
        }
    }

    /// Also holds the view to the alignment that a back end would assume.
    fn advance(&mut self, result: Value, view: Value, by: Value, active: &[usize]) -> Result {
        let Type::View(element) = self.kernel.types[view] else { unreachable!("it is well typed") };
        let (from, alignment) = (self.slots[view], self.alignments[result]);
        self.slots[result].memory = from.memory;
        for &i in active {
            let offset = self.registers[from.at(i, 0)] as i64
                + self.index(by, i, 0) * element.bytes() as i64;
            self.memories[from.memory].check_alignment(
                self.agent(i, from.memory),
                offset,
                alignment,
            )?;
            self.registers[self.slots[result].at(i, 0)] = offset as u64;
        }
        Ok(())
    }
}
