//! What each target means: the shape of its kernels, and what compiles them.

use std::num::NonZero;

use eyrie_codegen::{Executable, Gpu};
use eyrie_flow::Device;
use eyrie_graph::ScalarOp;
use eyrie_hal_cuda::CudaExecutable;
use eyrie_llvm::Machine;
use eyrie_runtime::internal::Code;

use crate::{Error, Options, Precision, Result, Target};

/// A target, or one variant of it, as the phases need to know it.
pub(crate) struct Backend {
    target: Target,
    /// The CPU that LLVM compiles for, unless there is no machine code.
    machine: Option<Machine>,
    pub(crate) shape: eyrie_codegen::Target,
    /// What sums products of bytes four to a lane, if anything does.
    pub(crate) quads: Option<ScalarOp>,
    pub(crate) rounds_to_bf16: bool,
    /// Whether the kernels are left for a test to simulate.
    pub(crate) is_unlinked: bool,
}

impl Backend {
    /// The variant that runs on the most devices.
    pub(crate) fn new(target: Target, options: &Options) -> Self {
        Self::variants(target, options).remove(0)
    }

    /// That one, and then those that differ from it only in their dot products.
    pub(crate) fn variants(target: Target, options: &Options) -> Vec<Self> {
        match &machines(target)[..] {
            [] => vec![Self::for_machine(target, None, options)],
            all => all.iter().map(|it| Self::for_machine(target, Some(it), options)).collect(),
        }
    }

    fn for_machine(target: Target, own: Option<&Machine>, options: &Options) -> Self {
        let mut shape = match options.gpu.or_else(|| gpu(target, options.precision)) {
            Some(gpu) => eyrie_codegen::Target::of_gpu(gpu),
            None => options.tune_for.map_or(shape_of(own), |it| shape_of(machines(it).first())),
        };
        if let Some(own) = own.filter(|&own| shape == shape_of(Some(own))) {
            shape.dots = own.dots();
        }
        let has = |dot| {
            let is_native = !shape.microkernels && shape.gpu.is_none();
            options.assume_dots.unwrap_or(shape.dots.contains(&dot)) && is_native
        };
        let is_signed = shape.dots.contains(&ScalarOp::DotSignedQuads);
        let quads = if is_signed { ScalarOp::DotSignedQuads } else { ScalarOp::DotQuads };
        Self {
            target,
            machine: own.cloned(),
            quads: has(quads).then_some(quads),
            rounds_to_bf16: has(ScalarOp::DotBf16) && options.precision == Precision::Bf16,
            is_unlinked: options.gpu.is_some(),
            shape,
        }
    }

    /// The target's name, and for a variant the feature that sets it apart.
    pub(crate) fn name(&self) -> String {
        let is_variant = |machine: &&Machine| machines(self.target).first() != Some(machine);
        match self.machine.as_ref().filter(is_variant).and_then(|it| it.features.last()) {
            Some(feature) => format!("{}+{feature}", self.target),
            None => self.target.to_string(),
        }
    }

    /// Of two that a device can run, the one of the greater rank is the faster.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        let cpu = self.machine.as_ref().map(|it| (it.vector_bits(), it.features.len()));
        (cuda_capability(self.target), self.shape.gpu.is_some(), cpu)
    }

    /// What the fusion policy has to know.
    pub(crate) fn device(&self) -> Device {
        self.shape.gpu.map_or(Device::Cpu, |gpu| Device::Gpu { bindings: gpu.bindings })
    }

    /// The back end for what is run while compiling.
    pub(crate) fn on_host(&self) -> Self {
        let needs_no_llvm = self.target == Target::Portable || obstacle_on_host().is_some();
        let target = if needs_no_llvm { Target::Portable } else { Target::Host };
        Self::new(target, &Options::default())
    }

    pub(crate) fn compile(&self, executable: &Executable) -> Result<Code> {
        let (kernels, threads) =
            (executable.kernels(), std::thread::available_parallelism().map_or(1, NonZero::get));
        let code =
            |format: &str, bytes| Code { format: format.into(), features: Vec::new(), bytes };
        let from_llvm = |error| match error {
            eyrie_llvm::Error::Internal { .. } => Error::bug(error),
            _ => Error::invalid(error),
        };
        if let Some(machine) = &self.machine {
            Ok(Code::from(&eyrie_llvm::compile(&kernels, machine, threads).map_err(from_llvm)?))
        } else if let Some(capability) = cuda_capability(self.target) {
            let ptx = eyrie_llvm::ptx(&kernels, capability, threads).map_err(from_llvm)?;
            Ok(code(CudaExecutable::FORMAT, ptx.to_bytes()))
        } else if self.target == Target::Vulkan {
            Ok(code(
                eyrie_spirv::FORMAT,
                eyrie_spirv::compile(&kernels).map_err(Error::bug)?.to_bytes(),
            ))
        } else {
            Ok(code(eyrie_portable::FORMAT, eyrie_portable::compile(&kernels).map_err(Error::bug)?))
        }
    }
}

/// What the target's kernels may rely on, if it is a GPU.
fn gpu(target: Target, precision: Precision) -> Option<Gpu> {
    match cuda_capability(target) {
        Some(_) => Some(Gpu { tf32: precision == Precision::Tf32, ..Gpu::CUDA }),
        None => (target == Target::Vulkan).then_some(Gpu::VULKAN),
    }
}

fn cuda_capability(target: Target) -> Option<u32> {
    match target {
        Target::Cuda | Target::CudaSm80 => Some(80),
        Target::CudaSm86 => Some(86),
        Target::CudaSm89 => Some(89),
        Target::CudaSm90 => Some(90),
        _ => None,
    }
}

/// What keeps machine code from being made for this CPU, if anything does.
pub(crate) fn obstacle_on_host() -> Option<String> {
    Machine::host().check().err().map(|error| error.to_string())
}

/// The CPUs that LLVM compiles a target for, from the plainest on.
fn machines(target: Target) -> Vec<Machine> {
    match target {
        Target::Host => vec![Machine::host()],
        Target::X86_64V3 => vec![Machine::x86_64_v3()],
        Target::X86_64V4 => vec![Machine::x86_64_v4()],
        Target::Aarch64 => Machine::aarch64().into(),
        Target::Riscv64 => vec![Machine::riscv64()],
        _ => Vec::new(),
    }
}

/// The tiles for a CPU, or without one for the interpreter.
fn shape_of(machine: Option<&Machine>) -> eyrie_codegen::Target {
    use eyrie_codegen::Target as Shape;
    let Some(machine) = machine else { return Shape::PORTABLE };
    match machine.architecture() {
        "aarch64" if machine.has("i8mm") => Shape::NEON_I8MM,
        "aarch64" if machine.has("dotprod") => Shape::NEON_DOTPROD,
        "aarch64" => Shape::NEON,
        "riscv64" => Shape::RVV,
        _ if machine.vector_bits() == 512 => Shape::AVX512,
        _ => Shape::AVX2,
    }
}

#[cfg(test)]
mod tests;
