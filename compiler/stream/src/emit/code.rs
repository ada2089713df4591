//! Bytecode on integers with known ranges.
//!
//! A result is reused anywhere later in the branch or the loop's body that computed it.
//! An operation whose range fits 64 bits is one instruction; any other is checked by the host.

use eyrie_graph::Scoped;
use eyrie_runtime::internal::abi::{self, Import};
use eyrie_vm::{FunctionBuilder, ModuleBuilder, Opcode, Reg};

/// An `i64` in `low..=high`. Without a register it is the constant `low`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Int {
    register: Option<Reg>,
    pub low: i64,
    pub high: i64,
}

impl Int {
    pub const fn constant(value: i64) -> Self {
        Self { register: None, low: value, high: value }
    }

    pub fn of(register: Reg, low: i64, high: i64) -> Self {
        if low == high { Self::constant(low) } else { Self { register: Some(register), low, high } }
    }

    /// The same value, after a check has shown that it is in `low..=high`.
    pub fn narrowed(self, low: i64, high: i64) -> Self {
        match self.register {
            Some(register) => Self::of(register, self.low.max(low), self.high.min(high)),
            None => self,
        }
    }

    fn is(self, value: i64) -> bool {
        self == Self::constant(value)
    }
}

impl From<usize> for Int {
    fn from(value: usize) -> Self {
        Self::constant(value.try_into().expect("what is in memory has fewer than 2^63 bytes"))
    }
}

pub(super) struct Code<'m> {
    pub module: &'m mut ModuleBuilder,
    pub body: FunctionBuilder,
    /// What registers hold at this point of the code.
    constants: Scoped<i64, Reg>,
    results: Scoped<(Opcode, Int, Int), Int>,
}

impl<'m> Code<'m> {
    pub fn new(module: &'m mut ModuleBuilder, body: FunctionBuilder) -> Self {
        Self { module, body, constants: Scoped::default(), results: Scoped::default() }
    }

    pub fn mark(&self) -> [usize; 2] {
        [self.constants.mark(), self.results.mark()]
    }

    /// Forgets what has been computed since a [`mark`](Self::mark).
    pub fn rewind(&mut self, [constants, results]: [usize; 2]) {
        self.constants.rewind(constants);
        self.results.rewind(results);
    }

    pub fn register(&mut self, value: Int) -> Reg {
        let constant = || self.body.const_i64(value.low);
        value.register.unwrap_or_else(|| self.constants.get_or_insert_with(value.low, constant))
    }

    pub fn registers(&mut self, values: &[Int]) -> Vec<Reg> {
        values.iter().map(|&value| self.register(value)).collect()
    }

    /// Calls the host with `fixed`, and then one slice for each variadic parameter.
    pub fn call(&mut self, import: Import, fixed: &[Reg], variadic: &[&[Reg]]) -> Vec<Reg> {
        let callee = self.module.import(import.name, import.convention);
        if variadic.is_empty() {
            return self.body.call(&callee, fixed);
        }
        let arguments: Vec<_> = fixed.chunks(1).chain(variadic.iter().copied()).collect();
        self.body.call_variadic(&callee, &arguments)
    }

    pub fn add(&mut self, a: Int, b: Int) -> Int {
        if a.is(0) || b.is(0) {
            return if a.is(0) { b } else { a };
        }
        self.checked(Opcode::AddI64, abi::SIZE_ADD, [a, b], |a, b| a + b)
    }

    pub fn mul(&mut self, a: Int, b: Int) -> Int {
        if a.is(1) || b.is(1) {
            return if a.is(1) { b } else { a };
        }
        self.checked(Opcode::MulI64, abi::SIZE_MUL, [a, b], |a, b| a * b)
    }

    pub fn min(&mut self, a: Int, b: Int) -> Int {
        if a == b || a.high <= b.low || b.high <= a.low {
            return if a.high <= b.low { a } else { b };
        }
        self.op(Opcode::MinI64S, [a, b], a.low.min(b.low), a.high.min(b.high))
    }

    pub fn max(&mut self, a: Int, b: Int) -> Int {
        if a == b || a.high <= b.low || b.high <= a.low {
            return if a.high <= b.low { b } else { a };
        }
        self.op(Opcode::MaxI64S, [a, b], a.low.max(b.low), a.high.max(b.high))
    }

    /// The quotient, rounded down. A divisor below 1 counts as 1.
    pub fn floor_div(&mut self, a: Int, divisor: Int) -> Int {
        let b = self.max(divisor, Int::constant(1));
        let low = a.low.div_euclid(b.low).min(a.low.div_euclid(b.high));
        let high = a.high.div_euclid(b.low).max(a.high.div_euclid(b.high));
        if a.low >= 0 || low == high {
            return self.op(Opcode::DivI64S, [a, b], low, high);
        }
        let truncated = self.op(Opcode::DivI64S, [a, b], low, high.saturating_add(1));
        let (_, borrow) = self.truncated_remainder(a, b);
        self.op(Opcode::AddI64, [truncated, borrow], low, high)
    }

    /// What [`Code::floor_div`] leaves over.
    pub fn modulo(&mut self, a: Int, divisor: Int) -> Int {
        let b = self.max(divisor, Int::constant(1));
        if a.low >= 0 {
            return self.op(Opcode::RemI64S, [a, b], 0, b.high - 1);
        }
        let (remainder, borrow) = self.truncated_remainder(a, b);
        let correction = self.op(Opcode::AndI64, [b, borrow], 0, b.high);
        self.op(Opcode::AddI64, [remainder, correction], 0, b.high - 1)
    }

    /// The remainder with the sign of `a`; and −1 if that is negative, or else 0.
    fn truncated_remainder(&mut self, a: Int, b: Int) -> (Int, Int) {
        let remainder = self.op(Opcode::RemI64S, [a, b], 1 - b.high, b.high - 1);
        let at_most_zero = self.min(remainder, Int::constant(0));
        (remainder, self.max(at_most_zero, Int::constant(-1)))
    }

    /// The next multiple of a power of two.
    pub fn align(&mut self, a: Int, alignment: i64) -> Int {
        let up = self.add(a, Int::constant(alignment - 1));
        let mask = Int::constant(-alignment);
        self.op(Opcode::AndI64, [up, mask], up.low & -alignment, up.high & -alignment)
    }

    /// An operation that has its extremes at the ends of its operands' ranges, and fails the call
    /// if it overflows.
    fn checked(
        &mut self,
        opcode: Opcode,
        import: Import,
        [a, b]: [Int; 2],
        exact: fn(i128, i128) -> i128,
    ) -> Int {
        let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
        let mut ends = corners.map(|(a, b)| exact(a.into(), b.into()));
        ends.sort_unstable();
        let [low, _, _, high] = ends.map(|end| end.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        if (ends[0], ends[3]) == (low.into(), high.into()) {
            return self.op(opcode, [a, b], low, high);
        }
        self.once((opcode, a, b), |code| {
            let operands = code.registers(&[a, b]);
            Int::of(code.call(import, &operands, &[])[0], low, high)
        })
    }

    /// One instruction, whose result is known to be in `low..=high`.
    fn op(&mut self, opcode: Opcode, [a, b]: [Int; 2], low: i64, high: i64) -> Int {
        if low == high {
            return Int::constant(low);
        }
        self.once((opcode, a, b), |code| {
            let operands = code.registers(&[a, b]);
            Int::of(code.body.op(opcode, &operands), low, high)
        })
    }

    fn once(&mut self, key: (Opcode, Int, Int), emit: impl FnOnce(&mut Self) -> Int) -> Int {
        self.results.get(&key).copied().unwrap_or_else(|| {
            let result = emit(self);
            self.results.insert(key, result);
            result
        })
    }
}
