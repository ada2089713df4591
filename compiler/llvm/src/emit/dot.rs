//! The dot products within a lane, as each CPU has them.

use eyrie_graph::ScalarOp;
use eyrie_kernel::Type;
use eyrie_types::ElementType::{self, I8, I16, I32};

use super::Writer;
use super::operand::{Operand, type_name};

impl Writer<'_> {
    /// Spelt as LLVM recognises `pmaddwd`.
    pub(super) fn dot_pairs(&mut self, a: &Operand, b: &Operand) -> Operand {
        let count = 2 * a.lanes();
        let [a, b] = [a, b].map(|pairs| {
            let halves = self.regroup(pairs, I16);
            self.cast(&halves, I32)
        });
        let products = self.binary("mul", &a, &b);
        let [low, high] = [0, 1].map(|first| {
            self.shuffle(&products, &products, &Vec::from_iter((first..count).step_by(2)))
        });
        self.binary("add", &low, &high)
    }

    /// Only for a whole register, on a machine that [offers it](crate::Machine::dots).
    pub(super) fn dot(&mut self, op: ScalarOp, [a, b]: [&Operand; 2], sum: &Operand) -> Operand {
        match op {
            // The second factor can be one lane of a register, as a tile's left operand is.
            ScalarOp::DotSignedQuads if self.machine.has("dotprod") => {
                self.arm_dot("sdot", [b, a], sum)
            }
            ScalarOp::DotSignedQuads => self.widening_dot([a, b], sum),
            ScalarOp::DotQuads => self.x86_dot("avx512.vpdpbusd", [a, b], sum),
            _ => self.x86_dot("avx512bf16.dpbf16ps", [a, b], sum),
        }
    }

    /// Later versions of LLVM type the factors otherwise, and convert this spelling as they read it.
    fn x86_dot(&mut self, name: &str, factors: [&Operand; 2], sum: &Operand) -> Operand {
        let [a, b] = factors.map(|x| self.convert("bitcast", x, I32));
        self.call_on(sum.ty, &format!("x86.{name}.{}", 32 * sum.lanes()), &[sum, &a, &b])
    }

    pub(super) fn arm_dot(&mut self, name: &str, factors: [&Operand; 2], sum: &Operand) -> Operand {
        let [a, b] = factors.map(|x| self.regroup(x, I8));
        self.call_on(sum.ty, &format!("aarch64.neon.{name}.v4i32.v16i8"), &[sum, &a, &b])
    }

    /// `sdot`, for an Arm CPU that lacks it: `smull` and `sadalp` on the even bytes, then the odd.
    fn widening_dot(&mut self, factors: [&Operand; 2], sum: &Operand) -> Operand {
        let factors = factors.map(|x| self.regroup(x, I16));
        [0, 8].into_iter().fold(sum.clone(), |sum, shift| {
            let [a, b] = factors.each_ref().map(|pairs| self.field(pairs, shift, I8));
            let products = self.call_on(factors[0].ty, "aarch64.neon.smull.v8i16", &[&a, &b]);
            let pairs = self.call_on(sum.ty, "aarch64.neon.saddlp.v4i32.v8i16", &[&products]);
            self.binary("add", &sum, &pairs)
        })
    }

    /// The same bits, in lanes of a narrower type.
    fn regroup(&mut self, x: &Operand, to: ElementType) -> Operand {
        let ty = Type::Data(to, x.lanes() * x.element().bytes() / to.bytes());
        self.define(ty, format_args!("bitcast {x} to {}", type_name(ty)))
    }

    /// The bits of each lane from `shift` on.
    fn field(&mut self, x: &Operand, shift: u32, to: ElementType) -> Operand {
        let shifted = self.binary("lshr", x, &self.number(x.ty, shift));
        self.cast(&shifted, to)
    }
}
