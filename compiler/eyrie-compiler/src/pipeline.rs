//! The phases, in order.

use std::collections::HashSet;

use eyrie_codegen::Executable;
use eyrie_graph::{ElementType, Function, Module, Tensor};
use eyrie_runtime::internal::{Code, Image};
use eyrie_runtime::{Session, TensorView};

use crate::backend::Backend;
use crate::script::Script;
use crate::{Error, Options, Phase, Result, Weights};

/// What the pipeline ends with.
pub(crate) enum Product {
    /// The IR after the phase that it stopped at.
    Text(String),
    Image(Image),
    /// A module without code, and the GPU kernels that it launches.
    Unlinked(Image, Executable),
}

/// Takes an imported, verified module through every phase, or through `stop` if there is one.
pub(crate) fn run(
    mut module: Module,
    options: &Options,
    mut script: Option<Script>,
    stop: Option<Phase>,
) -> Result<Product> {
    if stop == Some(Phase::Input) {
        return Ok(Product::Text(module.to_string()));
    }
    let backend = Backend::new(options);
    script.iter_mut().for_each(|script| script.pin(&mut module));
    optimize(&mut module, options, &backend)?;
    if stop == Some(Phase::GlobalOpt) {
        return Ok(Product::Text(module.to_string()));
    }
    lower(module, &backend, script, stop)
}

pub(crate) fn optimize(module: &mut Module, options: &Options, backend: &Backend) -> Result<()> {
    each_function(Phase::GlobalOpt, module, |function| {
        // Winograd's transforms would magnify the rounding to `bf16` many times.
        let is_direct = options.direct_convolution || backend.rounds_to_bf16;
        let tuning = eyrie_opt::Tuning {
            panel_width: &|element, columns| backend.shape.panel_width(element, columns),
            step_cost: (!is_direct && backend.shape.gpu.is_none())
                .then(|| backend.shape.step_cost()),
            widens_cheaply: !backend.shape.microkernels,
            stages_operands: backend.shape.gpu.is_some(),
            has_quads: backend.has_quads,
            rounds_to_bf16: backend.rounds_to_bf16,
            weights: match options.weights {
                Weights::Exact => None,
                Weights::Int8 => Some(ElementType::I8),
                Weights::Int4 => Some(ElementType::I4),
            },
        };
        eyrie_opt::extend_in_place(function);
        eyrie_opt::optimize(function, &tuning);
        if options.defers_constants {
            return Ok(());
        }
        eyrie_opt::hoist_constants(function, |work, inputs| evaluate(work, &inputs, backend))
    })?;
    Phase::GlobalOpt.run(|| {
        eyrie_opt::prepare_weights(module);
        eyrie_graph::verify_module(module).map_err(Error::bug)
    })
}

/// The phases from an optimised graph on.
pub(crate) fn lower(
    mut module: Module,
    backend: &Backend,
    mut script: Option<Script>,
    stop: Option<Phase>,
) -> Result<Product> {
    // A script is about calls. It would otherwise reach the packing of a node's weights too.
    let called = HashSet::<String>::from_iter(module.functions.iter().map(|it| it.name.clone()));
    each_function(Phase::Flow, &mut module, |function| {
        match script.as_mut().filter(|_| called.contains(&function.name)) {
            Some(script) => script.form_dispatches(function, backend)?,
            None => eyrie_flow::form_dispatches_after(function, backend.device(), &mut |_| {}),
        }
        Ok(())
    })?;
    Phase::Flow.run(|| script.map_or(Ok(()), Script::finish))?;
    if stop == Some(Phase::Flow) {
        return Ok(Product::Text(module.to_string()));
    }

    let mut executable = Executable::default();
    each_function(Phase::Executables, &mut module, |function| {
        executable.add(function, &backend.shape);
        Ok(())
    })?;
    if stop == Some(Phase::Executables) {
        return Ok(Product::Text(format!("{executable}{module}")));
    }

    let schedules = Phase::Stream.run(|| Ok(eyrie_stream::schedule_module(&module)))?;
    if stop == Some(Phase::Stream) {
        return Ok(Product::Text(schedules.iter().map(ToString::to_string).collect()));
    }

    let mut image = Image::default();
    let program = Phase::Vm
        .run(|| Ok(eyrie_stream::emit(&schedules, &module.globals, &mut image.constants)))?;
    if stop == Some(Phase::Vm) {
        return Ok(Product::Text(program.bytecode.to_string()));
    }

    if let Some(gpu) = &backend.shape.gpu {
        for (name, kernel) in executable.kernels() {
            let refusal = |reason| Error::invalid(format!("the GPU cannot run {name}: {reason}"));
            gpu.admit(kernel).map_err(refusal)?;
        }
    }
    if backend.is_unlinked {
        let code = Code { format: "none".into(), features: Vec::new(), bytes: Vec::new() };
        image.add_target("gpu", program, code);
        return Ok(Product::Unlinked(image, executable));
    }
    let code = Phase::Executables.run(|| backend.compile(&executable))?;
    image.add_target(backend.target.name(), program, code);
    Ok(Product::Image(image))
}

/// Runs a phase on every function, and verifies what it leaves.
fn each_function(
    phase: Phase,
    module: &mut Module,
    mut step: impl FnMut(&mut Function) -> Result<()>,
) -> Result<()> {
    phase.run(|| {
        module.all_functions_mut().try_for_each(|function| {
            step(function)?;
            eyrie_graph::verify(function).map_err(Error::bug)
        })
    })
}

/// Does work on constants, such as packing weights, by compiling it for this machine and running it.
fn evaluate(work: Function, inputs: &[Tensor], backend: &Backend) -> Result<Vec<Tensor>> {
    let Product::Image(image) = lower(Module::from(work), &backend.on_host(), None, None)? else {
        return Err(Error::bug("the pipeline stopped unasked"));
    };
    let inputs: Vec<_> = inputs.iter().map(TensorView::from).collect();
    let results = image.to_module().and_then(|module| Session::new(&module)?.call(&inputs));
    results.map_err(Error::from_runtime)
}
