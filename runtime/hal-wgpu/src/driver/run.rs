//! Runs jobs in batches, so that the device works on one while the host records the next.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use eyrie_hal::{Arguments, Result};
use wgpu::BufferUsages;

use super::download;
use super::gpu::{Gpu, lock};
use super::job::{Dispatch, Job, Window};
use super::timing::Stopwatch;

const BATCH_JOBS: usize = 32;
/// How many batches the host may get ahead, each with memory of its own.
const MOST_BACKLOG: usize = 64;

/// What one run of jobs needs for itself, kept for the next.
pub struct Lane {
    /// Those of a batch.
    constants: wgpu::Buffer,
    /// Where a kernel says that it ended a loop early. It is zero between runs.
    alarm: Window,
    /// What stands for an empty binding.
    nothing: Window,
}

/// Is told when the dispatch of a step started, and how long it took.
pub type Report<'a> = &'a dyn Fn(usize, Instant, Duration);

/// Submits the jobs. Gives the entry number of a kernel that raised the alarm.
/// There is a `report` of each step only if `arguments` has an observer.
pub fn start(
    gpu: &Gpu,
    jobs: &[Job],
    arguments: &Arguments,
    report: Report,
) -> Result<Option<u32>> {
    let idle = lock(&gpu.lanes).pop();
    let mut lane = idle.map_or_else(|| Lane::new(gpu), Ok)?;
    let submitted = lane.submit_all(gpu, jobs, arguments, report);
    let mut alarm = [0; 4];
    // Hardware runs a loop to its end, and is spared the round trip.
    let can_alarm = jobs.iter().filter_map(Job::as_dispatch).any(|dispatch| dispatch.has_alarm);
    let finished = match can_alarm && gpu.is_software() {
        true => download::one(gpu, &lane.alarm.buffer, &mut alarm),
        false => Ok(()),
    };
    let culprit = u32::from_le_bytes(alarm).checked_sub(1);
    if culprit.is_none() && finished.is_ok() {
        lock(&gpu.lanes).push(lane);
    }
    submitted.and(finished).map(|()| culprit)
}

/// Submits jobs that are the driver's own, which nobody observes or interrupts.
pub fn start_own(gpu: &Gpu, jobs: &[Job]) -> Result<()> {
    start(gpu, jobs, &Arguments::default(), &|_, _, _| {}).map(drop)
}

impl Lane {
    fn new(gpu: &Gpu) -> Result<Self> {
        let row = || gpu.storage(16).map(|buffer| Window::whole(&buffer));
        Ok(Self { constants: uniform(gpu, 256 * BATCH_JOBS)?, alarm: row()?, nothing: row()? })
    }

    fn submit_all(
        &mut self,
        gpu: &Gpu,
        jobs: &[Job],
        arguments: &Arguments,
        report: Report,
    ) -> Result<()> {
        let is_observed = arguments.observer.is_some();
        let stopwatch = is_observed.then(|| Stopwatch::new(gpu, BATCH_JOBS)).transpose()?;
        for batch in jobs.chunks(stopwatch.as_ref().map_or(BATCH_JOBS, Stopwatch::capacity)) {
            batch.iter().try_for_each(|_| arguments.proceed())?;
            let constants = self.write_constants(gpu, batch)?;
            let commands =
                gpu.attempt(|| self.record(gpu, batch, &constants, stopwatch.as_ref()))?;
            // What has been submitted cannot be called back.
            if arguments.interrupt.is_some() || gpu.backlog.fetch_add(1, Relaxed) > MOST_BACKLOG {
                gpu.wait().and_then(|()| arguments.proceed())?;
            }
            let start = is_observed.then(Instant::now);
            gpu.attempt(|| gpu.queue.submit([commands]))?;
            if let Some((stopwatch, start)) = stopwatch.as_ref().zip(start) {
                stopwatch.report(gpu, batch, start, report)?;
            }
        }
        Ok(())
    }

    /// Gives where each job's are.
    fn write_constants(&mut self, gpu: &Gpu, batch: &[Job]) -> Result<Vec<Option<Window>>> {
        let alignment = gpu.limits.min_uniform_buffer_offset_alignment as usize;
        let mut bytes = Vec::new();
        let ranges = Vec::from_iter(batch.iter().map(|job| {
            let own = job.as_dispatch().map(|it| &it.constants).filter(|own| !own.is_empty())?;
            let start = bytes.len().next_multiple_of(alignment);
            bytes.resize(start, 0);
            bytes.extend(own);
            Some((start as u64, own.len() as u64))
        }));
        if bytes.len() as u64 > self.constants.size() {
            self.constants = uniform(gpu, bytes.len())?;
        }
        if !bytes.is_empty() {
            gpu.attempt(|| gpu.queue.write_buffer(&self.constants, 0, &bytes))?;
        }
        let window = |(start, len)| Window { buffer: self.constants.clone(), start, len };
        Ok(ranges.into_iter().map(|range| range.map(window)).collect())
    }

    fn record(
        &self,
        gpu: &Gpu,
        batch: &[Job],
        constants: &[Option<Window>],
        stopwatch: Option<&Stopwatch>,
    ) -> wgpu::CommandBuffer {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        // Dispatches share a pass, unless each is timed.
        let mut open = None;
        for (position, job) in batch.iter().enumerate() {
            open = open.filter(|_| job.as_dispatch().is_some() && stopwatch.is_none());
            match job {
                Job::Copy { source: from, target: to } => encoder.copy_buffer_to_buffer(
                    &from.buffer,
                    from.start,
                    &to.buffer,
                    to.start,
                    to.len,
                ),
                Job::Clear(it) => encoder.clear_buffer(&it.buffer, it.start, Some(it.len)),
                Job::Dispatch(dispatch) => {
                    let pass = open.get_or_insert_with(|| {
                        let timestamp_writes = stopwatch.and_then(|it| it.writes(position));
                        let descriptor =
                            wgpu::ComputePassDescriptor { label: None, timestamp_writes };
                        encoder.begin_compute_pass(&descriptor).forget_lifetime()
                    });
                    let [x, y, z] = dispatch.workgroups;
                    pass.set_pipeline(&dispatch.pipeline.compute);
                    pass.set_bind_group(0, &self.bind(gpu, dispatch, &constants[position]), &[]);
                    pass.dispatch_workgroups(x, y, z);
                }
            }
        }
        drop(open);
        encoder.finish()
    }

    fn bind(&self, gpu: &Gpu, dispatch: &Dispatch, constants: &Option<Window>) -> wgpu::BindGroup {
        let windows = dispatch.windows.iter().map(|it| it.as_ref().unwrap_or(&self.nothing));
        let windows = windows.chain(dispatch.has_alarm.then_some(&self.alarm)).chain(constants);
        let entries = Vec::from_iter(
            windows
                .zip(0..)
                .map(|(it, binding)| wgpu::BindGroupEntry { binding, resource: it.binding() }),
        );
        let (layout, entries) = (&dispatch.pipeline.layout, &entries[..]);
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }
}

fn uniform(gpu: &Gpu, size: usize) -> Result<wgpu::Buffer> {
    gpu.buffer(size, BufferUsages::UNIFORM | BufferUsages::COPY_DST)
}
