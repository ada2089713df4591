//! `eyrie verify`.

use std::path::PathBuf;

use clap::Args;
use eyrie_compiler::internal::probe::{Trace, open_part};
use eyrie_runtime::Session;
use serde_json::json;

use crate::call::Call;
use crate::command::compile::print_phase;
use crate::failure::{Failure, Result, Status};
use crate::flags::{CallFlags, CompilerFlags, Device, DeviceFlags, ReportFlags};
use crate::program::Program;
use crate::progress;
use crate::source::Source;
use crate::terminal::{count, inert, print};
use crate::values::describe;
use crate::verify::agreement::{Agreement, usual_tolerance};
use crate::verify::reduced::{EXTENSION, Folder};
use crate::verify::{Trial, sizes_to_generate};

#[derive(Args)]
#[command(after_help = "Examples:
  eyrie verify model.onnx
  eyrie verify model.onnx --input=@x.npy --device=vulkan
  eyrie verify model.mlir --dim batch=4 --weights=int8 --tolerance=0.05 --json")]
pub struct Flags {
    /// ONNX, MLIR text or a reduced model: a file, hf:OWNER/REPO/PATH, or - for standard input
    model: PathBuf,

    /// Needed only where there are several and none is `main`
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// An input, as for run. Those that are not given are generated
    #[arg(long, value_name = "[NAME=]VALUE")]
    input: Vec<String>,

    /// The relative error that a float may have [default: 0.001 for a model that computes in f32]
    #[arg(long, value_name = "X", value_parser = parse_tolerance)]
    tolerance: Option<f64>,

    /// A new or empty folder for the reduced model [default: reduced-1, or the next that is free]
    #[arg(short, value_name = "FOLDER")]
    o: Option<PathBuf>,

    #[command(flatten)]
    report: ReportFlags,

    #[command(flatten)]
    device: DeviceFlags,

    #[command(flatten)]
    compiler: CompilerFlags,
}

fn parse_tolerance(text: &str) -> std::result::Result<f64, &'static str> {
    let tolerance = text.trim().parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0);
    tolerance.ok_or("write a number that is not negative, as in 0.01")
}

pub fn execute(flags: &Flags) -> Result<()> {
    let Flags { device, compiler, report, .. } = flags;
    let (function, input) = (flags.function.clone(), flags.input.clone());
    let call = CallFlags { function, input, output: Vec::new(), expected_output: Vec::new() };
    report.check(&call, compiler)?;
    if device.device == Some(Device::Reference) {
        return Err(Failure::invalid("--device=reference is what verify compares a device with"));
    }
    let folder = Folder::new(flags.o.as_deref())?;
    let program = match flags.model.extension().is_some_and(|it| it.eq_ignore_ascii_case(EXTENSION))
    {
        true => Program::Model(Source::from(open_part(&flags.model)?)),
        false => Program::open(&flags.model)?,
    };
    if let Some(phase) = compiler.compile_to {
        return print_phase(&program, phase, &compiler.options_for(device.device)?);
    }
    let reference = program.reference("verify", compiler, device)?;
    let callee = program.callee(call.function.as_deref(), compiler, device, Session::builder())?;
    let signature = callee.signature();
    let inputs = Call::new(signature, &call)?.completed_inputs(&sizes_to_generate(signature))?;

    let results = callee.bind(&inputs)()?;
    let record = || Trace::record(reference, signature.name(), &inputs);
    let trace = progress::waiting("for the reference interpreter", record)?;
    let tolerance = flags.tolerance.unwrap_or_else(|| usual_tolerance(trace.float_types()));
    let pairs = results.iter().zip(trace.results());
    let agreements = Vec::from_iter(pairs.map(|(a, b)| Agreement::of_values(a, b, tolerance)));
    let compared = || signature.outputs().iter().map(|spec| spec.name()).zip(&agreements);

    let given =
        || signature.inputs().iter().map(|spec| spec.name()).zip(inputs.iter().map(describe));
    let mut facts = json!({
        "function": signature.name(),
        "inputs": Vec::from_iter(given().map(|(name, ty)| json!({ "name": name, "type": ty }))),
        "tolerance": tolerance,
        "results": Vec::from_iter(compared().map(|(name, it)| {
            json!({ "name": name, "agrees": it.difference.is_none(), "error": it.error, "nans": it.nans })
        })),
    });
    let differences = compared()
        .filter_map(|(name, it)| Some(format!("result {name:?} {}", it.difference.as_ref()?)));
    let mut lines = Vec::from_iter(differences);
    if !lines.is_empty() {
        let trial = Trial { compiler, device, tolerance };
        lines.extend(trial.investigate(&trace, &folder, &mut facts)?);
        return Err(Failure::new(Status::Differs, lines.join("\n")).with_report(facts));
    }
    if report.json {
        return print(facts);
    }
    let given = Vec::from_iter(given().map(|(name, ty)| format!("{name}: {ty}")));
    print(inert(&format!("{}({})", signature.name(), given.join(", "))))?;
    for (name, &Agreement { error, nans, .. }) in compared() {
        let caveat = match nans {
            0 => String::new(),
            _ => format!(", apart from {}; give an --input that makes none", count(nans, "NaN")),
        };
        print(format_args!("  {}: the largest error is {error:.1e}{caveat}", inert(name)))?;
    }
    print(format_args!("agrees with the reference interpreter, to a tolerance of {tolerance:e}"))
}
