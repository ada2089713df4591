//! Symbolic sizes: tracked through shape arithmetic, unified, and broadcast.

use eyrie_graph::{Function, OpKind};
use eyrie_onnx::{Options, import_bytes};
use eyrie_types::Bytes;
use prost::Message;

use crate::model::{check, failure, import, model};

/// The shapes of the inputs and then the outputs.
fn shapes(function: &Function) -> String {
    let ports = function.body.parameters.iter().chain(&function.body.results);
    ports.map(|&port| format!("{:?}", function.values[port].shape)).collect()
}

#[test]
fn shape_arithmetic_leaves_no_kernel() {
    let function = import(&model(
        "input x f32[batch,length,8]; const first i64[1] 0; const open i64[1] -1
         const two i64[1] 2; const four i64[1] 4
         shape = Shape x; batch = Gather shape first; narrow = Cast batch to=6
         wide = Cast narrow to=7; is_open = Equal wide open; kept = Where is_open two wide
         width = Slice shape two four; half = Div width two
         new = Concat kept open half axis=0; y = Reshape x new",
    ))
    .unwrap();
    assert_eq!(shapes(&function), "[batch, length, 8][batch, 2*length, 4]");
    assert!(
        function.body.ops.iter().all(|op| matches!(op.kind, OpKind::Reshape(_) | OpKind::Check(_)))
    );
}

#[test]
fn constants_are_evaluated_when_a_size_needs_them() {
    let text = "input x f32[6]; const area f32[2] 4 9; side = Sqrt area; new = Cast side to=7; y = Reshape x new";
    assert_eq!(shapes(&import(&model(text)).unwrap()), "[6][2, 3]");
}

#[test]
fn a_size_that_data_needs_is_materialised() {
    let text = "input x f32[n,m]; shape = Shape x; y = Cast shape to=1";
    check(text, &["f32[2,3] 0"], &["f32[2] 2 3"]);
}

#[test]
fn sizes_that_must_be_equal_become_one_symbol() {
    let text =
        "input x f32[m,k]; input w f32[j,n]; input bias f32[n]; p = MatMul x w; y = Add p bias";
    assert_eq!(shapes(&import(&model(text)).unwrap()), "[m, k][k, n][n][m, n]");
    assert!(failure(text, &["f32[1,2] 0", "f32[3,1] 0", "f32[1] 0"]).contains('w'));
}

#[test]
fn a_table_cut_to_the_length_limits_the_length() {
    let text = "input x f32[length]; const table f32[3] 10 20 30; const zero i64[1] 0
                end = Shape x; rows = Slice table zero end; y = Add rows x";
    assert_eq!(shapes(&import(&model(text)).unwrap()), "[length][length]");
    check(text, &["f32[2] 1 2"], &["f32[2] 11 22"]);
    assert!(failure(text, &["f32[4] 0"]).contains("length can be at most 3"));
}

#[test]
fn a_size_may_be_one_only_at_run_time() {
    let text = "input x i32[a]; input y i32[b]; sum = Add x y; again = Add sum y; z = Sub again y";
    check(text, &["i32[1] 5", "i32[3] 1 2 3"], &["i32[3] 6 7 8"]);
    check(text, &["i32[3] 1 2 3", "i32[1] 5"], &["i32[3] 6 7 8"]);
    check(text, &["i32[2] 1 2", "i32[2] 3 4"], &["i32[2] 4 6"]);
    check(text, &["i32[1] 5", "i32[0]"], &["i32[0]"]);
    for inputs in [["i32[2] 0", "i32[3] 0"], ["i32[2] 0", "i32[0]"]] {
        assert!(failure(text, &inputs).contains("must be equal or 1"));
    }
}

#[test]
fn one_name_may_stand_for_sizes_that_differ() {
    let text = "input x i32[n]; input y i32[n]; z = Concat x y axis=0";
    check(text, &["i32[1] 1", "i32[2] 2 3"], &["i32[3] 1 2 3"]);
}

#[test]
fn sizes_without_a_value_or_a_name_are_symbolic() {
    let function = import(&model("input x f32[-1,0,?,2]; y = Relu x")).unwrap();
    assert_eq!(shapes(&function), "[x_0, x_1, x_2, 2]".repeat(2));
}

#[test]
fn a_size_from_data_is_checked_where_it_is_unified() {
    let text = "input x f32[n,1]; input shape i64[2]; zeros = ConstantOfShape shape; y = Concat zeros x axis=1";
    check(text, &["f32[2,1] 1 2", "i64[2] 2 1"], &["f32[2,2] 0 1 0 2"]);
    assert!(failure(text, &["f32[2,1] 0", "i64[2] 3 1"]).contains("must agree"));
    assert!(failure(text, &["f32[2,1] 0", "i64[2] 2 -1"]).contains("ConstantOfShape"));
}

#[test]
fn options_fix_sizes_by_name() {
    let bytes = Bytes::new(model("input x f32[batch,n]; y = Relu x").encode_to_vec());
    let fix = |name: &str| {
        import_bytes(
            bytes.clone(),
            &Options { dims: [(name.into(), 4)].into(), ..Options::default() },
        )
    };
    assert_eq!(shapes(&fix("batch").unwrap().functions[0]), "[4, n][4, n]");
    assert!(fix("bach").unwrap_err().to_string().contains("\"batch\""));
}

#[test]
fn a_window_that_must_fit_keeps_later_sizes_plain() {
    let text = "input x f32[1,1,n]; const w f32[1,1,4] 1; const first i64[1] 0
                const last i64[1] -1; const two i64[1] 2
                y = Conv x w strides=2,; shape = Shape y; same = Reshape y shape
                longer = Pad same pads; cut = Slice longer first last two; z = Add cut y";
    let text = format!("const pads i64[6] 0 0 0 0 0 1; {text}");
    assert_eq!(shapes(&import(&model(&text)).unwrap()), "[1, 1, n][1, 1, (n / 2) - 1]");
    check(&text, &["f32[1,1,7] 1 2 3 4 5 6 7"], &["f32[1,1,2] 20 36"]);
    check(&text, &["f32[1,1,4] 1"], &["f32[1,1,1] 8"]);
    assert!(failure(&text, &["f32[1,1,3] 0"]).contains("n must be at least 4"));
}

#[test]
fn a_least_size_holds_after_its_symbol_is_unified() {
    let text = "input a f32[1,1,m]; input x f32[1,1,n]; const w f32[1,1,4] 1
                y = Conv x w; z = Concat a x axis=1";
    assert!(failure(text, &["f32[1,1,2] 0", "f32[1,1,2] 0"]).contains("too small"));
}

#[test]
fn linear_attention_keeps_its_sizes_without_a_token() {
    let text = "opset 29; input q f32[1,n,a]; input k f32[1,n,b]; input v f32[1,n,c]
        y last all = LinearAttention q k v q_num_heads=2 kv_num_heads=2 update_rule=linear";
    let inputs = ["f32[1,0,4]", "f32[1,0,4]", "f32[1,0,6]"];
    check(text, &inputs, &["f32[1,0,6]", "f32[1,2,2,3] 0", "f32[1,0,2,2,3]"]);
}

#[test]
fn a_size_that_is_fixed_too_late_for_an_earlier_use_is_refused() {
    let text = "input x f32[1,1,4,4]; input roi i64[m]
                y = Resize x roi _ roi coordinate_transformation_mode=tf_crop_and_resize";
    let error = import(&model(text)).unwrap_err().to_string();
    assert!(error.contains("Resize") && error.contains("4 is not 8"), "{error}");
}
