//! Sessions whose kernels are another CPU's, and run under qemu.

use std::process::Command;

use eyrie_compiler::{Model, Options, Target};
use eyrie_hal_cpu::NativeExecutable;
use eyrie_runtime::Session;
use eyrie_runtime::internal::{SessionBuilderExt, TargetExt};

/// The target that the tests are to emulate, if any.
pub fn wanted() -> Option<Target> {
    let name = std::env::var("EYRIE_TEST_DEVICES").ok()?;
    [Target::Aarch64, Target::Riscv64].into_iter().find(|target| target.name() == name)
}

/// Checks every variant of the module, on the least CPU that can run it, and on RISC-V with longer
/// vectors too.
pub fn each_session(
    model: &Model,
    options: &Options,
    check: &dyn Fn(&Session) -> Result<(), String>,
) -> Result<(), String> {
    let module = model.compile(options).and_then(|compiled| compiled.to_module());
    let module = module.map_err(|error| error.to_string())?;
    for (position, target) in module.targets().iter().enumerate() {
        let code = NativeExecutable::from_bytes(target.code()).unwrap();
        let widths: &[usize] = if code.architecture == "riscv64" { &[128, 512] } else { &[128] };
        for &bits in widths {
            let kernels = eyrie_emulator::load(&code, bits)?;
            let session = Session::builder().threads(1).kernels_of(position, kernels);
            check(&session.build(&module).unwrap())
                .map_err(|fault| format!("on {} with {bits} bits, {fault}", target.name()))?;
        }
    }
    Ok(())
}

fn run_the_others_on(target: Target) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.env("EYRIE_TEST_DEVICES", target.name()).output().unwrap();
    let text = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&text));
}

#[test]
#[ignore = "needs libLLVM and qemu-user"]
fn the_properties_hold_on_arm() {
    run_the_others_on(Target::Aarch64);
}

#[test]
#[ignore = "needs libLLVM and qemu-user"]
fn the_properties_hold_on_riscv() {
    run_the_others_on(Target::Riscv64);
}
