//! Which operations share a dispatch.

use eyrie_compiler::{Options, Phase};

use crate::harness::{dispatches, flow, model};

#[test]
fn an_epilogue_joins_its_contraction_through_a_reshape() {
    let flow = flow(
        "function main(x = %0: f32[n, 5, 8], w = %1: f32[8, 32], r = %2: f32[n, 5, 32]) {
           %3: f32[5*n, 8] = reshape %0
           %4: f32[5*n, 32] = reduce [8] { mul(%3[@0, @2], %1[@2, @1]) } by add
           %5: f32[n, 5, 32] = reshape %4
           %6: f32[n, 5, 32] = map { max(add(%5[@0, @1, @2], %2[@0, @1, @2]), 0.0) }
           return y = %6
         }",
        &[3],
    );
    assert_eq!(dispatches(&flow), ["stages [2] sharing 2"]);
}

#[test]
fn attention_is_one_dispatch_after_its_operands_are_packed() {
    let flow = flow(
        "function main(q = %0: f32[3, n, 8], k = %1: f32[3, n, 8], v = %2: f32[3, n, 40]) {
           %3: f32[3, n, n] = reduce [8] { mul(%0[@0, @1, @3], %1[@0, @2, @3]) } by add
           %4: f32[3, n] = reduce [n] { %3[@0, @1, @2] } by max
           %5: f32[3, n, n] = map { exp(sub(%3[@0, @1, @2], %4[@0, @1])) }
           %6: f32[3, n] = reduce [n] { %5[@0, @1, @2] } by add
           %7: f32[3, n, n] = map { div(%5[@0, @1, @2], %6[@0, @1]) }
           %8: f32[3, n, 40] = reduce [n] { mul(%7[@0, @1, @3], %2[@0, @3, @2]) } by add
           return y = %8
         }",
        &[0, 1, 53],
    );
    assert_eq!(dispatches(&flow)[2..], ["stages [1, 1, 1, 1, 1, 1] sharing 2"]);
}

#[test]
fn a_reduction_down_the_columns_is_not_fused_with_a_reader_of_rows() {
    let flow = flow(
        "function main(x = %0: f32[n, 40]) {
           %1: f32[40] = reduce [n] { %0[@1, @0] } by max
           %2: f32[n, 40] = map { sub(%0[@0, @1], %1[@1]) }
           return y = %2
         }",
        &[7],
    );
    assert_eq!(dispatches(&flow).len(), 2);
}

#[test]
fn a_value_that_is_also_an_output_is_still_fused() {
    let flow = flow(
        "function main(x = %0: f32[n, 40]) {
           %1: f32[n, 40] = map { exp(%0[@0, @1]) }
           %2: f32[n] = reduce [40] { %1[@0, @1] } by add
           return e = %1, sum = %2
         }",
        &[11],
    );
    assert_eq!(dispatches(&flow), ["stages [1, 1] sharing 1"]);
}

#[test]
fn many_long_rows_are_never_stored_together() {
    let model = model(
        "function main(q = %0: f32[40000], k = %1: f32[40000]) {
           %2: f32[40000, 40000] = map { exp(mul(%0[@0], %1[@1])) }
           %3: f32[40000] = reduce [40000] { %2[@0, @1] } by add
           %4: f32[40000] = reduce [40000] { div(%2[@0, @1], %3[@0]) } by max
           return y = %4
         }",
    );
    assert_eq!(dispatches(&model.compile_to(Phase::Flow, &Options::default()).unwrap()).len(), 1);
}

#[test]
fn attention_with_its_batch_and_heads_merged_is_one_dispatch_too() {
    let flow = flow(
        "function main(q = %0: f32[2, n, 3, 8], v = %1: f32[6, n, 40]) {
           %2: f32[2, 3, n, 8] = map { %0[@0, @2, @1, @3] }
           %3: f32[6, n, 8] = reshape %2
           %4: f32[6, n, n] = reduce [8] { mul(%3[@0, @1, @3], %3[@0, @2, @3]) } by add
           %5: f32[6*n, n] = reshape %4
           %6: f32[6*n] = reduce [n] { %5[@0, @1] } by max
           %7: f32[6*n, n] = map { exp(sub(%5[@0, @1], %6[@0])) }
           %8: f32[6, n, n] = reshape %7
           %9: f32[6, n, 40] = reduce [n] { mul(%8[@0, @1, @3], %1[@0, @3, @2]) } by add
           return y = %9
         }",
        &[0, 1, 21],
    );
    assert_eq!(dispatches(&flow)[2], "stages [1, 1, 1, 1] sharing 3", "{flow}");
}

#[test]
fn a_long_chain_is_cut_into_dispatches_of_a_bounded_size() {
    let step = |n| format!("%{}: i32[n] = map {{ xor(mul(%{n}[@0], 3:i32), %0[@0]) }}\n", n + 1);
    let steps = String::from_iter((0..1500).map(step));
    let text = format!("function main(x = %0: i32[n]) {{ {steps} return y = %1500 }}");
    assert!((3..=6).contains(&dispatches(&flow(&text, &[5])).len()));
}
