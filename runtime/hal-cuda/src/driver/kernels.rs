//! Loading PTX, which NVIDIA's driver compiles for the GPU and keeps in a cache of its own.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::num::NonZero;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;
use std::thread;

use cudarc::driver::sys::{self, CUfunction_attribute, CUjit_option};
use eyrie_hal::{Error, LoadedCode, Result};

use super::context::{Handle, Stream, check};
use crate::{CudaExecutable, PtxKernel};

/// A kernel on the GPU.
pub struct Kernel {
    /// All but its text.
    pub interface: PtxKernel,
    pub function: Handle<sys::CUfunc_st>,
    /// Whether it waits for the kernel before it by itself, and so may start early.
    pub may_overlap: bool,
    module: Handle<sys::CUmod_st>,
    stream: Arc<Stream>,
}

pub struct CudaCode {
    names: Vec<String>,
    pub kernels: Vec<Arc<Kernel>>,
}

impl LoadedCode for CudaCode {
    fn entries(&self) -> &[String] {
        &self.names
    }
}

impl CudaCode {
    /// Loads the kernels on all cores: each takes some tens of milliseconds the first time.
    pub fn load(stream: &Arc<Stream>, executable: &CudaExecutable) -> Result<Self> {
        let (needed, gpu) = (executable.capability, stream.context);
        if needed > gpu.capability {
            let (name, own) = (&gpu.name, gpu.capability);
            return Err(Error::Unsupported(format!(
                "it needs sm_{needed}, and the {name} is sm_{own}"
            )));
        }
        let all = &executable.kernels;
        let share = all.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get));
        let load = |part: &[PtxKernel]| -> Vec<_> {
            part.iter().map(|kernel| Kernel::load(stream, kernel).map(Arc::new)).collect()
        };
        let kernels = thread::scope(|scope| {
            let spawn =
                |part| (part, thread::Builder::new().spawn_scoped(scope, move || load(part)));
            let workers: Vec<_> = all.chunks(share.max(1)).map(spawn).collect();
            let loaded = workers.into_iter().flat_map(|(part, worker)| match worker {
                Ok(worker) => {
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }
                Err(_) => load(part),
            });
            loaded.collect::<Result<_>>()
        })?;
        Ok(Self { names: all.iter().map(|kernel| kernel.name.clone()).collect(), kernels })
    }
}

impl Kernel {
    pub fn load(stream: &Arc<Stream>, source: &PtxKernel) -> Result<Self> {
        let (gpu, PtxKernel { name, shared_bytes, .. }) = (stream.context, source);
        if *shared_bytes > gpu.shared_bytes {
            return Err(Error::Unsupported(format!(
                "kernel `{name}` needs {shared_bytes} bytes of shared memory, and the {} allows {}",
                gpu.name, gpu.shared_bytes
            )));
        }
        let overlapping = source.overlapping().filter(|_| gpu.overlaps_kernels());
        let may_overlap = overlapping.is_some();
        let text = CString::new(overlapping.unwrap_or_else(|| source.ptx.clone()))
            .map_err(|_| Error::Invalid(format!("kernel `{name}` is not text")))?;
        gpu.enter(|| {
            let mut kernel = Self {
                module: compile(name, &text)?,
                interface: PtxKernel { ptx: String::new(), ..source.clone() },
                function: Handle(null_mut()),
                may_overlap,
                stream: stream.clone(),
            };
            let most = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the module is loaded, and the function is written before it is used.
            unsafe {
                let status = sys::cuModuleGetFunction(
                    &mut kernel.function.0,
                    kernel.module.0,
                    c"kernel".as_ptr(),
                );
                check(status, "find an entry point")?;
                let status = sys::cuFuncSetAttribute(kernel.function.0, most, *shared_bytes as i32);
                check(status, "set shared memory aside")?;
            }
            Ok(kernel)
        })
    }
}

fn compile(name: &str, text: &CStr) -> Result<Handle<sys::CUmod_st>> {
    let (mut module, mut log) = (null_mut(), [0u8; 1024]);
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [*mut c_void; 2] =
        [log.as_mut_ptr().cast(), without_provenance_mut(log.len() - 1)];
    // SAFETY: the text ends in a zero, and the options describe `log`.
    let status = unsafe {
        sys::cuModuleLoadDataEx(
            &mut module,
            text.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    if status == sys::CUresult::CUDA_ERROR_INVALID_PTX {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        return Err(Error::Invalid(format!("CUDA rejects kernel `{name}`: {log}")));
    }
    check(status, "load a kernel").map(|()| Handle(module))
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: every launch and graph that names the function holds the kernel.
        self.stream.release(|| unsafe { sys::cuModuleUnload(self.module.0) });
    }
}
