//! Bytecode that fails a call, with a message that gives the values at fault.

use eyrie_graph::{Relation, Source, Symbol};
use eyrie_runtime::internal::abi;
use eyrie_vm::{Opcode, Reg};

use super::code::{Code, Int};

/// What a failure's message starts with.
#[derive(Clone, Copy)]
pub(super) enum Blame<'a> {
    /// The input's name, its type and what came, which the runtime fills in.
    Input(usize),
    Source(&'a Source),
}

impl Code<'_> {
    /// Fails the call unless `relation` holds. `message` says what must hold.
    pub fn check(
        &mut self,
        left: Int,
        relation: Relation,
        right: Int,
        blame: Blame,
        message: &str,
    ) {
        let (comparison, operands) = match relation {
            Relation::Equal if left == right => return,
            Relation::AtMost if left.high <= right.low => return,
            Relation::Equal => (Opcode::CmpNeI64, self.registers(&[left, right])),
            Relation::AtMost => (Opcode::CmpLtI64S, self.registers(&[right, left])),
        };
        let values = self.registers(&[left, right]);
        let (input, message) = match blame {
            Blame::Input(input) => (input as i32, message.to_owned()),
            Blame::Source(source) => (abi::NO_INPUT, source.locate(message)),
        };
        let template = relation.explain(&abi::escape(&message), abi::VALUE, abi::VALUE);
        let violated = self.body.op(comparison, &operands);
        self.when(violated, |code| code.reject(input, &template, &values));
    }

    /// The value of `symbol`, once it is checked to be in the symbol's range.
    pub fn check_range(&mut self, value: Int, symbol: &Symbol, blame: Blame) -> Int {
        let Symbol { min, max, .. } = *symbol;
        let (least, most) = (Int::constant(min), Int::constant(max));
        let message = format!("{symbol} must be at least {min}");
        self.check(least, Relation::AtMost, value, blame, &message);
        let message = format!("{symbol} must be at most {max}");
        self.check(value, Relation::AtMost, most, blame, &message);
        value.narrowed(min, max)
    }

    /// Fails the call with failure `status - 1`, unless the i32 `status` is 0. Each failure names
    /// its own node, which in a fused kernel need not be the main one.
    pub fn check_status(&mut self, status: Reg, failures: &[String], source: &Source) {
        self.when(status, |code| {
            let unknown = code.body.label();
            let mut cases = vec![unknown];
            cases.extend(failures.iter().map(|_| code.body.label()));
            code.body.br_table(status, &cases, unknown);
            for (&case, failure) in cases[1..].iter().zip(failures) {
                code.body.place(case);
                code.reject(abi::NO_INPUT, &abi::escape(failure), &[]);
            }
            code.body.place(unknown);
            code.body.fail(1, &source.locate("a kernel left a status that has no meaning"));
        });
    }

    /// Runs `fail` if `condition` is not 0. What it emits must end the call, and must not use
    /// [`Code::register`], whose registers are reused.
    fn when(&mut self, condition: Reg, fail: impl FnOnce(&mut Self)) {
        let (failed, passed) = (self.body.label(), self.body.label());
        self.body.cond_br(condition, failed, passed);
        self.body.place(failed);
        fail(self);
        self.body.place(passed);
    }

    fn reject(&mut self, input: i32, template: &str, values: &[Reg]) {
        let template = self.module.string(template);
        let fixed = [self.body.const_i32(input), self.body.const_rodata(template)];
        self.call(abi::REJECT, &fixed, &[values]);
        self.body.fail(1, "a rejected call went on");
    }
}
