//! NVIDIA's library, the GPU's primary context, and streams on it.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use eyrie_hal::{Error, Result};

/// CUDA 12.3, which brought the edges that let a graph's kernels overlap.
const OLDEST_VERSION: i32 = 12_030;

/// The first visible GPU. Its context is the one that PyTorch and JAX use too, and is kept for as
/// long as the process lives.
pub struct Context {
    handle: Handle<sys::CUctx_st>,
    pub name: String,
    /// As in `sm_90`.
    pub capability: u32,
    pub memory_bytes: usize,
    /// The most that a block can have.
    pub shared_bytes: u32,
}

/// A pointer that only NVIDIA's library follows.
pub struct Handle<T>(pub *mut T);

// SAFETY: the library takes its handles from any thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: it locks them too, but for graphs, which are used only through `&mut`.
unsafe impl<T> Sync for Handle<T> {}

/// The outcome of a call, as an error that says what was being done.
pub fn check(status: CUresult, doing: &str) -> Result<()> {
    status.result().map_err(|error| {
        let cause = error.error_string().map_or("an unknown error".into(), CStr::to_string_lossy);
        Error::DeviceLost(format!("CUDA failed to {doing}: {cause}"))
    })
}

/// The outcome of asking for so many `bytes`.
pub fn check_allocation(status: CUresult, bytes: usize) -> Result<()> {
    match status {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory(bytes)),
        _ => check(status, "allocate memory"),
    }
}

impl Context {
    /// The context, or why there is none.
    pub fn get() -> Result<&'static Self> {
        static CONTEXT: OnceLock<Result<Context>> = OnceLock::new();
        CONTEXT.get_or_init(Self::open).as_ref().map_err(|error| match error {
            Error::DeviceLost(reason) => Error::Unsupported(reason.clone()),
            error => error.clone(),
        })
    }

    fn open() -> Result<Self> {
        // SAFETY: loading the library runs only NVIDIA's own initialisers.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::Unsupported("NVIDIA's driver (libcuda) is not installed".into()));
        }
        let (mut version, mut device, mut handle, mut memory_bytes) = (0, 0, null_mut(), 0);
        let mut name = [0u8; 256];
        // SAFETY: each call writes to a local of the type that it declares.
        unsafe {
            check(sys::cuDriverGetVersion(&mut version), "tell its version")?;
            if version < OLDEST_VERSION {
                let (major, minor) = (version / 1000, version % 1000 / 10);
                let reason = format!("NVIDIA's driver is for CUDA {major}.{minor}, before 12.3");
                return Err(Error::Unsupported(reason));
            }
            check(sys::cuInit(0), "start")?;
            check(sys::cuDeviceGet(&mut device, 0), "find a GPU")?;
            check(sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device), "name the GPU")?;
            check(sys::cuDeviceTotalMem_v2(&mut memory_bytes, device), "measure the GPU")?;
            check(sys::cuDevicePrimaryCtxRetain(&mut handle, device), "make a context")?;
        }
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: as above.
            let status = unsafe { sys::cuDeviceGetAttribute(&mut value, which, device) };
            check(status, "describe the GPU").map(|()| value.unsigned_abs())
        };
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
        let capability = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if capability < 80 {
            return Err(Error::Unsupported(format!("the {name} is sm_{capability}, before sm_80")));
        }
        let shared_bytes =
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let (handle, name) = (Handle(handle), name.into_owned());
        Ok(Self { handle, name, capability, memory_bytes, shared_bytes })
    }

    /// Runs `calls` with this context current, and then gives the thread its own back.
    pub fn enter<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the context is never released.
        check(unsafe { sys::cuCtxPushCurrent_v2(self.handle.0) }, "enter its context")?;
        let outcome = calls();
        // SAFETY: it was just pushed.
        unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
        outcome
    }

    /// Whether a kernel can start before the one that it depends on has ended.
    pub fn overlaps_kernels(&self) -> bool {
        self.capability >= 90
    }
}

/// A queue that the GPU works through in order.
pub struct Stream {
    pub context: &'static Context,
    pub handle: Handle<sys::CUstream_st>,
}

impl Stream {
    pub fn new(context: &'static Context) -> Result<Self> {
        let (mut handle, flags) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: it writes a handle.
        let create = || check(unsafe { sys::cuStreamCreate(&mut handle, flags) }, "make a stream");
        context.enter(create)?;
        Ok(Self { context, handle: Handle(handle) })
    }

    /// Waits for the work that is queued now, and not for what other threads add meanwhile.
    pub fn wait(&self) -> Result<()> {
        let (mut event, flags) = (null_mut(), sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32);
        // SAFETY: the event lives from its creation to its destruction here.
        self.context.enter(|| unsafe {
            check(sys::cuEventCreate(&mut event, flags), "make an event")?;
            let outcome = check(sys::cuEventRecord(event, self.handle.0), "record an event")
                .and_then(|()| check(sys::cuEventSynchronize(event), "finish its work"));
            sys::cuEventDestroy_v2(event);
            outcome
        })
    }

    /// Gives something back to the library, once no queued work can use it. Nobody is left to hear
    /// of a failure, which would mean that the context has gone and taken the thing along.
    pub fn release(&self, free: impl FnOnce() -> CUresult) {
        let _ = self.wait();
        let _ = self.context.enter(|| Ok(free()));
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        self.release(|| unsafe { sys::cuStreamDestroy_v2(self.handle.0) });
    }
}
