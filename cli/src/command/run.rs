//! `eyrie run`.

use std::path::PathBuf;

use clap::Args;
use eyrie_runtime::{Session, SessionBuilder};
use serde_json::json;

use crate::call::{Call, print_result};
use crate::command::compile::print_phase;
use crate::failure::Result;
use crate::flags::{CallFlags, CompilerFlags, DeviceFlags, ReportFlags};
use crate::program::{Callee, Program};
use crate::terminal::print;
use crate::values::{self, text::Printed};

#[derive(Args)]
#[command(after_help = "Examples:
  eyrie run model.eyr --input=@x.npy --output=@y.npy
  eyrie run model.onnx --input='x=2x2xf32=1 2 3 4' --json
  eyrie run model.onnx --input=@x.npy --expected_output=@y.npy")]
pub struct Command {
    #[command(flatten)]
    report: ReportFlags,

    #[command(flatten)]
    flags: Flags,
}

// What every command that calls a function takes. A doc comment would become their `--help`.
#[derive(Args)]
#[group(id = "run")]
pub struct Flags {
    /// A module, or a model to compile first: a file, hf:OWNER/REPO/PATH, or - for standard input
    #[arg(value_name = "MODULE_OR_MODEL")]
    pub program: PathBuf,

    #[command(flatten)]
    pub call: CallFlags,

    #[command(flatten)]
    pub device: DeviceFlags,

    #[command(flatten)]
    pub compiler: CompilerFlags,
}

pub fn execute(Command { report, flags }: &Command) -> Result<()> {
    report.check(&flags.call, &flags.compiler)?;
    prepare(flags, Session::builder(), |callee, call| {
        let results = callee.bind(&call.given_inputs()?)()?;
        let delivered = call.deliver(&results);
        let (signature, shows_elements) = (callee.signature(), flags.call.output.is_empty());
        let results = signature.outputs().iter().zip(&results);
        if report.json {
            delivered?;
            let results = Vec::from_iter(results.map(|(spec, result)| {
                json!({ "name": spec.name(), "value": values::json::of(result, shows_elements) })
            }));
            return print(json!({ "function": signature.name(), "results": results }));
        }
        if shows_elements {
            for (spec, result) in results {
                print_result(spec, result, |tensor| Printed::abridged_if_long(tensor))?;
            }
        }
        delivered
    })
}

/// Gets the function and its call ready for `proceed`, unless `--compile-to` ends things sooner.
pub fn prepare(
    flags: &Flags,
    session: SessionBuilder,
    proceed: impl FnOnce(&Callee, Call) -> Result<()>,
) -> Result<()> {
    let Flags { program, call, device, compiler } = flags;
    let program = Program::open(program)?;
    if let Some(phase) = compiler.compile_to {
        return print_phase(&program, phase, &compiler.options_for(device.device)?);
    }
    let callee = program.callee(call.function.as_deref(), compiler, device, session)?;
    let call = Call::new(callee.signature(), call)?;
    if let Program::Module(_) = program {
        call.check_dims(&compiler.dims()?)?;
    }
    proceed(&callee, call)
}
