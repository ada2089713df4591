//! `iree-compile`.

use eyrie_compiler::Target;

use super::arguments::{Arguments, input_path};
use crate::command::compile;
use crate::failure::{Failure, Result};
use crate::terminal::close_with;

pub const USAGE: &str = "[MODEL | -] [-o FILE] [FLAGS]

  --iree-hal-target-backends=llvm-cpu|vmvx|vulkan-spirv|cuda
  --iree-hal-target-device=local|vulkan|cuda
  --iree-hal-local-target-device-backends=llvm-cpu|vmvx
  --iree-llvmcpu-target-cpu=CPU  --iree-llvmcpu-target-triple=TRIPLE  --iree-cuda-target=SM
  --iree-input-type=TYPE  --iree-opt-level=LEVEL  --compile-to=PHASE  --flagfile=FILE

Another --iree-... flag has no effect. The flags of `eyrie compile` work too, as --NAME=VALUE.";

/// IREE's phases, each with the nearest of eyrie's.
const PHASES: &[(&str, Option<&str>)] = &[
    ("start", Some("input")),
    ("input", Some("input")),
    ("abi", Some("input")),
    ("preprocessing", Some("input")),
    ("global-optimization", Some("global-opt")),
    ("global-opt", Some("global-opt")),
    ("dispatch-creation", Some("flow")),
    ("flow", Some("flow")),
    ("stream", Some("stream")),
    ("executable-sources", Some("executables")),
    ("executable-configurations", Some("executables")),
    ("executable-targets", Some("executables")),
    ("executables", Some("executables")),
    ("hal", Some("stream")),
    ("vm", Some("vm")),
    ("end", None),
];

/// LLVM's names for x86 CPUs, by the most that eyrie can count on in them.
const X86_CPUS: &[(&str, &str)] = &[
    (
        "x86-64-v4",
        "x86-64-v4 skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client \
         icelake-server rocketlake tigerlake sapphirerapids emeraldrapids graniterapids \
         diamondrapids znver4 znver5",
    ),
    (
        "x86-64-v3",
        "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake \
         lunarlake pantherlake sierraforest znver1 znver2 znver3",
    ),
    ("portable", "generic x86-64 x86-64-v2 core2 nehalem westmere sandybridge ivybridge"),
];

pub fn execute(mut arguments: Arguments) -> Result<()> {
    let mut flags = Vec::from_iter(target(&mut arguments)?.map(|name| format!("--target={name}")));
    let assembly = [("vm-bytecode", None), ("vm-asm", Some("vm"))];
    let format = arguments.choice("output-format", &assembly)?.flatten();
    let phase = arguments.choice("compile-to", PHASES)?.flatten().or(format);
    flags.extend(phase.map(|phase| format!("--compile-to={phase}")));
    flags.push(format!("-o={}", arguments.last("o")?.as_deref().unwrap_or("-")));
    // The dialect is plain from the text, and every level is the highest.
    arguments.all("iree-input-type")?;
    arguments.all("iree-opt-level")?;
    arguments.ignore(&["iree-", "mlir-"]);
    let model = match &arguments.positional()[..] {
        [] => input_path("-"),
        [model] => input_path(model),
        [first, second, ..] => {
            let message = format!("one model is compiled at a time, not {first:?} and {second:?}");
            return Err(Failure::invalid(message));
        }
    };
    flags.push(model);
    compile::execute(&arguments.finish(flags)?)
}

/// The `--target` that IREE's flags come to, if they name one.
fn target(arguments: &mut Arguments) -> Result<Option<String>> {
    let mut list = |flag| -> Result<Vec<String>> {
        let values = arguments.all(flag)?;
        Ok(values.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect())
    };
    let mut backends = list("iree-hal-target-backends")?;
    let local = list("iree-hal-local-target-device-backends")?;
    for device in list("iree-hal-target-device")? {
        // As in `name=local[1]`.
        match device.rsplit('=').next().and_then(|kind| kind.split('[').next()) {
            Some("local") if local.is_empty() => backends.push("llvm-cpu".into()),
            Some("local") => {}
            kind => backends.extend(kind.map(str::to_owned)),
        }
    }
    backends.extend(local);
    let cpu = arguments.last("iree-llvmcpu-target-cpu")?;
    let triple = arguments.last("iree-llvmcpu-target-triple")?;
    let architecture = arguments.last("iree-cuda-target")?;
    if backends.is_empty() && (cpu.is_some() || triple.is_some()) {
        backends.push("llvm-cpu".into());
    }
    // IREE would never fall back on the slower of the two either.
    if backends.iter().any(|backend| backend == "llvm-cpu") {
        backends.retain(|backend| !backend.starts_with("vmvx"));
    }

    let mut targets = Vec::new();
    for backend in &backends {
        let target = match (backend.as_str(), &architecture) {
            ("llvm-cpu", _) => cpu_target(triple.as_deref(), cpu.as_deref())?.to_owned(),
            ("vmvx" | "vmvx-inline", _) => "portable".to_owned(),
            ("vulkan-spirv", _) => "vulkan".to_owned(),
            ("cuda", Some(architecture)) => format!("cuda:{architecture}"),
            _ => backend.clone(),
        };
        if target.parse::<Target>().is_err() {
            return Err(Failure::invalid(format!(
                "eyrie cannot compile for {target}; for this machine, \
                 use --iree-hal-target-backends=llvm-cpu"
            )));
        }
        if !targets.contains(&target) {
            targets.push(target);
        }
    }
    Ok((!targets.is_empty()).then(|| targets.join(",")))
}

fn cpu_target<'a>(triple: Option<&'a str>, cpu: Option<&str>) -> Result<&'a str> {
    let host = std::env::consts::ARCH;
    let architecture = match triple.and_then(|triple| triple.split('-').next()) {
        None | Some("" | "host") => host,
        Some("arm64") => "aarch64",
        Some(architecture) => architecture,
    };
    match (architecture, cpu.filter(|cpu| !["", "host", "native"].contains(cpu))) {
        (_, None) if architecture == host => Ok("host"),
        ("x86_64", None) => Ok("x86-64-v3"),
        ("x86_64", Some(cpu)) => {
            let level = X86_CPUS.iter().find(|(_, names)| names.split(' ').any(|name| name == cpu));
            let (target, _) = level.ok_or(Failure::invalid(format!(
                "--iree-llvmcpu-target-cpu={cpu}: the CPU is unknown; \
                 use host, x86-64-v3, x86-64-v4 or generic"
            )))?;
            if *target == "portable" {
                let why = format!("a {cpu} CPU may lack AVX2; use --iree-llvmcpu-target-cpu=host");
                close_with("note", format!("using the slower portable target: {why}"));
            }
            Ok(target)
        }
        _ => Ok(architecture),
    }
}
