//! Arithmetic. The operations that most of the time goes into are done here, and the rest by the
//! reference interpreter.

use eyrie_graph::ElementType::{Bool, F32, I32, U32};
use eyrie_graph::ScalarOp::{self, *};
use eyrie_graph::{Literal, interpret};
use eyrie_kernel::Value;

use crate::machine::Machine;

impl Machine<'_> {
    pub fn apply(&mut self, op: ScalarOp, operands: &[Value], result: Value, active: &[usize]) {
        let three = [0, 1, 2].map(|n| operands[n.min(operands.len() - 1)]);
        let [a, b, c] = three.map(|value| self.slots[value]);
        let types = three.map(|value| self.kernel.types[value].element());
        let to = self.kernel.types[result].element();
        // `$value`, of the low halves of three operands, read by `$read`.
        macro_rules! each {
            ($read:expr, |$x:pat_param, $y:pat_param, $z:pat_param| $value:expr) => {
                self.set(result, active, |all, i, lane| {
                    let [$x, $y, $z] = [a, b, c].map(|slot| $read(all[slot.at(i, lane)] as u32));
                    u64::from($value)
                })
            };
        }
        let (float, signed, unsigned) = (f32::from_bits, u32::cast_signed, |bits: u32| bits);
        match (op, types[2], to) {
            (Select, ..) => self.set(result, active, |all, i, lane| {
                let chosen = if all[a.at(i, lane.min(a.lanes - 1))] != 0 { b } else { c };
                all[chosen.at(i, lane)]
            }),
            (Bitcast, ..) | (Cast, I32 | U32, I32 | U32) => {
                self.set(result, active, |all, i, lane| all[a.at(i, lane)]);
            }
            (Add, F32, _) => each!(float, |x, y, _| (x + y).to_bits()),
            (Sub, F32, _) => each!(float, |x, y, _| (x - y).to_bits()),
            (Mul, F32, _) => each!(float, |x, y, _| (x * y).to_bits()),
            (Fma, F32, _) => each!(float, |x, y, z| x.mul_add(y, z).to_bits()),
            (Add, I32 | U32, _) => each!(unsigned, |x, y, _| x.wrapping_add(y)),
            (Sub, I32 | U32, _) => each!(unsigned, |x, y, _| x.wrapping_sub(y)),
            (Mul, I32 | U32, _) => each!(unsigned, |x, y, _| x.wrapping_mul(y)),
            (Div, U32, _) => each!(unsigned, |x, y, _| x.checked_div(y).unwrap_or(u32::MAX)),
            (And, I32 | U32 | Bool, _) => each!(unsigned, |x, y, _| x & y),
            (Or, I32 | U32 | Bool, _) => each!(unsigned, |x, y, _| x | y),
            (Min, I32, _) => each!(signed, |x, y, _| x.min(y).cast_unsigned()),
            (Max, I32, _) => each!(signed, |x, y, _| x.max(y).cast_unsigned()),
            (Le, I32, _) => each!(signed, |x, y, _| x <= y),
            _ => self.set(result, active, |all, i, lane| {
                let literal =
                    |n: usize| Literal::from_bits(types[n], all[[a, b, c][n].at(i, lane)]);
                interpret::apply(op, &[0, 1, 2].map(literal)[..operands.len()], to).bits()
            }),
        }
    }
}
