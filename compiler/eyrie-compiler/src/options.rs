//! What a caller can choose: the targets, fixed sizes, and the phase to stop after.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use crate::backend::{Backend, obstacle_on_host};
use crate::error::contain;
use crate::gpu::Gpu;
use crate::{Error, Result};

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

    /// Whether compiling may print, and so must not be skipped for a cached module.
    #[doc(hidden)]
    pub fn may_print(&self) -> bool {
        let prints = |script: &str| {
            ["transform.print", "emit_remark_at"].iter().any(|op| script.contains(op))
        };
        self.transform.as_ref().is_some_and(|(_, script)| prints(script))
    }

    /// Leaves the weights out of the module, as named parameters of the default scope: every
    /// constant with more than one element. [`Compiled::write_parameters`](crate::Compiled) writes
    /// them, and a session packs them when it starts.
    #[must_use]
    pub fn export_parameters(self, export_parameters: bool) -> Self {
        Self { export_parameters, ..self }
    }

    /// Makes what the node of this name computes a further result.
    #[doc(hidden)]
    #[must_use]
    pub fn tap(mut self, node: &str) -> Self {
        self.taps.push(node.to_owned());
        self
    }

    /// Makes a call fail at the first node that gives a NaN.
    #[doc(hidden)]
    #[must_use]
    pub fn trap_nan(self, trap_nan: bool) -> Self {
        Self { trap_nan, ..self }
    }

    /// Takes tile sizes from another target than the instructions, so that any machine can test
    /// every target's configuration.
    #[doc(hidden)]
    #[must_use]
    pub fn tune_for(self, tune_for: Option<Target>) -> Self {
        Self { tune_for, ..self }
    }

    /// Rewrites as if the CPU had every dot product or none, and spells out those that it lacks, so
    /// that any machine can test the rewrites for any other.
    #[doc(hidden)]
    #[must_use]
    pub fn assume_dots(self, assume_dots: Option<bool>) -> Self {
        Self { assume_dots, ..self }
    }

    /// Whether a lower precision is asked for, and no target has instructions for it.
    #[doc(hidden)]
    pub fn ignores_precision(&self) -> bool {
        let mut backends = self.usable_targets().into_iter().map(|it| Backend::new(it, self));
        match self.precision {
            Precision::F32 => false,
            Precision::Bf16 => !backends.any(|backend| backend.rounds_to_bf16),
            Precision::Tf32 => !backends.any(|it| it.shape.gpu.is_some_and(|gpu| gpu.tf32)),
        }
    }

    /// Makes kernels for any GPU, and leaves them for [`gpu::compile`](crate::gpu::compile) to return.
    #[doc(hidden)]
    #[must_use]
    pub fn gpu(self, gpu: impl Into<Option<Gpu>>) -> Self {
        Self { gpu: gpu.into(), ..self }
    }

    /// Why the module will be portable although the host was asked for, if it will.
    #[doc(hidden)]
    pub fn fallback_reason(&self) -> Option<String> {
        (self.targets.is_empty() || self.targets.contains(&Target::Host)).then(obstacle_on_host)?
    }

    /// The targets, with the portable one in place of a host that no code can be made for.
    #[doc(hidden)]
    pub fn usable_targets(&self) -> BTreeSet<Target> {
        let host = if self.fallback_reason().is_some() { Target::Portable } else { Target::Host };
        let given = self.targets.iter().map(|&it| match it {
            Target::Host => host,
            Target::CudaSm80 if self.targets.contains(&Target::Cuda) => Target::Cuda,
            _ => it,
        });
        given.chain(self.targets.is_empty().then_some(host)).collect()
    }
}

/// An enum whose values have the names that the command line uses.
macro_rules! named {
    (
        $(#[$about:meta])* $Type:ident, $noun:literal:
        $($(#[$doc:meta])* $Value:ident $name:literal,)*
    ) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $Type {
            $($(#[$doc])* $Value,)*
        }

        impl $Type {
            #[doc = concat!("Every ", $noun, ".")]
            pub const ALL: &[Self] = &[$(Self::$Value),*];

            /// Its name on the command line.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$Value => $name,)* }
            }
        }

        impl fmt::Display for $Type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $Type {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                Self::ALL.iter().copied().find(|value| value.name() == name).ok_or_else(|| {
                    let known = [$($name),*].join(", ");
                    Error::invalid(format!("{name:?} is not a {}; use one of {known}", $noun))
                })
            }
        }
    };
}

named! {
    /// What a module will run on.
    #[derive(Default)]
    Target, "target":
    /// This CPU, with every feature that it has. Where no machine code can be made for it, as
    /// without LLVM, the module is [portable](Self::Portable) instead.
    #[default]
    Host "host",
    /// Any x86-64 CPU with AVX2 and FMA.
    X86_64V3 "x86-64-v3",
    /// Any x86-64 CPU with AVX-512.
    X86_64V4 "x86-64-v4",
    /// Any 64-bit Arm CPU. A quantised model also gets code for those with `dotprod` and `i8mm`.
    Aarch64 "aarch64",
    /// Any 64-bit RISC-V CPU with version 1.0 of the vector extension.
    Riscv64 "riscv64",
    /// Any CPU. The module holds no machine code, and compiling it needs no LLVM.
    Portable "portable",
    /// A GPU with Vulkan 1.2. Compiling needs no LLVM.
    Vulkan "vulkan",
    /// Any NVIDIA GPU from `sm_80` (the A100) on.
    Cuda "cuda",
    /// The same as [`Cuda`](Self::Cuda).
    CudaSm80 "cuda:sm_80",
    /// An NVIDIA GPU from `sm_86` on.
    CudaSm86 "cuda:sm_86",
    /// An NVIDIA GPU from `sm_89` on.
    CudaSm89 "cuda:sm_89",
    /// An NVIDIA GPU from `sm_90` (the H100) on.
    CudaSm90 "cuda:sm_90",
}

named! {
    /// How large float weights are stored.
    #[derive(Default)]
    Weights, "form of weights":
    /// With the values that the model gives them.
    #[default]
    Exact "exact",
    /// In 8 bits, with a scale for each column.
    Int8 "int8",
    /// In 4 bits, with a scale for every 32 of a column. What spans a vocabulary takes 8.
    Int4 "int4",
}

named! {
    /// What `f32` matrix multiplications and convolutions multiply. Their sums are `f32` either way.
    #[derive(Default)]
    Precision, "precision":
    /// The factors as they are.
    #[default]
    F32 "f32",
    /// The factors rounded to `bf16`, on a [host](Target::Host) with AVX512-BF16.
    Bf16 "bf16",
    /// The factors rounded to 10 bits of mantissa, for the tensor cores of [CUDA](Target::Cuda).
    Tf32 "tf32",
}

named! {
    /// A step of compiling. They are ordered as they run.
    Phase, "phase":
    /// The model becomes a graph.
    Input "input",
    /// The graph is rewritten.
    GlobalOpt "global-opt",
    /// Operations are grouped into dispatches.
    Flow "flow",
    /// Each dispatch becomes a kernel.
    Executables "executables",
    /// Launches are ordered, and memory is planned.
    Stream "stream",
    /// The host program becomes bytecode.
    Vm "vm",
}

impl Phase {
    /// Runs `step` in this phase's span, and blames the phase for its errors and panics.
    pub(crate) fn run<T>(self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let _span = tracing::info_span!("phase", name = self.name()).entered();
        contain(step).map_err(|error| error.during(self))
    }
}
