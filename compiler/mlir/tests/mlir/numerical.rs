//! What the numerical operations and TOSA refuse.

use crate::harness::refused;

#[test]
fn a_misuse_is_named() {
    for (op, result, words) in [
        ("stablehlo.custom_call @lapack_sgesdd_ffi(%a)", "2x3xf32", "@lapack_sgesdd_ffi"),
        ("stablehlo.cholesky %a", "2x3xf32", "must be square"),
        ("stablehlo.fft %a, type = FFT, length = [3]", "2x3xf32", "there is no FFT of"),
        ("stablehlo.fft %a, type = RFFT, length = [4]", "2x3xcomplex<f32>", "the lengths must"),
        ("stablehlo.bitcast_convert %a", "2xf64", "must fill one element"),
        ("stablehlo.shift_right_logical %a, %a", "2x3xf32", "must be integers"),
        ("chlo.lgamma %i", "2xi32", "must be floats"),
        ("\"chlo.top_k\"(%a) {k = 4}", "2x4xf32", "k cannot exceed"),
        ("tosa.reduce_sum %a axis(2)", "2x3xf32", "there is no axis 2 among 2"),
        ("tosa.maximum %a, %a nan_mode<KEEP>", "2x3xf32", "KEEP is not a nan_mode"),
        ("tosa.cast %i", "2xi48", "i48"),
        ("tosa.custom %a {operator_name = \"Mine\"}", "2x3xf32", "Mine is not supported"),
    ] {
        let types = op.split('%').skip(1).map(|name| match name.starts_with('a') {
            true => "tensor<2x3xf32>",
            false => "tensor<2xi32>",
        });
        let types = Vec::from_iter(types).join(", ");
        let text = format!(
            "func.func @main(%a: tensor<2x3xf32>, %i: tensor<2xi32>) {{
               %y = {op} : ({types}) -> tensor<{result}>
               return
             }}"
        );
        refused(&text, words);
    }
}
