//! Sessions on the real Vulkan driver, of kernels that `spirv-val` accepts.

use std::io::Write;
use std::process::{Command, Stdio};

use eyrie_compiler::internal::OptionsExt;
use eyrie_compiler::internal::gpu;
use eyrie_compiler::{Model, Options, Target};
use eyrie_runtime::{Device, Session};

/// `options` are for the simulator.
pub fn session(model: &Model, options: &Options) -> Result<Session, String> {
    let executable = gpu::compile(model, options).map_err(|error| error.to_string())?.1;
    let program = eyrie_spirv::compile(&executable.kernels()).map_err(|error| error.to_string())?;
    for entry in &program.entries {
        let validated = entry.forms.iter().try_for_each(|code| validate(&code.words));
        validated.map_err(|report| format!("spirv-val refuses {}: {report}", entry.name))?;
    }
    let linked = options.clone().gpu(None).target(Target::Vulkan);
    let module = model.compile(&linked).and_then(|compiled| compiled.to_module());
    let module = module.map_err(|error| error.to_string())?;
    Session::builder().device(Device::Vulkan).build(&module).map_err(|error| error.to_string())
}

fn validate(words: &[u32]) -> Result<(), String> {
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", "vulkan1.2", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("spirv-val is installed");
    let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    child.stdin.take().unwrap().write_all(&bytes).unwrap();
    let output = child.wait_with_output().unwrap();
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}
