//! `eyrie compile`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use eyrie_compiler::{Model, Phase};
use eyrie_runtime::internal::write_atomically;

use crate::failure::{Failure, Result};
use crate::flags::{CompilerFlags, announce_fallback};
use crate::program::Program;
use crate::terminal;
use crate::values::write::resolve;

#[derive(Args)]
pub struct Flags {
    /// An ONNX model, or MLIR text
    model: PathBuf,

    /// Where the module goes; - is standard output
    #[arg(short, value_name = "FILE", required_unless_present = "compile_to")]
    o: Option<PathBuf>,

    /// Keep the weights out of the module, in a safetensors file for --parameters
    #[arg(long, value_name = "FILE", conflicts_with = "compile_to")]
    export_parameters: Option<PathBuf>,

    #[command(flatten)]
    compiler: CompilerFlags,
}

pub fn execute(flags: &Flags) -> Result<()> {
    let model = Model::open(&flags.model)?;
    let weights = flags.export_parameters.as_deref();
    let options = flags.compiler.options()?.export_parameters(weights.is_some());
    let file = flags.o.as_deref().filter(|&path| path != "-");
    if let Some(path) = file {
        refuse_to_overwrite(&model, "-o", path)?;
    }
    if let Some(path) = weights {
        refuse_to_overwrite(&model, "--export-parameters", path)?;
        let resolved = resolve(path).map_err(|cause| Failure::io("write", path, cause))?;
        if path == "-" || file.is_some_and(|file| resolve(file).is_ok_and(|file| file == resolved))
        {
            return Err(Failure::invalid("--export-parameters needs a file of its own"));
        }
        if path.extension().is_some_and(|other| other == "irpa" || other == "gguf") {
            let why = "--export-parameters writes only safetensors";
            return Err(Failure::invalid(why).at(path.display()));
        }
    }
    announce_fallback(&options);
    match flags.compiler.compile_to {
        Some(phase) => emit_text(&model.compile_to(phase, &options)?, file),
        None => {
            let compiled = model.compile(&options)?;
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
pub fn print_phase(program: &Program, phase: Phase, flags: &CompilerFlags) -> Result<()> {
    emit_text(&program.model("--compile-to")?.compile_to(phase, &flags.options()?)?, None)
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
