//! The flags that all of IREE's runtime tools share, and the module that they name.

use eyrie_runtime::Session;

use super::arguments::{Arguments, input_path};
use crate::call::Call;
use crate::command::run;
use crate::failure::{Failure, Result};
use crate::program::{Callee, Program};
use crate::source::Source;
use crate::values::text::TensorType;

/// They tune or observe parts of IREE's runtime that eyrie's does not have.
const WITHOUT_EFFECT: &[&str] = &[
    "iree-",
    "task_",
    "cuda_",
    "vulkan_",
    "device_",
    "module_mode",
    "parameter_mode",
    "print_statistics",
    "trace_execution",
];

/// To IREE, `2x3xf32=` is zeros, which eyrie writes without the `=`.
fn zeros_if_empty(value: &str) -> &str {
    value.strip_suffix('=').filter(|ty| ty.parse::<TensorType>().is_ok()).unwrap_or(value)
}

/// A module, and what it is to be called with.
pub struct Invocation {
    program: Program,
    flags: run::Flags,
}

impl Invocation {
    /// Takes all the flags that are left.
    pub fn new(mut arguments: Arguments) -> Result<Self> {
        let mut flags = Vec::new();
        for name in ["input", "output", "expected_output", "parameters"] {
            let values = arguments.all(name)?;
            flags.extend(values.iter().map(|value| format!("--{name}={}", zeros_if_empty(value))));
        }
        let function = arguments.last("function")?.filter(|name| !name.is_empty());
        flags.extend(function.map(|name| format!("--function={name}")));
        // A device is a URI, as in `local-task://`.
        let device = arguments.last("device")?;
        let driver = device.as_deref().and_then(|uri| uri.split("://").next());
        flags.extend(driver.map(|driver| format!("--device={driver}")));
        let most = arguments.number::<usize>("task_topology_max_group_count")?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = arguments.number::<usize>("task_topology_group_count")?.filter(|&n| n > 0);
        let threads = threads.or(most.map(|most| most.clamp(1, cores)));
        flags.extend(threads.map(|threads| format!("--threads={threads}")));
        match &arguments.all("module")?[..] {
            [] => return Err(Failure::invalid("the command needs --module=FILE")),
            [module] => flags.push(input_path(module)),
            _ => return Err(Failure::invalid("--module is given twice; eyrie loads one module")),
        }
        arguments.ignore(WITHOUT_EFFECT);
        let flags: run::Flags = arguments.finish(flags)?;
        Ok(Self { program: Program::open(&flags.program)?, flags })
    }

    /// What `--function` names.
    pub fn function(&self) -> Option<&str> {
        self.flags.call.function.as_deref()
    }

    /// Whether there is any `--output`, and whether there is any `--expected_output`.
    pub fn directs_results(&self) -> (bool, bool) {
        (!self.flags.call.output.is_empty(), !self.flags.call.expected_output.is_empty())
    }

    /// The names of the functions that take no arguments.
    pub fn functions_without_inputs(&self) -> Result<Vec<String>> {
        let functions = match &self.program {
            Program::Module(module) => module.functions().to_vec(),
            Program::Model(Source { model, .. }) => {
                model.reference(&self.flags.compiler.options()?)?.functions().to_vec()
            }
        };
        let functions = functions.iter().filter(|function| function.inputs().is_empty());
        Ok(functions.map(|function| function.name().to_owned()).collect())
    }

    /// A function in a session of its own.
    pub fn callee(&self, function: Option<&str>) -> Result<Callee> {
        self.program.callee(function, &self.flags.compiler, &self.flags.device, Session::builder())
    }

    pub fn call<'a>(&self, callee: &'a Callee) -> Result<Call<'a>> {
        Call::new(callee.signature(), &self.flags.call)
    }
}
