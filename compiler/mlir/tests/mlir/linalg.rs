//! What the dialects around linalg refuse, and which kernels their models become.

use eyrie_compiler::{Model, Options, Phase, Target};

use crate::harness::{faults, refused};

fn function(body: &str) -> String {
    let arguments = "%v: tensor<4xf32>, %s: tensor<f32>, %m: tensor<2x4xf32>, %c: i1, %i: index";
    format!("func.func @f({arguments}) {{\n{body}\nreturn\n}}")
}

fn generic(maps: [&str; 2], body: &str) -> String {
    let [input, output] = maps.map(|map| format!("affine_map<(i, j) -> ({map})>"));
    function(&format!(
        "%0 = linalg.generic {{indexing_maps = [{input}, {output}]}}
           ins(%m : tensor<2x4xf32>) outs(%v : tensor<4xf32>) {{
         ^bb0(%x: f32, %total: f32):
           {body}
           linalg.yield %x : f32
         }} -> tensor<4xf32>"
    ))
}

#[test]
fn a_space_must_fit_its_operands() {
    refused(&generic(["i, j", "i"], ""), "axis 0 of operand 1 must be as long as its loop");
    refused(&generic(["i, j + 1", "j"], ""), "the loops must stay within operand 0");
    refused(&generic(["0, j", "j"], ""), "each loop must be an operand's axis");
    refused(&generic(["i, j", "3 - j"], ""), "an output must be indexed by distinct loops");
    let assertion = "%ok = arith.cmpf ogt, %total, %x : f32\ncf.assert %ok, \"no\"";
    refused(&generic(["i, j", "j"], assertion), "cannot depend on an accumulator");
    let open_loop = "scf.for %k = %i to %i step %i {}";
    refused(&generic(["i, j", "j"], open_loop), "a loop's bounds must be constants");
}

#[test]
fn what_would_be_wrong_is_refused() {
    for (body, words) in [
        (
            "%0 = tensor.extract_slice %v[1] [2] [3] : tensor<4xf32> to tensor<2xf32>",
            "the elements must lie within the tensor",
        ),
        (
            "%0 = arith.truncf %v toward_zero : tensor<4xf32> to tensor<4xf16>",
            "only rounding to the nearest",
        ),
        (
            "%0 = linalg.pack %v inner_dims_pos = [0] inner_tiles = [4] into %m
               : tensor<4xf32> -> tensor<2x4xf32>",
            "the tiles must fit exactly",
        ),
        (
            "cf.cond_br %c, ^a, ^b\n^a: cf.br ^b\n^b: cf.cond_br %c, ^a, ^end\n^end:",
            "at two blocks",
        ),
        (
            "cf.cond_br %c, ^a, ^b\n^a: %0 = arith.negf %v : tensor<4xf32>\ncf.br ^b
             ^b: %1 = arith.negf %0 : tensor<4xf32>",
            "a value of ^a is used on a path that avoids that block",
        ),
    ] {
        refused(&function(body), words);
    }
}

#[test]
fn an_assertion_or_a_position_from_data_fails_the_call() {
    let text = r#"
        func.func @in_a_region() {
          %x = arith.constant dense<[true, false]> : tensor<2xi1>
          %0 = linalg.map ins(%x : tensor<2xi1>) outs(%x : tensor<2xi1>) (%holds: i1) {
            cf.assert %holds, "every element must hold"
            linalg.yield %holds : i1
          }
          check.expect_eq(%0, %x) : tensor<2xi1>
          return
        }
        func.func @on_tensors() {
          %x = arith.constant dense<false> : tensor<i1>
          %holds = tensor.extract %x[] : tensor<i1>
          cf.assert %holds, "it must hold"
          check.expect_eq(%x, %x) : tensor<i1>
          return
        }
        func.func @out_of_bounds() {
          %x = arith.constant dense<1> : tensor<1xindex>
          %zero = arith.constant 0 : index
          %one = tensor.extract %x[%zero] : tensor<1xindex>
          %0 = tensor.insert %zero into %x[%one] : tensor<1xindex>
          check.expect_eq(%0, %x) : tensor<1xindex>
          return
        }"#;
    let faults = faults(text);
    assert_eq!(faults.len(), 3);
    for (fault, words) in faults.iter().zip(["every element", "it must hold", "must lie within"]) {
        assert!(fault.contains(words), "{fault}");
    }
}

fn phase(text: String, phase: Phase) -> String {
    let options = Options::default().target(Target::Portable);
    Model::from_bytes(text).unwrap().compile_to(phase, &options).unwrap()
}

/// A layer as torch-mlir writes one: a fill, a product with a constant, a bias and an activation.
fn layer([narrow, wide]: [&str; 2], [zero, add, max]: [&str; 3]) -> String {
    let (x, w, y) = (
        format!("tensor<?x8x{narrow}>"),
        format!("tensor<8x2x{narrow}>"),
        format!("tensor<?x2x{wide}>"),
    );
    let dot = &zero[1..];
    let weights = Vec::from_iter((0..8).map(|k| format!("[{k}{dot}, 1{dot}]"))).join(", ");
    format!(
        "func.func @main(%x: {x}, %bias: tensor<2x{wide}>) -> {y} {{
           %first = arith.constant 0 : index
           %zero = arith.constant {zero} : {wide}
           %w = arith.constant dense<[{weights}]> : {w}
           %rows = tensor.dim %x, %first : {x}
           %empty = tensor.empty(%rows) : {y}
           %zeros = linalg.fill ins(%zero : {wide}) outs(%empty : {y}) -> {y}
           %0 = linalg.matmul ins(%x, %w : {x}, {w}) outs(%zeros : {y}) -> {y}
           %1 = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]}}
               ins(%bias : tensor<2x{wide}>) outs(%0 : {y}) {{
           ^bb0(%b: {wide}, %sum: {wide}):
             %biased = arith.{add} %sum, %b : {wide}
             %active = arith.{max} %biased, %zero : {wide}
             linalg.yield %active : {wide}
           }} -> {y}
           return %1 : {y}
         }}"
    )
}

#[test]
fn a_layer_is_one_kernel_that_sums_in_any_order() {
    let flow = phase(layer(["f32", "f32"], ["0.0", "addf", "maximumf"]), Phase::Flow);
    assert_eq!(
        (flow.matches("dispatch").count(), flow.matches("= reduce [8]").count()),
        (1, 1),
        "{flow}"
    );
}

#[test]
fn a_layer_of_bytes_is_summed_in_pairs() {
    let graph = phase(layer(["i8", "i32"], ["0", "addi", "maxsi"]), Phase::GlobalOpt);
    assert!(graph.contains("dot_pairs"), "{graph}");
}
