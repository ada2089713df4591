//! A node is read as its opset defines it, or else refused: nothing in it is passed over.

use crate::model::{check_node, failure};

#[test]
fn an_attribute_of_another_kind_is_refused() {
    for (call, cause) in [
        ("ReduceSum x axes=1", "\"axes\" must be a list of integers"),
        ("Softmax x axis=0,", "\"axis\" must be an integer"),
        ("Softmax x axis=0.5", "\"axis\" must be an integer"),
        ("LeakyRelu x alpha=half", "\"alpha\" must be a number"),
        ("Pad x pads=0,1,0,1 mode=1", "\"mode\" must be a string"),
        ("ConstantOfShape s value=1.5", "\"value\" must be a tensor"),
        ("Constant value_floats=1,2", "\"value_floats\" must be a list of floats"),
    ] {
        let error =
            failure(&format!("opset 10; input x f32[2,2]; const s i64[1] 2; y = {call}"), &[]);
        assert!(error.ends_with(&format!("\"y\": {cause}")), "{error}");
    }
    check_node(13, "LeakyRelu alpha=2", &["f32[1] -3"], &["f32[1] -6"]);
    check_node(13, "Flatten axis=0.0", &["f32[2] 1"], &["f32[1,2] 1"]);
}

#[test]
fn an_input_too_many_is_refused() {
    for (call, position) in [("Add x x x", 2), ("Relu x _ x", 2), ("ReduceSum x s axes=0,", 1)] {
        let error = failure(&format!("input x f32[2,2]; const s i64[1] 1; y = {call}"), &[]);
        assert!(error.ends_with(&format!("input {position} is not supported")), "{error}");
    }
}

#[test]
fn what_has_no_default_is_not_made_up() {
    for call in ["BitShift x x", "Concat x x", "CumSum x"] {
        assert!(failure(&format!("input x ui8[2,2]; y = {call}"), &[]).ends_with("is missing"));
    }
}

#[test]
fn before_opset_7_slopes_go_by_channel_and_layers_train_by_default() {
    let operands = ["f32[1,2,2] -1", "f32[2] 2 3"];
    check_node(6, "PRelu", &operands, &["f32[1,2,2] -2 -2 -3 -3"]);
    check_node(7, "PRelu", &operands, &["f32[1,2,2] -2 -3 -2 -3"]);
    let operands = ["f32[2,1] 1 3", "f32[1] 1", "f32[1] 0", "f32[1] 1", "f32[1] 4"];
    check_node(6, "BatchNormalization is_test=1 epsilon=0.0", &operands, &["f32[2,1] 0 1"]);
    for call in ["BatchNormalization x x x x x", "Dropout x"] {
        assert!(
            failure(&format!("opset 6; input x f32[1,1]; y = {call}"), &[]).contains("is_test")
        );
    }
}
