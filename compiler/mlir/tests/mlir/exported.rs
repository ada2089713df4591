//! StableHLO in the forms that `jax.export` writes: what it compiles to, and what is refused.

use eyrie_compiler::{Model, Options, Phase};
use eyrie_graph::Tensor;
use eyrie_runtime::{Session, TensorView};

use crate::harness::refused;

fn flow(text: &str) -> String {
    Model::from_bytes(text.to_owned())
        .unwrap()
        .compile_to(Phase::Flow, &Options::default())
        .unwrap()
}

fn vector(elements: &[i32]) -> Tensor {
    Tensor::from_slice(&[elements.len()], elements).unwrap()
}

fn call(text: &str, inputs: &[&[i32]]) -> Result<Tensor, String> {
    let compiled =
        Model::from_bytes(text.to_owned()).unwrap().compile(&Options::default()).unwrap();
    let inputs = Vec::from_iter(inputs.iter().map(|input| vector(input)));
    let views = Vec::from_iter(inputs.iter().map(TensorView::from));
    let results = Session::new(&compiled.to_module().unwrap()).unwrap().call(&views);
    results.map(|mut results| results.remove(0)).map_err(|error| error.to_string())
}

#[test]
fn a_shape_assertion_is_checked_at_the_call() {
    let text = r#"func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
      %m = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>
      %n = stablehlo.get_dimension_size %y, dim = 0 : (tensor<?xi32>) -> tensor<i32>
      %two = stablehlo.constant dense<2> : tensor<i32>
      %0 = stablehlo.compare GE, %m, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.custom_call @shape_assertion(%0, %m) {error_message = "{0} is short"} : (tensor<i1>, tensor<i32>) -> ()
      %1 = stablehlo.compare EQ, %m, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.custom_call @shape_assertion(%1) {error_message = "one length"} : (tensor<i1>) -> ()
      %three = stablehlo.constant dense<3> : tensor<i32>
      %2 = stablehlo.compare NE, %m, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.custom_call @shape_assertion(%2, %m) {error_message = "{0} is not three"} : (tensor<i1>, tensor<i32>) -> ()
      return %y : tensor<?xi32>
    }"#;
    assert_eq!(call(text, &[&[1, 2], &[3, 4]]), Ok(vector(&[3, 4])));
    let wrong: [([&[i32]; 2], _); 3] = [
        ([&[1], &[2]], "at least 2"),
        ([&[1, 2], &[3]], "must be arg0_0"),
        ([&[1, 2, 3], &[4, 5, 6]], "arg0_0 is not three"),
    ];
    for (inputs, words) in wrong {
        let error = call(text, &inputs).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_cumulative_sum_of_any_length_is_a_scan() {
    let text = "!v = tensor<1xi32>
    func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
      %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>
      %n = stablehlo.reshape %size : (tensor<i32>) -> !v
      %one = stablehlo.constant dense<1> : !v
      %low = stablehlo.subtract %n, %one : !v
      %high = stablehlo.constant dense<0> : !v
      %ends = stablehlo.concatenate %low, %high, dim = 0 : (!v, !v) -> tensor<2xi32>
      %padding = stablehlo.reshape %ends : (tensor<2xi32>) -> tensor<1x2xi32>
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %0 = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %zero, %n, %one, %one, %one, %padding)
        {called_computations = [@sum]} : (tensor<?xi32>, tensor<i32>, !v, !v, !v, !v, tensor<1x2xi32>) -> tensor<?xi32>
      return %0 : tensor<?xi32>
    }
    func.func private @sum(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
      %0 = stablehlo.add %a, %b : tensor<i32>
      return %0 : tensor<i32>
    }";
    assert!(flow(text).contains("scan("));
    assert_eq!(call(text, &[&[3, 1, 4]]), Ok(vector(&[3, 4, 8])));
}

/// A scan over `x` whose step `i` gives the element at `i * factor`.
fn scan(factor: i32) -> String {
    format!(
        "!s = tensor<i32>
        func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {{
          %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> !s
          %zero = stablehlo.constant dense<0> : !s
          %0:2 = stablehlo.while(%i = %zero, %ys = %x) : !s, tensor<?xi32> cond {{
            %1 = stablehlo.compare LT, %i, %n : (!s, !s) -> tensor<i1>
            stablehlo.return %1 : tensor<i1>
          }} do {{
            %one = stablehlo.constant dense<1> : !s
            %factor = stablehlo.constant dense<{factor}> : !s
            %scaled = stablehlo.multiply %i, %factor : !s
            %y = stablehlo.dynamic_slice %x, %scaled, sizes = [1] : (tensor<?xi32>, !s) -> tensor<1xi32>
            %1 = stablehlo.dynamic_update_slice %ys, %y, %i : (tensor<?xi32>, tensor<1xi32>, !s) -> tensor<?xi32>
            %2 = stablehlo.add %i, %one : !s
            stablehlo.return %2, %1 : !s, tensor<?xi32>
          }}
          return %0#1 : tensor<?xi32>
        }}"
    )
}

#[test]
fn a_scan_appends_its_rows_and_reads_nothing_back() {
    let flow = flow(&scan(2));
    assert!(flow.contains("append") && !flow.contains("bind"), "{flow}");
    assert_eq!(call(&scan(2), &[&[5, 6, 7, 8]]), Ok(vector(&[5, 7, 8, 8])));
}

#[test]
fn arithmetic_on_a_counter_wraps() {
    assert_eq!(call(&scan(i32::MAX), &[&[5, 6, 7, 8]]), Ok(vector(&[5, 8, 5, 8])));
}

#[test]
fn attention_with_transposed_values_is_one_dispatch() {
    let flow = flow(
        "!x = tensor<?x4x32xf32>
        !p = tensor<4x?x?xf32>
        func.func @main(%x: !x) -> !x {
          %0 = stablehlo.dot_general %x, %x, batching_dims = [1] x [1], contracting_dims = [2] x [2] : (!x, !x) -> !p
          %1 = stablehlo.exponential %0 : !p
          %2 = stablehlo.dot_general %x, %1, batching_dims = [1] x [0], contracting_dims = [0] x [2] : (!x, !p) -> tensor<4x32x?xf32>
          %3 = stablehlo.transpose %2, dims = [2, 0, 1] : (tensor<4x32x?xf32>) -> !x
          return %3 : !x
        }",
    );
    let fused = flow.split("= dispatch").find(|dispatch| dispatch.contains("exp(")).unwrap();
    assert_eq!(fused.matches("= reduce").count(), 2, "{flow}");
}

#[test]
fn what_cannot_run_is_refused_by_name() {
    let refuse = |line: &str, words| {
        let header = "!x = tensor<2x3xf32> func.func @main(%x: !x) -> !x";
        refused(&format!("{header} {{ %0 = {line} : (!x) -> !x return %0 : !x }}"), words);
    };
    refuse(r#""stablehlo.all_reduce"(%x)"#, "stablehlo.all_reduce: collectives are not supported");
    refuse(r#""stablehlo.infeed"(%x)"#, "stablehlo.infeed: transfers");
    refuse("stablehlo.custom_call @mine(%x)", "the target @mine is not supported");
    refuse("stablehlo.reverse %x, dims = [2]", "axis 2, in dimensions, is beyond the rank of 2");
    refuse("stablehlo.slice %x [0:2, 1:4]", "cannot end after its operand, but 4 is more than 3");
}
