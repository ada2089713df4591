//! What a caller can choose.

use std::collections::{BTreeMap, BTreeSet};

use eyrie_codegen::Gpu;

use crate::{Precision, Target, Weights};

/// How to compile. The default is fully optimised code for this CPU, for every size.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// None stands for the host.
    pub(crate) targets: BTreeSet<Target>,
    pub(crate) dims: BTreeMap<String, usize>,
    pub(crate) extern_domains: BTreeSet<String>,
    pub(crate) direct_convolution: bool,
    pub(crate) weights: Weights,
    pub(crate) precision: Precision,
    /// A script's name and its text.
    pub(crate) transform: Option<(String, String)>,
    pub(crate) export_parameters: bool,
    pub(crate) taps: Vec<String>,
    pub(crate) trap_nan: bool,
    /// Whether work on constants alone is left to the device, as it is under test.
    pub(crate) defers_constants: bool,
    pub(crate) tune_for: Option<Target>,
    pub(crate) assume_dots: Option<bool>,
    pub(crate) gpu: Option<Gpu>,
}

impl Options {
    /// Compiles for `target`.
    #[must_use]
    pub fn target(self, target: Target) -> Self {
        self.targets([target])
    }

    /// Compiles one module for all of `targets`, or for the host if there are none. A session takes
    /// the best that its device can run, whatever their order. The weights are stored once: where
    /// the targets would pack them differently, a session does that as it starts.
    #[must_use]
    pub fn targets(self, targets: impl IntoIterator<Item = Target>) -> Self {
        Self { targets: targets.into_iter().collect(), ..self }
    }

    /// Fixes the symbolic size that the model's inputs call `name`.
    #[must_use]
    pub fn dim(mut self, name: &str, size: usize) -> Self {
        self.dims.insert(name.to_owned(), size);
        self
    }

    /// Compiles each unknown operator of an ONNX `domain` to a call of the import `DOMAIN.OpType`,
    /// which the host program supplies through `SessionBuilder::import`. The model's `value_info`
    /// must give the shapes of its outputs.
    #[must_use]
    pub fn extern_domain(mut self, domain: &str) -> Self {
        self.extern_domains.insert(domain.to_owned());
        self
    }

    /// Computes every convolution by its definition, so that an output depends only on its own
    /// window. By default some use Winograd's method, which is faster, but spreads a NaN, or the
    /// rounding error of a huge value, to outputs up to three pixels (times the dilation) further away.
    #[must_use]
    pub fn direct_convolution(self, direct_convolution: bool) -> Self {
        Self { direct_convolution, ..self }
    }

    /// Rounds large float weights to fewer bits, which makes the module smaller, and calls with few
    /// rows faster, and changes the results. A tensor with an infinity or a NaN stays as it is, and
    /// so does a named parameter.
    #[must_use]
    pub fn weights(self, weights: Weights) -> Self {
        Self { weights, ..self }
    }

    /// Lets `f32` matrix multiplications and convolutions round their factors, which changes the
    /// results. It has no effect on a target that lacks the instructions.
    #[must_use]
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Forms and configures dispatches by a `script` in the syntax of MLIR's transform dialect,
    /// which errors call `name`. What it prints goes to standard error. It cannot change a result
    /// beyond rounding.
    #[must_use]
    pub fn transform(self, name: &str, script: &str) -> Self {
        Self { transform: Some((name.to_owned(), script.to_owned())), ..self }
    }

    /// Leaves the weights out of the module, as named parameters of the default scope: every
    /// constant with more than one element. [`Compiled::write_parameters`](crate::Compiled) writes
    /// them, and a session packs them when it starts.
    #[must_use]
    pub fn export_parameters(self, export_parameters: bool) -> Self {
        Self { export_parameters, ..self }
    }
}
