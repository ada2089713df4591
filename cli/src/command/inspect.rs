//! `eyrie inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use eyrie_compiler::Options;
use eyrie_compiler::internal::ModelExt;
use eyrie_runtime::{Dim, Global, Module, Signature, TensorSpec};
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::flags::ReportFlags;
use crate::program::Program;
use crate::source::Source;
use crate::terminal::{self, count, inert, print, size};

#[derive(Args)]
#[command(after_help = "Examples:
  eyrie inspect model.eyr
  eyrie inspect hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx --json")]
pub struct Flags {
    /// A module or a model: a file, hf:OWNER/REPO/PATH, or - for standard input
    #[arg(value_name = "MODULE_OR_MODEL")]
    program: PathBuf,

    #[command(flatten)]
    report: ReportFlags,

    /// Read all of a module's weights, and fail if they are damaged
    #[arg(long)]
    verify: bool,

    /// Count the operators of an ONNX domain as supported, by the host program
    #[arg(long = "extern", value_name = "DOMAIN")]
    extern_domains: Vec<String>,
}

/// For a model that uses something unsupported, the error lists it all.
pub fn execute(flags: &Flags) -> Result<()> {
    let program = Program::open(&flags.program)?;
    if flags.verify {
        let Program::Module(module) = &program else {
            return Err(Failure::invalid("--verify needs a module; `eyrie verify` checks a model"));
        };
        module.verify().map_err(|error| Failure::from(error).at(flags.program.display()))?;
    }
    match program {
        Program::Module(module) if flags.report.json => print(module_json(&module)),
        Program::Module(module) => terminal::write(|out| {
            write_module(out, &module)?;
            if flags.verify { writeln!(out, "its weights are intact") } else { Ok(()) }
        }),
        Program::Model(Source { model, .. }) => {
            let domains = flags.extern_domains.iter();
            let options = domains.fold(Options::default(), |all, name| all.extern_domain(name));
            let reference = model.reference(&options)?;
            let files = model.files()?.unwrap_or_default();
            let bytes = files.iter().flat_map(|file| file.metadata()).map(|file| file.len());
            let (functions, bytes) = (reference.functions(), bytes.reduce(|sum, file| sum + file));
            if flags.report.json {
                return print(json!({
                    "kind": "model",
                    "file_bytes": bytes,
                    "functions": functions_json(functions),
                    "globals": globals_json(reference.globals()),
                }));
            }
            terminal::write(|out| {
                let bytes =
                    bytes.map(|bytes| format!(" of {}", size(bytes as usize))).unwrap_or_default();
                writeln!(out, "{} model{bytes}; eyrie supports all that it uses", model.format())?;
                write_functions(out, functions)?;
                write_globals(out, reference.globals())
            })
        }
    }
}

fn write_module(out: &mut dyn Write, module: &Module) -> io::Result<()> {
    let (whole, weights) = (size(module.file_bytes()), size(module.weight_bytes()));
    writeln!(out, "module of {whole}, with {weights} of weights")?;
    for target in module.targets() {
        let (code, bytecode) = (size(target.code_bytes()), size(target.bytecode_bytes()));
        writeln!(
            out,
            "target {}: {code} of kernels, {bytecode} of bytecode",
            inert(target.name())
        )?;
        if !target.features().is_empty() {
            writeln!(out, "  needs  {}", inert(&target.features().join(" ")))?;
        }
    }
    write_functions(out, module.functions())?;
    write_globals(out, module.globals())
}

fn write_globals(out: &mut dyn Write, globals: &[Global]) -> io::Result<()> {
    let mut computed = Vec::new();
    for global in globals {
        let spec = global.spec();
        let parameter = global.parameter().map(|(scope, key)| match scope {
            "" => format!("parameter {key}"),
            _ => format!("parameter {scope}::{key}"),
        });
        let line = match (global.is_mutable(), parameter) {
            (true, None) => format!("global {}: {spec}", spec.name()),
            (true, Some(start)) => format!("global {}: {spec}, from the {start}", spec.name()),
            (false, Some(parameter)) => format!("{parameter}: {spec}"),
            (false, None) => {
                let sizes =
                    spec.shape().iter().map(|dim| if let Dim::Fixed(n) = dim { *n } else { 0 });
                computed.push(sizes.fold(spec.element_type().bytes(), usize::saturating_mul));
                continue;
            }
        };
        writeln!(out, "{}", inert(&line))?;
    }
    if !computed.is_empty() {
        let bytes = size(computed.iter().copied().fold(0, usize::saturating_add));
        writeln!(
            out,
            "a session computes {} as it starts: {bytes}",
            count(computed.len(), "tensor")
        )?;
    }
    Ok(())
}

fn write_functions(out: &mut dyn Write, functions: &[Signature]) -> io::Result<()> {
    for function in functions {
        writeln!(out, "function {}", inert(function.name()))?;
        for (role, specs) in [("input", function.inputs()), ("result", function.outputs())] {
            for spec in specs {
                writeln!(out, "  {role:6} {}", inert(&format!("{}: {spec}", spec.name())))?;
            }
        }
    }
    Ok(())
}

fn module_json(module: &Module) -> Value {
    let targets = module.targets().iter().map(|target| {
        json!({
            "name": target.name(),
            "features": target.features(),
            "code_bytes": target.code_bytes(),
            "bytecode_bytes": target.bytecode_bytes(),
        })
    });
    json!({
        "kind": "module",
        "file_bytes": module.file_bytes(),
        "weight_bytes": module.weight_bytes(),
        "targets": Value::from_iter(targets),
        "functions": functions_json(module.functions()),
        "globals": globals_json(module.globals()),
    })
}

fn spec_json(spec: &TensorSpec) -> Value {
    let dim = |dim: &Dim| match dim {
        Dim::Fixed(size) => json!(size),
        Dim::Symbol(name) => json!(name),
        _ => json!(dim.to_string()),
    };
    let shape = Value::from_iter(spec.shape().iter().map(dim));
    let mut port =
        json!({ "name": spec.name(), "type": spec.element_type().name(), "shape": shape });
    let kinds = [("sequence", spec.is_sequence()), ("optional", spec.is_optional())];
    kinds.into_iter().filter(|(_, is)| *is).for_each(|(kind, _)| port[kind] = true.into());
    port
}

fn globals_json(globals: &[Global]) -> Value {
    Value::from_iter(globals.iter().map(|global| {
        let mut facts = spec_json(global.spec());
        facts["mutable"] = global.is_mutable().into();
        if let Some((scope, key)) = global.parameter() {
            facts["parameter"] = json!({ "scope": scope, "key": key });
        }
        facts
    }))
}

fn functions_json(functions: &[Signature]) -> Value {
    let specs = |specs: &[TensorSpec]| Value::from_iter(specs.iter().map(spec_json));
    Value::from_iter(functions.iter().map(|function| {
        json!({ "name": function.name(), "inputs": specs(function.inputs()), "outputs": specs(function.outputs()) })
    }))
}
