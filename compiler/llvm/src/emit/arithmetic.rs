//! Lane-by-lane operations, with the guards that give a value to what LLVM leaves undefined.

use eyrie_graph::ScalarOp;
use eyrie_kernel::Type;
use eyrie_types::ElementType;

use super::Writer;
use super::operand::{Operand, suffix};

impl Writer<'_> {
    pub(super) fn apply(&mut self, op: ScalarOp, operands: &[Operand], ty: Type) -> Operand {
        match (op, operands) {
            (ScalarOp::Select, [condition, a, b]) => self.select(condition, a, b),
            (ScalarOp::Cast, [x]) => self.cast(x, ty.element()),
            (ScalarOp::Bitcast, [x]) => self.convert("bitcast", x, ty.element()),
            (ScalarOp::DotQuads | ScalarOp::DotSignedQuads | ScalarOp::DotBf16, [a, b, sum]) => {
                self.dot(op, [a, b], sum)
            }
            (_, [a, b]) if op.is_comparison() => self.compare(op, a, b),
            _ if ty.element().is_float() => self.apply_to_floats(op, operands),
            _ => self.apply_to_integers(op, operands),
        }
    }

    pub(super) fn binary(&mut self, instruction: &str, a: &Operand, b: &Operand) -> Operand {
        self.define(a.ty, format_args!("{instruction} {a}, {}", b.text))
    }

    pub(super) fn select(&mut self, condition: &Operand, a: &Operand, b: &Operand) -> Operand {
        self.define(a.ty, format_args!("select {condition}, {a}, {b}"))
    }

    pub(super) fn compare(&mut self, op: ScalarOp, a: &Operand, b: &Operand) -> Operand {
        let kind = match op {
            ScalarOp::Ne if a.element().is_float() => "fcmp u",
            _ if a.element().is_float() => "fcmp o",
            ScalarOp::Eq | ScalarOp::Ne => "icmp ",
            _ if a.element().is_signed() => "icmp s",
            _ => "icmp u",
        };
        let ty = a.retyped(ElementType::Bool);
        self.define(ty, format_args!("{kind}{} {a}, {}", op.name(), b.text))
    }

    /// `a` if it is strictly the lesser (or greater), else `b`, so `b` if either is NaN. That is
    /// one x86 instruction.
    pub(super) fn extreme_or_second(&mut self, op: ScalarOp, a: &Operand, b: &Operand) -> Operand {
        let (low, high) = if op == ScalarOp::Min { (a, b) } else { (b, a) };
        let is_first = self.compare(ScalarOp::Lt, low, high);
        self.select(&is_first, a, b)
    }

    fn apply_to_floats(&mut self, op: ScalarOp, operands: &[Operand]) -> Operand {
        let is_number = |x: &Operand| x.literal.is_some_and(|literal| !literal.to_f64().is_nan());
        match (op, operands) {
            // Arm's own instructions pass a NaN on.
            (ScalarOp::Min, _) if self.machine.is_arm() => self.intrinsic("minimum", operands),
            (ScalarOp::Max, _) if self.machine.is_arm() => self.intrinsic("maximum", operands),
            (ScalarOp::Min | ScalarOp::Max, [a, b] | [b, a]) if is_number(a) => {
                self.extreme_or_second(op, a, b)
            }
            (ScalarOp::Min | ScalarOp::Max, [a, b]) => {
                let extreme = self.extreme_or_second(op, a, b);
                let is_nan = self.compare(ScalarOp::Ne, a, a);
                self.select(&is_nan, a, &extreme)
            }
            // Add, subtract, multiply and divide.
            (_, [a, b]) => self.binary(&format!("f{}", op.name()), a, b),
            (ScalarOp::Neg, [x]) => self.define(x.ty, format_args!("fneg {x}")),
            (ScalarOp::Abs, _) => self.intrinsic("fabs", operands),
            (ScalarOp::Trunc, [x]) if self.avoids_truncation(x) => {
                let magnitude = self.floor_of_magnitude(x);
                self.intrinsic("copysign", &[magnitude, x.clone()])
            }
            (ScalarOp::RoundEven, _) => self.intrinsic("roundeven", operands),
            _ => self.intrinsic(op.name(), operands),
        }
    }

    fn apply_to_integers(&mut self, op: ScalarOp, operands: &[Operand]) -> Operand {
        let (x, is_signed) = (&operands[0], operands[0].element().is_signed());
        let zero_and_min_are_defined = self.number(Type::Data(ElementType::Bool, 1), 0);
        match (op, operands) {
            (ScalarOp::Div | ScalarOp::Rem, [a, b]) => self.divide(op, a, b),
            (ScalarOp::Shl | ScalarOp::Shr, [a, b]) => self.shift(op, a, b),
            (ScalarOp::DotPairs, [a, b]) => self.dot_pairs(a, b),
            (ScalarOp::Min, [a, b]) if x.element() == ElementType::Bool => self.binary("and", a, b),
            (ScalarOp::Max, [a, b]) if x.element() == ElementType::Bool => self.binary("or", a, b),
            (ScalarOp::Min | ScalarOp::Max, _) => self.intrinsic(
                &format!("{}{}", if is_signed { 's' } else { 'u' }, op.name()),
                operands,
            ),
            // Add, subtract, multiply and the bitwise operations.
            (_, [a, b]) => self.binary(op.name(), a, b),
            (ScalarOp::Neg, _) => self.binary("sub", &self.number(x.ty, 0), x),
            (ScalarOp::Not, _) => self.binary("xor", x, &self.number(x.ty, -1)),
            (ScalarOp::Abs, _) if !is_signed => x.clone(),
            (ScalarOp::Abs, _) => self.intrinsic("abs", &[x.clone(), zero_and_min_are_defined]),
            (ScalarOp::LeadingZeros, _) => {
                self.intrinsic("ctlz", &[x.clone(), zero_and_min_are_defined])
            }
            (ScalarOp::Popcount, _) => self.intrinsic("ctpop", operands),
            _ => unreachable!("a verified kernel has no `{}` of integers", op.name()),
        }
    }

    /// Divides by 1 where the processor would trap, and then corrects those lanes.
    fn divide(&mut self, op: ScalarOp, a: &Operand, b: &Operand) -> Operand {
        let is_signed = a.element().is_signed();
        let instruction = format!("{}{}", if is_signed { 's' } else { 'u' }, op.name());
        if b.as_int().is_some_and(|divisor| divisor > 0) {
            return self.binary(&instruction, a, b);
        }
        let [zero, one, ones] = [0, 1, -1].map(|number| self.number(a.ty, number));
        let by_zero = self.compare(ScalarOp::Eq, b, &zero);
        let (mut dividend, mut divisor) = (a.clone(), self.select(&by_zero, &one, b));
        if is_signed {
            let by_minus_one = self.compare(ScalarOp::Eq, b, &ones);
            let negated = self.binary("sub", &zero, a);
            dividend = self.select(&by_minus_one, &negated, a);
            divisor = self.select(&by_minus_one, &one, &divisor);
        }
        let result = self.binary(&instruction, &dividend, &divisor);
        self.select(&by_zero, if op == ScalarOp::Div { &ones } else { a }, &result)
    }

    fn shift(&mut self, op: ScalarOp, a: &Operand, amount: &Operand) -> Operand {
        let instruction = match op {
            ScalarOp::Shl => "shl",
            _ if a.element().is_signed() => "ashr",
            _ => "lshr",
        };
        let width = a.element().bits();
        if amount.literal.is_some_and(|amount| amount.bits() < width.into()) {
            return self.binary(instruction, a, amount);
        }
        let limited = self.intrinsic("umin", &[amount.clone(), self.number(a.ty, width - 1)]);
        let shifted = self.binary(instruction, a, &limited);
        if instruction == "ashr" {
            return shifted;
        }
        let is_within = self.compare(ScalarOp::Eq, amount, &limited);
        self.select(&is_within, &shifted, &self.number(a.ty, 0))
    }

    /// Calls an intrinsic whose result has the type of its first operand.
    pub(super) fn intrinsic(&mut self, name: &str, operands: &[Operand]) -> Operand {
        let ty = operands[0].ty;
        self.call_on(ty, &format!("{name}.{}", suffix(ty)), &Vec::from_iter(operands))
    }
}
