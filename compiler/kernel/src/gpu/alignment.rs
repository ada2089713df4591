//! Which views are aligned, so that a back end can move a vector with one instruction.

use cranelift_entity::SecondaryMap;
use eyrie_graph::ScalarOp;

use super::{GpuInst, ROW_BYTES};
use crate::{Block, Inst, Kernel, Statement, Value};

impl Kernel {
    /// For each view of a GPU's kernel, a power of two up to 16 that divides its address in bytes.
    pub fn alignments(&self) -> SecondaryMap<Value, usize> {
        let mut divisors = SecondaryMap::with_default(1);
        self.find_divisors(&self.body, &mut divisors);
        divisors
    }

    /// Integers get a divisor too, which is where those of the views come from.
    fn find_divisors(&self, block: &Block, divisors: &mut SecondaryMap<Value, usize>) {
        for Statement { inst, results } in &block.statements {
            let divisor = match inst {
                Inst::Literal(literal) => 1 << literal.bits().trailing_zeros().min(8),
                Inst::Binding(_) | Inst::Scratch(_) | Inst::Gpu(GpuInst::Shared(_)) => ROW_BYTES,
                Inst::Advance(view, by) => {
                    divisors[*view].min(divisors[*by] * self.types[*view].element().bytes())
                }
                Inst::Apply(ScalarOp::Mul, x) => divisors[x[0]] * divisors[x[1]],
                Inst::Apply(ScalarOp::Add | ScalarOp::Sub | ScalarOp::Min | ScalarOp::Max, x) => {
                    divisors[x[0]].min(divisors[x[1]])
                }
                Inst::For { body, .. } => {
                    self.find_divisors(body, divisors);
                    continue;
                }
                Inst::If { then, otherwise, .. } => {
                    self.find_divisors(then, divisors);
                    self.find_divisors(otherwise, divisors);
                    continue;
                }
                _ => continue,
            };
            divisors[results[0]] = divisor.min(ROW_BYTES);
        }
    }
}
