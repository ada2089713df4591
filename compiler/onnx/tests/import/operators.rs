//! The corners of operators that engines are known to get wrong.

use crate::model::{check, check_node, failure};

const FIVE: &str = "f32[1,1,5] 1 2 3 4 5";

#[test]
fn ceil_mode_starts_no_window_in_the_padding() {
    let pool = "kernel_shape=2, strides=2, ceil_mode=1";
    check_node(22, &format!("MaxPool {pool}"), &[FIVE], &["f32[1,1,3] 2 4 5", "i64[1,1,3] 1 3 4"]);
    check_node(22, &format!("MaxPool {pool} pads=1,1"), &[FIVE], &["f32[1,1,3] 1 3 5"]);
    check_node(22, &format!("AveragePool {pool}"), &[FIVE], &["f32[1,1,3] 1.5 3.5 5"]);
    let counted = format!("AveragePool {pool} pads=1,1 count_include_pad=1");
    check_node(22, &counted, &[FIVE], &["f32[1,1,3] 0.5 2.5 4.5"]);
}

#[test]
fn padding_never_wins_a_maximum() {
    let pool = "MaxPool kernel_shape=2, pads=1,1";
    check_node(22, pool, &["i8[1,1,2] -128 -5"], &["i8[1,1,3] -128 -5 -5", "i64[1,1,3] 0 1 1"]);
}

#[test]
fn resize_in_every_coordinate_mode() {
    let operands = ["f32[3] 0 1 2", "f32[2] 0.25 1.25", "_", "i64[1] 5"];
    for (mode, expected) in [
        ("half_pixel", "0 0.4 1 1.6 2"),
        ("half_pixel_symmetric", "0 0.4 1 1.6 2"),
        ("pytorch_half_pixel", "0 0.4 1 1.6 2"),
        ("align_corners", "0 0.5 1 1.5 2"),
        ("asymmetric", "0 0.6 1.2 1.8 2"),
        ("tf_half_pixel_for_nn", "0.3 0.9 1.5 2 2"),
        ("tf_crop_and_resize extrapolation_value=9.0", "0.5 1 1.5 2 9"),
    ] {
        let call = format!("Resize mode=linear coordinate_transformation_mode={mode}");
        check_node(19, &call, &operands, &[&format!("f32[5] {expected}")]);
    }
    let symmetric = "Resize mode=linear coordinate_transformation_mode=half_pixel_symmetric";
    check_node(19, symmetric, &["f32[3] 0 1 2", "_", "f32[1] 0.8"], &["f32[2] 0.375 1.625"]);
}

#[test]
fn resize_in_every_rounding_mode() {
    for (mode, expected) in [
        ("round_prefer_floor", "0 0 0 1 1 1 1 1"),
        ("round_prefer_ceil", "0 0 1 1 1 1 1 1"),
        ("floor", "0 0 0 0 1 1 1 1"),
        ("ceil", "0 1 1 1 1 1 1 1"),
    ] {
        let call = format!("Resize coordinate_transformation_mode=asymmetric nearest_mode={mode}");
        check_node(19, &call, &["i32[2] 0 1", "_", "f32[1] 4"], &[&format!("i32[8] {expected}")]);
    }
    check_node(10, "Resize", &["f32[4] 1 2 3 4", "f32[1] 0.6"], &["f32[2] 1 3"]);
}

#[test]
fn trilu_keeps_one_side_of_any_diagonal() {
    let x = "i32[2,3] 1 2 3 4 5 6";
    check_node(14, "Trilu", &[x], &["i32[2,3] 1 2 3 0 5 6"]);
    check_node(14, "Trilu upper=0", &[x, "i64[] -1"], &["i32[2,3] 0 0 0 4 0 0"]);
}

#[test]
fn depth_to_space_in_both_orders() {
    let x = ["i32[1,8,1,1] 0 1 2 3 4 5 6 7"];
    check_node(13, "DepthToSpace blocksize=2", &x, &["i32[1,2,2,2] 0 2 4 6 1 3 5 7"]);
    check_node(13, "DepthToSpace blocksize=2 mode=CRD", &x, &["i32[1,2,2,2] 0 1 2 3 4 5 6 7"]);
}

#[test]
fn slices_count_from_either_end_and_are_cut_to_fit() {
    for ([start, end, step], expected) in [
        ([1, i64::MAX, 2], "i32[1,2] 1 3"),
        ([-1, i64::MIN, -2], "i32[1,3] 4 2 0"),
        ([i64::MAX, 2, -1], "i32[1,2] 4 3"),
        ([i64::MIN, -3, 1], "i32[1,2] 0 1"),
        ([0, i64::MAX, i64::MAX], "i32[1,1] 0"),
        ([3, 1, 1], "i32[1,0]"),
        ([7, 9, 1], "i32[1,0]"),
    ] {
        let [start, end, axis, step] = [start, end, -1, step].map(|x| format!("i64[1] {x}"));
        check_node(13, "Slice", &["i32[1,5] 0 1 2 3 4", &start, &end, &axis, &step], &[expected]);
    }
}

#[test]
fn axes_and_shapes_may_come_at_run_time() {
    let x = "f32[2,1,3] 1 2 3 4 5 6";
    check_node(13, "ReduceSum keepdims=0", &[x, "i64[1] -1"], &["f32[2,1] 6 15"]);
    check_node(18, "ReduceMean", &[x, "i64[2] 1 0"], &["f32[1,1,3] 2.5 3.5 4.5"]);
    check_node(13, "Squeeze", &[x, "i64[1] -2"], &["f32[2,3] 1 2 3 4 5 6"]);
    check_node(13, "Unsqueeze", &[x, "i64[2] -1 0"], &["f32[1,2,1,3,1] 1 2 3 4 5 6"]);
    check_node(14, "Reshape", &[x, "i64[2] 0 -1"], &["f32[2,3] 1 2 3 4 5 6"]);
    check_node(13, "Expand", &["i32[2,1] 1 2", "i64[2] 1 2"], &["i32[2,2] 1 1 2 2"]);
}

#[test]
fn indices_count_from_the_end_and_must_be_in_range() {
    check_node(13, "Gather", &["f32[3] 1 2 3", "i32[2] -1 -3"], &["f32[2] 3 1"]);
    let gather = "input x f32[n]; input i i64[m]; y = Gather x i";
    for inputs in [["f32[3] 1", "i64[1] 3"], ["f32[3] 1", "i64[1] -4"], ["f32[0]", "i64[1] 0"]] {
        assert!(failure(gather, &inputs).contains("Gather \"y\": an index is out of range"));
    }
}

#[test]
fn pads_reflect_wrap_and_crop() {
    for (mode, pads, expected) in [
        ("reflect", "5 1", "i32[9] 2 1 2 3 2 1 2 3 2"),
        ("wrap", "4 1", "i32[8] 3 1 2 3 1 2 3 1"),
        ("edge", "-1 2", "i32[4] 2 3 3 3"),
        ("constant", "1 -2", "i32[2] 0 1"),
    ] {
        check_node(
            19,
            &format!("Pad mode={mode}"),
            &["i32[3] 1 2 3", &format!("i64[2] {pads}")],
            &[expected],
        );
    }
}

#[test]
fn empty_tensors_give_identities() {
    check_node(13, "ReduceMax axes=1, keepdims=0", &["f32[2,0]"], &["f32[2] -inf"]);
    check_node(13, "ReduceProd", &["f32[2,0]"], &["f32[1,1] 1"]);
    check_node(13, "MatMul", &["f32[2,0]", "f32[0,3]"], &["f32[2,3] 0"]);
    check_node(13, "Concat axis=0", &["f32[0,2]", "f32[1,2] 1 2"], &["f32[1,2] 1 2"]);
    check_node(13, "Softmax", &["f32[2,0]"], &["f32[2,0]"]);
}

#[test]
fn nan_and_infinity_pass_through_extremes() {
    let x = "f32[2,3] 1 NaN inf -inf -inf -inf";
    check_node(13, "Max", &[x, "f32[] 2"], &["f32[2,3] 2 NaN inf 2 2 2"]);
    check_node(13, "ReduceMin axes=1,", &[x], &["f32[2,1] NaN -inf"]);
    check_node(13, "ArgMax axis=1", &[x], &["i64[2,1] 1 0"]);
    check_node(13, "ArgMin axis=1 select_last_index=1", &[x], &["i64[2,1] 1 2"]);
    check_node(
        13,
        "ReduceLogSumExp axes=1,",
        &["f32[3,2] -inf -inf inf 0 1e4 -1e4"],
        &["f32[3,1] -inf inf 1e4"],
    );
}

#[test]
fn integer_division_truncates_and_mod_follows_the_divisor() {
    let operands = ["i32[5] 7 -7 7 -7 -6", "i32[5] 2 2 -2 -2 3"];
    check_node(14, "Div", &operands, &["i32[5] 3 -3 -3 3 -2"]);
    check_node(13, "Mod", &operands, &["i32[5] 1 1 -1 -1 0"]);
    check_node(13, "Mod fmod=1", &operands, &["i32[5] 1 -1 1 -1 0"]);
}

#[test]
fn long_half_precision_sums_do_not_stall() {
    check_node(13, "ReduceSum", &["f16[5000] 1"], &["f16[1] 5000"]);
    check_node(13, "MatMul", &["f16[5000] 1", "f16[5000] 1"], &["f16[] 5000"]);
}

#[test]
fn layer_norm_survives_a_large_mean() {
    let operands = ["f32[4] 999999 1000001", "f32[4] 2", "f32[4] 1"];
    check_node(
        17,
        "LayerNormalization epsilon=0.0",
        &operands,
        &["f32[4] -1 3", "f32[1] 1e6", "f32[1] 1"],
    );
}

#[test]
fn softmax_took_all_later_axes_before_opset_13() {
    check_node(11, "Softmax axis=1", &["f32[1,2,2] 0"], &["f32[1,2,2] 0.25"]);
    check_node(13, "Softmax axis=1", &["f32[1,2,2] 0"], &["f32[1,2,2] 0.5"]);
}

#[test]
fn log_softmax_keeps_a_tiny_log_probability() {
    check_node(13, "LogSoftmax", &["f32[2] 0 -30"], &["f32[2] -9.357623e-14 -30"]);
}

#[test]
fn a_fully_masked_row_is_nan_in_softmax_and_zero_in_attention() {
    check_node(13, "Softmax", &["f32[2,2] -inf -inf 0 -inf"], &["f32[2,2] NaN NaN 1 0"]);
    let operands = ["f32[1,1,2,1] 0", "f32[1,1,2,1] 0", "f32[1,1,2,1] 2 4", "i1[2,2] 0 0 1 1"];
    check_node(23, "Attention", &operands, &["f32[1,1,2,1] 0 3"]);
}

#[test]
fn quantisation_rounds_ties_to_even_before_the_zero_point() {
    let operands = ["f32[6] 1 3 5 -1 1e9 -1e9", "f32[] 2", "i8[] 1"];
    check_node(21, "QuantizeLinear", &operands, &["i8[6] 1 3 3 1 127 -128"]);
}

#[test]
fn integer_products_are_exact() {
    let operands = ["ui8[1,300] 255", "i8[300,1] -128", "_", "i8[] 127"];
    check_node(10, "MatMulInteger", &operands, &["i32[1,1] -19507500"]);
    let padded = ["ui8[1,1,2] 7 9", "ui8[1,1,2] 1", "ui8[] 5"];
    check_node(10, "ConvInteger pads=1,1", &padded, &["i32[1,1,3] 2 6 4"]);
}

#[test]
fn convolutions_with_groups_strides_and_dilations() {
    let operands = ["f32[1,2,4] 1 2 3 4 5 6 7 8", "f32[2,1,2] 1 10 1 -1", "f32[2] 0 100"];
    check_node(
        22,
        "Conv group=2 dilations=2, pads=1,0",
        &operands,
        &["f32[1,2,3] 20 31 42 94 98 98"],
    );
    let operands = ["f32[1,1,2] 1 2", "f32[1,1,3] 1 10 100"];
    check_node(22, "ConvTranspose strides=2,", &operands, &["f32[1,1,5] 1 10 102 20 200"]);
    let spread = "ConvTranspose strides=3, dilations=2, pads=1,0 output_padding=1,";
    check_node(22, spread, &operands, &["f32[1,1,8] 0 10 2 100 20 0 200 0"]);
}

#[test]
fn einsum_takes_diagonals_and_chains() {
    let m = "i32[2,2] 1 2 3 4";
    check_node(12, "Einsum equation=ii", &[m], &["i32[] 5"]);
    check_node(12, "Einsum equation=...j,jk,k->...", &[m, m, "i32[2] 1 -1"], &["i32[2] -3 -7"]);
}

#[test]
fn four_bit_weights_are_read_low_half_first() {
    let call = "com.microsoft.MatMulNBits K=3 N=1 bits=4 block_size=16";
    let operands = ["f32[1,3] 1 10 100", "ui8[1,1,8] 169 7", "f32[1] 0.5"];
    check_node(21, call, &operands, &["f32[1,1] -39.5"]);
}

#[test]
fn grouped_attention_appends_to_its_cache() {
    check(
        "input q f32[1,n,2]; input v f32[1,n,1]; input past f32[1,1,p,1]
         input last i32[1]; input total i32[]
         y keys values = com.microsoft.GroupQueryAttention q v v past past last total num_heads=2 kv_num_heads=1",
        &["f32[1,2,2] 0", "f32[1,2,1] 3 8", "f32[1,1,1,1] 1", "i32[1] 2", "i32[] 3"],
        &["f32[1,2,2] 2 2 4 4", "f32[1,1,3,1] 1 3 8", "f32[1,1,3,1] 1 3 8"],
    );
}

#[test]
fn a_real_signal_may_lack_its_last_axis() {
    let operands = ["f32[1,4] 1 2 4 8", "i64[] 2", "f32[1] 3"];
    check_node(17, "STFT", &operands, &["f32[1,2,1,2] 3 0 12 0"]);
}

/// The expected values are ONNX Runtime's.
#[test]
fn a_quantised_lstm_quantises_its_input_and_state() {
    let operands = [
        "f32[2,1,2] 0.3 -0.7 1 0.45",
        "i8[1,2,4] 9 -4 7 12 -3 8 5 -6",
        "i8[1,1,4] 5 -9 4 11",
        "_",
        "_",
        "_",
        "_",
        "_",
        "f32[1,4] 0.1 0.2 0.1 0.3",
        "i8[1,4] 0 0 0 0",
        "f32[1] 0.25",
        "i8[1] 0",
    ];
    check_node(
        21,
        "com.microsoft.DynamicQuantizeLSTM hidden_size=1",
        &operands,
        &["f32[2,1,1,1] 0.1106125 0.3441577"],
    );
}

/// The expected values are ONNX Runtime's.
#[test]
fn quantised_attention_projects_in_integers() {
    let operands = [
        "ui8[1,3,1] 1 5 8",
        "ui8[1,3] 12 9 14",
        "f32[3] 0 0.5 1",
        "f32[] 0.5",
        "f32[] 0.25",
        "i32[1,3] 1 1 0",
        "ui8[] 3",
        "ui8[] 10",
    ];
    check_node(
        21,
        "com.microsoft.QAttention num_heads=1",
        &operands,
        &["f32[1,3,1] 1.124353 0.8756471 0.6972904"],
    );
}

/// The expected values are ONNX Runtime's.
#[test]
fn each_quantised_embedding_has_its_own_scale() {
    let ids = ["i32[1,2] 1 0", "i32[1,2] 0 0"];
    let tables = ["ui8[2,3] 1 9 4 7 2 5", "ui8[2,3] 3 0 8 6 6 1", "ui8[1,3] 2 7 3"];
    let norm_and_mask = ["ui8[3] 9 5 7", "ui8[3] 8 9 7", "i32[1,2] 1 0"];
    let scales = ["f32[] 0.5", "f32[] 0.25", "f32[] 1", "f32[] 0.125", "f32[] 2"];
    let zeros = ["ui8[] 4", "ui8[] 3", "ui8[] 2", "ui8[] 1", "ui8[] 5"];
    let operands = [&ids[..], &tables, &norm_and_mask, &scales, &zeros].concat();
    let expected = ["f32[1,2,3] 4.641268 8.509524 4.254762 5.141726 8.701273 3.591796", "i32[1] 1"];
    check_node(21, "com.microsoft.QEmbedLayerNormalization", &operands, &expected);
}

#[test]
fn gelu_by_tanh_keeps_its_negative_tail() {
    check_node(20, "Gelu approximate=tanh", &["f32[2] -4 1"], &["f32[2] -7.024595e-5 0.841192"]);
}

#[test]
fn a_causal_mask_needs_a_key_for_each_query() {
    let text = "input q f32[1,n,1]; input k f32[1,m,1]
                y = com.microsoft.MultiHeadAttention q k k num_heads=1 unidirectional=1";
    check(text, &["f32[1,2,1] 0", "f32[1,2,1] 1 3"], &["f32[1,2,1] 1 2"]);
    let fixed = text.replace(",n,", ",2,").replace(",m,", ",3,");
    assert!(failure(&fixed, &[]).contains("a new key for each query"));
}

#[test]
fn a_region_outside_the_image_pools_to_zero() {
    let operands = ["f32[1,1,2,3] -1 -2 -3 -4 -5 -6", "f32[2,5] 0 0 0 2 1 0 2 1 5 1"];
    check_node(22, "MaxRoiPool pooled_shape=1,2", &operands, &["f32[2,1,1,2] -1 -2 -6 0"]);
}

#[test]
fn a_range_of_large_integers_is_exact() {
    let (big, max, min) = (1i64 << 60, i64::MAX, i64::MIN);
    for (operands, expected) in [
        ([big, big + 3, 1], format!("i64[3] {big} {} {}", big + 1, big + 2)),
        ([min, max, max], format!("i64[3] {min} -1 {}", max - 1)),
        ([max, min, min], format!("i64[2] {max} -1")),
        ([max, min, 1], "i64[0]".to_owned()),
        ([5, -1, -3], "i64[2] 5 2".to_owned()),
    ] {
        let [start, limit, step] = operands.map(|x| format!("i64[] {x}"));
        check_node(11, "Range", &[&start, &limit, &step], &[&expected]);
    }
}

#[test]
fn the_mean_of_integers_does_not_overflow() {
    check_node(13, "ReduceMean", &["i32[3] 2000000000 2000000000 2"], &["i32[1] 1333333334"]);
}

#[test]
fn attention_with_a_scale_of_zero_is_a_mean() {
    let keys = "f32[1,1,2,1] 1 3";
    check_node(23, "Attention scale=0.0", &["f32[1,1,1,1] 1", keys, keys], &["f32[1,1,1,1] 2"]);
}
