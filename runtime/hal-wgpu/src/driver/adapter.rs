//! Chooses among the machine's Vulkan adapters.
#![allow(unsafe_code)]

use ash::vk;
use eyrie_hal::{Error, Result};
use wgpu::hal::{self, vulkan};
use wgpu::{DeviceType, InstanceFlags};

use super::gpu::at_once;

/// Part of the name of the adapter to use.
const CHOICE: &str = "EYRIE_VULKAN_ADAPTER";

/// What wgpu does not say of an adapter.
pub struct Properties {
    /// The size of its largest heap.
    pub memory_bytes: u64,
    /// Whether its `f64` can be told to keep NaN, infinities and signed zeros.
    pub has_strict_f64: bool,
}

/// The fastest kind of adapter that can run eyrie's kernels.
pub fn choose(validates: bool) -> Result<(wgpu::Adapter, Properties)> {
    let mut adapters = adapters(validates)?;
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    let wanted = std::env::var(CHOICE).unwrap_or_default();
    let mut refusals = Vec::new();
    for adapter in adapters {
        let name = adapter.get_info().name;
        let properties = match name.to_lowercase().contains(&wanted.to_lowercase()) {
            true => properties(&adapter),
            false => Err(format!("does not match {CHOICE}={wanted}")),
        };
        match properties {
            Ok(properties) => return Ok((adapter, properties)),
            Err(reason) => refusals.push(format!("{name} {reason}")),
        }
    }
    Err(Error::Unsupported(match refusals.is_empty() {
        true => "no Vulkan driver has an adapter".to_owned(),
        false => format!("no Vulkan adapter will do: {}", refusals.join("; ")),
    }))
}

/// wgpu would ask for every window system, and Mesa then looks for a display and complains.
fn adapters(validates: bool) -> Result<Vec<wgpu::Adapter>> {
    let flags = if validates { InstanceFlags::VALIDATION } else { InstanceFlags::empty() };
    let descriptor = hal::InstanceDescriptor {
        name: "eyrie",
        flags,
        memory_budget_thresholds: Default::default(),
        backend_options: Default::default(),
        telemetry: None,
        display: None,
    };
    let headless = |arguments: vulkan::CreateInstanceCallbackArgs| {
        arguments.extensions.retain(|name| {
            !name.to_bytes().ends_with(b"_surface") || *name == ash::khr::surface::NAME
        });
        arguments.extensions.extend(validates.then_some(ash::ext::debug_utils::NAME));
    };
    // SAFETY: no surface is ever made, and wgpu does without these where the loader lacks them.
    let raw =
        unsafe { vulkan::Instance::init_with_callback(&descriptor, Some(Box::new(headless))) };
    let raw = raw.map_err(|error| {
        Error::Unsupported(format!("the Vulkan loader or a driver is missing: {error}"))
    })?;
    // SAFETY: it has just been made, and nothing else owns it.
    let instance = unsafe { wgpu::Instance::from_hal::<hal::api::Vulkan>(raw) };
    Ok(at_once(instance.enumerate_adapters(wgpu::Backends::VULKAN)))
}

fn properties(adapter: &wgpu::Adapter) -> Result<Properties, String> {
    // SAFETY: the adapter is only asked questions, and is not destroyed.
    let adapter = unsafe { adapter.as_hal::<hal::api::Vulkan>() }.ok_or("is not Vulkan's")?;
    let (instance, device) = (adapter.shared_instance(), adapter.raw_physical_device());
    let version = adapter.physical_device_capabilities().properties().api_version;
    if version.min(instance.instance_api_version()) < vk::API_VERSION_1_2 {
        return Err("does not have Vulkan 1.2".to_owned());
    }
    let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut floats);
    // SAFETY: the device is this instance's, and both have Vulkan 1.2, which has these queries.
    let memory = unsafe {
        instance.raw_instance().get_physical_device_properties2(device, &mut all);
        instance.raw_instance().get_physical_device_memory_properties(device)
    };
    if floats.shader_signed_zero_inf_nan_preserve_float32 == vk::FALSE {
        return Err("cannot promise to keep NaN and infinities".to_owned());
    }
    Ok(Properties {
        memory_bytes: memory.memory_heaps_as_slice().iter().map(|it| it.size).max().unwrap_or(0),
        has_strict_f64: floats.shader_signed_zero_inf_nan_preserve_float64 == vk::TRUE,
    })
}
