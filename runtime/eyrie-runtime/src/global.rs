//! The tensors that a session holds, and which of them each function uses.

use crate::{Signature, TensorSpec};

/// A tensor that a session holds for its module's functions: state that calls change, a named
/// parameter, or something that is computed when the session starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub(crate) spec: TensorSpec,
    pub(crate) is_mutable: bool,
    pub(crate) initial: Initial,
}

/// What a global holds before the initialisers run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initial {
    /// Zeros, with 0 for each size that is not fixed.
    Zeros,
    /// A tensor among the module's constants.
    Constant {
        /// Where it starts.
        offset: usize,
        /// Its sizes.
        shape: Vec<usize>,
    },
    /// A tensor in one of the session's files.
    Parameter {
        /// Which of the files may have it.
        scope: String,
        /// Its name there.
        key: String,
    },
}

impl Initial {
    /// The global that starts so.
    pub fn into_global(self, spec: TensorSpec, is_mutable: bool) -> Global {
        Global { spec, is_mutable, initial: self }
    }
}

impl Global {
    /// Its name and type. A size that is not fixed may change from call to call.
    pub fn spec(&self) -> &TensorSpec {
        &self.spec
    }

    /// Whether calls may change it.
    pub fn is_mutable(&self) -> bool {
        self.is_mutable
    }

    /// The scope and the key of the named parameter that it starts as, if it does.
    pub fn parameter(&self) -> Option<(&str, &str)> {
        match &self.initial {
            Initial::Parameter { scope, key } => Some((scope, key)),
            _ => None,
        }
    }
}

/// A host program's globals. They are a target's own, since each packs its weights its own way.
#[derive(Clone, Debug, Default)]
pub struct Linkage {
    /// What [`Links`] count in.
    pub globals: Vec<Global>,
    /// Run in order when a session starts.
    pub initializers: Vec<Signature>,
    /// For each of the module's functions, and then each initialiser.
    pub links: Vec<Links>,
}

/// The globals that a function uses, by position.
#[derive(Clone, Debug, Default)]
pub struct Links {
    /// Its last inputs.
    pub loads: Vec<usize>,
    /// Its last outputs.
    pub stores: Vec<usize>,
    /// The buffers that follow its inputs. Their shapes are fixed.
    pub weights: Vec<usize>,
}
