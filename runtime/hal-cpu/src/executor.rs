//! Running a command buffer: one step after another, each spread over the pool. A step ends before
//! the next starts, so a barrier costs nothing more.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Instant;

use eyrie_hal::{
    Allocator, Arguments, CommandBuffer, Error, Executor, Pinned, Region, Resolved, Result, Step,
};
use eyrie_task::Pool;

use crate::kernels::{Call, CpuCode};
use crate::transfer;

/// Workers' scratch areas are this far apart at least, so that neighbours share no cache line, nor
/// a pair that the prefetcher fetches together.
const SCRATCH_SPACING: usize = 128;

/// The interrupt is also asked before the calling thread starts this many workgroups at once, so
/// that it can stop a long dispatch and costs a short one nothing. Other workers ask only from
/// within a portable kernel, which is not trusted to end.
const INTERRUPTIBLE_RUN: usize = 8;

pub struct CpuExecutor {
    pub pool: Pool,
    pub allocator: Allocator,
}

/// The lists that a run fills, kept so that the next one allocates nothing.
#[derive(Default)]
struct Workspace {
    resolved: Resolved,
    addresses: Vec<*mut u8>,
}

thread_local! {
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

/// One area of `stride` bytes for each worker. It is the same for all of a run's dispatches, so it
/// stays in that worker's cache.
struct Scratch {
    memory: Option<Pinned>,
    stride: usize,
}

impl Scratch {
    fn area(&self, worker: usize) -> *mut u8 {
        match &self.memory {
            Some(memory) => memory.host().wrapping_add(worker * self.stride),
            None => std::ptr::without_provenance_mut(SCRATCH_SPACING),
        }
    }
}

impl Executor for CpuExecutor {
    fn start(&self, commands: &CommandBuffer, arguments: &Arguments) -> Result<()> {
        let mut workspace = WORKSPACE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let outcome = self.run(commands, arguments, &mut workspace);
        workspace.resolved.clear();
        let _ = WORKSPACE.try_with(|spare| spare.set(Some(workspace)));
        outcome
    }

    /// What is started here has ended too.
    fn wait(&self) -> Result<()> {
        Ok(())
    }
}

impl CpuExecutor {
    fn run(
        &self,
        commands: &CommandBuffer,
        arguments: &Arguments,
        Workspace { resolved, addresses }: &mut Workspace,
    ) -> Result<()> {
        resolved.resolve(commands, arguments)?;
        let scratch = self.prepare(commands, arguments, resolved)?;
        let address = |region: &Region| resolved.buffer(region).host().wrapping_add(region.offset);
        for step in resolved.steps() {
            if !matches!(step, Step::Barrier) {
                arguments.proceed()?;
            }
            match step {
                Step::Dispatch(launch) => {
                    let (regions, constants) =
                        (resolved.bindings(launch), resolved.constants(launch));
                    addresses.clear();
                    addresses.extend(regions.iter().map(address));
                    let code = launch.code(commands)?;
                    let failure = OnceLock::new();
                    let call =
                        Call { code, launch, regions, addresses, constants, arguments, failure };
                    let watch = arguments.observer.as_ref().map(|it| (it, Instant::now()));
                    self.dispatch(call, &scratch)?;
                    if let Some((observer, start)) = watch {
                        observer(&resolved.timing(commands, launch, start, start.elapsed()));
                    }
                }
                // SAFETY: resolved regions lie in pinned memory that allows the access, which
                // `prepare` found to be the host's. These two hold the runs and do not overlap.
                Step::Copy { source, target, runs } => unsafe {
                    transfer::copy(&self.pool, address(source), address(target), *runs);
                },
                // SAFETY: as for a copy.
                Step::Fill { target, pattern } => unsafe {
                    transfer::fill(&self.pool, address(target), target.len, *pattern);
                },
                Step::Barrier => {}
            }
        }
        Ok(())
    }

    /// Checks that all the memory and code is the CPU's, and allocates the scratch.
    fn prepare(
        &self,
        commands: &CommandBuffer,
        arguments: &Arguments,
        resolved: &Resolved,
    ) -> Result<Scratch> {
        resolved.launches().try_for_each(|launch| launch.code::<CpuCode>(commands).map(drop))?;
        let largest = resolved.largest_scratch();
        let mut scratch = Scratch { memory: None, stride: 0 };
        if largest > 0 {
            scratch.stride =
                largest.checked_next_multiple_of(SCRATCH_SPACING).unwrap_or(usize::MAX);
            let allocator = arguments.allocator.as_ref().unwrap_or(&self.allocator);
            let len = scratch.stride.saturating_mul(self.pool.threads());
            scratch.memory = Some(allocator.allocate(len)?.pin()?);
        }
        if resolved.buffers().iter().chain(&scratch.memory).any(|buffer| buffer.host().is_null()) {
            return Err(Error::Invalid("a buffer is in another device's memory".into()));
        }
        Ok(scratch)
    }

    fn dispatch(&self, call: Call<'_>, scratch: &Scratch) -> Result<()> {
        let total: u64 = call.launch.workgroups.iter().map(|&count| u64::from(count)).product();
        let failure = &call.failure;
        // The pool counts in 32 bits; a larger grid takes several rounds.
        let mut first = 0;
        while first < total && failure.get().is_none() {
            let count = u32::try_from(total - first).unwrap_or(u32::MAX);
            self.pool.for_each(count, &|worker, ids: Range<u32>| {
                let asks = worker == 0 && ids.len() >= INTERRUPTIBLE_RUN;
                if failure.get().is_some() || asks && !call.proceed() {
                    return;
                }
                let ids = first + u64::from(ids.start)..first + u64::from(ids.end);
                // SAFETY: the call's regions are resolved host memory. The area holds the largest
                // scratch of the run, and only this thread is `worker` during this loop.
                if let Err(error) = unsafe { call.run(ids, scratch.area(worker)) } {
                    let _ = failure.set(error);
                }
            });
            first += u64::from(count);
        }
        call.failure.into_inner().map_or(Ok(()), Err)
    }
}
