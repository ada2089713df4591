//! Holds a function to the [limits](crate::limits) as it is built.
//!
//! A refusal is final. A front end may try again after other errors, or take one to mean that a
//! branch never runs; but after a refusal every node fails at once, and so does finishing.

use super::Builder;
use crate::limits::{self, Expansion, MOST_VALUES};
use crate::{Error, Op, Result, Value};

#[derive(Default)]
pub(super) struct Budget {
    lowerings: usize,
    most_lowerings: Option<usize>,
    refusal: Option<Error>,
}

impl Builder {
    /// Allows for the work of lowering a function of this size.
    pub fn expect(&mut self, expansion: Expansion) {
        self.budget.most_lowerings = Some(expansion.most_lowerings());
    }

    /// Counts one more of the model's nodes, before it is lowered.
    pub fn begin_node(&mut self) -> Result<()> {
        self.budget.lowerings += 1;
        if let Some(most) = self.budget.most_lowerings.filter(|&most| self.budget.lowerings > most)
        {
            self.enforce(Err(format!(
                "finding the sizes in nested loops and branches takes more than {most} steps"
            )));
        }
        self.within_limits()
    }

    /// `value`, as an input or a node's result: within the limits, and with short sizes.
    pub fn admit(&mut self, value: Value) -> Result<Value> {
        self.enforce(limits::check_rank(self.rank(value)));
        self.within_limits()?;
        let shape = self.shape(value);
        let short = self.abbreviate_all(&shape)?;
        Ok(if short == shape { value } else { self.view(value, &short) })
    }

    /// The refusal, if a limit has been passed.
    pub fn within_limits(&self) -> Result<()> {
        self.budget.refusal.clone().map_or(Ok(()), Err)
    }

    pub(super) fn enforce(&mut self, verdict: std::result::Result<(), String>) {
        if let (Err(message), None) = (verdict, &self.budget.refusal) {
            self.budget.refusal = Some(self.error(message));
        }
    }

    pub(super) fn enforce_on(&mut self, op: &Op) {
        for &result in &op.results {
            self.enforce(limits::check_shape(&self.ty(result).shape));
        }
        if self.function.values.len() > MOST_VALUES {
            self.enforce(Err(format!("a function can compute {MOST_VALUES} tensors at most")));
        }
    }
}
