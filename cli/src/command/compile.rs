//! `eyrie compile`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use eyrie_compiler::internal::ModelExt;
use eyrie_compiler::{Model, Options, Phase};
use eyrie_runtime::Module;
use eyrie_runtime::internal::write_atomically;
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::flags::{CompilerFlags, ReportFlags, announce_fallback};
use crate::program::Program;
use crate::source::Source;
use crate::values::write::resolve;
use crate::{cache, progress, terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  eyrie compile model.onnx -o model.eyr
  eyrie compile model.mlir --target=x86-64-v3 --dim batch=1 -o model.eyr
  eyrie compile hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx --cache --json
  eyrie compile model.onnx --compile-to=flow")]
pub struct Flags {
    /// ONNX or MLIR text: a file, hf:OWNER/REPO/PATH, or - for standard input
    model: PathBuf,

    /// Where the module goes; - is standard output
    #[arg(short, value_name = "FILE", required_unless_present_any = ["compile_to", "cache"])]
    o: Option<PathBuf>,

    /// Compile into the cache, unless the module is there already, and print its path
    #[arg(long, conflicts_with_all = ["o", "compile_to", "export_parameters"])]
    cache: bool,

    /// Keep the weights out of the module, in a safetensors file for --parameters
    #[arg(long, value_name = "FILE", conflicts_with = "compile_to")]
    export_parameters: Option<PathBuf>,

    #[command(flatten)]
    report: ReportFlags,

    #[command(flatten)]
    compiler: CompilerFlags,
}

pub fn execute(flags: &Flags) -> Result<()> {
    let (start, source) = (Instant::now(), Source::open(&flags.model)?);
    let options = flags.compiler.options()?.export_parameters(flags.export_parameters.is_some());
    let report = |path: &Path, module: &Module, is_reused: bool| {
        terminal::print(json!({
            "module": path.to_string_lossy(),
            "model": source.path.as_deref().map(Path::to_string_lossy),
            "reused": is_reused,
            "bytes": module.file_bytes(),
            "targets": Vec::from_iter(module.targets().iter().map(|target| target.name())),
            "seconds": start.elapsed().as_secs_f64(),
        }))
    };
    if flags.cache {
        let entry = cache::entry(&source, &options)?;
        return match flags.report.json {
            true => report(&entry.path, &entry.module, entry.is_reused),
            false => terminal::print(entry.path.display()),
        };
    }
    let file = flags.o.as_deref().filter(|&path| path != "-");
    if !flags.report.json {
        return write(&source.model, &options, flags, file);
    }
    let is_plain = |path: &&Path| path.is_file() || !path.exists();
    let path = file.filter(is_plain).filter(|_| flags.compiler.compile_to.is_none());
    let path =
        path.ok_or(Failure::invalid("--json reports on a module in a file or in --cache"))?;
    write(&source.model, &options, flags, file)?;
    report(path, &Module::load(path)?, false)
}

/// Compiles to `file`, or else to standard output.
fn write(model: &Model, options: &Options, flags: &Flags, file: Option<&Path>) -> Result<()> {
    let weights = flags.export_parameters.as_deref();
    if let Some(path) = file {
        refuse_to_overwrite(model, "-o", path)?;
    }
    if let Some(path) = weights {
        refuse_to_overwrite(model, "--export-parameters", path)?;
        let resolved = resolve(path).map_err(|cause| Failure::io("write", path, cause))?;
        if path == "-" || file.is_some_and(|file| resolve(file).is_ok_and(|file| file == resolved))
        {
            return Err(Failure::invalid("--export-parameters needs a file of its own"));
        }
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if extension == "irpa" || extension == "gguf" {
            let why = "--export-parameters writes only safetensors";
            return Err(Failure::invalid(why).at(path.display()));
        }
    }
    announce_fallback(options);
    match flags.compiler.compile_to {
        Some(phase) => emit_text(&progress::compiling(|| model.compile_to(phase, options))?, file),
        None => {
            let compiled = progress::compiling(|| model.compile(options))?;
            let module = || emit(file, |out| compiled.write(out));
            let Some(path) = weights else { return module() };
            // Neither file takes its name until both are complete.
            let written = write_atomically(path, |out| {
                compiled.write_parameters(&mut *out)?;
                out.flush()?;
                module().map_err(io::Error::other)
            });
            written.map_err(|error| {
                error.downcast().unwrap_or_else(|own| Failure::io("write", path, own))
            })
        }
    }
}

/// What `--compile-to` does in the commands that would have gone on to call the program.
pub fn print_phase(program: &Program, phase: Phase, options: &Options) -> Result<()> {
    emit_text(&program.model("--compile-to")?.compile_to(phase, options)?, None)
}

pub fn refuse_to_overwrite(model: &Model, flag: &str, path: &Path) -> Result<()> {
    let Ok(existing) = path.canonicalize() else { return Ok(()) };
    let sources = model.files()?.unwrap_or_default();
    if sources.iter().any(|source| source.canonicalize().is_ok_and(|source| source == existing)) {
        return Err(Failure::invalid(format!(
            "{flag} {} would overwrite the model",
            path.display()
        )));
    }
    Ok(())
}

fn emit_text(text: &str, file: Option<&Path>) -> Result<()> {
    emit(file, |out| writeln!(out, "{}", text.trim_end()))
}

pub fn emit(
    file: Option<&Path>,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    match file {
        Some(path) => {
            write_atomically(path, content).map_err(|cause| Failure::io("write", path, cause))
        }
        None => terminal::write(content),
    }
}
