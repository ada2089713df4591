//! Times dispatches for an observer: by the device's clock, or else one at a time by the host's.

use std::time::{Duration, Instant};

use eyrie_hal::Result;
use wgpu::{BufferUsages, Features};

use super::download;
use super::gpu::Gpu;
use super::job::Job;
use super::run::Report;

/// How far apart wgpu lets two sets of ticks be written.
const STRIDE: usize = wgpu::QUERY_RESOLVE_BUFFER_ALIGNMENT as usize;

/// Two queries for each job of a batch, and a buffer for their ticks, if the device has a clock.
pub struct Stopwatch(Option<(wgpu::QuerySet, wgpu::Buffer)>);

impl Stopwatch {
    pub fn new(gpu: &Gpu, jobs: usize) -> Result<Self> {
        if !gpu.features.contains(Features::TIMESTAMP_QUERY) {
            return Ok(Self(None));
        }
        let (ty, count) = (wgpu::QueryType::Timestamp, 2 * jobs as u32);
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty, count };
        let queries = gpu.attempt(|| gpu.device.create_query_set(&descriptor))?;
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        Ok(Self(Some((queries, gpu.buffer(jobs * STRIDE, usage)?))))
    }

    /// How many jobs it can time in one batch.
    pub fn capacity(&self) -> usize {
        self.0.as_ref().map_or(1, |(queries, _)| queries.count() as usize / 2)
    }

    /// What times the job at this position of its batch.
    pub fn writes(&self, position: usize) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        self.0.as_ref().map(|(query_set, _)| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(2 * position as u32),
            end_of_pass_write_index: Some(2 * position as u32 + 1),
        })
    }

    /// Waits for a batch that was submitted at `start`, and reports its steps.
    pub fn report(&self, gpu: &Gpu, batch: &[Job], start: Instant, report: Report) -> Result<()> {
        let steps = batch.iter().map(|job| job.as_dispatch()?.step).enumerate();
        let steps = Vec::from_iter(steps.filter_map(|(position, step)| Some((position, step?))));
        let Some((queries, buffer)) = &self.0 else {
            gpu.wait()?;
            steps.iter().for_each(|&(_, step)| report(step, start, start.elapsed()));
            return Ok(());
        };
        gpu.submit(|encoder| {
            for &(position, _) in &steps {
                let (first, offset) = (2 * position as u32, (position * STRIDE) as u64);
                encoder.resolve_query_set(queries, first..first + 2, buffer, offset);
            }
        })?;
        let mut bytes = vec![0; batch.len() * STRIDE];
        download::one(gpu, buffer, &mut bytes)?;

        let period = f64::from(gpu.queue.get_timestamp_period());
        let between = |from: u64, to: u64| {
            Duration::from_nanos((to.saturating_sub(from) as f64 * period) as u64)
        };
        let (mut origin, mut last_end) = (None, 0);
        for (position, step) in steps {
            let ticks = bytes[position * STRIDE..].as_chunks().0;
            let [begin, end] = [0, 1].map(|n| u64::from_le_bytes(ticks[n]));
            // A pass may be clocked in while its barrier still waits for the one before.
            let begin = begin.max(std::mem::replace(&mut last_end, end));
            report(step, start + between(*origin.get_or_insert(begin), begin), between(begin, end));
        }
        Ok(())
    }
}
