//! Has the GPU makers' own tools look at kernels.

use std::io::Write;
use std::process::{Command, Stdio};

use eyrie_compiler::internal::gpu;
use eyrie_compiler::{Model, Options};
use eyrie_hal_cuda::CudaExecutable;
use eyrie_runtime::Module;
use eyrie_runtime::internal::TargetExt;

/// Validates every form of every kernel. `options` are for the simulator.
pub fn spirv_val(model: &Model, options: &Options) -> Result<(), String> {
    let executable = gpu::compile(model, options).map_err(|error| error.to_string())?.1;
    let program = eyrie_spirv::compile(&executable.kernels()).map_err(|error| error.to_string())?;
    program.entries.iter().flat_map(|entry| &entry.forms).try_for_each(|form| {
        let bytes = Vec::from_iter(form.words.iter().flat_map(|word| word.to_le_bytes()));
        accepts(Command::new("spirv-val").args(["--target-env", "vulkan1.2", "-"]), &bytes)
    })
}

/// Assembles the kernels of a module for CUDA.
pub fn ptxas(module: &Module) -> Result<(), String> {
    let program = std::env::var_os("EYRIE_PTXAS").ok_or("EYRIE_PTXAS must name a ptxas")?;
    let code = CudaExecutable::from_bytes(module.targets()[0].code());
    code.map_err(|error| error.to_string())?.kernels.iter().try_for_each(|kernel| {
        let arguments = ["--gpu-name", "sm_80", "--output-file", "/dev/null", "-"];
        accepts(Command::new(&program).args(arguments), kernel.ptx.as_bytes())
    })
}

fn accepts(command: &mut Command, input: &[u8]) -> Result<(), String> {
    let name = command.get_program().display().to_string();
    let mut run = || {
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        child.stdin.take().expect("it is piped").write_all(input)?;
        child.wait_with_output()
    };
    let output = run().map_err(|error: std::io::Error| format!("cannot run {name}: {error}"))?;
    match output.status.success() {
        true => Ok(()),
        false => {
            Err(format!("{name} refuses a kernel: {}", String::from_utf8_lossy(&output.stderr)))
        }
    }
}
