// CHLO's operations that are not functions of floats.

func.func @broadcast_along_a_given_axis() {
  %x0 = stablehlo.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %x1 = stablehlo.constant dense<[10.0, 20.0]> : tensor<2xf32>
  %y0 = chlo.broadcast_add %x0, %x1 {broadcast_dimensions = array<i64: 0>} : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<2x3xf32>
  check.expect_almost_eq_const %y0, dense<[[11.0, 12.0, 13.0], [24.0, 25.0, 26.0]]> : tensor<2x3xf32>
  return
}

// -----

func.func @broadcast_both() {
  %x0 = stablehlo.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %x1 = stablehlo.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %y0 = chlo.broadcast_subtract %x0, %x1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  check.expect_almost_eq_const %y0, dense<[[0.0, -1.0, -2.0], [1.0, 0.0, -1.0]]> : tensor<2x3xf32>
  return
}

// -----

func.func @top_k() {
  %x0 = stablehlo.constant dense<[-0.0, 0.0, 2.0, 0xFF800000, 0x7FC00000, 2.0]> : tensor<6xf32>
  %y0, %y1 = "chlo.top_k"(%x0) {k = 4 : i64} : (tensor<6xf32>) -> (tensor<4xf32>, tensor<4xi32>)
  check.expect_almost_eq_const %y0, dense<[0x7FC00000, 2.0, 2.0, 0.0]> : tensor<4xf32>
  check.expect_eq_const %y1, dense<[4, 2, 5, 1]> : tensor<4xi32>
  return
}

// -----

func.func @mulhi() {
  %x0 = stablehlo.constant dense<[-9223372036854775808, 9223372036854775807, -12345678901234567]> : tensor<3xi64>
  %x1 = stablehlo.constant dense<[-12345678901234567, 9223372036854775807, -9223372036854775808]> : tensor<3xi64>
  %y0 = chlo.mulhi %x0, %x1 : (tensor<3xi64>, tensor<3xi64>) -> tensor<3xi64>
  check.expect_eq_const %y0, dense<[6172839450617283, 4611686018427387903, 6172839450617283]> : tensor<3xi64>
  return
}

// -----

func.func @ragged_rows() {
  %x0 = stablehlo.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]]> : tensor<4x2xf32>
  %x1 = stablehlo.constant dense<[[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]], [[9.0, 10.0], [11.0, 12.0]]]> : tensor<3x2x2xf32>
  %x2 = stablehlo.constant dense<[1, 0, 2]> : tensor<3xi32>
  %y0 = "chlo.ragged_dot"(%x0, %x1, %x2) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>} : (tensor<4x2xf32>, tensor<3x2x2xf32>, tensor<3xi32>) -> tensor<4x2xf32>
  check.expect_almost_eq_const %y0, dense<[[7.0, 10.0], [71.0, 78.0], [111.0, 122.0], [0.0, 0.0]]> : tensor<4x2xf32>
  return
}

// -----

func.func @ragged_depth() {
  %x0 = stablehlo.constant dense<[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]]> : tensor<2x4xf32>
  %x1 = stablehlo.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]]> : tensor<4x2xf32>
  %x2 = stablehlo.constant dense<[1, 0, 2]> : tensor<3xi32>
  %y0 = "chlo.ragged_dot"(%x0, %x1, %x2) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0], lhs_ragged_dimensions = [1]>} : (tensor<2x4xf32>, tensor<4x2xf32>, tensor<3xi32>) -> tensor<3x2x2xf32>
  check.expect_almost_eq_const %y0, dense<[[[1.0, 2.0], [5.0, 10.0]], [[0.0, 0.0], [0.0, 0.0]], [[21.0, 26.0], [53.0, 66.0]]]> : tensor<3x2x2xf32>
  return
}

// -----

func.func @scan_from_the_end() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %start = chlo.constant dense<[10, 20]> : tensor<2xi32>
  %y:2 = chlo.scan(%x) inits (%start) dimension=1 attributes {is_reverse = true} {
  ^bb0(%input: tensor<2xi32>, %carry: tensor<2xi32>):
    %sum = stablehlo.add %input, %carry : tensor<2xi32>
    stablehlo.return %carry, %sum : tensor<2xi32>, tensor<2xi32>
  } : (tensor<2x3xi32>, tensor<2xi32>) -> (tensor<2x3xi32>, tensor<2xi32>)
  check.expect_eq_const %y#0, dense<[[15, 13, 10], [31, 26, 20]]> : tensor<2x3xi32>
  check.expect_eq_const %y#1, dense<[16, 35]> : tensor<2xi32>
  return
}
