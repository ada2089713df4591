//! A loaded program. A kernel's pipeline is made when it is first dispatched.
#![allow(unsafe_code)]

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use eyrie_hal::{Error, LoadedCode, Result};
use wgpu::{BufferBindingType, Features};

use super::gpu::Gpu;
use super::probe;
use crate::{Code, ENTRY_POINT, Entry, Program};

pub struct Kernels {
    pub gpu: Arc<Gpu>,
    pub entries: Vec<Entry>,
    names: Vec<String>,
    pipelines: Vec<OnceLock<Result<Pipeline>>>,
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
    pub fn load(gpu: &Arc<Gpu>, Program { mut entries }: Program) -> Result<Self> {
        for entry in &mut entries {
            if let Some(unfused) = entry.unfused.take()
                && !probe::fuses(gpu)?
            {
                entry.code = unfused;
            }
            admit(gpu, entry).map_err(|lack| {
                Error::Unsupported(format!("kernel `{}` needs {lack}", entry.name))
            })?;
        }
        let names = entries.iter().map(|entry| entry.name.clone()).collect();
        let pipelines = entries.iter().map(|_| OnceLock::new()).collect();
        Ok(Self { gpu: gpu.clone(), entries, names, pipelines })
    }

    pub fn pipeline(&self, entry: usize) -> Result<Pipeline> {
        self.pipelines[entry].get_or_init(|| self.compile(&self.entries[entry])).clone()
    }

    fn compile(&self, entry: &Entry) -> Result<Pipeline> {
        let name = ENTRY_POINT.into();
        let workgroup_size = (entry.invocations, 1, 1);
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            label: Some(&entry.name),
            entry_points: vec![wgpu::PassthroughShaderEntryPoint { name, workgroup_size }].into(),
            spirv: Some(entry.code.words[..].into()),
            ..Default::default()
        };
        // SAFETY: SPIR-V is trusted as machine code is, which `Device::load` says.
        let module = || unsafe { self.gpu.device.create_shader_module_passthrough(descriptor) };
        Pipeline::new(&self.gpu, module, entry.storage_buffers(), !entry.constants.is_empty())
    }
}

/// Makes the pipelines that these kernels still lack, on every core: a driver's compiler is slow.
pub fn prepare<'a>(wanted: impl Iterator<Item = (&'a Kernels, usize)>) {
    let mut missing = Vec::from_iter(wanted.filter(|(it, n)| it.pipelines[*n].get().is_none()));
    missing.sort_by_key(|&(_, entry)| entry);
    missing.dedup_by_key(|&mut (_, entry)| entry);
    if missing.len() < 2 {
        return;
    }
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(&(kernels, entry)) = missing.get(next.fetch_add(1, Relaxed)) {
            // A failure is kept, for the dispatch to find.
            let _ = kernels.pipeline(entry);
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
    std::thread::scope(|scope| {
        for _ in 1..threads.min(missing.len()) {
            // Without the thread, the others do its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}

impl Pipeline {
    /// For a module with so many storage buffers, and then perhaps a uniform one.
    ///
    /// wgpu refuses a buffer that a dispatch binds both read-only and writable, and an arena is
    /// both. So it is told that all are writable, whatever the module itself declares.
    pub fn new(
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

    /// For one of the driver's own kernels.
    pub fn from_wgsl(gpu: &Gpu, text: &str, storage_buffers: u32) -> Result<Self> {
        let source = wgpu::ShaderSource::Wgsl(text.into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
        Self::new(gpu, || gpu.device.create_shader_module(descriptor), storage_buffers, true)
    }
}

/// Says what `entry` needs that the device has not got, if anything.
fn admit(gpu: &Gpu, entry: &Entry) -> Result<(), String> {
    let Gpu { info: wgpu::AdapterInfo { name, subgroup_min_size, .. }, limits, features, .. } = gpu;
    let Code { needs_i64, needs_f64, .. } = entry.code;
    for (is_needed, feature, what) in [
        (needs_i64, Features::SHADER_INT64, "64-bit integers"),
        (needs_f64, Features::SHADER_F64, "f64"),
        (entry.subgroup > 1, Features::SUBGROUP, "subgroup shuffles"),
    ] {
        if is_needed && !features.contains(feature) {
            return Err(format!("{what}, which {name} does not have"));
        }
    }
    let invocations =
        limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
    let shared_bytes = limits.max_compute_workgroup_storage_size;
    for (needed, most, what) in [
        (entry.storage_buffers(), limits.max_storage_buffers_per_shader_stage, "buffers"),
        (entry.invocations, invocations, "invocations in a workgroup"),
        (entry.subgroup, (*subgroup_min_size).max(1), "invocations in every subgroup"),
        (entry.shared_bytes, shared_bytes, "bytes of shared memory"),
    ] {
        if needed > most {
            return Err(format!("{needed} {what}, and {name} has {most}"));
        }
    }
    Ok(())
}
