//! Keeps kernels in IEEE 754's default mode, whatever the program has set.
//!
//! The mode is a thread's own, and libraries change it: PyTorch's `set_flush_denormal`, or one that
//! was linked with `-ffast-math`. A result would then depend on which thread got which workgroup.
#![allow(unsafe_code)]

/// While it lives, this thread rounds to nearest, keeps subnormals and does not trap.
pub struct DefaultFloats {
    /// The thread's own mode, if that is another.
    saved: Option<usize>,
}

impl DefaultFloats {
    #[inline]
    pub fn enter() -> Self {
        let saved = Some(register::read()).filter(|&mode| mode != register::DEFAULT);
        if saved.is_some() {
            register::write(register::DEFAULT);
        }
        Self { saved }
    }
}

impl Drop for DefaultFloats {
    #[inline]
    fn drop(&mut self) {
        self.saved.into_iter().for_each(register::write);
    }
}

/// MXCSR, without its six flags.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub const DEFAULT: usize = 0x1F80;

    pub fn read() -> usize {
        let mut mode = 0u32;
        // SAFETY: it stores four bytes there.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack)) };
        mode as usize & !0x3F
    }

    pub fn write(mode: usize) {
        // SAFETY: the mode is the one that Rust assumes, or the one that this thread came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &(mode as u32), options(nostack)) };
    }
}

/// Arm's FPCR, or RISC-V's rounding mode. Elsewhere the mode is left as it is.
#[cfg(not(target_arch = "x86_64"))]
#[allow(unused, reason = "not every architecture has anything to do")]
mod register {
    pub const DEFAULT: usize = 0;

    pub fn read() -> usize {
        let mut mode = DEFAULT;
        // SAFETY: it only reads the register.
        unsafe {
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("mrs {}, fpcr", out(reg) mode, options(nostack));
            #[cfg(target_arch = "riscv64")]
            std::arch::asm!("frrm {}", out(reg) mode, options(nostack));
        }
        mode
    }

    pub fn write(mode: usize) {
        // SAFETY: the mode is the one that Rust assumes, or the one that this thread came with.
        unsafe {
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("msr fpcr, {}", in(reg) mode, options(nostack));
            #[cfg(target_arch = "riscv64")]
            std::arch::asm!("fsrm {}", in(reg) mode, options(nostack));
        }
    }
}
