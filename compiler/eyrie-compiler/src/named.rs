//! The choices that go by a name on the command line: targets, forms of weights, precisions, phases.

use std::fmt;
use std::str::FromStr;

use crate::error::contain;
use crate::{Error, Result};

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
