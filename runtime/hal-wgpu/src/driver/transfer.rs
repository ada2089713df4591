//! Copies and fills. wgpu's own take only whole words, two different buffers, and zero for a
//! pattern, so a kernel does the rest.

use eyrie_hal::{Pattern, Result, Runs};

use super::gpu::Gpu;
use super::job::{Dispatch, Job, Window};
use super::kernels::Pipeline;
use super::memory::{Address, one_run};

/// As in `transfer.wgsl`.
const WORKGROUP_SIZE: u32 = 128;

#[derive(Clone, Copy)]
enum Source<'a> {
    Memory(Address<'a>),
    Pattern(Pattern),
}

pub fn copy(gpu: &Gpu, jobs: &mut Vec<Job>, [from, to]: [Address; 2], runs: Runs) -> Result<()> {
    transfer(gpu, jobs, Source::Memory(from), to, runs)
}

pub fn fill(gpu: &Gpu, jobs: &mut Vec<Job>, to: Address, len: usize, with: Pattern) -> Result<()> {
    transfer(gpu, jobs, Source::Pattern(with), to, one_run(len))
}

/// Halves the work until a binding holds each side of it.
fn transfer(gpu: &Gpu, jobs: &mut Vec<Job>, from: Source, to: Address, runs: Runs) -> Result<()> {
    let Runs { count, len, strides } = runs;
    let window = |address: Address, stride: usize| address.window((count - 1) * stride + len);
    let source = match from {
        Source::Memory(address) => window(address, strides[0]).map(Some),
        Source::Pattern(_) => Some(None),
    };
    if let Some((source, target)) = source.zip(window(to, strides[1])) {
        jobs.push(job(gpu, from, source, target, runs)?);
        return Ok(());
    }
    let (first, second, gaps) = match count / 2 {
        0 => {
            let half = len.next_power_of_two() / 2;
            (one_run(half), one_run(len - half), [half; 2])
        }
        half => (
            Runs { count: half, ..runs },
            Runs { count: count - half, ..runs },
            strides.map(|stride| half * stride),
        ),
    };
    transfer(gpu, jobs, from, to, first)?;
    let from = match from {
        Source::Memory(address) => Source::Memory(address.plus(gaps[0])),
        pattern => pattern,
    };
    transfer(gpu, jobs, from, to.plus(gaps[1]), second)
}

/// Each window comes with where the first run starts in it.
fn job(
    gpu: &Gpu,
    from: Source,
    source: Option<(Window, usize)>,
    (target, target_start): (Window, usize),
    Runs { count, len, strides }: Runs,
) -> Result<Job> {
    let (source, source_start) = source.map_or((None, 0), |(window, start)| (Some(window), start));
    let strides = if count == 1 { [len; 2] } else { strides };
    let sizes = [source_start, strides[0], target_start, strides[1], count, len];
    let is_in_words = [source_start, target_start, len, strides[0], strides[1]]
        .iter()
        .all(|bytes| bytes.is_multiple_of(4));
    let pattern = match from {
        Source::Pattern(pattern) => pattern.repeated(),
        Source::Memory(_) => [0; 8],
    };
    if is_in_words && count == 1 {
        let exact = |window: &Window, start: usize| Window {
            start: window.start + start as u64,
            len: len as u64,
            ..window.clone()
        };
        let target = exact(&target, target_start);
        match &source {
            None if pattern == [0; 8] => return Ok(Job::Clear(target)),
            Some(source) if source.buffer != target.buffer => {
                return Ok(Job::Copy { source: exact(source, source_start), target });
            }
            _ => {}
        }
    }

    let mut constants = sizes.map(|size| (size as u32).to_le_bytes()).concat();
    constants.extend(pattern);
    let flags = [source.is_none().into(), if is_in_words { 4 } else { 1 }, 0, 0];
    constants.extend(flags.map(u32::to_le_bytes).concat());
    let workgroups = ((target.len / 4) as u32).div_ceil(WORKGROUP_SIZE);
    let rows = workgroups.div_ceil(gpu.limits.max_compute_workgroups_per_dimension);
    let compile = || Pipeline::from_wgsl(gpu, include_str!("transfer.wgsl"), 2);
    Ok(Job::Dispatch(Dispatch {
        pipeline: gpu.transfer.get_or_init(compile).clone()?,
        windows: vec![source, Some(target)],
        has_alarm: false,
        constants,
        workgroups: [workgroups.div_ceil(rows), rows, 1],
        step: None,
    }))
}
