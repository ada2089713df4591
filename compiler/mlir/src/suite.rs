//! A self-checking text, as functions whose constants are inputs and whose outputs are compared.

use eyrie_graph::{Builder, Module, Result, Tensor};
use eyrie_mlir_text::Text;

use crate::lower::State;
use crate::prelude::*;
use crate::program::{self, Program};
use crate::{Expectation, fault, signature};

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
    /// How many checks are in branches and loops. The function makes those itself, and fails.
    pub inner_checks: usize,
    /// How many outputs the expectations have taken.
    pub(crate) outputs: usize,
}

/// Every public function without arguments in `bytes`.
pub fn import_checks(name: &str, bytes: &[u8]) -> Result<Suite> {
    let (text, mut suite) = (Text::new(name, bytes).map_err(fault)?, Suite::default());
    for section in text.sections() {
        let document = program::parse(&text, section)?;
        let program = Program::new(&text, &document)?;
        for (name, function) in program.public_functions() {
            let is_taken = suite.cases.iter().any(|case| case.name == name);
            let unique =
                if is_taken { format!("{name}#{}", suite.cases.len()) } else { name.into() };
            let (mut b, mut state) = (Builder::new(&unique), State::default());
            state.case = Some(Case { name: name.to_owned(), ..Case::default() });
            let lowered = lower(&mut program.node(&mut b, &mut state, function));
            if lowered.map_err(|error| program.explain(error))? {
                suite.module.functions.push(b.finish_pruned());
                suite.cases.extend(state.case);
            }
        }
    }
    Ok(suite)
}

/// Builds the function that `n` is at, unless it has arguments, and says whether it did.
fn lower(n: &mut Node) -> Result<bool> {
    if !signature::function_type(n, n.op)?.inputs.is_empty() {
        return Ok(false);
    }
    let results = n.call(n.op, Vec::new())?;
    for (position, value) in Item::flatten(n.b, &results)?.into_iter().enumerate() {
        n.b.output(&format!("result{position}"), value);
    }
    Ok(true)
}
