//! Lets a session on a CPU device run a module's GPU kernels.

use eyrie_hal::Executable;
use eyrie_hal_cpu::{CheckedKernels, Workgroup, checked_executable};
use eyrie_kernel::{InvalidKernel, Kernel};

use crate::Dispatch;

struct Simulated {
    kernels: Vec<(String, Kernel)>,
    grid: [usize; 3],
}

/// Verifies the kernels, and makes them the entry points of a device with this largest `grid`.
pub fn load(kernels: &[(&str, &Kernel)], grid: [usize; 3]) -> Result<Executable, InvalidKernel> {
    kernels.iter().try_for_each(|(_, kernel)| kernel.verify())?;
    let kernels = kernels.iter().map(|&(name, kernel)| (name.to_owned(), kernel.clone())).collect();
    Ok(checked_executable(Simulated { kernels, grid }))
}

impl CheckedKernels for Simulated {
    fn entries(&self) -> Vec<String> {
        self.kernels.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The first workgroup runs them all, since races between them count too.
    fn run(&self, entry: usize, workgroup: &Workgroup, scratch: &mut [u8]) -> Result<(), String> {
        if workgroup.id != [0; 3] {
            return Ok(());
        }
        let (kernel, workgroups) = (&self.kernels[entry].1, workgroup.count);
        if workgroups.iter().zip(self.grid).any(|(&count, most)| count as usize > most) {
            return Err(format!("a grid of {workgroups:?} exceeds {:?}", self.grid));
        }
        let read = |index| {
            let binding = workgroup.binding(index)?;
            let mut bytes = vec![0; binding.size()];
            binding.read(0, &mut bytes).map(|()| bytes)
        };
        let mut bindings = (0..kernel.bindings.len()).map(read).collect::<Result<Vec<_>, _>>()?;
        let (constants, scratch_bytes) = (workgroup.constants(), scratch.len());
        let dispatch = Dispatch { workgroups, constants, bindings: &mut bindings, scratch_bytes };
        crate::run(kernel, dispatch).map_err(|fault| fault.to_string())?;
        let mut written = bindings.iter().enumerate().filter(|&(n, _)| kernel.bindings[n].writable);
        written.try_for_each(|(index, bytes)| workgroup.binding(index)?.write(0, bytes))
    }
}
