//! `If`, `Loop`, `Scan` and the recurrent layers.

use eyrie_compiler::{Model, Options};
use eyrie_runtime::Value;
use eyrie_types::TensorExt;
use prost::Message;

use crate::harness::{Case, onnx, value};

/// The first two inputs of every loop's body.
const TRIP: &str = "input i i64[]; input go i1[]";

#[test]
fn branches_may_differ_in_size_and_only_the_one_taken_can_fail() {
    let case = Case::new(
        "input c i1[]; input x f32[n]; input at i64[1]; y = If c then_branch=twice else_branch=pick",
        &[("twice", "t = Concat x x axis=0"), ("pick", "p = Gather x at")],
    );
    case.gives(&["i1[] 1", "f32[2] 1 2", "i64[1] 9"], &["f32[4] 1 2 1 2"]);
    case.gives(&["i1[] 0", "f32[2] 1 2", "i64[1] -1"], &["f32[1] 2"]);
    case.refuses(&["i1[] 0", "f32[2] 1 2", "i64[1] 9"], "Gather \"p\"");
}

#[test]
fn sizes_need_agree_only_if_the_branch_that_needs_it_runs() {
    let case = Case::new(
        "input c i1[]; input a f32[n]; input b f32[m]; s = If c then_branch=dot else_branch=sum
         j = Concat a b axis=0; output s; output j",
        &[("dot", "d = MatMul a b"), ("sum", "t = ReduceSum b keepdims=0")],
    );
    case.gives(&["i1[] 1", "f32[2] 1 2", "f32[2] 3 4"], &["f32[] 11", "f32[4] 1 2 3 4"]);
    case.gives(&["i1[] 0", "f32[1] 1", "f32[2] 3 4"], &["f32[] 7", "f32[3] 1 3 4"]);
    case.refuses(&["i1[] 1", "f32[1] 1", "f32[2] 3 4"], "the inner sizes must be equal");
}

#[test]
fn a_branch_that_is_impossible_at_some_sizes_fails_only_if_it_runs_at_those() {
    let graphs =
        [("pair", "const two i64[1] 2; p = Reshape v two"), ("double", "d = Concat v v axis=0")];
    let text = "input c i1[]; input v f32[3]; y = If c then_branch=pair else_branch=double";
    let case = Case::new(text, &graphs);
    case.gives(&["i1[] 0", "f32[3] 1"], &["f32[6] 1"]);
    case.refuses(&["i1[] 1", "f32[3] 1"], "Reshape \"p\"");

    let body = format!(
        "{TRIP}; input v f32[k]; later = Cast i to=9
         w = If later then_branch=pair else_branch=double; output go; output w"
    );
    let text = "input m i64[]; input x f32[1]; y = Loop m _ x body=body";
    Case::new(text, &[graphs[0], graphs[1], ("body", &body)])
        .gives(&["i64[] 3", "f32[1] 5"], &["f32[2] 5"]);
}

#[test]
fn work_that_a_branch_repeats_is_not_shared_with_what_follows() {
    let case = Case::new(
        "input c i1[]; input x f32[2]; s = If c then_branch=a else_branch=b; n = Neg x; output s; output n",
        &[("a", "p = Neg x"), ("b", "output x")],
    );
    case.gives(&["i1[] 0", "f32[2] 1 2"], &["f32[2] 1 2", "f32[2] -1 -2"]);
    case.gives(&["i1[] 1", "f32[2] 1 2"], &["f32[2] -1 -2", "f32[2] -1 -2"]);
}

#[test]
fn ranks_may_differ_by_branch_if_they_agree_later() {
    let start =
        "input c i1[]; input d i1[]; input x f32[2,1]; const last i64[1] -1; const w f32[2] 10 20";
    let graphs = [
        ("outer", "o = If d then_branch=squeeze else_branch=keep"),
        ("squeeze", "s = Squeeze x last"),
        ("keep", "output x"),
    ];
    let choose = "y = If c then_branch=outer else_branch=keep";
    let case =
        Case::new(&format!("{start}; {choose}; z = Add y w; flat = Reshape z last"), &graphs);
    let x = "f32[2,1] 1 2";
    case.gives(&["i1[] 1", "i1[] 1", x], &["f32[2] 11 22"]);
    case.gives(&["i1[] 1", "i1[] 0", x], &["f32[4] 11 21 12 22"]);
    case.gives(&["i1[] 0", "i1[] 1", x], &["f32[4] 11 21 12 22"]);

    let choose = "y = If c then_branch=squeeze else_branch=keep";
    let case = Case::new(&format!("{start}; {choose}; z = Concat y w axis=0"), &graphs);
    case.gives(&["i1[] 1", "i1[] 0", x], &["f32[4] 1 2 10 20"]);
    case.refuses(&["i1[] 0", "i1[] 0", x], "so the condition must be true");
}

#[test]
fn an_output_of_two_ranks_is_refused_by_name() {
    let text = "input c i1[]; input x f32[n]; y = If c then_branch=a else_branch=b";
    let model = onnx(text, &[("a", "output x"), ("b", "s = ReduceSum x keepdims=0")]);
    let error = Model::from_bytes(model.encode_to_vec()).unwrap().reference(&Options::default());
    assert_eq!(
        error.unwrap_err().to_string(),
        "If \"y\": the branches must yield values of one type and rank, but f32[n] is not like f32[]"
    );
}

#[test]
fn a_loop_ends_at_its_limit_or_its_condition_and_may_make_no_trip() {
    let body = format!(
        "{TRIP}; input v f32[]; const ten f32[] 10; w = Add v v; more = Less w ten
         output more; output w; output v; output i"
    );
    let text = "input m i64[]; input c i1[]; input x f32[]; y all trips = Loop m c x body=body";
    let case = Case::new(text, &[("body", &body)]);
    case.gives(&["i64[] 2", "i1[] 1", "f32[] 1"], &["f32[] 4", "f32[2] 1 2", "i64[2] 0 1"]);
    let endless = "i64[] 9223372036854775807";
    case.gives(&[endless, "i1[] 1", "f32[] 2"], &["f32[] 16", "f32[3] 2 4 8", "i64[3] 0 1 2"]);
    for start in [["i64[] 0", "i1[] 1"], ["i64[] -3", "i1[] 1"], ["i64[] 5", "i1[] 0"]] {
        case.gives(&[start[0], start[1], "f32[] 7"], &["f32[] 7", "f32[0]", "i64[0]"]);
    }
}

#[test]
fn carried_values_may_grow_swap_and_come_from_outside() {
    let body = format!(
        "{TRIP}; input a i64[k]; input b i64[k]; input c i64[k]; const zero i64[1] 0
         u = Unsqueeze i zero; longer = Concat a u axis=0
         output go; output b; output longer; output doubled"
    );
    let text = "input m i64[]; input x i64[n]; const k i64[1] 7; doubled = Add x x
                p q r = Loop m _ x k k body=body";
    let case = Case::new(text, &[("body", &body)]);
    case.gives(&["i64[] 0", "i64[2] 5 6"], &["i64[2] 5 6", "i64[1] 7", "i64[1] 7"]);
    case.gives(&["i64[] 3", "i64[2] 5 6"], &["i64[2] 7 1", "i64[4] 5 6 0 2", "i64[2] 10 12"]);
}

#[test]
fn loops_nest_and_the_inner_one_sees_the_outer_counter() {
    let outer =
        format!("{TRIP}; input s i64[]; t = Loop i _ s body=inner; output go; output t; output t");
    let inner = "input j i64[]; input on i1[]; input u i64[]; p = Mul i j; v = Add u p; output on; output v";
    let text = "input m i64[]; const zero i64[] 0; total sums = Loop m _ zero body=outer";
    let case = Case::new(text, &[("outer", &outer), ("inner", inner)]);
    case.gives(&["i64[] 5"], &["i64[] 35", "i64[5] 0 0 2 11 35"]);
}

#[test]
fn what_a_loop_stacks_must_keep_its_shape() {
    let body = format!("{TRIP}; n = Gather sizes i; r = Range zero n one; output go; output r");
    let text = "input m i64[]; input sizes i64[k]; const zero i64[] 0; const one i64[] 1
                y = Loop m _ body=body";
    let case = Case::new(text, &[("body", &body)]);
    case.gives(&["i64[] 2", "i64[3] 3 3 1"], &["i64[2,3] 0 1 2"]);
    case.refuses(&["i64[] 3", "i64[3] 3 3 1"], "the same shape on every trip");
    case.refuses(&["i64[] 2", "i64[1] 3"], "Gather \"n\"");
}

#[test]
fn each_trip_draws_its_own_random_numbers() {
    let body = format!("{TRIP}; r = RandomUniform shape=2, seed=1.0; output go; output r");
    let case = Case::new("input m i64[]; y = Loop m _ body=body", &[("body", &body)]);
    let outputs = case.function.call_values(&[value("i64[] 3")]).unwrap();
    let Value::Tensor(numbers) = &outputs[0] else { panic!("{outputs:?}") };
    let distinct: std::collections::HashSet<_> = numbers.literals().collect();
    assert_eq!(distinct.len(), 6);
}

const RUNNING_SUM: (&str, &str) =
    ("sum", "input s f32[k]; input x f32[k]; t = Add s x; output t; output t");

#[test]
fn scan_follows_its_axes_and_directions() {
    let case = Case::new(
        "input s0 f32[2]; input xs f32[2,n]
         last all = Scan s0 xs body=sum num_scan_inputs=1 scan_input_axes=-1, \
         scan_input_directions=1, scan_output_axes=1, scan_output_directions=1,",
        &[RUNNING_SUM],
    );
    let expected = ["f32[2] 6 115", "f32[2,3] 6 5 3 115 111 106"];
    case.gives(&["f32[2] 0 100", "f32[2,3] 1 2 3 4 5 6"], &expected);
    case.gives(&["f32[2] 0 100", "f32[2,0]"], &["f32[2] 0 100", "f32[2,0]"]);
}

#[test]
fn the_oldest_scan_has_a_batch_with_lengths() {
    let case = Case::new(
        "opset 8; input lengths i64[2]; input s0 f32[2,1]; input xs f32[2,3,1]
         last all = Scan lengths s0 xs body=sum num_scan_inputs=1 directions=1,",
        &[RUNNING_SUM],
    );
    let inputs = ["i64[2] 3 2", "f32[2,1] 0", "f32[2,3,1] 1 2 3 4 5 6"];
    case.gives(&inputs, &["f32[2,1] 6 9", "f32[2,3,1] 3 5 6 5 9 0"]);
}

/// With `Relu`, each state is `x + 2 * state`.
#[test]
fn a_recurrent_layer_runs_both_ways_for_each_members_length() {
    let text =
        "input x f32[t,2,1]; input lengths i32[2]; const w f32[2,1,1] 1; const r f32[2,1,1] 2
                y h = RNN x w r _ lengths hidden_size=1 direction=bidirectional";
    let mut model = onnx(text, &[]);
    let strings = vec!["Relu".into(); 2];
    let activations =
        eyrie_onnx::proto::Attribute { name: "activations".into(), strings, ..Default::default() };
    model.graph.as_mut().unwrap().node[0].attribute.push(activations);
    let case = Case::of(&model);
    let y = "f32[3,2,2,1] 1 10 17 50  4 40 8 20  11 0 3 0";
    case.gives(&["f32[3,2,1] 1 10 2 20 3 30", "i32[2] 3 2"], &[y, "f32[2,2,1] 11 40 17 50"]);
    case.gives(&["f32[0,2,1]", "i32[2] 0"], &["f32[0,2,2,1]", "f32[2,2,1] 0"]);
    case.refuses(&["f32[1,2,1] 1", "i32[2] 1 2"], "beyond the sequence");
}
