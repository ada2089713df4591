//! Finds out by experiment what Vulkan has no query for.

use eyrie_hal::{Arguments, Result};

use super::gpu::Gpu;
use super::job::{Dispatch, Job, Window};
use super::kernels::Pipeline;
use super::{download, run};

const FMA: &str = "
    @group(0) @binding(0) var<storage, read_write> result: f32;
    @group(0) @binding(1) var<uniform> x: vec4<f32>;

    @compute @workgroup_size(1)
    fn main() {
        result = fma(x[0], x[1], x[2]);
    }";

/// Whether the device's `fma` rounds once. (1 + ε)(1 − ε) − 1 is −ε² if so, and 0 if not.
pub fn fuses(gpu: &Gpu) -> Result<bool> {
    let experiment = || {
        let (result, mut bytes) = (gpu.storage(4)?, [0; 4]);
        let operands = [1.0 + f32::EPSILON, 1.0 - f32::EPSILON, -1.0, 0.0];
        let job = Job::Dispatch(Dispatch {
            pipeline: Pipeline::from_wgsl(gpu, FMA, 1)?,
            windows: vec![Some(Window::whole(&result))],
            has_alarm: false,
            constants: operands.map(f32::to_le_bytes).concat(),
            workgroups: [1; 3],
            step: None,
        });
        run::start(gpu, &[job], &Arguments::default(), &|_, _, _| {})?;
        download::one(gpu, &result, &mut bytes)?;
        Ok(f32::from_le_bytes(bytes) == -f32::EPSILON * f32::EPSILON)
    };
    gpu.fuses.get_or_init(experiment).clone()
}
