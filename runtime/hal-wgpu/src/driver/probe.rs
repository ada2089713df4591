//! Finds out by experiment what Vulkan neither promises nor has a query for.

use std::collections::HashMap;
use std::sync::Mutex;

use eyrie_hal::Result;
use wgpu::naga::back::spv;
use wgpu::naga::front::wgsl;
use wgpu::naga::valid::{ValidationFlags, Validator};

use super::gpu::{Gpu, lock};
use super::job::{Dispatch, Job, Window};
use super::kernels::Pipeline;
use super::{download, run};
use crate::Code;

/// The outcome of each experiment that has been made, by its text.
#[derive(Default)]
pub struct Findings(Mutex<HashMap<String, bool>>);

/// Whether the device's `fma` rounds once. (1 + ε)(1 − ε) − 1 is −ε² if so, and 0 if not.
pub fn fuses(gpu: &Gpu) -> Result<bool> {
    holds(gpu, 1, "fma(given[0], given[1], given[2]) == given[3]")
}

/// Whether each run of `subgroup` invocations lies in order in a subgroup, in a workgroup of so many.
pub fn shuffles_in_order(gpu: &Gpu, invocations: u32, subgroup: u32) -> Result<bool> {
    let meets = |bit: u32| format!("(subgroupShuffleXor(id, {0}u) == (id ^ {0}u))", 1 << bit);
    holds(gpu, invocations, &Vec::from_iter((0..subgroup.ilog2()).map(meets)).join(" & "))
}

/// Whether a `claim` in WGSL is true for every invocation of a workgroup.
fn holds(gpu: &Gpu, invocations: u32, claim: &str) -> Result<bool> {
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> truths: array<u32>;
        @group(0) @binding(1) var<uniform> given: vec4<f32>;

        @compute @workgroup_size({invocations})
        fn main(@builtin(local_invocation_index) id: u32) {{
            truths[id] = u32({claim});
        }}"
    );
    if let Some(&known) = lock(&gpu.findings.0).get(&text) {
        return Ok(known);
    }
    const EPSILON: f32 = f32::EPSILON;
    let given = [1.0 + EPSILON, 1.0 - EPSILON, -1.0, -EPSILON * EPSILON];
    let mut truths = vec![0; 4 * invocations as usize];
    let buffer = gpu.storage(truths.len())?;
    let job = Job::Dispatch(Dispatch {
        pipeline: Pipeline::from_spirv(gpu, "probe", &code(&text), invocations, 1, true)?,
        windows: vec![Some(Window::whole(&buffer))],
        has_alarm: false,
        constants: given.map(f32::to_le_bytes).concat(),
        workgroups: [1; 3],
        step: None,
    });
    run::start_own(gpu, &[job])?;
    download::one(gpu, &buffer, &mut truths)?;
    let holds = truths.iter().step_by(4).all(|&truth| truth == 1);
    lock(&gpu.findings.0).insert(text, holds);
    Ok(holds)
}

/// It is amended as kernels are, since a driver may fuse only what it is free to regroup.
fn code(text: &str) -> Code {
    let module = wgsl::parse_str(text).expect("the experiment is WGSL");
    let mut validator = Validator::new(ValidationFlags::all(), spv::supported_capabilities());
    let info = validator.validate(&module).expect("the experiment is valid");
    let options = spv::Options { lang_version: (1, 4), ..Default::default() };
    Code::from_naga(&spv::write_vec(&module, &info, &options, None).expect("it is valid"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs Vulkan"]
    fn an_experiment_fails_if_any_invocation_does() {
        let gpu = Gpu::shared().unwrap();
        assert_eq!(shuffles_in_order(&gpu, 64, 4), Ok(true));
        assert_eq!(holds(&gpu, 64, "id != 37"), Ok(false));
        assert_eq!(holds(&gpu, 64, "subgroupShuffleXor(id, 1u) == (id ^ 2u)"), Ok(false));
    }
}
