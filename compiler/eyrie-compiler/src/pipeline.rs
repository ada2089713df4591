//! The phases, in order.

use std::cmp::Reverse;
use std::collections::HashSet;

use eyrie_codegen::Executable;
use eyrie_graph::{ElementType, Function, Module, Node, ScalarOp, Tensor};
use eyrie_opt::CommonWork;
use eyrie_runtime::internal::{Code, Image};
use eyrie_runtime::{Session, TensorView};

use crate::backend::Backend;
use crate::internal::OptionsExt;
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
/// Each target follows a `script` of its own.
pub(crate) fn run<'a>(
    module: Module,
    options: &Options,
    script: impl Fn() -> Result<Option<Script<'a>>>,
    stop: Option<Phase>,
) -> Result<Product> {
    if stop == Some(Phase::Input) {
        return script().map(|_| Product::Text(module.to_string()));
    }
    if let Some(reason) = options.fallback_reason() {
        tracing::warn!("compiling for the portable target: {reason}");
    }
    let mut parts = Vec::new();
    for target in options.usable_targets() {
        for backend in Backend::variants(target, options) {
            let (mut module, mut script) = (module.clone(), script()?);
            script.iter_mut().for_each(|script| script.pin(&mut module));
            rewrite(&mut module, options, &backend)?;
            let has_dots = backend.quads.is_some_and(|dot| applies(&module, dot));
            parts.push((backend, module, script));
            if !has_dots {
                break;
            }
        }
    }
    drop(module);
    parts.sort_by_key(|(backend, ..)| Reverse(backend.rank()));
    let mut common = CommonWork::of(&Vec::from_iter(parts.iter().map(|(_, module, _)| module)));

    let (mut image, mut texts, are_several) = (Image::default(), Vec::new(), parts.len() > 1);
    for (backend, mut module, script) in parts {
        settle_constants(&mut module, &mut common, options, &backend)?;
        let product = match stop {
            Some(Phase::GlobalOpt) => Product::Text(module.to_string()),
            _ => lower(module, &backend, script, stop, std::mem::take(&mut image))?,
        };
        match product {
            Product::Image(longer) => image = longer,
            Product::Text(text) if are_several => {
                texts.push(format!("// target {}\n{text}", backend.name()));
            }
            only => return Ok(only),
        }
    }
    Ok(if stop.is_some() { Product::Text(texts.join("\n")) } else { Product::Image(image) })
}

/// The `global-opt` phase, for a module of one target.
pub(crate) fn optimize(module: &mut Module, options: &Options, backend: &Backend) -> Result<()> {
    rewrite(module, options, backend)?;
    settle_constants(module, &mut CommonWork::default(), options, backend)
}

fn rewrite(module: &mut Module, options: &Options, backend: &Backend) -> Result<()> {
    each_function(Phase::GlobalOpt, module, |function| {
        // Winograd's transforms would magnify the rounding to `bf16` many times.
        let is_direct = options.direct_convolution || backend.rounds_to_bf16;
        let tuning = eyrie_opt::Tuning {
            panel_width: &|element, columns| backend.shape.panel_width(element, columns),
            step_cost: (!is_direct && backend.shape.gpu.is_none())
                .then(|| backend.shape.step_cost()),
            widens_cheaply: !backend.shape.microkernels,
            stages_operands: backend.shape.gpu.is_some(),
            quads: backend.quads,
            rounds_to_bf16: backend.rounds_to_bf16,
            weights: match options.weights {
                Weights::Exact => None,
                Weights::Int8 => Some(ElementType::I8),
                Weights::Int4 => Some(ElementType::I4),
            },
        };
        eyrie_opt::extend_in_place(function);
        eyrie_opt::optimize(function, &tuning);
        if let Some(tensors) = backend.device().most_tensors() {
            eyrie_opt::divide_crowds(function, tensors);
        }
        Ok(())
    })
}

/// Does the work on constants that is `common` to all targets, and leaves the rest to a session.
fn settle_constants(
    module: &mut Module,
    common: &mut CommonWork,
    options: &Options,
    backend: &Backend,
) -> Result<()> {
    if !options.defers_constants {
        each_function(Phase::GlobalOpt, module, |function| {
            let left = common.particular(function);
            eyrie_opt::hoist_constants(function, &left, |work, inputs| {
                evaluate(work, &inputs, backend)
            })
        })?;
    }
    Phase::GlobalOpt.run(|| {
        eyrie_opt::prepare_weights(module, !common.is_whole());
        eyrie_graph::verify_module(module).map_err(Error::bug)
    })
}

/// The phases from an optimised graph on, which add a target to `image`.
pub(crate) fn lower(
    mut module: Module,
    backend: &Backend,
    mut script: Option<Script>,
    stop: Option<Phase>,
    mut image: Image,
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
    image.add_target(&backend.name(), program, code);
    Ok(Product::Image(image))
}

/// Whether any operation of `module` applies `wanted`.
fn applies(module: &Module, wanted: ScalarOp) -> bool {
    let mut found = false;
    for function in module.functions.iter().chain(&module.initializers) {
        function.body.walk(&mut |op| {
            let mut nodes = op.as_structured().into_iter().flat_map(|op| op.body.nodes.values());
            found |= nodes.any(|(node, _)| matches!(node, Node::Apply(op, _) if *op == wanted));
        });
    }
    found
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
    let product = lower(Module::from(work), &backend.on_host(), None, None, Image::default())?;
    let Product::Image(image) = product else {
        return Err(Error::bug("the pipeline stopped unasked"));
    };
    let inputs: Vec<_> = inputs.iter().map(TensorView::from).collect();
    let results = image.to_module().and_then(|module| Session::new(&module)?.call(&inputs));
    results.map_err(Error::from_runtime)
}
