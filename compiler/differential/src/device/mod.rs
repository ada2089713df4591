//! The targets that a program is compiled for, and the ways in which each is run.

pub mod guarded;
pub mod simulated;
mod validators;

use std::fmt;

use clap::ValueEnum;
use eyrie_compiler::internal::OptionsExt;
use eyrie_compiler::internal::gpu::Gpu;
use eyrie_compiler::{Model, Options, Target};
use eyrie_hal_cpu::{NativeExecutable, host_features};
use eyrie_runtime::internal::{SessionBuilderExt, TargetExt};
use eyrie_runtime::{Module, Session, SessionBuilder};

use self::guarded::Side;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Device {
    /// This CPU.
    Host,
    /// x86-64-v3; on a CPU that cannot run that, its tiles in the host's instructions.
    Avx2,
    /// x86-64-v4, likewise.
    Avx512,
    Portable,
    /// CUDA's kernels, in the simulator.
    SimulatedCuda,
    /// Vulkan's kernels, in the simulator, with a tiny grid.
    SimulatedVulkan,
    /// Needs qemu-user.
    Aarch64,
    /// Needs qemu-user.
    Riscv64,
    /// Needs the feature `vulkan`, a Vulkan device and `spirv-val`.
    Vulkan,
    /// CUDA's kernels are only assembled, by the ptxas in `EYRIE_PTXAS`.
    Ptxas,
    /// Needs the feature `cuda` and an NVIDIA GPU.
    Cuda,
}

/// Sessions that run the same code, each with how it does.
type Build = Vec<(String, Session)>;

impl Device {
    /// Those that need only Rust.
    pub const BUILT_IN: &[Self] = &[
        Self::Host,
        Self::Avx2,
        Self::Avx512,
        Self::Portable,
        Self::SimulatedCuda,
        Self::SimulatedVulkan,
    ];

    /// A script is tried out on the portable target, so these state their tiles as well.
    pub(crate) fn options(self) -> Options {
        let tuned = |target, tiles| Options::default().target(target).tune_for(Some(tiles));
        let native = |target, feature| {
            let has_llvm = Options::default().fallback_reason().is_none();
            tuned(
                if has_llvm && host_features().contains(feature) { target } else { Target::Host },
                target,
            )
        };
        match self {
            Self::Host => tuned(Target::Host, Target::Host),
            Self::Avx2 => native(Target::X86_64V3, &"avx2"),
            Self::Avx512 => native(Target::X86_64V4, &"avx512vl"),
            Self::Portable => tuned(Target::Portable, Target::Portable),
            Self::Aarch64 => tuned(Target::Aarch64, Target::Aarch64),
            Self::Riscv64 => tuned(Target::Riscv64, Target::Riscv64),
            Self::SimulatedCuda | Self::Ptxas | Self::Cuda => simulated::options(Gpu::CUDA),
            Self::SimulatedVulkan => simulated::options(simulated::GPUS[1].1),
            Self::Vulkan => simulated::options(Gpu::VULKAN),
        }
    }

    /// Compiles `model`, with [`options`](Self::options) that may have been added to.
    pub(crate) fn builds(self, model: &Model, options: &Options) -> Result<Vec<Build>, String> {
        let linked = |target| options.clone().gpu(None).target(target);
        let simulate =
            |gpu| Ok(vec![("simulated".into(), simulated::session(model, options, gpu)?)]);
        let build = match self {
            Self::Host | Self::Avx2 | Self::Avx512 | Self::Portable => {
                on_this_cpu(&compile(model, options)?)
            }
            Self::Aarch64 | Self::Riscv64 => {
                return emulated(&compile(model, &options.clone().tune_for(None))?);
            }
            Self::SimulatedCuda => simulate(&simulated::GPUS[0].1),
            Self::SimulatedVulkan => simulate(&simulated::GPUS[1].1),
            Self::Vulkan => {
                validators::spirv_val(model, options)?;
                on_gpu(&compile(model, &linked(Target::Vulkan))?, eyrie_runtime::Device::Vulkan)
            }
            Self::Ptxas => {
                validators::ptxas(&compile(model, &linked(Target::Cuda))?).map(|()| Vec::new())
            }
            Self::Cuda => {
                on_gpu(&compile(model, &linked(Target::Cuda))?, eyrie_runtime::Device::Cuda)
            }
        };
        Ok(vec![build?])
    }
}

fn compile(model: &Model, options: &Options) -> Result<Module, String> {
    let module = model.compile(options).and_then(|compiled| compiled.to_module());
    module.map_err(|error| error.to_string())
}

fn start(
    name: &str,
    builder: SessionBuilder,
    module: &Module,
) -> Result<(String, Session), String> {
    let session = builder.poison().build(module).map_err(|error| format!("{name}, {error}"))?;
    Ok((name.to_owned(), session))
}

/// Machine code runs against guard pages first. The interpreter checks every access itself.
fn on_this_cpu(module: &Module) -> Result<Build, String> {
    let (target, mut build) = (&module.targets()[0], Vec::new());
    let alone = || Session::builder().threads(1);
    if target.name() == Target::Portable.name() {
        build.push(start("on 1 thread", alone(), module)?);
    } else {
        let code = NativeExecutable::from_bytes(target.code()).map_err(|it| it.to_string())?;
        for (name, side) in [("guarded above", Side::Above), ("guarded below", Side::Below)] {
            build.push(start(name, alone().kernels(guarded::load(&code, side)?), module)?);
        }
    }
    build.push(start("on 3 threads", Session::builder().threads(3), module)?);
    Ok(build)
}

/// Every variant of the module on the least CPU that can run it, and RISC-V with longer vectors too.
fn emulated(module: &Module) -> Result<Vec<Build>, String> {
    let variant = |(position, target): (usize, &eyrie_runtime::Target)| {
        let code = NativeExecutable::from_bytes(target.code()).map_err(|it| it.to_string())?;
        let widths: &[usize] = if code.architecture == "riscv64" { &[128, 512] } else { &[128] };
        let session = |&bits: &usize| {
            let kernels = eyrie_emulator::load(&code, bits)?;
            let builder = Session::builder().threads(1).kernels_of(position, kernels);
            start(&format!("as {} with {bits} bits", target.name()), builder, module)
        };
        widths.iter().map(session).collect()
    };
    module.targets().iter().enumerate().map(variant).collect()
}

/// The second time, CUDA replays its launches as a graph.
fn on_gpu(module: &Module, device: eyrie_runtime::Device) -> Result<Build, String> {
    let (name, session) = start("the first time", Session::builder().device(device), module)?;
    Ok(vec![(name, session.clone()), ("the second time".to_owned(), session)])
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no device is hidden").get_name())
    }
}
