//! A self-checking text, as functions whose constants are inputs and whose outputs are compared.

use std::collections::BTreeSet;

use eyrie_graph::{Module, Tensor};

use crate::prelude::*;
use crate::{Expectation, section, signature};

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
    /// The offsets of the checks in branches and loops. The function makes those itself, and fails.
    pub inner_checks: BTreeSet<usize>,
    /// How many outputs the expectations have taken.
    pub(crate) outputs: usize,
}

/// Every public function without arguments in `bytes`.
pub fn import_checks(name: &str, bytes: &[u8]) -> Result<Suite> {
    let mut cases = Vec::new();
    let module = section::lower(name, bytes, |n| {
        if !signature::function_type(n, n.op)?.inputs.is_empty() {
            return Ok(false);
        }
        n.state.case = Some(Case { name: n.get("sym_name")?, ..Case::default() });
        let results = n.call(n.op, Vec::new())?;
        for (position, value) in Item::flatten(n.b, &results)?.into_iter().enumerate() {
            n.b.output(&format!("result{position}"), value);
        }
        cases.extend(n.state.case.take());
        Ok(true)
    })?;
    Ok(Suite { module, cases })
}
