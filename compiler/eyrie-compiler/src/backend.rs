//! What each target means: the shape of its kernels, and what compiles them.

use std::num::NonZero;

use eyrie_codegen::{Executable, Gpu};
use eyrie_flow::Device;
use eyrie_graph::ScalarOp;
use eyrie_hal_cuda::CudaExecutable;
use eyrie_llvm::Machine;
use eyrie_runtime::internal::Code;

use crate::{Error, Options, Precision, Result, Target};

/// A target, as the phases need to know it.
pub(crate) struct Backend {
    pub(crate) target: Target,
    pub(crate) shape: eyrie_codegen::Target,
    /// Whether products of bytes are summed four to a lane.
    pub(crate) has_quads: bool,
    pub(crate) rounds_to_bf16: bool,
    /// Whether the kernels are left for a test to simulate.
    pub(crate) is_unlinked: bool,
}

impl Backend {
    pub(crate) fn new(options: &Options) -> Self {
        let target = options.fallback_reason().map_or(options.target, |reason| {
            tracing::warn!("compiling for the portable target: {reason}");
            Target::Portable
        });
        Self::for_machine(target, machine(target).as_ref(), options)
    }

    fn for_machine(target: Target, own: Option<&Machine>, options: &Options) -> Self {
        let is_unlinked = options.gpu.is_some();
        if let Some(gpu) = options.gpu.or_else(|| gpu(target, options.precision)) {
            let shape = eyrie_codegen::Target::of_gpu(gpu);
            return Self { target, shape, has_quads: false, rounds_to_bf16: false, is_unlinked };
        }
        let bits = own.map(Machine::vector_bits);
        let tuned = options.tune_for.map_or(bits, |other| machine(other).map(|m| m.vector_bits()));
        let mut shape = match tuned {
            None => eyrie_codegen::Target::PORTABLE,
            Some(512) => eyrie_codegen::Target::AVX512,
            Some(_) => eyrie_codegen::Target::AVX2,
        };
        shape.dots = own.filter(|_| tuned == bits).map_or(&[], Machine::dots);
        let has =
            |dot| options.assume_dots.unwrap_or(shape.dots.contains(&dot)) && !shape.microkernels;
        let has_quads = has(ScalarOp::DotQuads);
        let rounds_to_bf16 = has(ScalarOp::DotBf16) && options.precision == Precision::Bf16;
        Self { target, shape, has_quads, rounds_to_bf16, is_unlinked }
    }

    /// What the fusion policy has to know.
    pub(crate) fn device(&self) -> Device {
        self.shape.gpu.map_or(Device::Cpu, |gpu| Device::Gpu { bindings: gpu.bindings })
    }

    /// The back end for what is run while compiling.
    pub(crate) fn on_host(&self) -> Self {
        let needs_no_llvm = self.target == Target::Portable || obstacle_on_host().is_some();
        let target = if needs_no_llvm { Target::Portable } else { Target::Host };
        Self::new(&Options::default().target(target))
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
        if let Some(machine) = machine(self.target) {
            Ok(Code::from(&eyrie_llvm::compile(&kernels, &machine, threads).map_err(from_llvm)?))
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
    let llvm = Machine::host().check().and_then(|()| eyrie_llvm::version());
    llvm.err().map(|error| error.to_string())
}

/// The CPU that LLVM compiles for, unless the target has no machine code.
fn machine(target: Target) -> Option<Machine> {
    match target {
        Target::Host => Some(Machine::host()),
        Target::X86_64V3 => Some(Machine::x86_64_v3()),
        Target::X86_64V4 => Some(Machine::x86_64_v4()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use eyrie_graph::{Function, Module};

    use super::*;
    use crate::pipeline::optimize;

    /// The instructions of the loop that holds the most of `instruction`, in the code for `graph`.
    fn hottest_loop(graph: &str, machine: &Machine, instruction: &str) -> Vec<String> {
        let options = Options::default().precision(Precision::Bf16);
        let backend = Backend::for_machine(Target::Host, Some(machine), &options);
        let mut module = Module::from(graph.parse::<Function>().unwrap());
        optimize(&mut module, &options, &backend).unwrap();
        let mut executable = Executable::default();
        eyrie_flow::form_dispatches(&mut module.functions[0]);
        executable.add(&mut module.functions[0], &backend.shape);
        let text = eyrie_llvm::assembly(&executable.kernels(), machine).unwrap();
        let blocks = text.split("\n.LBB").map(|block| block.split("\n\tj").next().unwrap());
        let hottest = blocks.max_by_key(|block| block.matches(instruction).count()).unwrap();
        hottest.lines().skip(1).map(|line| line.trim().to_owned()).collect()
    }

    #[test]
    #[ignore = "needs libLLVM"]
    fn a_tile_of_dot_products_has_their_instruction_and_no_spill() {
        let bytes = "function main(x = %0: ui8[96, 512], z = %1: ui8[], y = %2: i8[512, 64]) {
            %3: i32[96, 512] = map { sub(cast<i32>(%0[@0, @1]), cast<i32>(%1[])) }
            %4: i32[512, 64] = map { cast<i32>(%2[@0, @1]) }
            %5: i32[96, 64] = reduce [512] { mul(%3[@0, @2], %4[@2, @1]) } by add
            return sums = %5
        }";
        let floats = "function main(x = %0: f32[96, 512], y = %1: f32[512, 64]) {
            %2: f32[96, 64] = reduce [512] { mul(%0[@0, @2], %1[@2, @1]) } by add
            return sums = %2
        }";
        for (mut machine, feature, graph, instruction, vectors) in [
            (Machine::x86_64_v3(), "avxvnni", bytes, "vpdpbusd", 2),
            (Machine::x86_64_v4(), "avx512vnni", bytes, "vpdpbusd", 4),
            (Machine::x86_64_v4(), "avx512bf16", floats, "vdpbf16ps", 4),
        ] {
            machine.features.push(feature.to_owned());
            let body = hottest_loop(graph, &machine, instruction);
            let count = |part: &str| body.iter().filter(|line| line.contains(part)).count();
            let listing = format!("{feature}:\n{}", body.join("\n"));
            // Each step of six rows has its products, the loads of the panel, and the broadcasts.
            let steps = (count(instruction) / (6 * vectors)).max(1);
            assert_eq!(count(instruction), steps * 6 * vectors, "{listing}");
            assert_eq!(count("mm"), steps * (6 * vectors + vectors + 6), "{listing}");
            assert_eq!(count("%rsp"), 0, "{listing}");
        }
    }
}
