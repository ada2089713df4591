//! The two kinds of CPU executable, and how a run of workgroups calls each.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::OnceLock;

use eyrie_hal::{Arguments, Error, Executable, Launch, LoadedCode, Region, Result};

use crate::checked::{CheckedKernels, Workgroup};
use crate::float_mode::DefaultFloats;
use crate::native::KernelFn;
use crate::pages::Pages;

pub struct CpuCode {
    pub names: Vec<String>,
    pub kernels: Kernels,
}

pub enum Kernels {
    /// Trusted machine code, and the pages that hold it unless it is linked into the program.
    Native { functions: Vec<KernelFn>, _pages: Option<Pages> },
    /// Code that reaches memory only through checks.
    Checked(Box<dyn CheckedKernels>),
}

impl LoadedCode for CpuCode {
    fn entries(&self) -> &[String] {
        &self.names
    }
}

/// An executable for the CPU drivers whose every access is checked.
pub fn checked_executable(kernels: impl CheckedKernels) -> Executable {
    Executable::new(CpuCode {
        names: kernels.entries(),
        kernels: Kernels::Checked(Box::new(kernels)),
    })
}

/// An executable for the CPU drivers, of native kernels that are linked into this program.
///
/// # Safety
/// In every dispatch made of it, a kernel must stay within its bindings, constants and scratch.
pub unsafe fn linked_executable(entries: &[(&str, KernelFn)]) -> Executable {
    let (names, functions) =
        entries.iter().map(|&(name, kernel)| (name.to_owned(), kernel)).unzip();
    Executable::new(CpuCode { names, kernels: Kernels::Native { functions, _pages: None } })
}

/// One dispatch, as its workers see it.
pub struct Call<'a> {
    pub code: &'a CpuCode,
    pub launch: &'a Launch,
    pub regions: &'a [Region],
    /// Where each of `regions` starts.
    pub addresses: &'a [*mut u8],
    pub constants: &'a [i64],
    pub arguments: &'a Arguments,
    /// The first error, which ends the dispatch.
    pub failure: OnceLock<Error>,
}

// SAFETY: the addresses are of buffers, which workgroups share by design.
unsafe impl Sync for Call<'_> {}

impl Call<'_> {
    /// Asks the interrupt, and says whether the dispatch goes on.
    pub fn proceed(&self) -> bool {
        if let Err(error) = self.arguments.proceed() {
            let _ = self.failure.set(error);
        }
        self.failure.get().is_none()
    }

    /// Runs the workgroups with these linear ids.
    ///
    /// # Safety
    /// Each address must be valid for its region's length and access. `scratch` must be initialised
    /// memory of the launch's scratch size, for this thread alone.
    pub unsafe fn run(&self, ids: Range<u64>, scratch: *mut u8) -> Result<()> {
        let _floats = DefaultFloats::enter();
        let entry = self.launch.entry as usize;
        let mut grid = Grid::at(ids.start, self.launch.workgroups);
        match &self.code.kernels {
            Kernels::Native { functions, .. } => {
                let kernel = functions[entry];
                for _ in ids {
                    // SAFETY: the arguments are as the ABI says, and native code is trusted.
                    unsafe {
                        kernel(self.addresses.as_ptr(), self.constants.as_ptr(), &grid.0, scratch)
                    };
                    grid.advance();
                }
            }
            Kernels::Checked(kernels) => {
                // SAFETY: the caller's promise.
                let scratch =
                    unsafe { std::slice::from_raw_parts_mut(scratch, self.launch.scratch) };
                for _ in ids {
                    // SAFETY: the caller's promise.
                    let workgroup = unsafe { Workgroup::new(grid.0, self) };
                    kernels.run(entry, &workgroup, scratch).map_err(|reason| Error::Kernel {
                        entry: self.code.names[entry].clone(),
                        reason,
                    })?;
                    grid.advance();
                }
            }
        }
        Ok(())
    }
}

/// A workgroup's id along x, y and z, then the counts.
struct Grid([u32; 6]);

impl Grid {
    /// The workgroup with this linear id; x varies fastest.
    fn at(id: u64, [nx, ny, nz]: [u32; 3]) -> Self {
        let (row, x) = (id / u64::from(nx), id % u64::from(nx));
        let (z, y) = (row / u64::from(ny), row % u64::from(ny));
        Self([x as u32, y as u32, z as u32, nx, ny, nz])
    }

    fn advance(&mut self) {
        for axis in 0..3 {
            self.0[axis] += 1;
            if self.0[axis] < self.0[axis + 3] {
                return;
            }
            self.0[axis] = 0;
        }
    }
}
