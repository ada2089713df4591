//! What a session holds between calls: globals and named parameters.
//!
//! No operation reads or writes state. A function takes a mutable global as a last input, and gives
//! its next value as a last output, each with [`Role::State`]. What never changes is a [`Weight`].

use std::fmt;

use crate::{ElementType, Function, Module, Role, Tensor, Type, Value};

/// A tensor that the functions of a module share. A complex one is declared as its parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub name: String,
    pub element: ElementType,
    /// `None` for a size that each store may change.
    pub shape: Vec<Option<usize>>,
    /// Whether others than the initialisers may store to it.
    pub is_mutable: bool,
    pub initial: Initial,
}

/// What a global holds before the initialisers run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initial {
    /// Zeros, with 0 for each size that may change. Only so can an initialiser set an immutable one.
    Zeros,
    Constant(Tensor),
    /// Where a size may change, the parameter's own is taken.
    Parameter(Parameter),
}

/// The name of a tensor in the files that a session is given.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// Empty for the default scope.
    pub scope: String,
    pub key: String,
}

/// A tensor of a static shape that is the same in every call, but unknown until a session starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Weight {
    Parameter(Parameter),
    /// An immutable global, as the initialisers leave it.
    Global(String),
}

impl Global {
    /// An immutable global of a static type, for an initialiser to set.
    pub fn of(name: &str, ty: &Type) -> Self {
        Self {
            name: name.to_owned(),
            element: ty.element,
            shape: ty.shape.iter().map(|size| size.as_usize()).collect(),
            is_mutable: false,
            initial: Initial::Zeros,
        }
    }

    /// Its type, if no size may change.
    pub fn static_type(&self) -> Option<Type> {
        let shape: Option<Vec<_>> = self.shape.iter().copied().collect();
        Some(Type::new(self.element, shape?))
    }

    /// Whether it can hold every tensor of this type.
    pub fn accepts(&self, ty: &Type) -> bool {
        let mut sizes = self.shape.iter().zip(&ty.shape);
        (self.element, self.shape.len()) == (ty.element, ty.shape.len())
            && sizes.all(|(own, size)| own.is_none() || *own == size.as_usize())
    }
}

impl Module {
    pub fn global(&self, name: &str) -> Option<&Global> {
        self.globals.iter().find(|global| global.name == name)
    }

    /// The initialisers, and then the entry points.
    pub fn all_functions(&self) -> impl Iterator<Item = &Function> {
        self.initializers.iter().chain(&self.functions)
    }

    pub fn all_functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.initializers.iter_mut().chain(&mut self.functions)
    }
}

impl From<Function> for Module {
    fn from(function: Function) -> Self {
        Self { functions: vec![function], ..Self::default() }
    }
}

impl Function {
    /// The globals that are its last inputs, each with the value that it has on entry.
    pub fn loaded_state(&self) -> impl Iterator<Item = (&str, Value)> {
        let positions = self.input_roles.iter().filter(|(_, role)| **role == Role::State);
        positions.map(|(&n, _)| (self.input_names[n].as_str(), self.body.parameters[n]))
    }

    /// The globals that are its last outputs, each with the value that it has afterwards.
    pub fn stored_state(&self) -> impl Iterator<Item = (&str, Value)> {
        let positions = self.output_roles.iter().filter(|(_, role)| **role == Role::State);
        positions.map(|(&n, _)| (self.output_names[n].as_str(), self.body.results[n]))
    }
}

/// As in MLIR: `"scope"::"key"`, or just `"key"`.
impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.scope.is_empty() {
            write!(f, "{:?}::", self.scope)?;
        }
        write!(f, "{:?}", self.key)
    }
}
