//! The options that probes and tests use, and what the command asks about a set of options.

use std::collections::BTreeSet;

use super::gpu::Gpu;
use crate::backend::{Backend, obstacle_on_host};
use crate::{Options, Precision, Target};

/// What only eyrie asks of [`Options`].
pub trait OptionsExt: Sized {
    /// Whether compiling may print, and so must not be skipped for a cached module.
    fn may_print(&self) -> bool;

    /// Makes what the node of this name computes a further result.
    #[must_use]
    fn tap(self, node: &str) -> Self;

    /// Makes a call fail at the first node that gives a NaN.
    #[must_use]
    fn trap_nan(self, trap_nan: bool) -> Self;

    /// Takes tile sizes from another target than the instructions, so that any machine can test
    /// every target's configuration.
    #[must_use]
    fn tune_for(self, tune_for: Option<Target>) -> Self;

    /// Rewrites as if the CPU had every dot product or none, and spells out those that it lacks, so
    /// that any machine can test the rewrites for any other.
    #[must_use]
    fn assume_dots(self, assume_dots: Option<bool>) -> Self;

    /// Whether a lower precision is asked for, and no target has instructions for it.
    fn ignores_precision(&self) -> bool;

    /// Makes kernels for any GPU, and leaves them for [`gpu::compile`](super::gpu::compile) to return.
    #[must_use]
    fn gpu(self, gpu: impl Into<Option<Gpu>>) -> Self;

    /// Why the module will be portable although the host was asked for, if it will.
    fn fallback_reason(&self) -> Option<String>;

    /// The targets, with the portable one in place of a host that no code can be made for.
    fn usable_targets(&self) -> BTreeSet<Target>;
}

impl OptionsExt for Options {
    fn may_print(&self) -> bool {
        let prints = |script: &str| {
            ["transform.print", "emit_remark_at"].iter().any(|op| script.contains(op))
        };
        self.transform.as_ref().is_some_and(|(_, script)| prints(script))
    }

    fn tap(mut self, node: &str) -> Self {
        self.taps.push(node.to_owned());
        self
    }

    fn trap_nan(self, trap_nan: bool) -> Self {
        Self { trap_nan, ..self }
    }

    fn tune_for(self, tune_for: Option<Target>) -> Self {
        Self { tune_for, ..self }
    }

    fn assume_dots(self, assume_dots: Option<bool>) -> Self {
        Self { assume_dots, ..self }
    }

    fn ignores_precision(&self) -> bool {
        let mut backends = self.usable_targets().into_iter().map(|it| Backend::new(it, self));
        match self.precision {
            Precision::F32 => false,
            Precision::Bf16 => !backends.any(|backend| backend.rounds_to_bf16),
            Precision::Tf32 => !backends.any(|it| it.shape.gpu.is_some_and(|gpu| gpu.tf32)),
        }
    }

    fn gpu(self, gpu: impl Into<Option<Gpu>>) -> Self {
        Self { gpu: gpu.into(), ..self }
    }

    fn fallback_reason(&self) -> Option<String> {
        (self.targets.is_empty() || self.targets.contains(&Target::Host)).then(obstacle_on_host)?
    }

    fn usable_targets(&self) -> BTreeSet<Target> {
        let host = if self.fallback_reason().is_some() { Target::Portable } else { Target::Host };
        let given = self.targets.iter().map(|&it| match it {
            Target::Host => host,
            Target::CudaSm80 if self.targets.contains(&Target::Cuda) => Target::Cuda,
            _ => it,
        });
        given.chain(self.targets.is_empty().then_some(host)).collect()
    }
}
