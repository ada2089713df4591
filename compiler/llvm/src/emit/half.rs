//! Casts between `f16` and `f32`. RISC-V's vector extension has no instruction for them, and LLVM
//! would call a library.

use eyrie_graph::ScalarOp::Lt;
use eyrie_types::ElementType::{self, F16, F32, U32};
use eyrie_types::Literal;

use super::Writer;
use super::operand::{Operand, type_name};

/// How many more bits of fraction an `f32` has.
const SHIFT: u32 = 13;
/// The difference of the exponents' biases, as it lies in an `f32`.
const REBIAS: u32 = (127 - 15) << 23;
const HALF_INFINITY: u32 = 0x7C00;
const INFINITY: u32 = f32::INFINITY.to_bits();

impl Writer<'_> {
    pub(super) fn cast_half(&mut self, x: &Operand, to: ElementType) -> Operand {
        if self.machine.is_riscv() {
            return if to == F16 { self.round_to_half(x) } else { self.widen_half(x) };
        }
        let ty = x.retyped(to);
        let half =
            if x.lanes() == 1 { "half".to_owned() } else { format!("<{} x half>", x.lanes()) };
        let (first, second) = if to == F16 { ("fptrunc", "bitcast") } else { ("bitcast", "fpext") };
        let middle = self.define(ty, format_args!("{first} {x} to {half}")).text;
        self.define(ty, format_args!("{second} {half} {middle} to {}", type_name(ty)))
    }

    /// A multiplication moves the exponent, and so normalises a subnormal too.
    fn widen_half(&mut self, x: &Operand) -> Operand {
        let bits = self.convert("zext", x, U32);
        let magnitude = self.with("and", &bits, 0x7FFF);
        let moved = self.with("shl", &magnitude, SHIFT);
        let finite = self.as_floats("fmul", &moved, 1f32.to_bits() + REBIAS);
        let other = self.with("or", &moved, INFINITY);
        let is_finite = self.compare(Lt, &magnitude, &self.number(bits.ty, HALF_INFINITY));
        let wide = self.select(&is_finite, &finite, &other);
        let sign = self.binary("xor", &bits, &magnitude);
        let sign = self.with("shl", &sign, 16);
        let wide = self.binary("or", &wide, &sign);
        self.convert("bitcast", &wide, F32)
    }

    /// To the nearest, and ties to even.
    fn round_to_half(&mut self, x: &Operand) -> Operand {
        let bits = self.convert("bitcast", x, U32);
        let magnitude = self.with("and", &bits, u32::MAX >> 1);

        let kept = self.with("lshr", &magnitude, SHIFT);
        let is_odd = self.with("and", &kept, 1);
        let rounded = self.binary("add", &magnitude, &is_odd);
        let rounded = self.with("sub", &rounded, REBIAS - ((1 << (SHIFT - 1)) - 1));
        let normal = self.with("lshr", &rounded, SHIFT);
        let normal = self.intrinsic("umin", &[normal, self.number(bits.ty, HALF_INFINITY)]);

        // The last bit of a sum with 0.5 weighs as much as the least subnormal.
        let sum = self.as_floats("fadd", &magnitude, 0.5f32.to_bits());
        let subnormal = self.with("sub", &sum, 0.5f32.to_bits());

        let is_small = self.compare(Lt, &magnitude, &self.number(bits.ty, REBIAS + (1 << 23)));
        let half = self.select(&is_small, &subnormal, &normal);
        let is_nan = self.compare(Lt, &self.number(bits.ty, INFINITY), &magnitude);
        let half = self.select(&is_nan, &self.number(bits.ty, HALF_INFINITY | 0x200), &half);
        let sign = self.binary("xor", &bits, &magnitude);
        let sign = self.with("lshr", &sign, 16);
        let half = self.binary("or", &half, &sign);
        self.convert("trunc", &half, F16)
    }

    fn with(&mut self, instruction: &str, x: &Operand, number: u32) -> Operand {
        self.binary(instruction, x, &self.number(x.ty, number))
    }

    /// An instruction on `f32`, whose operands and result are given as their bits.
    fn as_floats(&mut self, instruction: &str, x: &Operand, bits: u32) -> Operand {
        let x = self.convert("bitcast", x, F32);
        let y = self.literal(Literal::from_bits(F32, bits.into()), x.lanes());
        let result = self.binary(instruction, &x, &y);
        self.convert("bitcast", &result, U32)
    }
}
