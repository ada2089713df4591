//! The flags that several commands share.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use eyrie_compiler::internal::OptionsExt;
use eyrie_compiler::{Options, Phase, Precision, Target, Weights};
use eyrie_runtime::{Global, ParameterFile};

use crate::failure::{Failure, Result};
use crate::hub;
use crate::terminal::{close_with, report};
use crate::values::path_of;

/// How to compile a model.
#[derive(Args)]
#[command(next_help_heading = "Compiler")]
pub struct CompilerFlags {
    /// What the module will run on; it may be several, with commas between [default: host]
    #[arg(long, value_delimiter = ',', value_parser = one_of(Target::ALL, Target::name))]
    pub target: Vec<Target>,

    /// Fix a symbolic size
    #[arg(long, value_name = "NAME=N", value_parser = parse_dim)]
    dim: Vec<(String, usize)>,

    /// Compile the unknown operators of an ONNX domain to imports, for the host program to supply
    #[arg(long = "extern", value_name = "DOMAIN")]
    pub extern_domains: Vec<String>,

    /// Never use Winograd's method, which lets a NaN or a huge value reach nearby outputs
    #[arg(long)]
    pub direct_convolution: bool,

    /// Round large float weights to fewer bits, which changes the results [default: exact]
    #[arg(long, value_parser = one_of(Weights::ALL, Weights::name))]
    pub weights: Option<Weights>,

    /// Round the factors of f32 matmuls and convolutions: bf16 on a CPU with AVX512-BF16, tf32 on CUDA [default: f32]
    #[arg(long, value_parser = one_of(Precision::ALL, Precision::name))]
    pub precision: Option<Precision>,

    /// Form and configure dispatches by a script in MLIR's transform dialect
    #[arg(long, value_name = "SCRIPT")]
    pub transform: Option<PathBuf>,

    /// The script's text. It may come through a pipe, which can be read only once.
    #[arg(skip)]
    script: OnceLock<String>,

    /// Return what a node computes as a further result: an ONNX node or tensor, or a line of MLIR
    #[arg(long, value_name = "NODE")]
    pub tap: Vec<String>,

    /// Make a call fail at the first node that gives a NaN, and name that node
    #[arg(long)]
    pub trap_nan: bool,

    /// Stop after a phase, and print the IR
    #[arg(long, value_name = "PHASE", value_parser = one_of(Phase::ALL, Phase::name))]
    pub compile_to: Option<Phase>,
}

impl CompilerFlags {
    pub fn dims(&self) -> Result<BTreeMap<&str, usize>> {
        let mut dims = BTreeMap::new();
        for (name, size) in &self.dim {
            if let Some(other) = dims.insert(name.as_str(), *size).filter(|other| other != size) {
                return Err(Failure::invalid(format!(
                    "--dim gives {name} as {other} and as {size}"
                )));
            }
        }
        Ok(dims)
    }

    /// The first flag that was given and that can have no effect on a compiled module.
    pub fn needing_a_model(&self) -> Option<&'static str> {
        let flags = [
            ("--direct-convolution", self.direct_convolution),
            ("--weights", self.weights.is_some()),
            ("--precision", self.precision.is_some()),
            ("--tap", !self.tap.is_empty()),
            ("--trap-nan", self.trap_nan),
            ("--transform", self.transform.is_some()),
            ("--extern", !self.extern_domains.is_empty()),
            ("--target", !self.target.is_empty()),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }

    pub fn options(&self) -> Result<Options> {
        self.options_for(None)
    }

    /// The options for a module that will run on `device`.
    pub fn options_for(&self, device: Option<Device>) -> Result<Options> {
        let options = match self.target[..] {
            [] => Options::default().target(device.and_then(Device::target).unwrap_or_default()),
            _ => Options::default().targets(self.target.iter().copied()),
        };
        let mut options = options
            .direct_convolution(self.direct_convolution)
            .trap_nan(self.trap_nan)
            .weights(self.weights.unwrap_or_default())
            .precision(self.precision.unwrap_or_default());
        if let Some(precision) = self.precision.filter(|_| options.ignores_precision()) {
            let reason = match precision {
                Precision::Tf32 => "it needs --target=cuda",
                _ => "it needs native code for a host with AVX512-BF16",
            };
            close_with(
                "note",
                format!("--precision={precision} has no effect, and results stay f32: {reason}"),
            );
        }
        if let Some(path) = &self.transform {
            let text = self.script.get().cloned().map_or_else(|| std::fs::read_to_string(path), Ok);
            let text = text.map_err(|cause| Failure::io("read", path, cause))?;
            options =
                options.transform(&path.display().to_string(), self.script.get_or_init(|| text));
        }
        let options = self.tap.iter().fold(options, |all, node| all.tap(node));
        let options = self.extern_domains.iter().fold(options, |all, name| all.extern_domain(name));
        Ok(self.dims()?.into_iter().fold(options, |options, (name, size)| options.dim(name, size)))
    }
}

/// Tells the user if the module will be portable unasked, and gives whether it will.
pub fn announce_fallback(options: &Options) -> bool {
    let notice = |reason: &String| format!("using the slower portable target: {reason}");
    options.fallback_reason().inspect(|reason| close_with("note", notice(reason))).is_some()
}

/// Where to run.
#[derive(Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceFlags {
    /// What runs the function [default: local-task, or the GPU that the target is for]
    #[arg(long)]
    pub device: Option<Device>,

    /// How many threads local-task uses [default: the cores that the process may use]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,

    /// The named parameters of a scope: a .safetensors, .gguf or .irpa file
    #[arg(long, value_name = "[SCOPE=]FILE")]
    parameters: Vec<String>,
}

impl DeviceFlags {
    /// The same device, for a module that holds all its weights.
    pub fn without_parameters(&self) -> Self {
        Self { parameters: Vec::new(), ..*self }
    }

    /// Each file of parameters with its scope, for a program that has `globals`.
    pub fn parameters(&self, globals: &[Global]) -> Result<Vec<(&str, ParameterFile)>> {
        let files = self.parameters.iter().map(|text| {
            // A file's own name may have an equals sign.
            let parts = text.split_once('=').filter(|_| !Path::new(text).exists());
            let (scope, path) = parts.unwrap_or(("", text));
            let file = ParameterFile::open(hub::resolve(&path_of(path)?)?)?;
            if !globals.iter().filter_map(Global::parameter).any(|(own, _)| own == scope) {
                report(
                    "warning",
                    format!("--parameters={text}: no parameter has the scope {scope:?}"),
                );
            }
            Ok((scope, file))
        });
        files.collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Device {
    /// The CPU, with a pool of threads
    LocalTask,
    /// The CPU, on the calling thread alone
    LocalSync,
    /// An NVIDIA GPU
    Cuda,
    /// A GPU through Vulkan
    Vulkan,
    /// The reference interpreter, on the model as it was imported: slow, and plainly right
    Reference,
}

impl Device {
    /// What a model is compiled for when only this device is named, unless that is the host.
    pub fn target(self) -> Option<Target> {
        match self {
            Self::Cuda => Some(Target::Cuda),
            Self::Vulkan => Some(Target::Vulkan),
            _ => None,
        }
    }
}

/// What to call, with what, and what becomes of the results.
#[derive(Args)]
#[command(next_help_heading = "Call")]
pub struct CallFlags {
    /// Needed only where there are several and none is `main`
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,

    /// An input: 2x3xf32=1 2 3 4 5 6, @x.npy, @x.pb or 2x3xf32=@x.bin
    #[arg(long, value_name = "[NAME=]VALUE")]
    pub input: Vec<String>,

    /// Write a result (@y.npy, @y.pb, @y.bin), append it (+y.npy), print it (-) or skip it (empty)
    #[arg(long, value_name = "[NAME=]WHERE")]
    pub output: Vec<String>,

    /// What a result must be, written like an input, or (ignored)
    #[arg(long = "expected_output", value_name = "[NAME=]VALUE")]
    pub expected_output: Vec<String>,
}

/// In what form a command reports.
#[derive(Args)]
pub struct ReportFlags {
    /// Print one JSON object: the report, or the error
    #[arg(long)]
    pub json: bool,

    /// Keep an error off standard error, for a caller that raises it as its own
    #[arg(long, hide = true, requires = "json")]
    quiet_errors: bool,
}

impl ReportFlags {
    /// Refuses the flags that would print something beside the JSON.
    pub fn check(&self, call: &CallFlags, compiler: &CompilerFlags) -> Result<()> {
        let prints = |to: &String| to.rsplit('=').next().is_some_and(|to| to.trim() == "-");
        let rival = compiler.compile_to.map(|_| "--compile-to");
        let rival = rival.or(call.output.iter().any(prints).then_some("--output=-"));
        rival.filter(|_| self.json).map_or(Ok(()), |flag| {
            Err(Failure::invalid(format!("--json and {flag} cannot share standard output")))
        })
    }
}

/// How long to measure, and how to report it.
#[derive(Args)]
pub struct MeasureFlags {
    /// How long to keep calling
    #[arg(long, value_name = "S", default_value = "2", value_parser = parse_seconds)]
    pub seconds: Duration,

    #[command(flatten)]
    pub report: ReportFlags,
}

pub fn parse_seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    seconds.ok_or("write a number of seconds, as in 0.5")
}

/// Parses one of the compiler's named values, and lets `--help` list them.
fn one_of<T>(all: &[T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T> + use<T>
where
    T: Copy + Send + Sync + std::str::FromStr<Err = eyrie_compiler::Error> + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|name| name.parse())
}

fn parse_dim(text: &str) -> std::result::Result<(String, usize), &'static str> {
    let parts = text.rsplit_once('=');
    let dim =
        parts.and_then(|(name, size)| Some((name.trim().to_owned(), size.trim().parse().ok()?)));
    dim.ok_or("write a name and a whole number, as in batch=8")
}
