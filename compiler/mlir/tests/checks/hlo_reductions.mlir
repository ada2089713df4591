// StableHLO's reductions, windows, sorts and contractions.

// In bf16, 256 + 1 is 256.
func.func @only_short_sums_round_at_each_step() {
  %x = stablehlo.constant dense<[256.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]> : tensor<9xbf16>
  %zero = stablehlo.constant dense<0.0> : tensor<bf16>
  %long = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<9xbf16>, tensor<bf16>) -> tensor<bf16>
  check.expect_eq_const %long, dense<264.0> : tensor<bf16>
  %y = stablehlo.slice %x [0:8] : (tensor<9xbf16>) -> tensor<8xbf16>
  %computed = stablehlo.add %zero, %zero : tensor<bf16>
  %short = stablehlo.reduce(%y init: %computed) applies stablehlo.add across dimensions = [0] : (tensor<8xbf16>, tensor<bf16>) -> tensor<bf16>
  check.expect_eq_const %short, dense<256.0> : tensor<bf16>
  %wide = stablehlo.reduce(%y init: %zero) across dimensions = [0] : (tensor<8xbf16>, tensor<bf16>) -> tensor<f32>
   reducer(%a: tensor<f32>, %b: tensor<f32>) {
    %0 = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %0 : tensor<f32>
  }
  check.expect_eq_const %wide, dense<263.0> : tensor<f32>
  return
}

// -----

func.func @an_initial_value_and_a_factor_that_are_computed() {
  %x = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %five = stablehlo.constant dense<5> : tensor<i32>
  %ten = stablehlo.add %five, %five : tensor<i32>
  %digits = stablehlo.reduce(%x init: %ten) across dimensions = [1, 0] : (tensor<2x2xi32>, tensor<i32>) -> tensor<i32>
   reducer(%a: tensor<i32>, %b: tensor<i32>) {
    %0 = stablehlo.multiply %a, %ten : tensor<i32>
    %1 = stablehlo.add %0, %b : tensor<i32>
    stablehlo.return %1 : tensor<i32>
  }
  check.expect_eq_const %digits, dense<101234> : tensor<i32>
  %sums = stablehlo.reduce(%x init: %ten) applies stablehlo.add across dimensions = [0] : (tensor<2x2xi32>, tensor<i32>) -> tensor<2xi32>
  check.expect_eq_const %sums, dense<[14, 16]> : tensor<2xi32>
  %none = stablehlo.slice %x [0:2, 0:0] : (tensor<2x2xi32>) -> tensor<2x0xi32>
  %empty = stablehlo.reduce(%none init: %ten) applies stablehlo.subtract across dimensions = [1] : (tensor<2x0xi32>, tensor<i32>) -> tensor<2xi32>
  check.expect_eq_const %empty, dense<10> : tensor<2xi32>
  return
}

// -----

func.func @running_totals_from_either_end() {
  %x = stablehlo.constant dense<[1, 0, 2, 0, 0, 3, 0, 4, 0]> : tensor<9xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %sums = "stablehlo.reduce_window"(%x, %zero) <{padding = dense<[[8, 0]]> : tensor<1x2xi64>, window_dimensions = array<i64: 9>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %0 = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %0 : tensor<i32>
  }) : (tensor<9xi32>, tensor<i32>) -> tensor<9xi32>
  check.expect_eq_const %sums, dense<[1, 1, 3, 3, 3, 6, 6, 10, 10]> : tensor<9xi32>
  %next = "stablehlo.reduce_window"(%x, %zero) <{padding = dense<[[0, 8]]> : tensor<1x2xi64>, window_dimensions = array<i64: 9>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %0 = stablehlo.compare EQ, %a, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %1 = stablehlo.select %0, %b, %a : tensor<i1>, tensor<i32>
    stablehlo.return %1 : tensor<i32>
  }) : (tensor<9xi32>, tensor<i32>) -> tensor<9xi32>
  check.expect_eq_const %next, dense<[1, 2, 2, 3, 3, 3, 4, 4, 0]> : tensor<9xi32>
  return
}

// -----

// The first window holds only padding, and the second a tie.
func.func @padding_is_never_selected() {
  %x = stablehlo.constant dense<[[-3.0, -3.0, -5.0]]> : tensor<1x3xf32>
  %source = stablehlo.constant dense<[[1.0, 2.0, 4.0]]> : tensor<1x3xf32>
  %init = stablehlo.constant dense<0.5> : tensor<f32>
  %0 = "stablehlo.select_and_scatter"(%x, %source, %init) <{padding = dense<[[0, 0], [2, 1]]> : tensor<2x2xi64>, window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 2>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }) : (tensor<1x3xf32>, tensor<1x3xf32>, tensor<f32>) -> tensor<1x3xf32>
  check.expect_eq_const %0, dense<[[2.5, 0.5, 4.5]]> : tensor<1x3xf32>
  return
}

// -----

func.func @a_sort_is_stable_and_carries_complex_values() {
  %z = stablehlo.constant dense<[(1.0, 2.0), (3.0, 4.0), (5.0, 6.0)]> : tensor<3xcomplex<f32>>
  %keys = stablehlo.constant dense<[7, 2, 7]> : tensor<3xi32>
  %0:2 = "stablehlo.sort"(%z, %keys) ({
  ^bb0(%u: tensor<complex<f32>>, %v: tensor<complex<f32>>, %a: tensor<i32>, %b: tensor<i32>):
    %1 = stablehlo.compare GT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  }) : (tensor<3xcomplex<f32>>, tensor<3xi32>) -> (tensor<3xcomplex<f32>>, tensor<3xi32>)
  check.expect_eq_const %0#0, dense<[(1.0, 2.0), (5.0, 6.0), (3.0, 4.0)]> : tensor<3xcomplex<f32>>
  return
}

// -----

func.func @products() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>
  %y = stablehlo.constant dense<[[100, 0, 1]]> : tensor<1x3xi8>
  %0 = stablehlo.dot_general %x, %y, contracting_dims = [1] x [1] : (tensor<2x3xi8>, tensor<1x3xi8>) -> tensor<2x1xi32>
  %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<2x1xi32>) -> tensor<1x2xi32>
  check.expect_eq_const %0, dense<[[103], [406]]> : tensor<2x1xi32>
  check.expect_eq_const %1, dense<[[103, 406]]> : tensor<1x2xi32>
  %2 = stablehlo.einsum %x, %x, config = "ij,ij->j" : (tensor<2x3xi8>, tensor<2x3xi8>) -> tensor<3xi8>
  check.expect_eq_const %2, dense<[17, 29, 45]> : tensor<3xi8>
  %3 = stablehlo.unary_einsum %x, config = "ij->i" : (tensor<2x3xi8>) -> tensor<2xi8>
  check.expect_eq_const %3, dense<[6, 15]> : tensor<2xi8>
  %z = stablehlo.constant dense<(1.0, 2.0)> : tensor<10xcomplex<f32>>
  %4 = stablehlo.dot %z, %z : (tensor<10xcomplex<f32>>, tensor<10xcomplex<f32>>) -> tensor<complex<f32>>
  check.expect_eq_const %4, dense<(-30.0, 40.0)> : tensor<complex<f32>>
  return
}

// -----

// The input is read as 0 1 0 2 0 3 0 0, and the kernel backwards.
func.func @a_transposed_convolution() {
  %x = stablehlo.constant dense<[[[1.0, 2.0, 3.0]]]> : tensor<1x1x3xf32>
  %w = stablehlo.constant dense<[[[1.0]], [[10.0]], [[100.0]]]> : tensor<3x1x1xf32>
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[0, i, o]->[0, b, f],
    window = {pad = [[1, 2]], lhs_dilate = [2], reverse = [true]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x3xf32>, tensor<3x1x1xf32>) -> tensor<6x1x1xf32>
  check.expect_eq_const %0, dense<[[[10.0]], [[102.0]], [[20.0]], [[203.0]], [[30.0]], [[300.0]]]> : tensor<6x1x1xf32>
  return
}

// -----

!q = !quant.uniform<i8:f32, 0.5:1>
!wide = !quant.uniform<i32:f32, 0.25>

func.func @quantised() {
  %floats = stablehlo.constant dense<[[1.0, 60.0], [-2.5, 60.0]]> : tensor<2x2xf32>
  %x = stablehlo.uniform_quantize %floats : (tensor<2x2xf32>) -> tensor<2x2x!q>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %init = stablehlo.uniform_quantize %zero : (tensor<f32>) -> tensor<!q>
  %sums = stablehlo.reduce(%x init: %init) across dimensions = [0] : (tensor<2x2x!q>, tensor<!q>) -> tensor<2x!wide>
   reducer(%a: tensor<!wide>, %b: tensor<!wide>) {
    %0 = stablehlo.add %a, %b : tensor<!wide>
    stablehlo.return %0 : tensor<!wide>
  }
  %1 = stablehlo.dot %x, %sums : (tensor<2x2x!q>, tensor<2x!wide>) -> tensor<2x!wide>
  %2 = stablehlo.uniform_dequantize %1 : (tensor<2x!wide>) -> tensor<2xf32>
  check.expect_eq_const %2, dense<[7198.5, 7203.75]> : tensor<2xf32>
  return
}

// -----

// The mean is 2 and the variance 9, so the deviation is 4 and z is -0.75, 0.75.
func.func @batch_norm() {
  %x = stablehlo.constant dense<[[-1.0, 5.0]]> : tensor<1x2xf32>
  %scale = stablehlo.constant dense<8.0> : tensor<1xf32>
  %offset = stablehlo.constant dense<1.0> : tensor<1xf32>
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset) {epsilon = 7.0 : f32, feature_index = 0} : (tensor<1x2xf32>, tensor<1xf32>, tensor<1xf32>) -> (tensor<1x2xf32>, tensor<1xf32>, tensor<1xf32>)
  check.expect_eq_const %y, dense<[[-5.0, 7.0]]> : tensor<1x2xf32>
  %g = stablehlo.constant dense<[[0.0, 4.0]]> : tensor<1x2xf32>
  %0:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %g) {epsilon = 7.0 : f32, feature_index = 0} : (tensor<1x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1x2xf32>) -> (tensor<1x2xf32>, tensor<1xf32>, tensor<1xf32>)
  check.expect_eq_const %0#0, dense<[[-1.75, 1.75]]> : tensor<1x2xf32>
  check.expect_eq_const %0#1, dense<3.0> : tensor<1xf32>
  check.expect_eq_const %0#2, dense<4.0> : tensor<1xf32>
  return
}
