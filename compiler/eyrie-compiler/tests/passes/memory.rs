//! The rewrites and kernels that save passes over memory.

use eyrie_compiler::internal::OptionsExt;
use eyrie_compiler::{Options, Phase, Target};
use eyrie_graph::TensorExt;

use crate::harness::{assert_has, assert_lacks, dispatches, flow, model};

#[test]
fn a_long_sum_is_split_into_parts_and_a_rest() {
    let flow = flow(
        "function main(x = %0: f32[n, 250]) {
           %1: f32[] = reduce [n, 250] { abs(%0[@0, @1]) } by add
           return y = %1
         }",
        &[0, 1, 64, 65, 66, 200],
    );
    assert_has(&flow, "f32[n / 65] = reduce [65, 250]");
    assert_has(&flow, "reduce [n % 65, 250]");
}

#[test]
fn a_split_reduction_keeps_its_tuple_together() {
    let flow = flow(
        "function main(x = %0: f32[70001]) {
           %1: f32[], %2: i64[] = reduce [70001] { %0[@0], index(@0) } from -inf, 9223372036854775807 by {
             s0 = or(lt($0, $2), and(eq($0, $2), lt($3, $1)))
             select(s0, $2, $0), select(s0, $3, $1)
           }
           return largest = %1, position = %2
         }",
        &[0],
    );
    assert_has(&flow, "reduce [16384]");
}

#[test]
fn a_group_norm_leaves_an_image_channels_last() {
    let flow = flow(
        "function main(x = %0: f32[n, 40, 12]) {
           %1: f32[12, n, 40] = map { %0[@1, @2, @0] }
           %2: f32[3, 160*n] = reshape %1
           %3: f32[3] = reduce [160*n] { %2[@0, @1] } by max
           %4: f32[3, 160*n] = map { sub(%2[@0, @1], %3[@0]) }
           %6: f32[3] = reduce [160*n] { abs(%4[@0, @1]) } by add
           return sum = %6, again = %3
         }",
        &[1, 35, 100],
    );
    assert_has(&flow, ", 3, 4] = reduce [");
    assert_lacks(&flow, "160*n]");
}

#[test]
fn a_single_query_reads_the_keys_where_they_are() {
    let flow = flow(
        "function main(q = %0: f32[6, n, 32], k = %1: f32[2, n + 150, 32], v = %2: f32[2, n + 150, 32]) {
           %3: f32[6, n, n + 150] = reduce [32] { mul(%0[@0, @1, @3], %1[@0 / 3, @2, @3]) } by add
           %4: f32[6, n, n + 150] = map { tanh(%3[@0, @1, @2]) }
           %5: f32[6, n, 32] = reduce [n + 150] { mul(%4[@0, @1, @3], %2[@0 / 3, @3, @2]) } by add
           return y = %5, weights = %4
         }",
        &[0, 1, 2, 9],
    );
    let (single, several) = flow.split_once("} else {").expect(&flow);
    assert_lacks(single, "16] = map");
    assert_has(several, "16] = map");
}

#[test]
fn winograd_on_a_large_image_keeps_its_tiles_in_scratch() {
    let flow = flow(
        "function main(x = %0: f32[n, 34, 32], w = %1: f32[3, 3, 32, 32]) {
           %2: f32[n, 32, 32] = reduce [3, 3, 32] {
             mul(%0[@0 + @3 - 1, @1 + @4, @5 if @0 + @3 >= 1, n >= @0 + @3 else 0.0], %1[@3, @4, @5, @2])
           } by add
           %3: f32[n, 32, 32] = map { max(%2[@0, @1, @2], 0.0) }
           return y = %3
         }",
        &[1, 6],
    );
    assert_eq!(dispatches(&flow)[0], "stages [1, 1, 1, 1] sharing 2", "{flow}");
}

#[test]
fn a_transposition_shuffles_whole_vectors() {
    let text = "function main(x = %0: f32[n, n + 3], z = %1: f32[n + 3, n]) {
                  %2: f32[n + 3, n] = map { add(%0[@1, @0], %1[@0, @1]) }
                  return y = %2
                }";
    flow(text, &[0, 5, 16, 45, 77]);
    let options = Options::default().tune_for(Some(Target::X86_64V3));
    assert_has(&model(text).compile_to(Phase::Executables, &options).unwrap(), "shuffle");
}

#[test]
fn bands_of_a_tall_contraction_cover_every_row() {
    flow(
        "function main(x = %0: f32[n, 400], w = %1: f32[400, 70]) {
           %2: f32[n, 70] = reduce [400] { mul(%0[@0, @2], %1[@2, @1]) } by add
           return y = %2
         }",
        &[1, 2, 257, 523],
    );
}

#[test]
fn weights_are_stored_narrow_only_if_that_is_exact() {
    use eyrie_graph::{ElementType, Function, Literal, OpKind, Tensor};
    let text = "function main(x = %0: f32[n, 128]) {
                  %1: f32[128, 144] = constant 0.0
                  %2: f32[n, 144] = reduce [128] { mul(%0[@0, @2], %1[@2, @1]) } by add
                  return y = %2
                }";
    for (last, stored) in [(3.0, ": bf16["), (1025.0, ": f16["), (0.1, ": f32[9, 128, 16]")] {
        let mut function: Function = text.parse().unwrap();
        let weight = |n: i32| if n == 128 * 144 - 1 { last } else { f64::from(n % 61 - 30) / 8.0 };
        let weights = (0..128 * 144).map(|n| Literal::from_f64(ElementType::F32, weight(n)));
        let weights = Tensor::from_literals(ElementType::F32, &[128, 144], weights).unwrap();
        function.body.ops[0].kind = OpKind::Constant(weights);
        assert_has(&flow(&format!("{function:#}"), &[1, 2, 3, 13]), stored);
    }
}

#[test]
fn a_long_polynomial_of_sizes_is_left_to_the_host() {
    let text = "function main(x = %0: f32[(a + b + c)*(a + b + c)*4 + 1], p = %1: f32[a, b, c]) {
                  %2: f32[5] = map { %0[(a + b + c)*(a + b + c)*@0] }
                  return y = %2
                }";
    flow(text, &[0, 3]);
    let options = Options::default();
    let model = model(text);
    let kernels = model.compile_to(Phase::Executables, &options).unwrap();
    assert!(kernels.contains("$0") && !kernels.contains("$1"), "{kernels}");
}

#[test]
fn a_huge_fill_is_not_stored_in_the_module() {
    let text = "function main() {
                  %0: f32[4096, 4096] = map { 1.5 }
                  return y = %0
                }";
    let mut file = Vec::new();
    model(text).compile(&Options::default()).unwrap().write(&mut file).unwrap();
    assert!(file.len() < 1 << 20, "{} bytes", file.len());
}

#[test]
fn a_sum_over_a_batch_of_long_rows_is_split_within_them() {
    let flow = flow(
        "function main(x = %0: f32[n, 40000]) {
           %1: f32[] = reduce [n, 40000] { abs(%0[@0, @1]) } by add
           return y = %1
         }",
        &[0, 1, 3],
    );
    assert_has(&flow, "= reduce [10000]");
}

#[test]
fn winograd_runs_along_a_dilated_signal() {
    for (taps, dilation, points) in [(3, 1, 6), (5, 1, 8), (5, 3, 8), (7, 2, 8)] {
        let at = format!("@0 + {dilation}*@2");
        let pad = dilation * (taps / 2);
        let flow = flow(
            &format!(
                "function main(x = %0: f32[n, 160], w = %1: f32[{taps}, 160, 144]) {{
                   %2: f32[n, 144] = reduce [{taps}, 160] {{
                     mul(%0[{at} - {pad}, @3 if {at} >= {pad}, n + {pad} - 1 >= {at} else 0.0], %1[@2, @3, @1])
                   }} by add
                   %3: f32[n, 144] = map {{ max(%2[@0, @1], 0.0) }}
                   return y = %3
                 }}"
            ),
            &[0, 1, 29],
        );
        assert_has(&flow, &format!("{points}, 144] = reduce [160]"));
    }
}
