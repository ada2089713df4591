//! The devices that a session can run on.

use std::fmt;
use std::str::FromStr;

use eyrie_hal_cpu::CpuDevice;

use crate::error::{ensure, error};
use crate::{Error, Module, Result};

/// Where a session runs its kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The CPU, with a pool of threads that share each kernel.
    #[default]
    LocalTask,
    /// The CPU, on the calling thread alone.
    LocalSync,
    /// The first NVIDIA GPU that `CUDA_VISIBLE_DEVICES` leaves. It needs the feature `cuda`.
    Cuda,
    /// The fastest kind of adapter that Vulkan has. It needs the feature `vulkan`.
    Vulkan,
}

impl Device {
    /// Every device, whether or not it can be used here.
    pub const ALL: &[Self] = &[Self::LocalTask, Self::LocalSync, Self::Cuda, Self::Vulkan];

    fn name(self) -> &'static str {
        match self {
            Self::LocalTask => "local-task",
            Self::LocalSync => "local-sync",
            Self::Cuda => "cuda",
            Self::Vulkan => "vulkan",
        }
    }

    /// Starts the device, and describes its hardware. The error says why it cannot be used.
    pub fn probe(self) -> Result<String> {
        Ok(self.open(None)?.description())
    }

    /// The devices that `module` has code for, in the order in which they are tried unasked.
    pub(crate) fn defaults(module: &Module) -> Vec<Self> {
        let has =
            |device: &Self| module.targets().iter().any(|it| Self::serving(&it.format) == *device);
        Self::ALL.iter().copied().filter(has).collect()
    }

    /// The device for executables of a `format`.
    fn serving(format: &str) -> Self {
        match format.split('-').next() {
            Some("cuda") => Self::Cuda,
            Some("spirv") => Self::Vulkan,
            _ => Self::LocalTask,
        }
    }

    pub(crate) fn open(self, threads: Option<usize>) -> Result<Box<dyn eyrie_hal::Device>> {
        ensure!(threads != Some(0), InvalidArgument, "a session needs at least 1 thread, not 0");
        let opened = match self {
            Self::LocalSync => boxed(Ok(CpuDevice::local_sync())),
            Self::LocalTask => boxed(CpuDevice::local_task(threads)),
            #[cfg(feature = "cuda")]
            Self::Cuda => boxed(eyrie_hal_cuda::CudaDevice::new()),
            #[cfg(feature = "vulkan")]
            Self::Vulkan => boxed(eyrie_hal_wgpu::VulkanDevice::new()),
            #[allow(unreachable_patterns, reason = "a build may have every driver")]
            _ => Err(eyrie_hal::Error::Unsupported(format!(
                "eyrie-runtime was built without the feature `{self}`"
            ))),
        };
        opened.map_err(|error| match error {
            eyrie_hal::Error::Invalid(reason) => error!(InvalidArgument, "{reason}"),
            eyrie_hal::Error::Unsupported(reason) => {
                error!(Unsupported, "the device {self} cannot be used: {reason}")
            }
            error => Error::from_hal(error),
        })
    }
}

fn boxed(
    device: eyrie_hal::Result<impl eyrie_hal::Device + 'static>,
) -> eyrie_hal::Result<Box<dyn eyrie_hal::Device>> {
    Ok(Box::new(device?))
}

/// The name that `--device` gives it: `local-task`, `local-sync`, `cuda`, `vulkan`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|device| device.name() == name).ok_or_else(|| {
            let names = Vec::from_iter(Self::ALL.iter().map(|device| device.name())).join(", ");
            error!(InvalidArgument, "there is no device {name:?}; the devices are {names}")
        })
    }
}
