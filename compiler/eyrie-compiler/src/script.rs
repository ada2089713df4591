//! A transform script on its way through the phases.

use std::io::Write;

use eyrie_codegen::Choices;
use eyrie_graph::{Function, Module, Op, OpKind, Values};
use eyrie_transform::{Outline, Recipe, Text};

use crate::backend::Backend;
use crate::{Error, Result};

/// A script that has been run on a model's outline.
pub(crate) struct Script<'a> {
    text: Text<'a>,
    recipe: Recipe,
}

impl<'a> Script<'a> {
    /// Runs the script, which errors call `name`.
    pub(crate) fn run(name: &'a str, content: &'a str, outline: &Outline) -> Result<Self> {
        let text = Text::new(name, content.as_bytes()).map_err(Error::invalid)?;
        let recipe =
            eyrie_transform::run(&text, eyrie_mlir::syntax, outline).map_err(Error::invalid)?;
        Ok(Self { text, recipe })
    }

    /// Keeps the nodes that the script places from being merged with others.
    pub(crate) fn pin(&mut self, module: &mut Module) {
        module.functions.iter_mut().for_each(|function| self.recipe.pin(function));
    }

    pub(crate) fn form_dispatches(
        &mut self,
        function: &mut Function,
        backend: &Backend,
    ) -> Result<()> {
        let check =
            |op: &Op, values: &Values| match (&op.kind, Choices::of(op, values, &backend.shape)) {
                (OpKind::Dispatch(dispatch), Some(choices)) => {
                    dispatch.workgroups.iter().try_for_each(|it| choices.check(&it.configuration))
                }
                _ => Ok(()),
            };
        let formed = self.recipe.form_dispatches(function, backend.device(), &check);
        formed.map_err(|error| self.fault(&self.text.render(&error)))
    }

    /// Checks that every step has had an effect, and prints what the script has asked to.
    pub(crate) fn finish(self) -> Result<()> {
        self.recipe.finish().map_err(|error| self.fault(&self.text.render(&error)))?;
        // If standard error is closed, there is nowhere left to say so.
        let _ = std::io::stderr().write_all(self.recipe.printed.as_bytes());
        Ok(())
    }

    /// The first line of a failure is its cause, so what was printed comes after.
    fn fault(&self, message: &str) -> Error {
        Error::invalid(format!("{message}\n{}", self.recipe.printed).trim_end())
    }
}
