//! Takes a graph through the phases, and checks its results.

use eyrie_compiler::internal::{ModelExt, OptionsExt};
use eyrie_compiler::{Model, Options, Phase, Target};
use eyrie_graph::{
    ElementType, Function, Literal, Module, Op, OpKind, Tensor, TensorExt, Type, interpret,
};
use eyrie_runtime::{Session, TensorView};
use fastrand::Rng;

/// How far a float may be off, relative to the largest in its tensor. Integers must be equal.
const TOLERANCE: f64 = 1e-5;

/// The `flow` phase's text for AVX2. An input whose name starts with `w` becomes a random constant.
/// The graph is run with every symbol at each of `sizes`.
pub fn flow(text: &str, sizes: &[i64]) -> String {
    flow_with(&Options::default(), text, sizes)
}

/// Like [`flow`], with options that change no result.
pub fn flow_with(options: &Options, text: &str, sizes: &[i64]) -> String {
    let mut random = Rng::with_seed(0);
    let function = with_weights(text.parse().unwrap(), &mut random);
    let model = Model::from_graph(Module::from(function.clone()));
    let tuned = |target| options.clone().tune_for(Some(target));
    let modules = [tuned(Target::X86_64V3), tuned(Target::X86_64V4), portable()]
        .map(|options| model.compile(&options).unwrap().to_module().unwrap());
    for &size in sizes {
        let types = function.body.parameters.iter().map(|&input| &function.values[input]);
        let inputs: Vec<_> = types.map(|ty| random_tensor(ty, size, &mut random)).collect();
        let expected = interpret::run(&function, &inputs).unwrap();
        let views: Vec<_> = inputs.iter().map(TensorView::from).collect();
        for module in &modules {
            let actual = Session::new(module).unwrap().call(&views).unwrap();
            actual
                .iter()
                .zip(&expected)
                .for_each(|(actual, expected)| assert_close(actual, expected, size));
        }
    }
    model.compile_to(Phase::Flow, &tuned(Target::X86_64V3)).unwrap()
}

pub fn portable() -> Options {
    Options::default().target(Target::Portable)
}

/// The model of a graph, with weights as in [`flow`].
pub fn model(text: &str) -> Model {
    let function = with_weights(text.parse().unwrap(), &mut Rng::with_seed(0));
    Model::from_graph(Module::from(function))
}

/// The header of each dispatch: `stages [2, 1] sharing 1`.
pub fn dispatches(flow: &str) -> Vec<&str> {
    flow.lines().filter_map(|line| line.split_once("= dispatch ")?.1.strip_suffix(" {")).collect()
}

#[track_caller]
pub fn assert_has(flow: &str, part: &str) {
    assert!(flow.contains(part), "no `{part}` in\n{flow}");
}

#[track_caller]
pub fn assert_lacks(flow: &str, part: &str) {
    assert!(!flow.contains(part), "`{part}` in\n{flow}");
}

fn with_weights(mut function: Function, random: &mut Rng) -> Function {
    while let Some(position) = function.input_names.iter().position(|name| name.starts_with('w')) {
        function.input_names.remove(position);
        let value = function.body.parameters.remove(position);
        let kind = OpKind::Constant(random_tensor(&function.values[value], 0, random));
        function.body.ops.insert(0, Op { kind, results: vec![value], source: Default::default() });
    }
    function
}

/// Floats in `-1..1`, or integers over their whole range.
pub fn random_tensor(ty: &Type, symbol: i64, random: &mut Rng) -> Tensor {
    let shape: Vec<_> = ty.shape.iter().map(|size| size.evaluate(&|_| symbol) as usize).collect();
    let element = |_| match ty.element.is_float() {
        true => Literal::from_f64(ty.element, 2.0 * random.f64() - 1.0),
        false => Literal::from_bits(ty.element, random.u64(..)),
    };
    Tensor::from_literals(ty.element, &shape, (0..shape.iter().product()).map(element)).unwrap()
}

pub fn assert_close(actual: &Tensor, expected: &Tensor, size: i64) {
    assert_eq!(Type::of(actual), Type::of(expected));
    let largest = expected.literals().map(|x| x.to_f64().abs()).fold(0.0, f64::max);
    let allowed =
        if expected.element_type() == ElementType::F32 { TOLERANCE * largest } else { 0.0 };
    for (position, (a, b)) in actual.literals().zip(expected.literals()).enumerate() {
        let error = (a.to_f64() - b.to_f64()).abs();
        assert!(a == b || error <= allowed, "at size {size}, element {position} is {a}, not {b}");
    }
}
