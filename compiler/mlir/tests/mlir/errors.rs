//! What is refused, and in what words.

use crate::harness::{error, refused};

fn in_function(body: &str) -> String {
    format!("func.func @main(%x: tensor<2xf32>) {{\n  {body}\n  return\n}}\n")
}

#[test]
fn an_error_shows_its_line() {
    let text =
        in_function("%0 = stablehlo.add %x, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<3xf32>");
    let error = error(&text);
    let lines: Vec<_> = error.lines().collect();
    assert_eq!(
        lines[0],
        "t.mlir:2:8: stablehlo.add: the result is declared as tensor<3xf32>, but is f32[2]"
    );
    assert!(lines[2].starts_with("2 |   %0 = stablehlo.add"), "{error}");
    assert_eq!(lines[3], "  |        ^^^^^^^^^^^^^");
}

#[test]
fn all_unknown_operations_are_listed() {
    let error =
        error(&in_function("%0 = my.first %x odd syntax\n  \"my.second\"(%0) : (f32) -> ()"));
    assert!(error.starts_with("t.mlir:2:8: the operation my.first is not supported"), "{error}");
    assert!(error.ends_with("\nalso not supported: my.second, at line 3"), "{error}");
    let unused = "func.func private @f() { \"my.op\"() : () -> () }";
    refused(&(in_function("") + unused), "my.op is not supported");
}

#[test]
fn a_foreign_dialect_gets_advice_in_place_of_a_list() {
    let error = error(&in_function("%0 = torch.aten.relu %x\n  %1 = torch.aten.tanh %0"));
    let last = error.lines().last().unwrap();
    assert!(last.starts_with("the torch dialect is not read: have torch-mlir lower"), "{error}");
    assert!(!error.contains("also not supported"), "{error}");
}

#[test]
fn unsupported_types_are_named() {
    for ty in ["i7", "f80", "tensor<*xf32>", "memref<2xf32>", "!my.type<3>"] {
        refused(
            &format!("func.func @main(%x: {ty}) {{ return }}"),
            &format!("the type {ty} is not"),
        );
    }
    refused(
        &in_function("%0 = stablehlo.constant dense<1> : tensor<2xi33>"),
        "the type i33 is not",
    );
}

#[test]
fn faults_in_calls_and_symbols() {
    refused(&in_function("call @absent() : () -> ()"), "@absent is not defined");
    refused(&(in_function("call @f() : () -> ()") + "func.func private @f()"), "@f has no body");
    refused(&in_function("call @main() : () -> ()"), "@main is recursive");
    refused(&(in_function("") + &in_function("")), "@main is defined twice");
    refused("func.func @main() -> f32 { return }", "expected 1 result, found 0");
    refused("func.func private @main() { return }", "has no public function");
    let store = in_function("util.global.store %x, @g : tensor<2xf32>");
    refused(&format!("util.global @g = dense<1.0> : tensor<2xf32> {store}"), "@g is not mutable");
}

/// Functions of which each calls the next `calls` times.
fn chain(length: usize, calls: usize) -> String {
    let function = |n: usize| {
        let body =
            format!("call @f{}() : () -> () ", n + 1).repeat(if n < length { calls } else { 0 });
        format!("func.func {} @f{n}() {{ {body} return }}\n", if n == 0 { "" } else { "private" })
    };
    (0..=length).map(function).collect()
}

#[test]
fn calls_are_limited_in_depth_and_in_number() {
    assert!(eyrie_mlir::import("t.mlir", chain(100, 1).as_bytes(), &Default::default()).is_ok());
    refused(&chain(5000, 1), "nested more than 128 deep");
    refused(&chain(100, 2), "more than 1048576 operations");
}

#[test]
fn what_would_change_the_answer_is_not_passed_over() {
    refused(
        &in_function("%0 = math.fma %x, %x, %x upward : tensor<2xf32>"),
        "only rounding to the nearest",
    );
    let turned = "%m = stablehlo.broadcast %x, sizes = [2] : (tensor<2xf32>) -> tensor<2x2xf32>
        %0 = chlo.broadcast_add %m, %m {broadcast_dimensions = array<i64: 1, 0>} : tensor<2x2xf32>";
    refused(&in_function(turned), "broadcast_dimensions must be axes of the result, in order");
}

#[test]
fn a_loop_far_from_zero_is_refused_and_not_skipped() {
    let text = "func.func @f() {
        %bounds = arith.constant dense<1152921504606846976> : tensor<i64>
        %start = tensor.extract %bounds[] : tensor<i64>
        %one = arith.constant 1 : i64
        %end = arith.addi %start, %one : i64
        %last = scf.for %i = %start to %end step %one iter_args(%x = %one) -> i64 : i64 {
          scf.yield %i : i64
        }
        check.expect_eq(%last, %start) : i64
        return }";
    refused(text, "a loop's bounds must be within ±2^48");
}

#[test]
fn unrolling_and_steps_are_limited() {
    let text = in_function(
        "%y = linalg.map ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) (%a: f32) {
           %zero = arith.constant 0 : index
           %one = arith.constant 1 : index
           %end = arith.constant 1000 : index
           scf.for %i = %zero to %end step %one {
             scf.for %j = %zero to %end step %one { %b = arith.negf %a : f32 }
           }
           linalg.yield %a : f32
         }",
    );
    refused(&text, "scf.for: in a scalar region, a loop's trips can have 65536 operations");
    let text = in_function(
        "%c = stablehlo.constant dense<1.0> : !t
         %y = stablehlo.dot %c, %c : (!t, !t) -> !t",
    );
    refused(&format!("!t = tensor<16777216x16777216xf32> {text}"), "2^56 steps at most");
}

#[test]
fn a_long_chain_of_shapes_is_followed_without_recursion() {
    let step = |n| format!("%s{} = stablehlo.maximum %s{n}, %s0 : tensor<1xi64>\n", n + 1);
    let text = format!(
        "func.func @main() -> tensor<?xf32> {{
           %s0 = stablehlo.constant dense<3> : tensor<1xi64>
           {}
           %y = stablehlo.dynamic_iota %s5000, dim = 0 : (tensor<1xi64>) -> tensor<?xf32>
           return %y : tensor<?xf32>
         }}",
        String::from_iter((0..5000).map(step))
    );
    let module = eyrie_mlir::import("t.mlir", text.as_bytes(), &Default::default()).unwrap();
    let main = &module.functions[0];
    assert_eq!(main.values[main.body.results[0]].static_shape(), Some(vec![3]));
}
