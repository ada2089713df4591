//! The first round of seeds, which has graphs of every family, on each kind of device.

use eyrie_differential::{Device, Program, check, report};
use eyrie_graph::Function;
use eyrie_graph::interpret::run;

/// Checks every `step`th program of the round, from the `first`.
fn check_round(first: u64, step: usize, devices: &[Device]) {
    let faults = (first..Program::round()).step_by(step).filter_map(|seed| {
        // With `--nocapture`, this tells which program a crash is in.
        println!("seed {seed}");
        let program = Program::of(seed);
        let fault = check(&program, devices).err()?;
        Some(format!("at seed {seed}: {}", report(&program, fault)))
    });
    let faults = Vec::from_iter(faults.take(3));
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn on_cpus() {
    check_round(0, 1, &[Device::Avx2, Device::Avx512, Device::Portable]);
}

#[test]
fn on_simulated_gpus() {
    check_round(0, 1, &[Device::SimulatedCuda, Device::SimulatedVulkan]);
}

#[test]
#[ignore = "needs libLLVM and qemu-user"]
fn on_arm() {
    check_round(0, 2, &[Device::Aarch64]);
}

#[test]
#[ignore = "needs libLLVM and qemu-user"]
fn on_riscv() {
    check_round(1, 2, &[Device::Riscv64]);
}

#[test]
#[ignore = "needs the feature `vulkan`, a Vulkan device and spirv-val"]
fn on_vulkan() {
    check_round(0, 4, &[Device::Vulkan]);
}

#[test]
#[ignore = "needs the feature `cuda` and an NVIDIA GPU"]
fn on_cuda() {
    check_round(0, 1, &[Device::Cuda]);
}

#[test]
fn a_graph_read_back_from_text_computes_the_same() {
    for seed in (0..Program::round()).step_by(3) {
        let Program { function, calls, .. } = Program::of(seed);
        let read: Function = format!("{function:#}").parse().unwrap();
        let [before, after] =
            [&function, &read].map(|it| run(it, &calls[0]).map_err(|it| it.message));
        assert!(before == after, "at seed {seed}:\n{function}\n{read}");
    }
}
