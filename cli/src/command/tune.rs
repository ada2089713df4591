//! `eyrie tune`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use eyrie_compiler::internal::tuning::Tunable;

use crate::call::Call;
use crate::command::compile::{emit, refuse_to_overwrite};
use crate::failure::{Failure, Result};
use crate::flags::{
    CallFlags, CompilerFlags, Device, DeviceFlags, ReportFlags, announce_fallback, parse_seconds,
};
use crate::progress;
use crate::source::Source;
use crate::terminal::{close_with, print};
use crate::tune::{Contender, Tuner};

/// The share of the time that goes to searching. The rest confirms what was found.
const SEARCHING: f64 = 0.85;

#[derive(Args)]
#[group(id = "tune")]
#[command(after_help = "Examples:
  eyrie tune model.onnx --dim batch=8 --seconds=120 -o tuned.mlir
  eyrie compile model.onnx --transform=tuned.mlir -o model.eyr")]
pub struct Flags {
    /// ONNX or MLIR text: a file, hf:OWNER/REPO/PATH, or - for standard input
    model: PathBuf,

    /// How long to search
    #[arg(long, value_name = "S", default_value = "60", value_parser = parse_seconds)]
    seconds: Duration,

    /// Where the script goes [default: standard output]
    #[arg(short, value_name = "SCRIPT")]
    o: Option<PathBuf>,

    #[command(flatten)]
    report: ReportFlags,

    #[command(flatten)]
    call: CallFlags,

    #[command(flatten)]
    device: DeviceFlags,

    #[command(flatten)]
    compiler: CompilerFlags,
}

pub fn execute(flags: &Flags) -> Result<()> {
    let Flags { seconds, device, compiler, .. } = flags;
    let conflicts = [
        ("--device=reference", device.device == Some(Device::Reference)),
        ("--transform", compiler.transform.is_some()),
        ("--compile-to", compiler.compile_to.is_some()),
    ];
    if let Some((flag, _)) = conflicts.iter().find(|(_, is_given)| *is_given) {
        return Err(Failure::invalid(format!("tune does not take {flag}")));
    }
    flags.report.check(&flags.call, compiler)?;
    let (start, model, options) =
        (Instant::now(), Source::open(&flags.model)?.model, compiler.options_for(device.device)?);
    let file = flags.o.as_deref().filter(|&path| path != "-");
    if let Some(path) = file {
        refuse_to_overwrite(&model, "-o", path)?;
        // Better now than after the search.
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        folder
            .map(std::fs::read_dir)
            .transpose()
            .map_err(|cause| Failure::io("write", path, cause))?;
    }
    announce_fallback(&options);
    let bar = progress::bar("{bar:30} {elapsed:>3}  {msg}");
    bar.set_length(seconds.as_millis() as u64);
    bar.set_message("compiling");

    let tunable = Tunable::new(&model, &options)?;
    let start_up = |script: Option<&str>| {
        let module = tunable.compile(script)?.to_module()?;
        Contender::new(&module, flags.call.function.as_deref(), device)
    };
    let default = start_up(None)?;
    let call = Call::new(default.signature(), &flags.call)?;
    let inputs = call.completed_inputs(&compiler.dims()?)?;
    let mut tuner = Tuner::new(&tunable, &default, &inputs, &start_up)?;
    loop {
        let round = Instant::now();
        tuner.try_once()?;
        bar.set_position(start.elapsed().as_millis() as u64);
        bar.set_message(tuner.progress());
        if (start.elapsed() + round.elapsed()).as_secs_f64() > SEARCHING * seconds.as_secs_f64() {
            break;
        }
    }
    let outcome = tuner.confirm(seconds.saturating_sub(start.elapsed()))?;
    drop(bar);
    call.deliver(&outcome.results)?;
    if file.is_some() || !flags.report.json {
        emit(file, |out| out.write_all(outcome.script.as_bytes()))?;
    }
    if flags.report.json {
        let (call_ms, saved_ms) = (1e3 * outcome.call_seconds, 1e3 * outcome.saved_seconds);
        let script = outcome.script;
        return print(
            serde_json::json!({ "script": script, "call_ms": call_ms, "saved_ms": saved_ms }),
        );
    }
    close_with("note", outcome.summary);
    Ok(())
}
