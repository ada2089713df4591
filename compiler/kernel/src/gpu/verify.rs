//! The further rules of a GPU's kernels: types, where views point, and uniform control flow.

use std::collections::{HashMap, HashSet};

use eyrie_types::ElementType::{Bool, F32, U32};

use super::{Format, GpuInst, WARP, Workgroup};
use crate::{Block, Inst, Kernel, Statement, Type, Value};

impl GpuInst {
    pub(crate) fn is_well_typed(
        &self,
        kernel: &Kernel,
        operands: &[Type],
        results: &[Type],
    ) -> bool {
        use Type::{Data, View};
        let Some(Workgroup { subgroup, shared, .. }) = &kernel.workgroup else { return false };
        match (*self, operands, results) {
            (Self::InvocationId, _, &[ty]) => ty == kernel.index_type(),
            (Self::Shared(array), _, &[View(element)]) => {
                shared.get(array).is_some_and(|array| array.0 == element)
            }
            (Self::Barrier(_) | Self::CommitCopies | Self::AwaitCopies(_), _, []) => true,
            (Self::ShuffleXor(_, bits), &[Data(element, 1)], &[result]) => {
                bits < *subgroup && element.bits() >= 32 && result == Data(element, 1)
            }
            (Self::StoreAtomic(..), &[View(to), Data(element, 1)], []) => {
                to == element && element.bits() <= 32
            }
            (Self::LoadMatrices { .. }, [View(element)], [Data(U32, 4)]) => {
                *subgroup == WARP && element.bits() == 16
            }
            (Self::Mma { format, .. }, &[Data(a, 4), Data(b, 2), Data(F32, 4)], [Data(F32, 4)]) => {
                *subgroup == WARP && [a, b] == [if format == Format::Tf32 { F32 } else { U32 }; 2]
            }
            (Self::CopyAsync { .. }, [View(to), View(from), Data(Bool, 1)], []) => to == from,
            _ => false,
        }
    }
}

impl Workgroup {
    /// Checks a kernel whose values are known to be defined and well typed.
    pub(crate) fn check(&self, kernel: &Kernel) -> Result<(), String> {
        if !self.subgroup.is_power_of_two()
            || self.size == 0
            || !self.size.is_multiple_of(self.subgroup)
        {
            return Err("a workgroup is not made of whole subgroups".to_owned());
        }
        let mut flow = Flow { kernel, varying: HashSet::new(), roots: HashMap::new() };
        // What a loop carries may turn out to vary only on its next trip.
        loop {
            let known = flow.varying.len();
            flow.block(&kernel.body, false)?;
            if flow.varying.len() == known {
                return Ok(());
            }
        }
    }
}

struct Flow<'a> {
    kernel: &'a Kernel,
    /// The values that may differ from one invocation to another.
    varying: HashSet<Value>,
    /// The instruction that each view starts from.
    roots: HashMap<Value, &'a Inst>,
}

impl<'a> Flow<'a> {
    fn block(&mut self, block: &'a Block, is_divergent: bool) -> Result<(), String> {
        block.statements.iter().try_for_each(|statement| self.statement(statement, is_divergent))
    }

    fn statement(&mut self, statement: &'a Statement, is_divergent: bool) -> Result<(), String> {
        let Statement { inst, results } = statement;
        self.trace_views(statement)?;
        let mut varies = inst.operands().iter().any(|operand| self.varying.contains(operand));
        match inst {
            Inst::For { count, carried, body } => {
                let is_uneven = self.varying.contains(count);
                for (n, start) in carried.iter().enumerate() {
                    if is_uneven
                        || [start, &body.results[n]].iter().any(|v| self.varying.contains(v))
                    {
                        self.varying.extend([body.parameters[n + 1], results[n]]);
                    }
                }
                return self.block(body, is_divergent || is_uneven);
            }
            Inst::If { then, otherwise, .. } => {
                self.block(then, is_divergent || varies)?;
                self.block(otherwise, is_divergent || varies)?;
                let mut yielded = then.results.iter().chain(&otherwise.results);
                varies |= yielded.any(|value| self.varying.contains(value));
            }
            Inst::Gpu(inst) if inst.is_collective() && is_divergent => {
                return Err(format!("`{}` is in divergent control flow", inst.text("").trim_end()));
            }
            Inst::Load(_) | Inst::Gpu(_) => varies = true,
            Inst::Prefetch(_) | Inst::Mmt4d(_) | Inst::MatrixQuads(_) => {
                return Err(format!("a GPU has no {inst:?}"));
            }
            _ => {}
        }
        self.varying.extend(results.iter().filter(|_| varies));
        Ok(())
    }

    fn trace_views(&mut self, Statement { inst, results }: &'a Statement) -> Result<(), String> {
        for &view in results.iter().filter(|&&v| matches!(self.kernel.types[v], Type::View(_))) {
            let root = match inst {
                Inst::Advance(from, _) => self.roots[from],
                Inst::Binding(_) | Inst::Scratch(_) | Inst::Gpu(GpuInst::Shared(_)) => inst,
                _ => return Err("a GPU cannot select, carry or yield a view".to_owned()),
            };
            self.roots.insert(view, root);
        }
        let is_shared = |view| matches!(self.roots[view], Inst::Gpu(_));
        let is_input = |view| matches!(self.roots[view], &Inst::Binding(n) if !self.kernel.bindings[n].writable);
        let is_in_place = match inst {
            Inst::Gpu(GpuInst::LoadMatrices { row, .. }) => is_shared(row),
            Inst::Gpu(GpuInst::CopyAsync { to, from, .. }) => is_shared(to) && is_input(from),
            Inst::Gpu(GpuInst::StoreAtomic(view, _)) => !is_input(view),
            _ => true,
        };
        if is_in_place { Ok(()) } else { Err(format!("{inst:?} has a view of the wrong memory")) }
    }
}
