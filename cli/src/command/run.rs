//! `eyrie run`.

use std::path::PathBuf;

use clap::Args;
use eyrie_runtime::{Session, SessionBuilder};

use crate::call::{Call, print_result};
use crate::command::compile::print_phase;
use crate::failure::Result;
use crate::flags::{CallFlags, CompilerFlags, DeviceFlags};
use crate::program::{Callee, Program};
use crate::values::text::Printed;

#[derive(Args)]
#[group(id = "run")]
pub struct Flags {
    /// A module, or a model to compile first
    #[arg(value_name = "MODULE_OR_MODEL")]
    pub program: PathBuf,

    #[command(flatten)]
    pub call: CallFlags,

    #[command(flatten)]
    pub device: DeviceFlags,

    #[command(flatten)]
    pub compiler: CompilerFlags,
}

pub fn execute(flags: &Flags) -> Result<()> {
    prepare(flags, Session::builder(), |callee, call| {
        let results = callee.bind(&call.given_inputs()?)()?;
        let delivered = call.deliver(&results);
        if flags.call.output.is_empty() {
            for (spec, result) in callee.signature().outputs().iter().zip(&results) {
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
        return print_phase(&program, phase, compiler);
    }
    let callee = program.callee(call.function.as_deref(), compiler, device, session)?;
    let call = Call::new(callee.signature(), call)?;
    if let Program::Module(_) = program {
        call.check_dims(&compiler.dims()?)?;
    }
    proceed(&callee, call)
}
