//! Integer sums and compressed weights.

use eyrie_compiler::internal::OptionsExt;
use eyrie_compiler::{Options, Phase, Target};

use crate::harness::{assert_has, assert_lacks, flow_with, model};

const ROWS: &[i64] = &[0, 1, 2, 3, 7, 25];

/// For a CPU with no product of bytes, whatever this one has.
fn flow(text: &str, sizes: &[i64]) -> String {
    flow_with(&Options::default().assume_dots(Some(false)), text, sizes)
}

fn flow_in_quads(text: &str) -> String {
    flow_with(&Options::default().assume_dots(Some(true)), text, ROWS)
}

#[test]
fn bytes_of_either_sign_are_summed_exactly_in_quads() {
    for (left, right, depth, name, zero) in [
        ("ui8", "i8", "64", "w", "cast<i32>(%3[@1])"),
        ("i8", "ui8", "37", "w", "cast<i32>(%3[@1])"),
        ("i8", "i8", "2", "w", "0:i32"),
        ("ui8", "ui8", "n", "y", "128:i32"),
        ("ui8", "i4", "5", "w", "-3:i32"),
    ] {
        let flow = flow_in_quads(&format!(
            "function main(x = %0: {left}[n, {depth}], z = %1: {left}[n], {name} = %2: {right}[{depth}, 21], wz = %3: {right}[21]) {{
               %4: i32[n, {depth}] = map {{ sub(cast<i32>(%0[@0, @1]), cast<i32>(%1[@0])) }}
               %5: i32[{depth}, 21] = map {{ sub(cast<i32>(%2[@0, @1]), {zero}) }}
               %6: i32[n, 21] = reduce [{depth}] {{ mul(%5[@2, @1], %4[@0, @2]) }} by add
               return y = %6
             }}"
        ));
        assert_has(&flow, "dot_quads");
    }
}

#[test]
fn padding_takes_the_zero_point_unless_that_changes_along_the_sum() {
    for (zero, dot) in [
        ("0:i32", "dot_quads"),
        ("100:i32", "dot_quads"),
        ("cast<i32>(%1[0])", "dot_quads"),
        ("cast<i32>(%1[@0])", "dot_pairs"),
        ("256:i32", "dot_pairs"),
    ] {
        let flow = flow_in_quads(&format!(
            "function main(x = %0: ui8[67, n], z = %1: ui8[67], w = %2: i8[19, 67, 3], wz = %3: i8[19]) {{
               %4: i32[67, n] = map {{ sub(cast<i32>(%0[@0, @1]), {zero}) }}
               %5: i32[19, 67, 3] = map {{ sub(cast<i32>(%2[@0, @1, @2]), cast<i32>(%3[@0])) }}
               %6: i32[19, n] = reduce [67, 3] {{
                 mul(%4[@2, @1 + @3 - 1 if @1 + @3 >= 1, n >= @1 + @3 else 0:i32], %5[@0, @2, @3])
               }} by add
               return y = %6
             }}"
        ));
        assert_has(&flow, dot);
    }
}

#[test]
fn integer_products_are_summed_exactly_in_pairs() {
    for depth in ["2", "37", "64", "n"] {
        let name = if depth == "n" { "y" } else { "w" };
        let text = format!(
            "function main(x = %0: ui8[n, {depth}], z = %1: ui8[], {name} = %2: i8[{depth}, 21], wz = %3: i8[21]) {{
               %4: i32[n, {depth}] = map {{ sub(cast<i32>(%0[@0, @1]), cast<i32>(%1[])) }}
               %5: i32[{depth}, 21] = map {{ sub(cast<i32>(%2[@0, @1]), cast<i32>(%3[@1])) }}
               %6: i32[n, 21] = reduce [{depth}] {{ mul(%4[@0, @2], %5[@2, @1]) }} by add
               return y = %6
             }}"
        );
        assert_has(&flow(&text, ROWS), "dot_pairs");
    }
}

#[test]
fn integers_past_16_bits_are_not_paired() {
    let flow = flow(
        "function main(x = %0: ui16[n, 8], w = %1: i8[8, 16]) {
           %2: i32[n, 8] = map { cast<i32>(%0[@0, @1]) }
           %3: i32[8, 16] = map { cast<i32>(%1[@0, @1]) }
           %4: i32[n, 16] = reduce [8] { mul(%2[@0, @2], %3[@2, @1]) } by add
           return y = %4
         }",
        ROWS,
    );
    assert_lacks(&flow, "dot_pairs");
}

/// A padded convolution of dequantised tensors, whose weights have this scale.
fn dequantised_convolution(scale: &str) -> String {
    format!(
        "function main(x = %0: ui8[35, n], s = %1: f32[], w = %2: i8[35, 35, 3], ws = %3: f32[35]) {{
           %4: f32[35, n] = map {{ mul(cast<f32>(sub(cast<i32>(%0[@0, @1]), 100:i32)), %1[]) }}
           %5: f32[35, 35, 3] = map {{ mul(cast<f32>(%2[@0, @1, @2]), {scale}) }}
           %6: f32[35, n] = reduce [35, 3] {{
             mul(%4[@2, @1 + @3 - 1 if @1 + @3 >= 1, n >= @1 + @3 else 0.0], %5[@0, @2, @3])
           }} by add
           return y = %6
         }}"
    )
}

#[test]
fn scales_move_out_of_the_sum_unless_they_change_along_it() {
    assert_has(&flow(&dequantised_convolution("%3[@0]"), ROWS), "dot_pairs");
    assert_lacks(&flow(&dequantised_convolution("%3[@1]"), ROWS), "dot_pairs");
}

#[test]
fn four_bit_weights_stay_at_four_bits() {
    let flow = flow(
        "function main(x = %0: f32[n, 64], w = %1: ui8[30, 32], ws = %2: f32[60]) {
           %3: f32[30, 64] = map {
             s0 = shr(%1[@0, @1 / 2], cast<ui8>(index(4*(@1 % 2))))
             mul(sub(cast<f32>(and(s0, 15:ui8)), 8.0), %2[2*@0 + @1 / 32])
           }
           %4: f32[n, 30] = reduce [64] { mul(%0[@0, @2], %3[@1, @2]) } by add
           return y = %4
         }",
        ROWS,
    );
    assert_has(&flow, "i32[2, 8, 16] = constant");
    assert_lacks(&flow, "f32[2, 64, 16]");
}

#[test]
fn scales_that_need_no_packing_leave_the_contraction_tiled() {
    let text = "function main(x = %0: f32[n, 69], w = %1: i8[69, 64], ws = %2: f32[64]) {
        %3: f32[69, 64] = map { mul(cast<f32>(%1[@0, @1]), %2[@1]) }
        %4: f32[n, 64] = reduce [69] { mul(%0[@0, @2], %3[@2, @1]) } by add
        return y = %4
    }";
    assert_has(&flow(text, ROWS), "f32[64] = constant");
    let options = Options::default().tune_for(Some(Target::X86_64V3));
    assert_has(&model(text).compile_to(Phase::Executables, &options).unwrap(), "prefetch");
}

#[test]
fn codes_of_a_four_bit_type_go_two_to_a_byte() {
    for ty in ["i4", "ui4"] {
        let text = format!(
            "function main(x = %0: f32[n, 69], w = %1: {ty}[69, 30], ws = %2: f32[3, 30], wz = %3: {ty}[3, 30]) {{
               %4: f32[69, 30] = map {{
                 mul(cast<f32>(sub(cast<i32>(%1[@0, @1]), cast<i32>(%3[@0 / 32, @1]))), %2[@0 / 32, @1])
               }}
               %5: f32[n, 30] = reduce [69] {{ mul(%0[@0, @2], %4[@2, @1]) }} by add
               return y = %5
             }}"
        );
        assert_has(&flow(&text, ROWS), "i32[2, 9, 16] = constant");
    }
}

#[test]
fn the_scale_of_a_row_of_padding_is_not_read() {
    let flow = flow(
        "function main(x = %0: i8[n, 32], s = %1: f32[n], w = %2: i8[32, 16]) {
           %3: f32[n, 32] = map { mul(cast<f32>(%0[@0, @1]), %1[@0]) }
           %4: f32[32, 16] = map { mul(cast<f32>(%2[@0, @1]), 0.5) }
           %5: f32[16] = reduce [32] {
             mul(%3[3000000000, @1 if n >= 3000000001 else 0.0], %4[@1, @0])
           } by add
           return y = %5
         }",
        &[1],
    );
    assert_has(&flow, "dot_pairs");
}

#[test]
fn a_quantised_embedding_is_expanded_only_where_it_is_read() {
    let flow = flow(
        "function main(i = %0: i8[n], w = %1: i8[3000, 128]) {
           %2: f32[3000, 128] = map { mul(cast<f32>(%1[@0, @1]), 0.3) }
           %3: f32[n, 128] = map {
             s0 = cast<i64>(%0[@0])
             %2[clamp(s0, 3000), @1]
           }
           return y = %3
         }",
        &[5],
    );
    assert_lacks(&flow, "f32[3000, 128]");
}
