//! A self-checking text, as functions whose constants are inputs and whose outputs are compared.

use eyrie_graph::{Global, Module, Tensor, TensorExt};

use crate::prelude::*;
use crate::{Expectation, section, signature};

/// The global that counts the checks made in branches and loops. It is 0 between calls.
const MADE: &str = "checks#made";

/// The functions of all sections, and a case for each.
#[derive(Debug, Default)]
pub struct Suite {
    pub module: Module,
    pub cases: Vec<Case>,
}

/// How to call one function, and what must come of it.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// As it is written. In the module, a name that an earlier section took has a suffix.
    pub name: String,
    pub inputs: Vec<Tensor>,
    pub expectations: Vec<Expectation>,
    /// Whether there are checks in branches or loops. The function makes those itself, and fails.
    /// Its last output then says how many it has made.
    has_inner_checks: bool,
    /// How many outputs the expectations have taken.
    pub(crate) outputs: usize,
}

impl Case {
    /// Whether the function holds a check, which it may yet never reach.
    pub fn has_checks(&self) -> bool {
        self.has_inner_checks || !self.expectations.is_empty()
    }

    /// How many checks a call that gave `outputs` has made by itself, all of which have passed.
    pub fn inner_checks(&self, outputs: &[Tensor]) -> usize {
        let last = outputs.last().filter(|_| self.has_inner_checks);
        last.and_then(|made| made.literal(0)).map_or(0, |made| made.bits() as usize)
    }
}

/// Counts a check that the function makes itself, each time that this point is reached.
pub fn count_inner_check(n: &mut Node) -> Result<()> {
    let Some(case) = &mut n.state.case else { return Ok(()) };
    case.has_inner_checks = true;
    let made = n.b.load_global(MADE)?;
    let more = n.b.elementwise([made], |e, [made]| eyrie_graph::formula!(e, add(made, 1.0)))?;
    n.b.store_global(MADE, more)
}

/// Every public function without arguments in `bytes`.
pub fn import_checks(name: &str, bytes: &[u8]) -> Result<Suite> {
    let mut cases = Vec::new();
    let scalar = eyrie_graph::Type::new(ElementType::I64, [Size::ZERO; 0]);
    let made = [Global { is_mutable: true, ..Global::of(MADE, &scalar) }];
    let mut module = section::lower(name, bytes, &made, |n| {
        if !signature::function_type(n, n.op)?.inputs.is_empty() {
            return Ok(false);
        }
        n.state.case = Some(Case { name: n.get("sym_name")?, ..Case::default() });
        let results = n.call(n.op, Vec::new())?;
        for (position, value) in Item::flatten(n.b, &results)?.into_iter().enumerate() {
            n.b.output(&format!("result{position}"), value);
        }
        let case = n.state.case.take().unwrap_or_default();
        if case.has_inner_checks {
            let (count, zero) =
                (n.b.load_global(MADE)?, n.splat(&[], Literal::zero(ElementType::I64))?);
            n.b.output("made", count);
            n.b.store_global(MADE, zero)?;
        }
        cases.push(case);
        Ok(true)
    })?;
    if cases.iter().any(|case| case.has_inner_checks) {
        module.globals.extend(made);
    }
    Ok(Suite { module, cases })
}
