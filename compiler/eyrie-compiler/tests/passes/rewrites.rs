//! Views, layouts, packing and Winograd's method.

use eyrie_compiler::{Options, Phase};

use crate::harness::{assert_has, assert_lacks, dispatches, flow, model};

/// A 3×3 convolution with padding, of `channels` into as many, on a square of `side`.
fn convolution(channels: usize, side: &str, stride: usize) -> String {
    let (y, x) = (format!("{stride}*@1 + @4"), format!("{stride}*@2 + @5"));
    let out = format!("({side} + {stride} - 1) / {stride}");
    format!(
        "function main(x = %0: f32[{channels}, {side}, {side}], w = %1: f32[{channels}, {channels}, 3, 3]) {{
           %2: f32[{channels}, {out}, {out}] = reduce [{channels}, 3, 3] {{
             s0 = %0[@3, {y} - 1, {x} - 1 if {y} >= 1, {side} >= {y}, {x} >= 1, {side} >= {x} else 0.0]
             mul(s0, %1[@0, @3, @4, @5])
           }} by add
           return y = %2
         }}"
    )
}

#[test]
fn a_transpose_and_its_inverse_leave_nothing_to_do() {
    let flow = flow(
        "function main(x = %0: f32[n, 6, 4]) {
           %1: f32[6, n, 4] = map { %0[@1, @0, @2] }
           %2: f32[6, 4*n] = reshape %1
           %3: f32[6, n, 4] = reshape %2
           %4: f32[n, 6, 4] = map { %3[@1, @0, @2] }
           return y = %4
         }",
        &[0, 3],
    );
    assert_eq!(dispatches(&flow), [""; 0]);
}

#[test]
fn a_diamond_of_maps_becomes_one_map() {
    let flow = flow(
        "function main(x = %0: f32[n]) {
           %1: f32[n] = map { neg(%0[@0]) }
           %2: f32[n] = map { exp(%1[@0]) }
           %3: f32[n] = map { pow(%1[@0], 2.0) }
           %4: f32[n] = map { div(add(%2[@0], %3[@0]), 4.0) }
           return y = %4
         }",
        &[9],
    );
    assert_eq!(dispatches(&flow), ["stages [1] sharing 1"]);
    assert_lacks(&flow, "pow");
    assert_has(&flow, "0.25");
}

#[test]
fn weights_are_packed_when_compiling() {
    let flow = flow(
        "function main(x = %0: f32[n, 20], w = %1: f32[30, 20]) {
           %2: f32[n, 30] = reduce [20] { mul(%0[@0, @2], %1[@1, @2]) } by add
           return y = %2
         }",
        &[1, 13],
    );
    assert_has(&flow, "f32[2, 20, 16] = constant");
    assert_eq!(dispatches(&flow).len(), 1);
}

#[test]
fn a_depthwise_convolution_follows_a_dense_one_to_channels_last() {
    let flow = flow(
        "function main(x = %0: f32[3, 9, 9], w1 = %1: f32[16, 3], w2 = %2: f32[16, 3, 3]) {
           %3: f32[16, 9, 9] = reduce [3] { mul(%0[@3, @1, @2], %1[@0, @3]) } by add
           %4: f32[16, 7, 7] = reduce [3, 3] { mul(%3[@0, @1 + @3, @2 + @4], %2[@0, @3, @4]) } by add
           return y = %4
         }",
        &[0],
    );
    assert_has(&flow, "f32[7, 7, 16] = reduce [3, 3]");
    assert_has(&flow, "f32[3, 3, 16] = constant");
}

#[test]
fn winograd_is_used_only_where_it_pays() {
    assert_has(&flow(&convolution(64, "n", 1), &[1, 6]), "f32[6, 6, 4, 64, 16] = constant");
    assert_has(&flow(&convolution(4, "9", 1), &[0]), "reduce [4, 3, 3]");
    assert_has(&flow(&convolution(64, "n", 2), &[5]), "reduce [3, 3, 64]");
}

#[test]
fn winograd_can_be_turned_off() {
    let direct = Options::default().direct_convolution(true);
    let flow = model(&convolution(64, "n", 1)).compile_to(Phase::Flow, &direct).unwrap();
    assert_has(&flow, "reduce [3, 3, 64]");
}

/// A loop of `trips` that writes row `at` of a carried tensor, with what it reads from `source`.
fn filling(trips: &str, at: &str, source: &str) -> String {
    format!(
        "function main(x = %0: f32[n, 3]) {{
           %4: f32[n, 3] = while t (%1: f32[n, 3] = %0) if {trips} {{
             %2: f32[1, 3] = map {{ neg({source}[min(t, n - 1), @1]) }}
             %3: f32[n, 3] = map {{ %2[@0 - {at}, @1 if @0 >= {at}, {at} >= @0 else %1[@0, @1]] }}
             yield (%3)
             again if {trips} - t - 1
           }}
           return y = %4
         }}"
    )
}

#[test]
fn a_loop_that_fills_every_row_appends_them() {
    for at in ["min(t, n - 1)", "max(n - 1 - t, 0)"] {
        assert_has(&flow(&filling("n", at, "%0"), &[0, 1, 5]), "append");
    }
}

#[test]
fn rows_that_are_read_or_left_alone_are_kept() {
    assert_lacks(&flow(&filling("n", "min(t, n - 1)", "%1"), &[5]), "append");
    assert_lacks(&flow(&filling("n - 1", "min(t, n - 1)", "%0"), &[5]), "append");
    assert_lacks(&flow(&filling("n", "min(t, 2)", "%0"), &[5]), "append");
}

#[test]
fn a_product_over_many_symbolic_axes_is_planned() {
    let sizes = "a, b, c, d, e, f, g, h";
    let at = "@2, @3, @4, @5, @6, @7, @8, @9";
    let text = format!(
        "function main(x = %0: f32[8, {sizes}], y = %1: f32[{sizes}, 64]) {{
           %2: f32[8, 64] = reduce [{sizes}] {{ mul(%0[@0, {at}], %1[{at}, @1]) }} by add
           return z = %2
         }}"
    );
    flow(&text, &[1, 2]);
}
