//! A small program for each kind of fault that has been found.

use eyrie_differential::{Device, Program, Script, check};
use eyrie_graph::{ElementType, Function, Literal, Tensor, TensorExt, Type};
use fastrand::Rng;

/// The graph of `text`, with a call for each set of values of its symbols `a`, `b`, `c` and so on.
/// The elements are whole numbers from −3 to 3.
fn program(text: &str, calls: &[&[usize]]) -> Program {
    let function: Function = text.parse().unwrap();
    let mut random = Rng::with_seed(0);
    let mut tensor = |ty: &Type, sizes: &[usize]| {
        let symbol = |atom: &eyrie_graph::Atom| {
            let name = eyrie_graph::Size::from(atom.clone()).to_string();
            sizes[usize::from(name.as_bytes()[0] - b'a')] as i64
        };
        let shape = Vec::from_iter(ty.shape.iter().map(|size| size.evaluate(&symbol) as usize));
        let element = |_| Literal::from_int(ty.element, random.i128(-3..=3));
        Tensor::from_literals(ty.element, &shape, (0..shape.iter().product()).map(element)).unwrap()
    };
    let types = || function.body.parameters.iter().map(|&input| &function.values[input]);
    let calls = calls.iter().map(|sizes| types().map(|ty| tensor(ty, sizes)).collect()).collect();
    Program::exact(function, calls)
}

#[track_caller]
fn holds(text: &str, calls: &[&[usize]]) {
    for assume_dots in [Some(false), Some(true)] {
        let program = Program { assume_dots, ..program(text, calls) };
        if let Err(fault) = check(&program, Device::BUILT_IN) {
            panic!("{fault}");
        }
    }
}

#[test]
fn the_last_panel_of_three_unbounded_sizes_overhangs() {
    let text = "function main(x = %0: f32[8, 5], y = %1: f32[5, a, b, c]) {
      %2: f32[5, a*b*c] = reshape %1
      %3: f32[8, a*b*c] = reduce [5] { mul(%0[@0, @2], %2[@2, @1]) } by add
      return z = %3
    }";
    holds(text, &[&[3, 5, 7], &[1, 1, 1]]);
}

#[test]
fn an_empty_sum_reads_no_scale_and_no_zero_point() {
    let text = "function main<a in 0..=16>(
        x = %0: ui8[6, a], w = %1: i8[a, 9], scale = %2: f32[(a + 15) / 16], zero = %3: ui8[(a + 15) / 16]
      ) {
      %4: f32[6, a] = map {
        mul(cast<f32>(sub(cast<i32>(%0[@0, @1]), cast<i32>(%3[@1 / 16]))), %2[@1 / 16])
      }
      %5: f32[a, 9] = map { mul(cast<f32>(cast<i32>(%1[@0, @1])), 0.5) }
      %6: f32[6, 9] = reduce [a] { mul(%4[@0, @2], %5[@2, @1]) } by add
      return y = %6
    }";
    holds(text, &[&[0], &[7]]);
}

#[test]
fn an_operand_of_an_empty_operation_is_not_copied() {
    let text = "function main(x = %0: f32[a, 20], w = %1: f32[a, 20, 40]) {
      %2: f32[a, 40] = reduce [20] { mul(%0[@0, @2], %1[a - 1, @2, @1]) } by add
      return y = %2
    }";
    holds(text, &[&[0], &[9]]);
}

#[test]
fn a_loop_with_no_trip_reads_nothing() {
    let text = "function main(x = %0: f32[a, 40], y = %1: f32[40]) {
      %5: f32[40] = while t (%2: f32[40] = %1) if a {
        %3: f32[] = reduce [40] { %0[a - 1, @0] } by add
        %4: f32[40] = map { add(%2[@0], %3[]) }
        yield (%4)
        again if a - t - 1
      }
      return z = %5
    }";
    holds(text, &[&[0], &[3]]);
}

#[test]
fn a_contraction_keeps_a_requirement_that_its_product_does_not_use() {
    let text = r#"function main(x = %0: f32[8, 20], w = %1: f32[20, 40]) {
      %2: f32[8, 40] = reduce [20] {
        s0 = %0[@0, @2]
        s1 = require(s0, lt(s0, 3.0), "this call fails on purpose")
        mul(s0, %1[@2, @1])
      } by add
      return y = %2
    }"#;
    holds(text, &[&[]]);
}

#[test]
fn the_one_narrowed_element_at_the_end_of_a_row_is_stored_alone() {
    for (wide, narrow) in [("i32", "i8"), ("i32", "i16"), ("i64", "i32"), ("f32", "f8E4M3FNUZ")] {
        let text = format!(
            "function main(x = %0: {wide}[a, 50]) {{
               %1: {narrow}[a, 49] = map {{ cast<{narrow}>(add(%0[@0, @1], %0[@0, @1 + 1])) }}
               return y = %1
             }}"
        );
        holds(&text, &[&[3]]);
    }
}

#[test]
#[ignore = "needs the feature `vulkan`, a Vulkan device and spirv-val"]
fn a_tiny_addend_breaks_the_tie_of_an_fma_on_vulkan() {
    let text = "function main(x = %0: f32[2], y = %1: f32[2]) {
      %2: f32[2] = map { fma(%0[@0], %0[@0], %1[@0]) }
      return z = %2
    }";
    let floats = |all: [f64; 2]| {
        let literals = all.map(|x| Literal::from_f64(ElementType::F32, x));
        Tensor::from_literals(ElementType::F32, &[2], literals).unwrap()
    };
    // Its square lies halfway between two `f32`.
    let (x, tiny) = (1.0 + 2f64.powi(-12), 2f64.powi(-80));
    let calls = vec![vec![floats([x, x]), floats([tiny, -tiny])]];
    check(&Program::exact(text.parse().unwrap(), calls), &[Device::Vulkan]).unwrap();
}

#[test]
fn a_short_tail_of_every_other_element_reads_no_further() {
    for length in [25, 26, 27, 28, 29] {
        let text = format!(
            "function main(x = %0: i64[{length}, 2]) {{
               %1: i32[{length}] = map {{ max(cast<i32>(popcount(%0[@0, 1])), 1:i32) }}
               return y = %1
             }}"
        );
        holds(&text, &[&[]]);
    }
}

#[test]
fn two_rows_of_narrow_weights_fit_beside_a_register_tile_of_one() {
    let text = r#"function main(x = %0: i32[a, 33], w = %1: i8[33, 12]) {
      %2: i32[a, 12] = reduce [33] { mul(%0[@0, @2], cast<i32>(%1[@2, @1])) } by add  at MatMul "dense"
      return y = %2
    }"#;
    let script = r#"transform.sequence failures(propagate) {
      ^bb0(%all: !transform.any_op):
        %node = transform.eyrie.match names ["dense"] in %all : (!transform.any_op) -> !transform.any_op
        transform.eyrie.configure %node {tile_sizes = [2], register_rows = 1} : !transform.any_op
    }"#;
    let script = Some(Script::Given(script.to_owned()));
    let program = Program { script, ..program(text, &[&[2], &[5]]) };
    check(&program, &[Device::Avx2, Device::Avx512, Device::Portable]).unwrap();
}
