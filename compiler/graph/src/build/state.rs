//! Loads and stores of globals, which become plain values: inputs, outputs, and what branches
//! and loops pass on.

use std::collections::HashSet;

use super::Builder;
use crate::{
    Global, Initial, OpKind, Parameter, Result, Role, Size, Symbol, Tensor, Type, Value, Weight,
};

/// The globals that the function may use.
#[derive(Default)]
pub(super) struct State {
    globals: Vec<(Global, Access)>,
    /// The value of each variable on entry.
    entry: Vec<Value>,
    /// The value of each variable at the point that is being built.
    pub current: Vec<Value>,
    /// The values that have been loaded, if only for their sizes.
    loaded: HashSet<Value>,
    is_initializer: bool,
}

/// How this function gets at a global.
#[derive(Clone)]
enum Access {
    Constant(Tensor),
    Weight(Weight, Type),
    /// By its position among the variables.
    Variable(usize),
}

impl Builder {
    /// A builder of an entry point that may load `globals`, and store to the mutable ones.
    pub fn with_globals(name: &str, globals: &[Global]) -> Self {
        Self::new(name).declare(globals, false)
    }

    /// A builder of one of [`Module::initializers`](crate::Module), which has no inputs or outputs.
    /// It may also store to the immutable `globals` that start as [`Initial::Zeros`].
    pub fn initializer(name: &str, globals: &[Global]) -> Self {
        Self::new(name).declare(globals, true)
    }

    /// The tensor that the session's files give this name. Its type must be static.
    pub fn named_parameter(&mut self, name: Parameter, ty: Type) -> Result<Value> {
        if ty.static_shape().is_none() {
            return Err(self.error(format!("the parameter {name} needs a static shape, not {ty}")));
        }
        Ok(self.push(OpKind::Weight(Weight::Parameter(name)), [ty])[0])
    }

    /// What a global holds at this point, which may be in a branch or a loop.
    pub fn load_global(&mut self, name: &str) -> Result<Value> {
        Ok(match self.global(name)?.1.clone() {
            Access::Constant(tensor) => self.constant(tensor),
            Access::Weight(weight, ty) => self.push(OpKind::Weight(weight), [ty])[0],
            Access::Variable(variable) => {
                self.state.loaded.insert(self.state.current[variable]);
                self.state.current[variable]
            }
        })
    }

    /// Makes a global hold `value` from this point on, and after the call if that succeeds.
    pub fn store_global(&mut self, name: &str, value: Value) -> Result<()> {
        let (global, access) = self.global(name)?.clone();
        let variable = match access {
            Access::Variable(variable) if global.is_mutable || self.state.is_initializer => {
                variable
            }
            _ => return Err(self.error(format!("the global {name:?} is not mutable"))),
        };
        let ty = self.ty(value).clone();
        let declared = global.shape.iter().zip(&ty.shape);
        let shape: Vec<_> =
            declared.map(|(own, size)| own.map_or(size.clone(), Size::from)).collect();
        if (ty.element, ty.shape.len()) != (global.element, global.shape.len()) {
            let own = self.ty(self.state.entry[variable]);
            return Err(self.error(format!("the global {name:?} is {own}, and cannot hold {ty}")));
        }
        self.equate_all(&ty.shape, &shape, &format!("a value must fit the global {name:?}"))?;
        let fits = global.accepts(self.ty(value));
        self.state.current[variable] = if fits { value } else { self.view(value, &shape) };
        Ok(())
    }

    /// The variables whose values are no longer those of `before`.
    pub(super) fn stored_since(&self, before: &[Value]) -> Vec<usize> {
        (0..before.len()).filter(|&n| self.state.current[n] != before[n]).collect()
    }

    /// Adds the outputs for the variables that were stored to, and the inputs for those in use.
    pub(super) fn add_state_ports(&mut self) {
        let State { globals, entry, current, mut loaded, .. } = std::mem::take(&mut self.state);
        let variables = globals.iter().filter(|(_, access)| matches!(access, Access::Variable(_)));
        let names: Vec<_> = variables.map(|(global, _)| &global.name).collect();
        for ((name, entry), &last) in names.iter().zip(&entry).zip(&current) {
            if last != *entry {
                self.mark_output(Role::State);
                self.output(name, last);
            }
        }
        if !names.is_empty() {
            loaded.extend(self.function.body.captures());
        }
        for (name, value) in names.into_iter().zip(entry).filter(|(_, v)| loaded.contains(v)) {
            self.mark_input(Role::State);
            self.function.input_names.push(name.clone());
            self.function.body.parameters.push(value);
        }
    }

    fn declare(mut self, globals: &[Global], is_initializer: bool) -> Self {
        self.state.is_initializer = is_initializer;
        for global in globals {
            let access = match (&global.initial, global.static_type()) {
                _ if global.is_mutable => self.variable(global),
                (Initial::Constant(tensor), _) => Access::Constant(tensor.clone()),
                (Initial::Parameter(name), Some(ty)) => {
                    Access::Weight(Weight::Parameter(name.clone()), ty)
                }
                (Initial::Zeros, Some(ty)) if !is_initializer => {
                    Access::Weight(Weight::Global(global.name.clone()), ty)
                }
                _ => self.variable(global),
            };
            self.state.globals.push((global.clone(), access));
        }
        self.state.current = self.state.entry.clone();
        self
    }

    fn variable(&mut self, global: &Global) -> Access {
        let size = |(axis, size): (usize, &Option<usize>)| match size {
            Some(size) => Size::from(*size),
            None => self.symbol(&format!("{}_{axis}", global.name), 0, Symbol::LARGEST_SIZE).into(),
        };
        let ty = Type::new(global.element, global.shape.iter().enumerate().map(size));
        self.state.entry.push(self.function.values.push(ty));
        Access::Variable(self.state.entry.len() - 1)
    }

    fn global(&self, name: &str) -> Result<&(Global, Access)> {
        let found = self.state.globals.iter().find(|(global, _)| global.name == name);
        found.ok_or_else(|| self.error(format!("there is no global {name:?}")))
    }
}
