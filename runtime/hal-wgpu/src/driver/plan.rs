//! Turns commands into jobs, and refuses those that the device cannot take before any of them runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use eyrie_hal::{
    Access, Allocator, Arguments, CommandBuffer, Error, Executor, Launch, Pinned, Region, Resolved,
    Result, Step, compile_in_parallel,
};

use super::gpu::Gpu;
use super::job::{Dispatch, Job, Window};
use super::kernels::{Kernel, Kernels};
use super::memory::{Memory, one_run};
use super::{run, transfer};
use crate::Entry;

pub struct VulkanExecutor {
    pub gpu: Arc<Gpu>,
    pub allocator: Allocator,
}

struct Plan<'a> {
    gpu: &'a Arc<Gpu>,
    allocator: &'a Allocator,
    commands: &'a CommandBuffer,
    resolved: &'a Resolved,
    jobs: Vec<Job>,
    scratch_bytes: usize,
    /// Working memory that the jobs share, by number and from the smallest up. Number 0 is the
    /// scratch, and the rest stand in for a dispatch's bindings.
    spares: BTreeMap<usize, Vec<Pinned>>,
}

impl Executor for VulkanExecutor {
    /// There is one queue, so the commands' memory can go back to its pool at once.
    fn start(&self, commands: &CommandBuffer, arguments: &Arguments) -> Result<()> {
        let (gpu, mut resolved) = (&self.gpu, Resolved::default());
        resolved.resolve(commands, arguments)?;
        let mut plan = Plan {
            gpu,
            allocator: arguments.allocator.as_ref().unwrap_or(&self.allocator),
            commands,
            resolved: &resolved,
            jobs: Vec::new(),
            scratch_bytes: resolved.largest_scratch(),
            spares: BTreeMap::new(),
        };
        plan.add_steps()?;

        let report = |step: usize, start, duration| {
            if let (Step::Dispatch(launch), Some(observer)) =
                (&resolved.steps()[step], &arguments.observer)
            {
                observer(&resolved.timing(commands, launch, start, duration));
            }
        };
        let Some(entry) = run::start(gpu, &plan.jobs, arguments, &report)? else { return Ok(()) };
        let culprit = resolved.launches().find(|launch| launch.entry == entry);
        let kernel =
            culprit.map_or("", |launch| &launch.executable(commands).entries()[entry as usize]);
        Err(Error::Unsupported(format!(
            "{} ended a loop of kernel `{kernel}` early: it allows an invocation only 65535 trips in all",
            gpu.info.name
        )))
    }

    fn wait(&self) -> Result<()> {
        self.gpu.wait()
    }
}

impl<'a> Plan<'a> {
    fn kernel(&self, launch: &Launch) -> Result<&'a Kernel> {
        let Kernels { gpu, kernels, .. } = launch.code(self.commands)?;
        if !Arc::ptr_eq(gpu, self.gpu) {
            return Err(Error::Invalid("an executable was loaded by another device".into()));
        }
        Ok(&kernels[launch.entry as usize])
    }

    fn memory(&self, region: &Region) -> Result<Arc<Memory>> {
        Memory::of(self.resolved.buffer(region), self.gpu)
    }

    fn add_steps(&mut self) -> Result<()> {
        let kernels = self.resolved.launches().filter_map(|launch| self.kernel(launch).ok());
        compile_in_parallel(kernels.filter(|it| !it.has_pipeline()), |it| {
            _ = it.pipeline(self.gpu)
        });
        for (position, step) in self.resolved.steps().iter().enumerate() {
            match *step {
                Step::Dispatch(ref launch) => self.dispatch(position, launch)?,
                Step::Copy { source, target, runs } => {
                    let [from, to] = [self.memory(&source)?, self.memory(&target)?];
                    let addresses = [from.at(source.offset), to.at(target.offset)];
                    transfer::copy(self.gpu, &mut self.jobs, addresses, runs)?;
                }
                Step::Fill { target, pattern } => {
                    let memory = self.memory(&target)?;
                    let address = memory.at(target.offset);
                    transfer::fill(self.gpu, &mut self.jobs, address, target.len, pattern)?;
                }
                Step::Barrier => {}
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, step: usize, launch: &Launch) -> Result<()> {
        let kernel @ Kernel { entry, .. } = self.kernel(launch)?;
        let regions = self.resolved.bindings(launch);
        let refusal = |reason| Error::Unsupported(format!("kernel `{}` {reason}", entry.name));
        self.admit(entry, launch).map_err(refusal)?;
        let constants = pack(entry, self.resolved.constants(launch)).map_err(refusal)?;

        let (mut windows, mut write_backs, mut stand_ins) = (Vec::new(), Vec::new(), 0);
        for region in regions {
            if region.len == 0 {
                windows.push(None);
                continue;
            }
            let memory = self.memory(region)?;
            let (address, run) = (memory.at(region.offset), one_run(region.len));
            if let Some((window, 0)) = address.window(region.len) {
                windows.push(Some(window));
                continue;
            }
            // It is less aligned than the device asks, or lies across two buffers.
            stand_ins += 1;
            let (spare, window) = self.spare(stand_ins, region.len)?;
            transfer::copy(self.gpu, &mut self.jobs, [address, spare.at(0)], run)?;
            if region.access == Access::ReadWrite {
                transfer::copy(self.gpu, &mut write_backs, [spare.at(0), address], run)?;
            }
            windows.push(Some(window));
        }
        if entry.has_scratch {
            let limit = self.gpu.limits.max_storage_buffer_binding_size as usize;
            windows.push(Some(self.spare(0, self.scratch_bytes.clamp(1, limit))?.1));
        }
        self.jobs.push(Job::Dispatch(Dispatch {
            pipeline: kernel.pipeline(self.gpu)?,
            windows,
            has_alarm: entry.counts_trips,
            constants,
            workgroups: launch.workgroups,
            step: Some(step),
        }));
        self.jobs.append(&mut write_backs);
        Ok(())
    }

    /// Says what is wrong with a launch of `entry` on this device, if anything.
    fn admit(&self, entry: &Entry, launch: &Launch) -> Result<(), String> {
        let Gpu { info: wgpu::AdapterInfo { name, .. }, limits, .. } = &**self.gpu;
        let (regions, wanted) = (self.resolved.bindings(launch), entry.bindings);
        if regions.len() != wanted as usize {
            return Err(format!("takes {wanted} buffers, and is given {}", regions.len()));
        }
        let bytes = regions.iter().map(|region| region.len).fold(launch.scratch, usize::max);
        let most = limits.max_storage_buffer_binding_size;
        if bytes as u64 > most {
            return Err(format!("needs a buffer of {bytes} bytes, and {name} binds {most}"));
        }
        let (counts, most) = (launch.workgroups, limits.max_compute_workgroups_per_dimension);
        if counts.iter().any(|&count| count > most) {
            return Err(format!("needs {counts:?} workgroups, and {name} has {most} each way"));
        }
        Ok(())
    }

    /// Working memory by number, and a binding of `len` bytes of it.
    fn spare(&mut self, number: usize, len: usize) -> Result<(Arc<Memory>, Window)> {
        let spares = self.spares.entry(number).or_default();
        if spares.last().is_none_or(|spare| spare.buffer().len() < len) {
            spares.push(self.allocator.allocate(len)?.pin()?);
        }
        let memory = Memory::of(&spares[spares.len() - 1], self.gpu)?;
        let (window, _) = memory.at(0).window(len).ok_or(Error::OutOfMemory(len))?;
        Ok((memory, window))
    }
}

/// The constants that `entry` reads, as its uniform buffer holds them.
fn pack(entry: &Entry, given: &[i64]) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    for constant in &entry.constants {
        let index = constant.index as usize;
        let value = *given.get(index).ok_or_else(|| format!("is given no constant {index}"))?;
        if !constant.is_wide && i32::try_from(value).is_err() {
            return Err(format!("needs an index of {value}, which exceeds 32 bits"));
        }
        bytes.extend(&value.to_le_bytes()[..4 * constant.words()]);
    }
    bytes.resize(bytes.len().next_multiple_of(16), 0);
    Ok(bytes)
}
