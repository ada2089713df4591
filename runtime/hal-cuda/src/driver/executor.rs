//! Turning a command buffer into launches, and timing them for an observer.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use eyrie_hal::{
    Access, Allocator, Arguments, Buffer, CommandBuffer, Error, Executor, Launch, Region, Resolved,
    Result, Step, compile_in_parallel,
};

use super::context::Stream;
use super::kernels::{CudaCode, Kernel, Lazy};
use super::launch::{Launcher, Launches};
use super::memory::{self, GpuHeap};
use super::own::OwnKernels;
use crate::PtxKernel;

/// The most blocks along each dimension.
const GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
/// What kernels take for granted of a binding.
const ALIGNMENT: u64 = 16;
/// The clock before a dispatch and after it.
const READINGS_BYTES: usize = 16;

pub struct CudaExecutor {
    pub stream: Arc<Stream>,
    pub allocator: Allocator,
    own: OwnKernels,
    launcher: Mutex<Launcher>,
}

impl CudaExecutor {
    pub fn new(stream: Arc<Stream>) -> Self {
        Self {
            allocator: Allocator::on_heap(Arc::new(GpuHeap {
                stream: stream.clone(),
                ring: Arc::default(),
            })),
            own: OwnKernels::new(stream.clone()),
            launcher: Mutex::new(Launcher::new(stream.clone())),
            stream,
        }
    }
}

impl Executor for CudaExecutor {
    /// With an observer, it also waits.
    fn start(&self, commands: &CommandBuffer, arguments: &Arguments) -> Result<()> {
        let mut resolved = Resolved::default();
        resolved.resolve(commands, arguments)?;
        let bases: Vec<_> = resolved.buffers().iter().map(memory::address).collect();
        let touch = |chain: &mut Launches, region: &Region| {
            let address =
                bases[region.buffer_index()].ok_or_else(elsewhere)? + region.offset as u64;
            chain.hazards.touch(address, region.len, region.access);
            Ok(address)
        };
        let kernels = resolved.launches().filter_map(|launch| kernel(commands, launch).ok());
        // Whoever needs a kernel that has failed tries again, and gets the error.
        compile_in_parallel(kernels.filter(|it| !it.is_loaded()), |it| _ = it.get(&self.stream));
        let allocator = arguments.allocator.as_ref().unwrap_or(&self.allocator);
        let (_scratch, scratch) = allocate(allocator, resolved.largest_scratch())?;
        let observer = arguments.observer.as_ref();
        let observed = observer.map_or(0, |_| resolved.launches().count());
        let (readings, mut clock) = allocate(&self.allocator, observed * READINGS_BYTES)?;
        let mut read_clock = |chain: &mut Launches| {
            clock += 8;
            observer.map_or(Ok(()), |_| self.own.read_clock(chain, clock - 8))
        };

        let mut chain = Launches::default();
        for step in resolved.steps().iter().filter(|step| !matches!(step, Step::Barrier)) {
            arguments.proceed()?;
            match step {
                Step::Dispatch(launch) => {
                    read_clock(&mut chain)?;
                    chain.hazards.touch(scratch, launch.scratch, Access::ReadWrite);
                    let bindings = resolved.bindings(launch).iter().map(|it| touch(&mut chain, it));
                    let addresses = bindings.chain([Ok(scratch)]).collect::<Result<_>>()?;
                    let kernel = kernel(commands, launch)?.get(&self.stream)?;
                    dispatch(&mut chain, kernel, &resolved, launch, addresses)?;
                    read_clock(&mut chain)?;
                }
                Step::Copy { source, target, runs } => {
                    let (source, target) = (touch(&mut chain, source)?, touch(&mut chain, target)?);
                    self.own.copy(&mut chain, source, target, *runs)?;
                }
                Step::Fill { target, pattern } => {
                    let address = touch(&mut chain, target)?;
                    self.own.fill(&mut chain, address, target.len, *pattern)?;
                }
                Step::Barrier => {}
            }
        }
        self.launcher.lock().unwrap_or_else(PoisonError::into_inner).launch(chain)?;

        if let (Some(observer), Some(readings)) = (observer, readings) {
            for (launch, (start, duration)) in resolved.launches().zip(times(readings)?) {
                observer(&resolved.timing(commands, launch, start, duration));
            }
        }
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        self.stream.wait()
    }
}

fn elsewhere() -> Error {
    Error::Invalid("a buffer is in another device's memory".into())
}

fn kernel<'a>(commands: &'a CommandBuffer, launch: &Launch) -> Result<&'a Lazy> {
    Ok(&launch.code::<CudaCode>(commands)?.kernels[launch.entry as usize])
}

/// A buffer and its address, unless it would be empty.
fn allocate(allocator: &Allocator, len: usize) -> Result<(Option<Buffer>, u64)> {
    if len == 0 {
        return Ok((None, 0));
    }
    let buffer = allocator.allocate(len)?;
    let address = memory::address(&buffer.pin()?).ok_or_else(elsewhere)?;
    Ok((Some(buffer), address))
}

/// Adds a dispatch, unless the kernel cannot take its sizes. `addresses` end with the scratch's.
fn dispatch(
    chain: &mut Launches,
    kernel: &Arc<Kernel>,
    resolved: &Resolved,
    launch: &Launch,
    addresses: Vec<u64>,
) -> Result<()> {
    let (interface, grid) = (&kernel.interface, launch.workgroups);
    let (name, narrow) = (&interface.name, &interface.narrow_constants);
    check_sizes(interface, resolved.bindings(launch), resolved.constants(launch), launch.scratch)?;
    if grid.iter().zip(GRID).any(|(&count, most)| count > most) {
        let reason = format!("kernel `{name}` has {grid:?} workgroups, and CUDA allows {GRID:?}");
        return Err(Error::Unsupported(reason));
    }
    // A misaligned access would end the context, for every library in the process.
    if addresses.iter().any(|address| !address.is_multiple_of(ALIGNMENT)) {
        let reason = format!("a binding of kernel `{name}` is not aligned to {ALIGNMENT} bytes");
        return Err(Error::Invalid(reason));
    }
    let constants = resolved.constants(launch)[..narrow.len()].iter().map(|it| it.cast_unsigned());
    chain.push(kernel, grid, addresses.into_iter().chain(constants));
    Ok(())
}

/// Refuses sizes that are too large for a kernel's 32-bit indices. The scratch is divided by bytes.
fn check_sizes(
    kernel: &PtxKernel,
    bindings: &[Region],
    constants: &[i64],
    scratch: usize,
) -> Result<()> {
    let PtxKernel { name, element_bytes, narrow_constants, .. } = kernel;
    if bindings.len() != element_bytes.len() || constants.len() < narrow_constants.len() {
        return Err(Error::Invalid(format!("kernel `{name}` is given the wrong arguments")));
    }
    let lengths = bindings.iter().zip(element_bytes);
    let lengths = lengths.map(|(region, &bytes)| (region.len / usize::from(bytes.max(1))) as i64);
    let sizes = constants.iter().zip(narrow_constants).filter(|(_, narrow)| **narrow);
    let sizes = sizes.map(|(&size, _)| size).chain([scratch as i64]);
    match lengths.chain(sizes).find(|&n| i32::try_from(n).is_err()) {
        None => Ok(()),
        Some(size) => Err(Error::Unsupported(format!(
            "kernel `{name}` has a size of {size}, and a GPU's indices have 32 bits"
        ))),
    }
}

/// When each dispatch began by the host's clock, taking the last to have just ended, and its length.
fn times(readings: Buffer) -> Result<Vec<(Instant, Duration)>> {
    let (bytes, now) = (readings.into_bytes()?, Instant::now());
    let clock = Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)));
    let between = |early: u64, late: u64| Duration::from_nanos(late.saturating_sub(early));
    let time = |&[start, end]: &[u64; 2]| {
        (
            now.checked_sub(between(start, clock[clock.len() - 1])).unwrap_or(now),
            between(start, end),
        )
    };
    Ok(clock.as_chunks().0.iter().map(time).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scratch_that_32_bits_cannot_divide_is_refused() {
        let kernel = PtxKernel {
            name: "rows".into(),
            ptx: String::new(),
            threads: 32,
            shared_bytes: 0,
            element_bytes: Vec::new(),
            narrow_constants: Vec::new(),
        };
        assert!(check_sizes(&kernel, &[], &[], (1 << 31) - 64).is_ok());
        let error = check_sizes(&kernel, &[], &[], 1 << 31).unwrap_err();
        assert!(error.to_string().contains("`rows` has a size of 2147483648"), "{error}");
    }
}
