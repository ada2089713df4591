//! Sessions whose kernels are a GPU's, and run in the simulator.

use eyrie_compiler::internal::OptionsExt;
use eyrie_compiler::internal::gpu::{self, Gpu};
use eyrie_compiler::{Model, Options, Target};
use eyrie_runtime::Session;
use eyrie_runtime::internal::SessionBuilderExt;

/// The second has so small a grid that tests of a few thousand elements exceed it.
pub const GPUS: [(&str, Gpu); 2] =
    [("CUDA", Gpu::CUDA), ("Vulkan", Gpu { grid: [5, 3, 2], resident: 4, ..Gpu::VULKAN })];

/// Interpreting the work on constants is quicker than compiling for it.
pub fn options(gpu: Gpu) -> Options {
    Options::default().target(Target::Portable).gpu(gpu)
}

pub fn session(model: &Model, options: &Options, gpu: &Gpu) -> Result<Session, String> {
    let (compiled, executable) = gpu::compile(model, options).map_err(|error| error.to_string())?;
    let kernels = eyrie_simulator::load(&executable.kernels(), gpu.grid);
    let kernels = kernels.map_err(|error| format!("{error}\n{executable}"))?;
    let module = compiled.to_module().map_err(|error| error.to_string())?;
    let session = Session::builder().threads(1).poison().kernels(kernels).build(&module);
    session.map_err(|error| error.to_string())
}
