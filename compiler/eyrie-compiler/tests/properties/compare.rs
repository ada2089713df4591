//! Compiles each random graph in every configuration, and compares it with the interpreter.

use eyrie_compiler::internal::gpu::Gpu;
use eyrie_compiler::internal::{ModelExt, OptionsExt};
use eyrie_compiler::{Model, Options, Precision, Target};
use eyrie_graph::{
    Function, Literal, Module, Op, Result, Size, Tensor, TensorExt, Type, Value, interpret,
};
use eyrie_runtime::{Session, TensorView};
use fastrand::Rng;

use crate::case::{Arithmetic, Case};
use crate::{emulated, scripts, simulated, vulkan};

/// How far a result of [`Arithmetic::Close`] may be off, relative to its largest element or to 1.
const TOLERANCE: f64 = 3e-5;

type Generator = fn(&mut Case) -> Result<Value>;

/// Checks `count` graphs from `generate`, which returns the main output.
pub fn check(arithmetic: Arithmetic, count: u64, generate: Generator) {
    check_each(arithmetic, count, generate, |_, _, options| Ok((options, String::new())));
}

/// Like [`check`], for a CPU that sums products of bytes four to a lane.
pub fn check_in_quads(count: u64, generate: Generator) {
    check_each(Arithmetic::Exact, count, generate, |_, _, options| {
        Ok((options.assume_dots(Some(true)), "in quads".to_owned()))
    });
}

/// Like [`check`], with factors rounded to `bf16`, which must hold them.
pub fn check_in_bf16(count: u64, generate: Generator) {
    check_each(Arithmetic::Exact, count, generate, |_, _, options| {
        Ok((options.assume_dots(Some(true)).precision(Precision::Bf16), "in bf16".to_owned()))
    });
}

/// Like [`check`], with a random transform script for each graph and configuration.
pub fn check_scripted(arithmetic: Arithmetic, count: u64, generate: Generator) {
    check_each(arithmetic, count, generate, |function, seed, options| {
        let script = scripts::random(function, &options, &mut Rng::with_seed(seed))?;
        Ok((options.transform("random", &script), script))
    });
}

/// Changes the options for a graph and a seed, and says how.
type Variation = fn(&Function, u64, Options) -> std::result::Result<(Options, String), String>;

fn check_each(arithmetic: Arithmetic, count: u64, generate: Generator, vary: Variation) {
    let setting = |name, default| std::env::var(name).map_or(default, |n| n.parse().expect(name));
    let first = setting("EYRIE_TEST_SEED", 0);
    let seeds = first..first + count * setting("EYRIE_TEST_EFFORT", 1);
    let failures = seeds.filter_map(|seed| {
        // With `--nocapture`, this tells which case a crash is in.
        println!("seed {seed}");
        let (mut function, calls) = affordable(Rng::with_seed(seed), arithmetic, generate);
        scripts::name_nodes(&mut function, &mut Rng::with_seed(seed));
        let fault =
            compare(&function, &calls, arithmetic, &|it| vary(&function, seed, it)).err()?;
        Some(format!("EYRIE_TEST_SEED={seed}: {fault}\n{function}"))
    });
    let failures: Vec<_> = failures.take(5).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// The first graph that the interpreter can run quickly, and the inputs of its calls.
pub fn affordable(
    mut random: Rng,
    arithmetic: Arithmetic,
    generate: Generator,
) -> (Function, Vec<Vec<Tensor>>) {
    loop {
        let mut case = Case::new(random.fork(), arithmetic);
        let result = generate(&mut case).expect("the generators build valid graphs");
        case.output(result);
        let function = case.finish();
        let ops = function.body.ops.iter().filter_map(Op::as_structured);
        let work = ops.map(|op| Size::product(&op.extents()));
        let points: Size = work.chain(function.values.values().map(Type::element_count)).sum();
        if case.largest(&points) <= case.budget {
            return (function, case.calls());
        }
    }
}

fn compare(
    function: &Function,
    calls: &[Vec<Tensor>],
    arithmetic: Arithmetic,
    vary: &dyn Fn(Options) -> std::result::Result<(Options, String), String>,
) -> std::result::Result<(), String> {
    let expected: Vec<_> = calls.iter().map(|inputs| interpret::run(function, inputs)).collect();
    let model = Model::from_graph(Module::from(function.clone()));
    let check = |session: &Session| {
        calls.iter().zip(&expected).try_for_each(|(inputs, expected)| {
            let views: Vec<_> = inputs.iter().map(TensorView::from).collect();
            let fault = match (session.call(&views), expected) {
                (Ok(actual), Ok(expected)) => difference(&actual, expected, arithmetic),
                (Err(error), Err(cause)) if error.to_string().contains(&cause.message) => None,
                (Err(error), _) => Some(format!("the call failed: {error}")),
                (Ok(_), Err(cause)) => Some(format!("the call did not fail with: {cause}")),
            };
            let shapes: Vec<_> = inputs.iter().map(Tensor::shape).collect();
            fault.map_or(Ok(()), |fault| Err(format!("{shapes:?}: {fault}")))
        })
    };
    if std::env::var("EYRIE_TEST_DEVICES").is_ok_and(|only| only == "vulkan") {
        let (options, how) = vary(simulated::options(Gpu::VULKAN))?;
        let checked = vulkan::session(&model, &options).and_then(|session| check(&session));
        return checked.map_err(|fault| format!("on vulkan, {fault}\n{how}"));
    }
    if std::env::var("EYRIE_TEST_DEVICES").is_ok_and(|only| only == "cuda") {
        let (options, how) = vary(Options::default().target(Target::Cuda))?;
        let module = model.compile(&options).and_then(|compiled| compiled.to_module());
        let session = Session::new(&module.map_err(|error| format!("{error}\n{how}"))?).unwrap();
        // The second time, the launches are replayed as a graph.
        let checked = check(&session).and_then(|()| check(&session));
        return checked.map_err(|fault| format!("on cuda, {fault}\n{how}"));
    }
    if is_wanted("gpu") {
        for (name, gpu) in simulated::GPUS {
            let (options, how) = vary(simulated::options(gpu))?;
            let checked = simulated::session(&model, &options, &gpu).and_then(|it| check(&it));
            checked.map_err(|fault| format!("on {name}, {fault}\n{how}"))?;
        }
    }
    if let Some(target) = emulated::wanted() {
        // A script is tried out on the portable target, with these tiles.
        let (options, how) = vary(Options::default().target(target).tune_for(Some(target)))?;
        let options = options.tune_for(None);
        let checked = emulated::each_session(&model, &options, &check);
        return checked.map_err(|fault| format!("{fault}\n{how}"));
    }
    if !is_wanted("cpu") {
        return Ok(());
    }
    for tuning in [Target::X86_64V3, Target::X86_64V4, Target::Portable] {
        let target = if tuning == Target::Portable { tuning } else { Target::Host };
        let (options, how) = vary(Options::default().target(target).tune_for(Some(tuning)))?;
        let compiled = model.compile(&options);
        let module = compiled.and_then(|compiled| compiled.to_module());
        let module = module.map_err(|error| format!("tuned for {tuning}: {error}\n{how}"))?;
        for threads in [1, 2] {
            let session = Session::builder().threads(threads).build(&module).unwrap();
            check(&session).map_err(|fault| {
                format!("tuned for {tuning}, {threads} threads, {fault}\n{how}")
            })?;
        }
    }
    Ok(())
}

fn is_wanted(kind: &str) -> bool {
    std::env::var("EYRIE_TEST_DEVICES").map_or(true, |only| only == kind)
}

fn difference(actual: &[Tensor], expected: &[Tensor], arithmetic: Arithmetic) -> Option<String> {
    let types = |tensors: &[Tensor]| -> Vec<_> {
        tensors.iter().map(|tensor| Type::of(tensor).to_string()).collect()
    };
    if types(actual) != types(expected) {
        return Some(format!("the results are {:?}, not {:?}", types(actual), types(expected)));
    }
    actual.iter().zip(expected).enumerate().find_map(|(output, (actual, expected))| {
        if actual == expected {
            return None;
        }
        let finite = expected.literals().map(|x| x.to_f64().abs()).filter(|x| x.is_finite());
        let allowed = match arithmetic {
            Arithmetic::Exact => 0.0,
            Arithmetic::Close => TOLERANCE * finite.fold(1.0, f64::max),
        };
        let pairs = actual.literals().zip(expected.literals()).enumerate();
        let mut wrong = pairs.filter(|&(_, (a, b))| !agree(a, b, allowed));
        let (position, (a, b)) = wrong.next()?;
        Some(format!("y{output}[{position}] is {a}, not {b}, and {} more differ", wrong.count()))
    })
}

/// The IR leaves open the sign of a zero from `min` and `max`, and the bits of a NaN.
fn agree(a: Literal, b: Literal, allowed: f64) -> bool {
    let (x, y) = (a.to_f64(), b.to_f64());
    a == b || a.ty().is_float() && ((x - y).abs() <= allowed || x.is_nan() && y.is_nan())
}
