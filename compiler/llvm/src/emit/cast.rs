//! Casts between a kernel's element types.

use eyrie_graph::ScalarOp;
use eyrie_types::{ElementType, Literal};

use super::Writer;
use super::operand::{Operand, suffix, type_name};
use super::vector::poison;

impl Writer<'_> {
    /// As [`Literal::cast`].
    pub(super) fn cast(&mut self, x: &Operand, to: ElementType) -> Operand {
        let from = x.element();
        let instruction = match (from.is_float(), to.is_float()) {
            _ if from == to => return x.clone(),
            _ if from == ElementType::F16 || to == ElementType::F16 => {
                return self.cast_half(x, to);
            }
            _ if to == ElementType::Bool => {
                return self.compare(ScalarOp::Ne, x, &self.number(x.ty, 0));
            }
            (true, false) if self.machine.is_arm() => return self.saturate_natively(x, to),
            (true, false) => return self.saturate(x, to),
            (true, true) if to.bits() > from.bits() => "fpext",
            (true, true) => "fptrunc",
            // LLVM 15 takes Arm's vectors through `f64`, and so rounds twice.
            (false, true) if self.machine.is_arm() && from.bits() > to.bits() && x.lanes() > 1 => {
                return (0..x.lanes()).fold(poison(x.retyped(to)), |vector, lane| {
                    let scalar = self.extract(x, lane);
                    let scalar = self.cast(&scalar, to);
                    self.insert(&vector, &scalar, lane)
                });
            }
            (false, true) if from.is_signed() => "sitofp",
            (false, true) => "uitofp",
            _ if to.bits() == from.bits() => "bitcast",
            _ if to.bits() < from.bits() => "trunc",
            _ if from.is_signed() => "sext",
            _ => "zext",
        };
        self.convert(instruction, x, to)
    }

    pub(super) fn convert(&mut self, instruction: &str, x: &Operand, to: ElementType) -> Operand {
        let ty = x.retyped(to);
        match type_name(ty) {
            name if name == type_name(x.ty) => Operand::new(ty, &x.text),
            name => self.define(ty, format_args!("{instruction} {x} to {name}")),
        }
    }

    /// Float to integer. LLVM's own saturating conversion goes one lane at a time.
    fn saturate(&mut self, x: &Operand, to: ElementType) -> Operand {
        let (lowest, highest) = (Literal::lowest(to), Literal::highest(to));
        let nearest = highest.cast(x.element());
        let is_rounded_up = nearest.to_int() > highest.to_int();
        let top = Literal::from_bits(x.element(), nearest.bits() - u64::from(is_rounded_up));
        let (bottom, top) = (self.number(x.ty, lowest.to_int()), self.literal(top, x.lanes()));

        let clamped = self.extreme_or_second(ScalarOp::Max, x, &bottom);
        let clamped = self.extreme_or_second(ScalarOp::Min, &clamped, &top);
        let wide = if to.bits() < 32 { ElementType::I32 } else { to };
        let mut result = self.toward_zero(&clamped, wide);
        if is_rounded_up {
            let is_over = self.compare(ScalarOp::Lt, &top, x);
            result = self.select(&is_over, &self.literal(highest, x.lanes()), &result);
        }
        if to.is_signed() {
            let is_number = self.compare(ScalarOp::Eq, x, x);
            result = self.select(&is_number, &result, &self.number(result.ty, 0));
        }
        self.convert("trunc", &result, to)
    }

    /// Float to an integer that can hold it.
    fn toward_zero(&mut self, x: &Operand, to: ElementType) -> Operand {
        if !self.avoids_truncation(x) {
            return self.convert(if to.is_signed() { "fptosi" } else { "fptoui" }, x, to);
        }
        // LLVM joins the rounding to the conversion only if it splits their vectors alike.
        let x = &if to.bits() == 64 { self.cast(x, ElementType::F64) } else { x.clone() };
        let magnitude = self.floor_of_magnitude(x);
        let magnitude = self.convert("fptoui", &magnitude, to);
        if !to.is_signed() {
            return magnitude;
        }
        let is_negative = self.compare(ScalarOp::Lt, x, &self.number(x.ty, 0));
        let negated = self.binary("sub", &self.number(magnitude.ty, 0), &magnitude);
        self.select(&is_negative, &negated, &magnitude)
    }

    /// Whether `x` must be rounded toward zero without RISC-V's `vfcvt.rtz`, at which qemu aborts
    /// before version 8. That costs a few instructions, and lets the code that ships be tested.
    pub(super) fn avoids_truncation(&self, x: &Operand) -> bool {
        self.machine.is_riscv() && x.lanes() > 1
    }

    pub(super) fn floor_of_magnitude(&mut self, x: &Operand) -> Operand {
        let magnitude = self.intrinsic("fabs", std::slice::from_ref(x));
        self.intrinsic("floor", &[magnitude])
    }

    /// Float to integer, where the instruction saturates to 32 or 64 bits, and takes a NaN to 0.
    fn saturate_natively(&mut self, x: &Operand, to: ElementType) -> Operand {
        let wide = x.retyped(if to.bits() < 32 { ElementType::I32 } else { to });
        let sign = if wide.element().is_signed() { 's' } else { 'u' };
        let name = format!("fpto{sign}i.sat.{}.{}", suffix(wide), suffix(x.ty));
        let mut result = self.call_on(wide, &name, &[x]);
        if to.bits() < 32 {
            for (name, end) in [("smax", Literal::lowest(to)), ("smin", Literal::highest(to))] {
                result = self.intrinsic(name, &[result, self.number(wide, end.to_int())]);
            }
        }
        self.convert("trunc", &result, to)
    }
}
