//! `eyrie profile`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use eyrie_runtime::Session;
use eyrie_runtime::internal::write_atomically;

use crate::command::bench::FEWEST_CALLS;
use crate::command::run;
use crate::failure::{Failure, Result};
use crate::flags::{Device, MeasureFlags};
use crate::profile::{Profile, Recorder, Roofline, json, page, table, trace};
use crate::program::Callee;
use crate::terminal::{self, print};
use crate::values::describe;

/// Calls stop early once so many dispatches are on record, which bounds the memory.
const MOST_EVENTS: usize = 1 << 20;

#[derive(Args)]
#[command(after_help = "Examples:
  eyrie profile model.onnx --dim batch=8
  eyrie profile model.eyr --input=@x.npy --html=profile.html")]
pub struct Flags {
    #[command(flatten)]
    measure: MeasureFlags,

    /// Write the median call as a trace for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Write one page with the roofline plot, the timeline and the memory plan
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    run: run::Flags,
}

pub fn execute(flags: &Flags) -> Result<()> {
    flags.measure.report.check(&flags.run.call, &flags.run.compiler)?;
    if flags.run.device.device == Some(Device::Reference) {
        return Err(Failure::invalid("--device=reference has no dispatches"));
    }
    let threads = flags.run.device.threads.map_or_else(eyrie_task::available_threads, Into::into);
    let recorder = Recorder::default();
    run::prepare(&flags.run, recorder.attach(Session::builder()), |callee, call| {
        let inputs = call.completed_inputs(&flags.run.compiler.dims()?)?;
        let (invoke, signature) = (callee.bind(&inputs), callee.signature());
        let roofline = match callee {
            Callee::Compiled(function) => Roofline::of(function.session().device(), threads)?,
            Callee::Interpreted(..) => unreachable!("that device was refused"),
        };
        let (mut results, memory) = recorder.first_call(signature, &invoke)?;

        let (start, mut calls, mut events) = (Instant::now(), Vec::new(), 0);
        while calls.len() < FEWEST_CALLS
            || start.elapsed() < flags.measure.seconds && events < MOST_EVENTS
        {
            drop(results);
            let timeline;
            (results, timeline) = recorder.call(&invoke)?;
            events += 1 + timeline.events.len();
            calls.push(timeline);
        }
        call.deliver(&results)?;

        let inputs = signature.inputs().iter().zip(&inputs);
        let inputs = inputs.map(|(spec, input)| format!("{}: {}", spec.name(), describe(input)));
        let title = format!("{}({})", signature.name(), Vec::from_iter(inputs).join(", "));
        let profile = Profile::new(title, roofline, recorder.sites(), calls, memory);
        save(&flags.trace, || trace::of(&profile).to_string())?;
        save(&flags.html, || page::of(&profile))?;
        match flags.measure.report.json {
            true => print(json::of(&profile)),
            false => terminal::write(|out| table::write(&profile, out)),
        }
    })
}

fn save(path: &Option<PathBuf>, text: impl Fn() -> String) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    write_atomically(path, |out| out.write_all(text().as_bytes()))
        .map_err(|cause| Failure::io("write", path, cause))
}
