//! Native executables: the format that the compiler writes, and mapping it for execution.
#![allow(unsafe_code)]

use eyrie_hal::{Error, Executable, Result};
use serde::{Deserialize, Serialize};

use crate::features::{HOST_ARCHITECTURE, host_features};
use crate::kernels::{CpuCode, Kernels};
use crate::pages::Pages;

/// A native kernel, called once for each workgroup.
///
/// Each binding is its buffer's base plus its offset. `workgroup` is the id along x, y and z, then
/// the counts. `scratch` is the worker's own, 64-byte aligned and uninitialised.
#[cfg(not(all(windows, target_arch = "x86_64")))]
pub type KernelFn = unsafe extern "C" fn(
    bindings: *const *mut u8,
    constants: *const i64,
    workgroup: *const [u32; 6],
    scratch: *mut u8,
);

/// A module is the same on every system, so its kernels do not follow Windows' own convention.
#[cfg(all(windows, target_arch = "x86_64"))]
pub type KernelFn = unsafe extern "sysv64" fn(*const *mut u8, *const i64, *const [u32; 6], *mut u8);

/// Machine code for one kind of CPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NativeExecutable {
    /// As an LLVM triple starts: `x86_64`, `aarch64`, `riscv64`.
    pub architecture: String,
    /// The CPU features that the code needs, as LLVM spells them, without a `+`.
    pub features: Vec<String>,
    /// Position-independent code and read-only data, with no relocation left. It is mapped at the
    /// start of a page.
    pub image: Vec<u8>,
    /// The kernels, each a [`KernelFn`].
    pub entries: Vec<Entry>,
}

/// A kernel in a [`NativeExecutable`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Its name, for errors and profiles.
    pub name: String,
    /// Where its first instruction is in the image.
    pub offset: usize,
}

impl NativeExecutable {
    /// The name under which a device loads [`NativeExecutable::to_bytes`]. The number changes
    /// with that encoding, or with [`KernelFn`].
    pub const FORMAT: &str = "native-1";

    /// The serialised form.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("strings and vectors always serialise")
    }

    /// Reads the serialised form.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes)
            .map_err(|error| Error::Invalid(format!("the native executable is damaged: {error}")))
    }

    /// Whether this CPU can run the code; if not, the error names all that it lacks.
    pub fn check_host(&self) -> Result<()> {
        if self.architecture != HOST_ARCHITECTURE {
            return Err(Error::Unsupported(format!(
                "the code is for {}, and this CPU is {HOST_ARCHITECTURE}",
                self.architecture
            )));
        }
        let needed = self.features.iter().map(String::as_str);
        let missing: Vec<_> = needed.filter(|name| !host_features().contains(name)).collect();
        if !missing.is_empty() {
            let names = missing.join(", ");
            return Err(Error::Unsupported(format!(
                "the code needs features that this CPU lacks: {names}"
            )));
        }
        Ok(())
    }

    /// Maps the code, for any CPU device to run. It is trusted, as a shared library is.
    pub fn load(&self) -> Result<Executable> {
        self.check_host()?;
        let size = self.image.len();
        if let Some(Entry { name, offset }) = self.entries.iter().find(|entry| entry.offset >= size)
        {
            return Err(Error::Invalid(format!(
                "entry point `{name}` is at offset {offset}, outside an image of {size} bytes"
            )));
        }
        let pages = Pages::of(&self.image)?;
        let function = |entry: &Entry| {
            // SAFETY: the format promises a kernel there, and the pages live as long as the pointer.
            unsafe { std::mem::transmute::<*const u8, KernelFn>(pages.start().add(entry.offset)) }
        };
        let functions = self.entries.iter().map(function).collect();
        let names = self.entries.iter().map(|entry| entry.name.clone()).collect();
        let kernels = Kernels::Native { functions, _pages: Some(pages) };
        Ok(Executable::new(CpuCode { names, kernels }))
    }
}
