//! `iree-benchmark-module`: times calls as Google Benchmark would.

use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use super::arguments::Arguments;
use super::invoke::Invocation;
use super::report::{Format, Report, Sample};
use crate::failure::{Failure, Result};
use crate::terminal;

pub const USAGE: &str = "--module=FILE [FLAGS]

  --function=NAME  --input=VALUE  --batch_size=N  --time_unit=ms|us|ns
  --device=local-task|local-sync  --task_topology_group_count=N  --parameters=[SCOPE=]FILE
  --benchmark_repetitions=N  --benchmark_min_time=Ss|Nx  --benchmark_min_warmup_time=S
  --benchmark_format=console|json|csv  --benchmark_out=FILE  --benchmark_out_format=FORMAT
  --benchmark_report_aggregates_only  --flagfile=FILE

Without --function, it times every function that takes no arguments.";

const FORMATS: &[(&str, Format)] =
    &[("console", Format::Console), ("json", Format::Json), ("csv", Format::Csv)];
/// Each with how many of it make a second.
const UNITS: &[(&str, (&str, f64))] =
    &[("s", ("s", 1.0)), ("ms", ("ms", 1e3)), ("us", ("us", 1e6)), ("ns", ("ns", 1e9))];

/// How long one repetition lasts.
#[derive(Clone, Copy)]
enum Length {
    Time(Duration),
    Iterations(u64),
}

impl std::str::FromStr for Length {
    type Err = ();

    fn from_str(text: &str) -> std::result::Result<Self, ()> {
        let seconds = || Duration::try_from_secs_f64(text.trim_end_matches('s').parse().ok()?).ok();
        match text.strip_suffix('x') {
            Some(count) => count.parse().ok().map(Self::Iterations).ok_or(()),
            None => seconds().map(Self::Time).ok_or(()),
        }
    }
}

pub fn execute(mut arguments: Arguments) -> Result<()> {
    let mut count = |flag| Ok::<_, Failure>(arguments.number(flag)?.map_or(1, NonZeroU64::get));
    let (repetitions, batch) = (count("benchmark_repetitions")?, count("batch_size")?);
    let length = arguments.number("benchmark_min_time")?;
    let length = length.unwrap_or(Length::Time(Duration::from_millis(500)));
    let warm_up = arguments.number("benchmark_min_warmup_time")?.unwrap_or(Length::Iterations(1));
    let unit = arguments.choice("benchmark_time_unit", UNITS)?;
    let unit = arguments.choice("time_unit", UNITS)?.or(unit).unwrap_or(("ms", 1e3));
    let format = arguments.choice("benchmark_format", FORMATS)?.unwrap_or(Format::Console);
    let file = arguments.last("benchmark_out")?;
    let file_format = arguments.choice("benchmark_out_format", FORMATS)?.unwrap_or(Format::Json);
    let only_reports = arguments.switch("benchmark_report_aggregates_only")?;
    let only_shows = arguments.switch("benchmark_display_aggregates_only")? || only_reports;
    arguments.ignore(&["benchmark_", "batch_concurrency"]);
    let invocation = Invocation::new(arguments)?;

    let mut names = vec![invocation.function().map(str::to_owned)];
    if names == [None] {
        let all = invocation.functions_without_inputs()?;
        names = if all.is_empty() { names } else { all.into_iter().map(Some).collect() };
    }
    let mut report = Report::new(unit);
    for name in names {
        let callee = invocation.callee(name.as_deref())?;
        let call = invocation.call(&callee)?;
        let inputs = call.given_inputs()?;
        let invoke = callee.bind(&inputs);
        let invoke = || invoke().map(drop);
        measure(&invoke, warm_up, 1)?;
        let mut samples = vec![measure(&invoke, length, batch)?];
        for _ in 1..repetitions {
            samples.push(measure(&invoke, Length::Iterations(samples[0].iterations), batch)?);
        }
        report.add(callee.signature().name(), &samples);
    }
    if let Some(file) = file {
        let text = report.text(file_format, only_reports);
        eyrie_runtime::internal::write_atomically(file.as_ref(), |out| writeln!(out, "{text}"))
            .map_err(|cause| Failure::io("write", file.as_ref(), cause))?;
    }
    terminal::print(report.text(format, only_shows))
}

/// Calls at least once. Each call counts as `batch` iterations.
fn measure(invoke: &dyn Fn() -> Result<()>, length: Length, batch: u64) -> Result<Sample> {
    let processor_time = || {
        let time = clock_gettime(ClockId::ProcessCPUTime);
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    };
    let (start, processor_start, mut iterations) = (Instant::now(), processor_time(), 0u64);
    loop {
        invoke()?;
        iterations = iterations.saturating_add(batch);
        let is_done = match length {
            Length::Time(time) => start.elapsed() >= time,
            Length::Iterations(count) => iterations >= count,
        };
        if is_done {
            let (real, cpu) = (start.elapsed().as_secs_f64(), processor_time() - processor_start);
            let count = iterations as f64;
            return Ok(Sample { iterations, figures: [real / count, cpu / count, count / real] });
        }
    }
}
