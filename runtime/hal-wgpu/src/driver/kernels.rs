//! A loaded program. A kernel's pipeline is made when it is first dispatched.
#![allow(unsafe_code)]

use std::sync::{Arc, OnceLock};

use eyrie_hal::{Error, LoadedCode, Result};
use wgpu::{BufferBindingType, Features};

use super::gpu::Gpu;
use super::probe;
use crate::{Code, ENTRY_POINT, Entry, Program, need};

pub struct Kernels {
    pub gpu: Arc<Gpu>,
    pub kernels: Vec<Kernel>,
    names: Vec<String>,
}

pub struct Kernel {
    /// All but its forms.
    pub entry: Entry,
    /// The form that suits the device.
    code: Code,
    pipeline: OnceLock<Result<Pipeline>>,
}

#[derive(Clone)]
pub struct Pipeline {
    pub compute: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
}

impl LoadedCode for Kernels {
    fn entries(&self) -> &[String] {
        &self.names
    }
}

impl Kernels {
    /// Refuses a program if the device lacks anything that any kernel needs.
    pub fn load(gpu: &Arc<Gpu>, Program { entries }: Program) -> Result<Self> {
        let names = entries.iter().map(|entry| entry.name.clone()).collect();
        let kernels = entries.into_iter().map(|entry| Kernel::choose(gpu, entry));
        Ok(Self { gpu: gpu.clone(), kernels: kernels.collect::<Result<_>>()?, names })
    }
}

impl Kernel {
    /// Takes the first form that the device can run, or says what it lacks for the last.
    fn choose(gpu: &Gpu, mut entry: Entry) -> Result<Self> {
        let mut reason = "code, and has none".to_owned();
        for code in std::mem::take(&mut entry.forms) {
            match lack(gpu, &entry, &code)? {
                Some(lack) => reason = lack,
                None => return Ok(Self { entry, code, pipeline: OnceLock::new() }),
            }
        }
        Err(Error::Unsupported(format!("kernel `{}` needs {reason}", entry.name)))
    }

    pub fn has_pipeline(&self) -> bool {
        self.pipeline.get().is_some()
    }

    /// A failure to make it is kept too.
    pub fn pipeline(&self, gpu: &Gpu) -> Result<Pipeline> {
        let Self { entry, code, pipeline } = self;
        let (buffers, has_constants) = (entry.storage_buffers(), !entry.constants.is_empty());
        let make = || {
            Pipeline::from_spirv(gpu, &entry.name, code, entry.invocations, buffers, has_constants)
        };
        pipeline.get_or_init(make).clone()
    }
}

impl Pipeline {
    /// For a module with so many storage buffers, and then perhaps a uniform one.
    ///
    /// wgpu refuses a buffer that a dispatch binds both read-only and writable, and an arena is
    /// both. So it is told that all are writable, whatever the module itself declares.
    fn new(
        gpu: &Gpu,
        module: impl FnOnce() -> wgpu::ShaderModule,
        storage_buffers: u32,
        has_constants: bool,
    ) -> Result<Self> {
        let types = (0..storage_buffers).map(|_| BufferBindingType::Storage { read_only: false });
        let types = types.chain(has_constants.then_some(BufferBindingType::Uniform));
        let entries = Vec::from_iter(types.zip(0..).map(|(ty, binding)| {
            let ty =
                wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            let visibility = wgpu::ShaderStages::COMPUTE;
            wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
        }));
        let device = &gpu.device;
        gpu.attempt(|| {
            let descriptor = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
            let layout = device.create_bind_group_layout(&descriptor);
            let whole_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&layout)],
                ..Default::default()
            });
            let compute = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&whole_layout),
                module: &module(),
                entry_point: Some(ENTRY_POINT),
                compilation_options: Default::default(),
                cache: None,
            });
            Self { compute, layout }
        })
    }

    pub fn from_spirv(
        gpu: &Gpu,
        label: &str,
        code: &Code,
        invocations: u32,
        storage_buffers: u32,
        has_constants: bool,
    ) -> Result<Self> {
        let (name, workgroup_size) = (ENTRY_POINT.into(), (invocations, 1, 1));
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            label: Some(label),
            entry_points: vec![wgpu::PassthroughShaderEntryPoint { name, workgroup_size }].into(),
            spirv: Some(code.words[..].into()),
            ..Default::default()
        };
        // SAFETY: SPIR-V is trusted as machine code is, which `Device::load` says.
        let module = || unsafe { gpu.device.create_shader_module_passthrough(descriptor) };
        Self::new(gpu, module, storage_buffers, has_constants)
    }

    /// For one of the driver's own kernels.
    pub fn from_wgsl(gpu: &Gpu, text: &str, storage_buffers: u32) -> Result<Self> {
        let source = wgpu::ShaderSource::Wgsl(text.into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
        Self::new(gpu, || gpu.device.create_shader_module(descriptor), storage_buffers, true)
    }
}

/// What a form of `entry` needs that the device has not got, if anything.
fn lack(gpu: &Gpu, entry: &Entry, code: &Code) -> Result<Option<String>> {
    let Gpu { info: wgpu::AdapterInfo { name, subgroup_min_size, .. }, limits, features, .. } = gpu;
    let absent = |what: &str| Ok(Some(format!("{what}, which {name} does not have")));
    for what in &code.needs {
        let is_met = match what.as_str() {
            need::I64 => features.contains(Features::SHADER_INT64),
            need::F64 => features.contains(Features::SHADER_F64),
            need::FUSED_FMA => probe::fuses(gpu)?,
            _ => return Ok(Some(format!("{what:?}, which takes a later version of eyrie"))),
        };
        if !is_met {
            return absent(what);
        }
    }
    let shuffles = code.subgroup > 1;
    if shuffles && !features.contains(Features::SUBGROUP) {
        return absent("subgroup shuffles");
    }
    let invocations =
        limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
    let shared_bytes = limits.max_compute_workgroup_storage_size;
    for (needed, most, what) in [
        (entry.storage_buffers(), limits.max_storage_buffers_per_shader_stage, "buffers"),
        (entry.invocations, invocations, "invocations in a workgroup"),
        (code.subgroup, (*subgroup_min_size).max(1), "invocations in every subgroup"),
        (code.shared_bytes, shared_bytes, "bytes of shared memory"),
    ] {
        if needed > most {
            return Ok(Some(format!("{needed} {what}, and {name} has {most}")));
        }
    }
    if shuffles && !probe::shuffles_in_order(gpu, entry.invocations.max(1), code.subgroup)? {
        return absent("subgroups that are filled in order");
    }
    Ok(None)
}
