//! `eyrie check`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use clap::Args;
use eyrie_compiler::Model;
use eyrie_compiler::internal::ModelExt;
use eyrie_runtime::internal::SessionBuilderExt;
use eyrie_runtime::{Session, Value};
use eyrie_vm::{Check, ErrorKind, Limits};

use crate::failure::{Failure, Result, Status};
use crate::flags::{CompilerFlags, DeviceFlags, ReportFlags};
use crate::program::Program;
use crate::values::tensors;
use crate::{hub, terminal};

#[derive(Args)]
#[group(id = "check")]
#[command(after_help = "Examples:
  eyrie check add.mlir matmul.mlir
  eyrie check add.mlir --target=portable --json")]
pub struct Flags {
    /// MLIR (.mlir) with check operations, or VM assembly (.vmasm), whose test_* exports must succeed and fail_* exports must fail
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    report: ReportFlags,

    #[command(flatten)]
    device: DeviceFlags,

    #[command(flatten)]
    compiler: CompilerFlags,
}

pub fn execute(flags: &Flags) -> Result<()> {
    if flags.compiler.compile_to.is_some() {
        return Err(Failure::invalid("--compile-to would stop before anything is checked"));
    }
    let mut tally = Tally::default();
    for path in &flags.files {
        let path = &hub::resolve(path)?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("vmasm") => check_assembly(path, &mut tally)?,
            Some("mlir") => check_mlir(path, flags, &mut tally)?,
            _ => return Err(refusal(path, "only .mlir and .vmasm files can be checked")),
        }
    }
    let Tally { passed, failed, dispatches } = tally;
    if failed > 0 {
        let checks = terminal::count(passed + failed, "check");
        return Err(Failure::new(Status::Differs, format!("{failed} of {checks} failed")));
    }
    let dispatches = dispatches.load(Relaxed);
    if flags.report.json {
        return terminal::print(serde_json::json!({ "passed": passed, "dispatches": dispatches }));
    }
    // Scripts read this line, so its words do not follow the number.
    terminal::print(format!("{passed} checks passed, {dispatches} dispatches"))
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    dispatches: Arc<AtomicUsize>,
}

impl Tally {
    fn add(&mut self, function: &str, fault: Option<String>) {
        match fault {
            None => self.passed += 1,
            Some(fault) => {
                self.failed += 1;
                terminal::report("failed", format!("@{function} in {fault}"));
            }
        }
    }
}

fn check_mlir(path: &Path, flags: &Flags, tally: &mut Tally) -> Result<()> {
    let (model, cases) = Model::open_checks(path)?;
    let nothing =
        || refusal(path, "nothing to check: no public function without arguments reaches a check");
    if !cases.iter().any(eyrie_mlir::Case::has_checks) {
        return Err(nothing());
    }
    let (dispatches, before) = (tally.dispatches.clone(), tally.passed + tally.failed);
    let session = Session::builder().observe_dispatches(move |_, _| {
        dispatches.fetch_add(1, Relaxed);
    });
    let loaded = Program::Model(model.into()).load(&flags.compiler, &flags.device, session)?;
    for (case, signature) in cases.iter().zip(loaded.functions()) {
        let inputs: Vec<_> = case.inputs.iter().cloned().map(Value::Tensor).collect();
        let outputs = match loaded.callee(Some(signature.name()))?.bind(&inputs)() {
            Ok(outputs) => Vec::from_iter(outputs.iter().flat_map(tensors).cloned()),
            Err(failure) if failure.message.contains(eyrie_mlir::CHECK_FAILED) => {
                tally.add(&case.name, Some(failure.message));
                continue;
            }
            Err(failure) => return Err(failure),
        };
        tally.passed += case.inner_checks(&outputs);
        for expectation in &case.expectations {
            let fault = expectation.fault(&outputs);
            tally.add(&case.name, fault.map_err(|cause| Failure::new(Status::Stopped, cause))?);
        }
    }
    if tally.passed + tally.failed == before { Err(nothing()) } else { Ok(()) }
}

fn check_assembly(path: &Path, tally: &mut Tally) -> Result<()> {
    let text = std::fs::read_to_string(path).map_err(|error| Failure::io("read", path, error))?;
    let checks = eyrie_vm::check(text.trim_start_matches('\u{feff}'), &Limits::default()).map_err(
        |error| {
            let is_stop = error.kind() == ErrorKind::Exhausted;
            let status = if is_stop { Status::Stopped } else { Status::Invalid };
            Failure::new(status, in_file(path, &error.to_string()))
        },
    )?;
    if checks.is_empty() {
        return Err(refusal(path, "nothing to check: no export is named test_* or fail_*"));
    }
    for Check { name, fault } in checks {
        tally.add(&name, fault.map(|fault| in_file(path, &fault)));
    }
    Ok(())
}

fn refusal(path: &Path, why: &str) -> Failure {
    Failure::invalid(why).at(path.display())
}

/// `FILE:LINE:COLUMN: …` if the message begins with a place, and otherwise `FILE: …`.
fn in_file(path: &Path, message: &str) -> String {
    let gap = if message.starts_with(|c: char| c.is_ascii_digit()) { "" } else { " " };
    format!("{}:{gap}{message}", path.display())
}
