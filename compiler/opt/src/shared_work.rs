//! Finds the work on constants that all of a module's targets do alike. Only that may be done when
//! compiling: the results of the rest would store each weight once for each target.

use std::collections::{HashMap, HashSet};

use eyrie_graph::{Function, Module, Value};

use crate::prepare::Work;

/// The work on constants of one model, as it has been optimised for each of several targets.
#[derive(Default)]
pub struct CommonWork {
    all: Work,
    /// The values of `all` that some target does not compute.
    partial: HashSet<Value>,
}

impl CommonWork {
    pub fn of(modules: &[&Module]) -> Self {
        let mut all = Work::default();
        if modules.len() == 1 {
            return Self::default();
        }
        let mut targets = HashMap::<Value, usize>::new();
        for module in modules {
            let functions = module.functions.iter().chain(&module.initializers);
            let own: HashSet<_> = functions.flat_map(|it| all.copy(it).into_values()).collect();
            own.into_iter().for_each(|value| *targets.entry(value).or_default() += 1);
        }
        targets.retain(|_, count| *count < modules.len());
        Self { all, partial: targets.into_keys().collect() }
    }

    /// Whether every target does all of it.
    pub fn is_whole(&self) -> bool {
        self.partial.is_empty()
    }

    /// The values that `function` computes from constants, and some target does not.
    pub fn particular(&mut self, function: &Function) -> HashSet<Value> {
        if self.is_whole() {
            return HashSet::new();
        }
        let copies = self.all.copy(function).into_iter();
        copies.filter(|(_, copy)| self.partial.contains(copy)).map(|(value, _)| value).collect()
    }
}
