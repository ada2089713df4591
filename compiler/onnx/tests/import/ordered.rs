//! Operators that scatter, scan, sort, transform or iterate: on the interpreter, and compiled.

use std::f64::consts::TAU;

use eyrie_compiler::internal::ModelExt;
use eyrie_compiler::{Model, Options, Target};
use eyrie_graph::{Module, Tensor, TensorExt, interpret};
use eyrie_runtime::{Session, TensorView};

use crate::model::{assert_close, import, model, tensor};

/// What a model gives on the interpreter, on the native target and on the portable one.
fn everywhere(text: &str, inputs: &[Tensor]) -> Vec<Result<Vec<Tensor>, String>> {
    let function = import(&model(text)).unwrap();
    let mut results = vec![interpret::run(&function, inputs).map_err(|error| error.to_string())];
    let model = Model::from_graph(Module::from(function));
    let views: Vec<_> = inputs.iter().map(TensorView::from).collect();
    for options in [Options::default(), Options::default().target(Target::Portable)] {
        let module = model.compile(&options).unwrap().to_module().unwrap();
        results.push(Session::new(&module).unwrap().call(&views).map_err(|e| e.to_string()));
    }
    results
}

/// `nodes` takes `inputs` as `a`, `b`, and so on. The sizes of `a` are fixed, and then symbolic.
fn outcomes(nodes: &str, inputs: &[&str]) -> Vec<Result<Vec<Tensor>, String>> {
    let tensors: Vec<_> = inputs.iter().map(|text| tensor(text)).collect();
    let outcomes = |symbolic: bool| {
        let declare = |(name, x): (char, &Tensor)| {
            let size = |(axis, size): (usize, &usize)| match symbolic && name == 'a' {
                true => format!("n{axis},"),
                false => format!("{size},"),
            };
            let shape: String = x.shape().iter().enumerate().map(size).collect();
            format!("input {name} {}[{shape}];", x.element_type())
        };
        everywhere(&(('a'..).zip(&tensors).map(declare).collect::<String>() + nodes), &tensors)
    };
    [false, true].into_iter().flat_map(outcomes).collect()
}

#[track_caller]
pub fn check(nodes: &str, inputs: &[&str], expected: &[&str]) {
    for outcome in outcomes(nodes, inputs) {
        assert_close(&outcome.unwrap(), expected);
    }
}

#[track_caller]
fn check_failure(nodes: &str, inputs: &[&str], cause: &str) {
    for outcome in outcomes(nodes, inputs) {
        let error = outcome.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

fn words(numbers: impl IntoIterator<Item = impl ToString>) -> String {
    numbers.into_iter().map(|number| number.to_string() + " ").collect()
}

#[test]
fn duplicate_scatter_indices_in_every_reduction() {
    let inputs = ["f32[4] 1 2 3 4", "i64[6] 0 1 -4 1 2 1", "f32[6] 1 2 3 4 5 6"];
    for (reduction, expected) in [
        ("none", "3 6 5 4"),
        ("add", "5 14 8 4"),
        ("mul", "3 96 15 4"),
        ("max", "3 6 5 4"),
        ("min", "1 2 3 4"),
        ("mean", "1.6666667 3.5 4 4"),
    ] {
        let node = format!("y = ScatterElements a b c reduction={reduction}");
        check(&node, &inputs, &[&format!("f32[4] {expected}")]);
    }
    let mean = "y = ScatterND a b c reduction=mean";
    check(mean, &["i8[2] 127 -1", "i32[2,1] 0 1", "i8[2] 127 -2"], &["i8[2] 127 -2"]);
    let sum = "y = ScatterND a b c reduction=add";
    check(sum, &["f16[1] 0", "i64[3000,1] 0", "f16[3000] 1"], &["f16[1] 3000"]);
}

#[test]
fn scatters_of_elements_and_slices() {
    let inputs = ["i32[2,2,3] 0", "i32[2,1,2] 1 0 0 -1", "i32[2,1,2] 1 2 3 4"];
    check("y = ScatterElements a b c axis=1", &inputs, &["i32[2,2,3] 0 2 0 1 0 0 3 0 0 0 4 0"]);
    check("y = ScatterElements a b c axis=2", &inputs, &["i32[2,2,3] 2 1 0 0 0 0 3 0 4 0 0 0"]);
    let inputs = ["i32[2,2,2] 0", "i64[2,2] 1 -2 0 1", "i32[2,2] 1 2 3 4"];
    check("y = ScatterND a b c", &inputs, &["i32[2,2,2] 0 0 3 4 1 2 0 0"]);
    check("y = ScatterND a b c", &["i32[2] 1 2", "i64[0,1]", "i32[0]"], &["i32[2] 1 2"]);
    let whole = "const none i64[1,0]; y = ScatterND a none b";
    check(whole, &["i32[2] 1 2", "i32[1,2] 3 4"], &["i32[2] 3 4"]);
    check_failure("y = ScatterND a b c", &["i32[2] 0", "i64[1,1] 2", "i32[1] 0"], "out of range");
}

#[test]
fn unpooling_takes_offsets_in_the_whole_result() {
    let node = "y = MaxUnpool a b kernel_shape=2, strides=2,";
    let x = "f32[1,2,2] 1 2 3 4";
    check(node, &[x, "i64[1,2,2] 1 2 4 7"], &["f32[1,2,4] 0 1 2 0 3 0 0 4"]);
    check_failure(node, &[x, "i64[1,2,2] 1 2 4 -1"], "out of range");
    let sized = "y = MaxUnpool a b c kernel_shape=2, strides=2,";
    check(sized, &[x, "i64[1,2,2] 1 2 5 8", "i64[3] 1 2 5"], &["f32[1,2,5] 0 1 2 0 0 3 0 0 4 0"]);
}

#[test]
fn running_totals_in_each_direction() {
    let x = "i32[2,3] 1 2 3 4 5 6";
    check("y = CumSum a b", &[x, "i64[] -2"], &["i32[2,3] 1 2 3 5 7 9"]);
    check("y = CumSum a b exclusive=1 reverse=1", &[x, "i64[] 1"], &["i32[2,3] 5 3 0 11 6 0"]);
    check("y = CumProd a b exclusive=1", &[x, "i64[] 1"], &["i32[2,3] 1 1 2 1 4 20"]);
    check("y = CumSum a b", &["f32[2,0]", "i64[] 1"], &["f32[2,0]"]);
    let last = "const k i64[] 0; const end i64[] -1; s = CumSum a k; y = Gather s end";
    check(last, &["f16[3000] 1"], &["f16[] 3000"]);
}

#[test]
fn top_k_puts_nan_above_infinity_and_the_first_of_equals_first() {
    let x = "f32[7] 0 NaN -inf -0.0 inf NaN -1";
    let largest = ["f32[5] NaN NaN inf 0 0", "i64[5] 1 5 4 0 3"];
    check("v i = TopK a b", &[x, "i64[1] 5"], &largest);
    let least = ["f32[6] -inf -1 0 0 inf NaN", "i64[6] 2 6 0 3 4 1"];
    check("v i = TopK a b largest=0", &[x, "i64[1] 6"], &least);
    let columns = ["ui64[3,2] 1 18446744073709551615 3 0 2 0", "i64[1] 2"];
    let expected = ["ui64[2,2] 3 18446744073709551615 2 0", "i64[2,2] 1 0 2 1"];
    check("v i = TopK a b axis=0", &columns, &expected);
    check("v i = TopK a b", &[x, "i64[1] 0"], &["f32[0]", "i64[0]"]);
}

#[test]
fn top_k_of_a_long_axis_finds_winners_that_share_a_block_or_tie() {
    let mut x: Vec<i32> = (0..5003).map(|n| n * 37 % 101).collect();
    x[5000..].fill(200);
    let mut order: Vec<_> = (0..x.len()).collect();
    order.sort_by_key(|&position| -x[position]);
    let values = format!("i32[9] {}", words(order[..9].iter().map(|&position| x[position])));
    let (x, positions) =
        (format!("i32[5003] {}", words(&x)), format!("i64[9] {}", words(&order[..9])));
    let nine = "const k i64[1] 9; v i = TopK a k";
    check(nine, &[&x], &[&values, &positions]);
    let worst = "i32[9] -2147483648";
    check(nine, &["i32[147] -2147483648"], &[worst, "i64[9] 0 1 2 3 4 5 6 7 8"]);
}

#[test]
fn selections_take_their_size_from_the_data() {
    check("y = NonZero a", &["f32[2,3] 0 NaN -0.0 1 0 2"], &["i64[2,3] 0 1 1 1 0 2"]);
    check("y = NonZero a", &["i1[3] 0"], &["i64[1,0]"]);
    check("y = NonZero a", &["i8[2,0]"], &["i64[2,0]"]);
    let x = "i32[3,2] 1 2 3 4 5 6";
    check("y = Compress a b axis=0", &[x, "i1[2] 0 1"], &["i32[1,2] 3 4"]);
    check("y = Compress a b", &[x, "i1[5] 0 1 0 0 1"], &["i32[2] 2 5"]);
}

#[test]
fn unique_elements_sorted_and_as_they_come() {
    let x = ["f32[2,3] 2 1 1 3 4 3"];
    let sorted = ["f32[4] 1 2 3 4", "i64[4] 1 0 3 4", "i64[6] 1 0 0 2 3 2", "i64[4] 2 1 2 1"];
    check("y i r n = Unique a", &x, &sorted);
    let unsorted = ["f32[4] 2 1 3 4", "i64[4] 0 1 3 4", "i64[6] 0 1 1 2 3 2", "i64[4] 1 2 2 1"];
    check("y i r n = Unique a sorted=0", &x, &unsorted);
    check("y i r n = Unique a", &["i64[0]"], &["i64[0]"; 4]);
    check("y = Unique a", &["f64[5] NaN 0 -0.0 NaN -3"], &["f64[3] -3 0 NaN"]);
}

#[test]
fn unique_slices_are_ordered_as_words_are() {
    let x = ["f32[2,4,2] 1 1 0 1 2 1 0 1"];
    let expected = ["f32[2,3,2] 0 1 1 1 2 1", "i64[3] 1 0 2", "i64[4] 1 0 2 0", "i64[3] 2 1 1"];
    check("y i r n = Unique a axis=1", &x, &expected);
    // These rows differ only beyond what one sort compares.
    let rows = |ends: &[i32]| words(ends.iter().map(|end| format!("{}{end}", "5 ".repeat(10))));
    let (x, y) =
        (format!("i8[3,11] {}", rows(&[2, -1, 2])), format!("i8[2,11] {}", rows(&[-1, 2])));
    check("y i = Unique a axis=0", &[&x], &[&y, "i64[2] 1 0"]);
}

fn signal(shape: &[usize]) -> (Vec<f64>, Tensor) {
    let count: usize = shape.iter().product();
    let samples: Vec<_> = (0..count).map(|n| (n * n % 251) as f32 / 125.0 - 1.0).collect();
    (samples.iter().map(|&x| x.into()).collect(), Tensor::from_slice(shape, &samples).unwrap())
}

/// The first `bins` of a transform, by its definition.
fn spectrum(samples: &[[f64; 2]], bins: usize) -> Vec<f64> {
    let bin = |k: usize| {
        samples.iter().enumerate().fold([0.0; 2], |[re, im], (t, [x, y])| {
            let (sin, cos) = (-TAU * (k * t) as f64 / samples.len() as f64).sin_cos();
            [re + x * cos - y * sin, im + x * sin + y * cos]
        })
    };
    (0..bins).flat_map(bin).collect()
}

/// Every element must be within a millionth of the largest.
#[track_caller]
fn check_signal(text: &str, x: Tensor, expected: &[f64]) {
    let allowed = 1e-6 * expected.iter().fold(0.0, |most, x| x.abs().max(most));
    for outcome in everywhere(text, &[x]) {
        let found = outcome.unwrap().remove(0);
        assert_eq!(found.len(), expected.len());
        for (position, (found, expected)) in found.literals().zip(expected).enumerate() {
            let error = (found.to_f64() - expected).abs();
            assert!(error <= allowed, "{text}: element {position} is {found}, not {expected}");
        }
    }
}

#[test]
fn transforms_of_short_smooth_prime_and_symbolic_lengths() {
    for (declared, length) in [("12", 12), ("2048", 2048), ("630", 630), ("521", 521), ("n", 360)] {
        let (samples, x) = signal(&[2, length, 2]);
        let rows = samples.as_chunks().0.chunks(length);
        let expected: Vec<_> = rows.flat_map(|row| spectrum(row, length)).collect();
        check_signal(&format!("input x f32[2,{declared},2]; y = DFT x"), x, &expected);
    }
}

#[test]
fn a_one_sided_transform_and_its_inverse_give_the_padded_signal() {
    for length in [1024, 525] {
        let (mut samples, x) = signal(&[500, 3, 1]);
        samples.resize(length * 3, 0.0);
        let text = format!(
            "input x f32[500,3,1]; const n i64[] {length}; const axis i64[] 0
             s = DFT x n axis onesided=1; y = DFT s n axis onesided=1 inverse=1"
        );
        check_signal(&text, x, &samples);
    }
}

#[test]
fn short_time_transforms_window_each_frame() {
    for length in [16, 1024] {
        let (samples, x) = signal(&[1, length + 250, 1]);
        let frame = |start: usize| {
            let windowed = |t: usize| [samples[start + t] * [1.0, 0.5][t % 2], 0.0];
            spectrum(&(0..length).map(windowed).collect::<Vec<_>>(), length / 2 + 1)
        };
        let text = format!(
            "input x f32[1,n,1]; const step i64[] 100; const w f32[{length}] 1 0.5
             y = STFT x step w"
        );
        check_signal(&text, x, &[0, 100, 200].map(frame).concat());
    }
}

#[test]
fn determinants_pivot_and_take_any_size() {
    check("y = Det a", &["f32[3,2,2] 1 2 3 4 0 1 1 0 0 5 0 7"], &["f32[3] -2 -1 0"]);
    check("y = Det a", &["f64[3,3] 0 2 1 1 0 3 4 1 0"], &["f64[] 25"]);
    check("y = Det a", &["f32[2,0,0]"], &["f32[2] 1"]);
}

/// Two boxes overlap the first by 9/11, and the last but one overlaps the one before it so.
const BOXES: &str = "0 0 1 1  1 1.1 0 0.1  0 -0.1 1 0.9  0 10 1 11  0 10.1 1 11.1  0 100 1 101";

#[test]
fn suppression_goes_by_image_class_and_score() {
    let boxes = format!("f32[2,6,4] {BOXES}");
    let scores =
        "f32[2,2,6] 0.9 0.75 0.6 0.95 0.5 0.3  0 0 0 0 0 0  0.5 0.5 0.5 0 0.6 0.4  0 1 0 0 0 0";
    let inputs = [&boxes, scores, "i64[1] 9223372036854775807", "f32[1] 0.5", "f32[1] 0.4"];
    let expected = "i64[5,3] 0 0 3  0 0 0  1 0 4  1 0 0  1 1 1";
    check("y = NonMaxSuppression a b c d e", &inputs, &[expected]);
    let inputs = [&boxes, scores, "i64[] 1", "f32[] 0.5"];
    check("y = NonMaxSuppression a b c d", &inputs, &["i64[4,3] 0 0 3  0 1 0  1 0 4  1 1 1"]);
    check("y = NonMaxSuppression a b", &inputs[..2], &["i64[0,3]"]);
    check("y = NonMaxSuppression a b c", &["f32[1,0,4]", "f32[1,2,0]", "i64[] 5"], &["i64[0,3]"]);
}

#[test]
fn a_suppressed_box_suppresses_no_other_and_an_overlap_at_the_threshold_is_allowed() {
    // Neighbours overlap by 1/2, and those two apart by 1/5.
    let boxes = "f32[1,3,4] 0 0 3 1  1 0 3 1  2 0 3 1";
    let node = "y = NonMaxSuppression a b c d center_point_box=1";
    let inputs = |most| [boxes, "f32[1,1,3] 3 2 1", "i64[] 9", most];
    check(node, &inputs("f32[] 0.4"), &["i64[2,3] 0 0 0 0 0 2"]);
    check(node, &inputs("f32[] 0.5"), &["i64[3,3] 0 0 0 0 0 1 0 0 2"]);
}
