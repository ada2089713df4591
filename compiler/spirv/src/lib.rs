//! Turns a GPU's kernels into SPIR-V, for the `vulkan` driver.
//!
//! A kernel is [lowered](lower) lane by lane to a naga [shader], whose [memory] is all 32-bit
//! words. [Integers](integer), [floats](float) and [casts](cast) get the guards that give them
//! eyrie's meaning. naga validates the shader and writes it, and [`Code::from_naga`] forbids fast maths.
//!
//! Internal to eyrie.

mod access;
mod cast;
mod float;
mod integer;
mod interface;
mod lower;
mod memory;
mod scalar;
mod shader;
mod survey;

use eyrie_hal_wgpu::{Code, Entry};
pub use eyrie_hal_wgpu::{FORMAT, Program, need};
use eyrie_kernel::Kernel;
use naga::back::spv;
use naga::valid::{ValidationFlags, Validator};

use crate::float::Fma;
use crate::shader::Shader;
use crate::survey::Survey;

/// A kernel that could not be written, which is a bug in eyrie.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot write kernel `{kernel}` as SPIR-V: {reason}")]
pub struct Error {
    kernel: String,
    reason: String,
}

/// The kernels, as entry points in the same order.
pub fn compile(kernels: &[(&str, &Kernel)]) -> Result<Program, Error> {
    let entries = kernels.iter().zip(0..).map(|(&(name, kernel), number)| {
        entry(name, number, kernel).map_err(|reason| Error { kernel: name.to_owned(), reason })
    });
    Ok(Program { entries: entries.collect::<Result<_, _>>()? })
}

fn entry(name: &str, number: u32, kernel: &Kernel) -> Result<Entry, String> {
    kernel.verify().map_err(|error| error.to_string())?;
    let survey = Survey::of(kernel)?;
    let form = |fma| {
        let shader = Shader::default();
        lower::kernel(&shader, kernel, &survey, number, fma);
        let needs_fused = shader.needs_fused_fma.get();
        let mut code = code(shader, survey.workgroup.size as u32)?;
        code.needs.extend(needs_fused.then(|| need::FUSED_FMA.to_owned()));
        code.subgroup = if survey.shuffles { survey.workgroup.subgroup as u32 } else { 1 };
        code.shared_bytes = survey.workgroup.shared_bytes() as u32;
        Ok::<_, String>(code)
    };
    let mut forms = vec![form(Fma::Native)?];
    if forms[0].needs(need::FUSED_FMA) {
        forms.push(form(Fma::Widened)?);
        if !forms[0].needs(need::F64) {
            forms.push(form(Fma::Split)?);
        }
    }
    Ok(Entry {
        name: name.to_owned(),
        forms,
        bindings: kernel.bindings.len() as u32,
        has_scratch: survey.has_scratch(),
        counts_trips: survey.counts_trips,
        constants: survey.constants.clone(),
        invocations: survey.workgroup.size as u32,
    })
}

fn code(shader: Shader, invocations: u32) -> Result<Code, String> {
    let module = shader.finish(invocations);
    let mut validator = Validator::new(ValidationFlags::all(), spv::supported_capabilities());
    let info = validator.validate(&module).map_err(|error| format!("{:?}", error.into_inner()))?;
    // The kernel keeps within its memory and guards its divisions, and its loops are counted.
    let options = spv::Options {
        lang_version: (1, 4),
        flags: spv::WriterFlags::empty(),
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..spv::Options::default()
    };
    let words = spv::write_vec(&module, &info, &options, None).map_err(|e| e.to_string())?;
    Ok(Code::from_naga(&words))
}
