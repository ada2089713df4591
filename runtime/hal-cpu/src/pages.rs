//! Pages of machine code, as each system gives them. No thread can both write and execute them.
#![allow(unsafe_code)]

use std::io;

use eyrie_hal::{Error, Result};

/// A copy of an image, at the start of a page.
pub struct Pages(system::Mapping);

impl Pages {
    pub fn of(image: &[u8]) -> Result<Self> {
        system::map(image).map(Self).map_err(|error| match error.kind() {
            io::ErrorKind::OutOfMemory => Error::OutOfMemory(image.len()),
            _ => Error::Unsupported(format!("this process may not map native code: {error}")),
        })
    }

    pub fn start(&self) -> *const u8 {
        self.0.as_ptr()
    }
}

/// Written, and then made executable: by `mprotect`, or by `VirtualProtect`.
#[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
mod system {
    pub use memmap2::Mmap as Mapping;

    pub fn map(image: &[u8]) -> std::io::Result<Mapping> {
        let mut pages = memmap2::MmapMut::map_anon(image.len().max(1))?;
        pages[..image.len()].copy_from_slice(image);
        let pages = pages.make_exec()?;
        super::flush_instruction_cache(&pages);
        Ok(pages)
    }
}

/// A hardened process may execute only pages that were mapped for it, which each thread can either
/// write or execute.
#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
mod system {
    use libc::{MAP_ANON, MAP_JIT, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};

    pub struct Mapping {
        address: usize,
        len: usize,
    }

    pub fn map(image: &[u8]) -> std::io::Result<Mapping> {
        let (access, kind) = (PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON | MAP_JIT);
        let len = image.len().max(1);
        // SAFETY: the mapping is new, and is written only within its length, while this thread may.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), len, access, kind, -1, 0);
            if start == libc::MAP_FAILED {
                return Err(std::io::Error::last_os_error());
            }
            libc::pthread_jit_write_protect_np(0);
            start.cast::<u8>().copy_from_nonoverlapping(image.as_ptr(), image.len());
            libc::pthread_jit_write_protect_np(1);
            super::flush_instruction_cache(std::slice::from_raw_parts(start.cast(), len));
            Ok(Mapping { address: start.expose_provenance(), len })
        }
    }

    impl Mapping {
        pub fn as_ptr(&self) -> *const u8 {
            std::ptr::with_exposed_provenance(self.address)
        }
    }

    impl Drop for Mapping {
        fn drop(&mut self) {
            // SAFETY: the mapping is this value's own.
            unsafe { libc::munmap(self.as_ptr().cast_mut().cast(), self.len) };
        }
    }
}

/// Makes every core fetch what was just written. x86 does so unasked.
#[allow(unused_variables, reason = "not every system has anything to do")]
fn flush_instruction_cache(code: &[u8]) {
    let range = code.as_ptr_range();
    #[cfg(windows)]
    {
        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn FlushInstructionCache(process: isize, start: *const u8, len: usize) -> i32;
        }
        const THIS_PROCESS: isize = -1;
        // SAFETY: the range is mapped.
        unsafe { FlushInstructionCache(THIS_PROCESS, range.start, code.len()) };
    }
    #[cfg(all(target_vendor = "apple", target_arch = "aarch64"))]
    {
        unsafe extern "C" {
            fn sys_icache_invalidate(start: *const u8, len: usize);
        }
        // SAFETY: the range is mapped.
        unsafe { sys_icache_invalidate(range.start, code.len()) };
    }
    #[cfg(all(unix, not(target_vendor = "apple"), target_arch = "aarch64"))]
    {
        unsafe extern "C" {
            fn __clear_cache(start: *const u8, end: *const u8);
        }
        // SAFETY: the range is mapped.
        unsafe { __clear_cache(range.start, range.end) };
    }
    // There, libgcc's `__clear_cache` may do nothing, and only the kernel can reach other cores.
    #[cfg(all(target_os = "linux", target_arch = "riscv64"))]
    {
        const FLUSH_ICACHE: libc::c_long = 259;
        const ALL_THREADS: usize = 0;
        // SAFETY: the range is mapped.
        unsafe { libc::syscall(FLUSH_ICACHE, range.start, range.end, ALL_THREADS) };
    }
}
