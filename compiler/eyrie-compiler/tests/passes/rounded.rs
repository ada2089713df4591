//! The options that round weights and factors. Results are compared with the reference
//! interpreter's on operands that were rounded beforehand.

use eyrie_compiler::internal::{ModelExt, OptionsExt};
use eyrie_compiler::{Model, Options, Phase, Precision, Target, Weights};
use eyrie_graph::{ElementType, Function, Module, Op, OpKind, Tensor, Type, interpret};
use eyrie_runtime::{Session, TensorView};
use fastrand::Rng;

use crate::harness::{assert_close, assert_has, assert_lacks, portable, random_tensor};

/// Neither is a multiple of a group, a word or a panel.
const DEPTH: usize = 139;
const COLUMNS: usize = 125;

fn matmul() -> Function {
    let text = format!(
        "function main(x = %0: f32[n, {DEPTH}], w = %1: f32[{COLUMNS}, {DEPTH}]) {{
           %2: f32[n, {COLUMNS}] = reduce [{DEPTH}] {{ mul(%0[@0, @2], %1[@1, @2]) }} by add
           return y = %2
         }}"
    );
    text.parse().unwrap()
}

/// The model of `function`, with `weights` as its last input.
fn with_constant(mut function: Function, weights: &Tensor) -> Model {
    function.input_names.pop();
    let (results, kind) =
        (Vec::from_iter(function.body.parameters.pop()), OpKind::Constant(weights.clone()));
    function.body.ops.insert(0, Op { kind, results, source: Default::default() });
    Model::from_graph(Module::from(function))
}

fn start(model: &Model, options: &Options) -> impl Fn(&Tensor) -> Tensor + use<> {
    let session = Session::new(&model.compile(options).unwrap().to_module().unwrap()).unwrap();
    move |input| session.call(&[TensorView::from(input)]).unwrap().remove(0)
}

fn random(shape: &[usize]) -> Tensor {
    let ty = Type::new(ElementType::F32, shape.iter().copied());
    random_tensor(&ty, 0, &mut Rng::with_seed(shape[0] as u64))
}

fn tuned(target: Target) -> Options {
    Options::default().tune_for(Some(target))
}

/// Each block's lowest code stands for its weight of the greatest magnitude.
fn rounded(weights: &Tensor, row: usize, form: Weights) -> Tensor {
    let (length, lowest) = if form == Weights::Int4 { (32, -8.0) } else { (row, -128.0) };
    let blocks = weights.as_slice::<f32>().unwrap().chunks(row).flat_map(|row| row.chunks(length));
    let values = blocks.flat_map(|block| {
        let extreme = block.iter().fold(0f32, |a, &b| if b.abs() > a.abs() { b } else { a });
        let scale = if form == Weights::Int4 { bf16(extreme / lowest) } else { extreme / lowest };
        block.iter().map(move |&x| match scale {
            0.0 => 0.0,
            _ => (x / scale).round_ties_even().clamp(lowest, -lowest - 1.0) * scale,
        })
    });
    Tensor::from_slice(weights.shape(), &values.collect::<Vec<_>>()).unwrap()
}

fn bf16(x: f32) -> f32 {
    eyrie_graph::Literal::from_f64(ElementType::Bf16, x.into()).to_f64() as f32
}

fn changed(tensor: &Tensor, change: impl Fn(usize, f32) -> f32) -> Tensor {
    let values = tensor.as_slice::<f32>().unwrap().iter().enumerate().map(|(n, &x)| change(n, x));
    Tensor::from_slice(tensor.shape(), &values.collect::<Vec<_>>()).unwrap()
}

#[test]
fn weights_are_rounded_by_column_or_by_group_and_stay_small() {
    // The columns differ in size, and one is all zeros.
    let weights = changed(&random(&[COLUMNS, DEPTH]), |n, x| x * (n / DEPTH) as f32);
    let model = with_constant(matmul(), &weights);
    for (form, panels) in [(Weights::Int8, "i8[8, 139, 16]"), (Weights::Int4, "i32[8, 18, 16]")] {
        let flow = model.compile_to(Phase::Flow, &tuned(Target::X86_64V3).weights(form)).unwrap();
        assert_has(&flow, panels);
        assert_lacks(&flow, "f32[8, 139, 16]");
        for options in [tuned(Target::X86_64V3), tuned(Target::X86_64V4), portable()] {
            let call = start(&model, &options.weights(form));
            for rows in [1, 2, 7] {
                let inputs = [random(&[rows, DEPTH]), rounded(&weights, DEPTH, form)];
                let expected = interpret::run(&matmul(), &inputs).unwrap();
                assert_close(&call(&inputs[0]), &expected[0], rows as i64);
            }
        }
    }
}

#[test]
fn a_padded_convolution_has_a_scale_for_each_group_of_channels() {
    let function: Function = "function main(x = %0: f32[n, 64], w = %1: f32[90, 3, 64]) {
        %2: f32[n, 90] = reduce [3, 64] {
          mul(%0[@0 + @2 - 1, @3 if @0 + @2 >= 1, n >= @0 + @2 else 0.0], %1[@1, @2, @3])
        } by add
        return y = %2
    }"
    .parse()
    .unwrap();
    let (weights, x) = (random(&[90, 3, 64]), random(&[9, 64]));
    for form in [Weights::Int8, Weights::Int4] {
        let options = Options::default().weights(form).direct_convolution(true);
        let call = start(&with_constant(function.clone(), &weights), &options);
        let expected = interpret::run(&function, &[x.clone(), rounded(&weights, 3 * 64, form)]);
        assert_close(&call(&x), &expected.unwrap()[0], 9);
    }
}

#[test]
fn weights_that_are_not_all_finite_stay_as_they_are() {
    let x = random(&[1, DEPTH]);
    for special in [f32::NEG_INFINITY, f32::NAN, f32::MAX] {
        let weights =
            changed(&random(&[COLUMNS, DEPTH]), |n, x| if n == 1000 { special } else { x });
        let model = with_constant(matmul(), &weights);
        let [exact, asked] =
            [Weights::Exact, Weights::Int4].map(|it| start(&model, &portable().weights(it))(&x));
        assert_eq!(exact.bytes(), asked.bytes());
    }
}

#[test]
fn a_table_has_eight_bits_and_a_scale_for_each_row() {
    let text = "function main(i = %0: i64[n], w = %1: f32[8192, 256]) {
        %2: f32[n, 256] = map {
          s0 = %0[@0]
          %1[clamp(s0, 8192), @1]
        }
        return y = %2
    }";
    let table = Vec::from_iter((0..8192 * 256).map(|n| (n as f32).sin() * (n / 256) as f32));
    let model =
        with_constant(text.parse().unwrap(), &Tensor::from_slice(&[8192, 256], &table).unwrap());
    let picks = [8191i64, 0, 77];
    let rows = picks.map(|row| &table[row as usize * 256..][..256]).concat();
    let expected = rounded(&Tensor::from_slice(&[3, 256], &rows).unwrap(), 256, Weights::Int8);
    let options = Options::default().weights(Weights::Int4);
    assert_close(
        &start(&model, &options)(&Tensor::from_slice(&[3], &picks).unwrap()),
        &expected,
        3,
    );
    assert_lacks(&model.compile_to(Phase::Flow, &options).unwrap(), "f32[8192, 256]");
}

#[test]
fn the_scores_of_a_vocabulary_keep_eight_bits() {
    let text = matmul()
        .to_string()
        .replace(&COLUMNS.to_string(), "32000")
        .replace(&DEPTH.to_string(), "32");
    let weights = Tensor::from_slice(&[32000, 32], &vec![0.3f32; 32000 * 32]).unwrap();
    let options = tuned(Target::X86_64V3).weights(Weights::Int4);
    let flow = with_constant(text.parse().unwrap(), &weights).compile_to(Phase::Flow, &options);
    assert_has(&flow.unwrap(), "i8[2000, 32, 16]");
}

#[test]
fn exported_weights_cannot_be_rounded() {
    let model = with_constant(matmul(), &random(&[COLUMNS, DEPTH]));
    let options = portable().weights(Weights::Int8).export_parameters(true);
    assert_has(&model.compile(&options).err().unwrap().to_string(), "exported as parameters");
}

#[test]
fn factors_are_rounded_to_bf16_only_where_there_is_an_instruction() {
    let weights = random(&[COLUMNS, DEPTH]);
    let model = with_constant(matmul(), &weights);
    for options in [tuned(Target::X86_64V3), tuned(Target::X86_64V4), portable()] {
        for has_dots in [false, true] {
            let options = options.clone().assume_dots(Some(has_dots)).precision(Precision::Bf16);
            let flow = model.compile_to(Phase::Flow, &options).unwrap();
            assert_eq!(flow.contains("dot_bf16"), !options.ignores_precision());
            assert!(has_dots || options.ignores_precision());
            let call = start(&model, &options);
            for rows in [1, 7] {
                let x = random(&[rows, DEPTH]);
                let round = |_, x| if options.ignores_precision() { x } else { bf16(x) };
                let inputs = [&x, &weights].map(|tensor| changed(tensor, round));
                let expected = interpret::run(&matmul(), &inputs).unwrap();
                assert_close(&call(&x), &expected[0], rows as i64);
            }
        }
    }
    let options = tuned(Target::X86_64V3).assume_dots(Some(true));
    assert_lacks(&model.compile_to(Phase::Flow, &options).unwrap(), "dot_bf16");
}
