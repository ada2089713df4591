// The corners of the elementwise operations. IREE's form of `expect_eq` tells the zeros apart.

func.func @signed_zeros() {
  %a = stablehlo.constant dense<[0.0, -0.0, -0.0, 2.0]> : tensor<4xf16>
  %b = stablehlo.constant dense<[-0.0, 0.0, -0.0, 2.0]> : tensor<4xf16>
  %most = stablehlo.maximum %a, %b : tensor<4xf16>
  %least = stablehlo.minimum %a, %b : tensor<4xf16>
  check.expect_eq_const(%most, dense<[0.0, 0.0, -0.0, 2.0]> : tensor<4xf16>) : tensor<4xf16>
  check.expect_eq_const(%least, dense<[-0.0, -0.0, -0.0, 2.0]> : tensor<4xf16>) : tensor<4xf16>
  return
}

// -----

func.func @round_away() {
  %x = stablehlo.constant dense<[0.49999997, -0.25, -2.5, 8388609.0]> : tensor<4xf32>
  %y = stablehlo.round_nearest_afz %x : tensor<4xf32>
  check.expect_eq_const(%y, dense<[0.0, -0.0, -3.0, 8388609.0]> : tensor<4xf32>) : tensor<4xf32>
  return
}

// -----

func.func @total_order() {
  %a = stablehlo.constant dense<[0xFFC00000, -2.0, -0.0, 0x7F800000, 0x7FC00000]> : tensor<5xf32>
  %b = stablehlo.constant dense<[0xFF800000, -1.0, 0.0, 0x7FC00000, 0x7FC00000]> : tensor<5xf32>
  %y = stablehlo.compare LT, %a, %b, TOTALORDER : (tensor<5xf32>, tensor<5xf32>) -> tensor<5xi1>
  check.expect_eq_const %y, dense<[true, true, true, true, false]> : tensor<5xi1>
  return
}

// -----

func.func @shifts_ignore_the_sign_of_the_type() {
  %x = stablehlo.constant dense<-128> : tensor<3xi8>
  %by = stablehlo.constant dense<[1, 8, -1]> : tensor<3xi8>
  %logical = stablehlo.shift_right_logical %x, %by : tensor<3xi8>
  check.expect_eq_const %logical, dense<[64, 0, 0]> : tensor<3xi8>
  %u = stablehlo.convert %x : (tensor<3xi8>) -> tensor<3xui8>
  %v = stablehlo.convert %by : (tensor<3xi8>) -> tensor<3xui8>
  %arithmetic = stablehlo.shift_right_arithmetic %u, %v : tensor<3xui8>
  check.expect_eq_const %arithmetic, dense<[192, 255, 255]> : tensor<3xui8>
  return
}

// -----

func.func @bitcast_to_other_widths() {
  %z = stablehlo.constant dense<[(1.0, -2.0)]> : tensor<1xcomplex<f32>>
  %halves = stablehlo.bitcast_convert %z : (tensor<1xcomplex<f32>>) -> tensor<1x4xui16>
  check.expect_eq_const %halves, dense<[[0, 0x3F80, 0, 0xC000]]> : tensor<1x4xui16>
  %word = stablehlo.bitcast_convert %halves : (tensor<1x4xui16>) -> tensor<1xui64>
  check.expect_eq_const %word, dense<0xC00000003F800000> : tensor<1xui64>
  %back = stablehlo.bitcast_convert %word : (tensor<1xui64>) -> tensor<1xcomplex<f32>>
  check.expect_eq %back, %z : tensor<1xcomplex<f32>>
  %nibble = stablehlo.constant dense<-3> : tensor<i4>
  %bits = stablehlo.bitcast_convert %nibble : (tensor<i4>) -> tensor<4xi1>
  check.expect_eq_const %bits, dense<[true, false, true, true]> : tensor<4xi1>
  return
}

// -----

func.func @reduce_precision() {
  %x = stablehlo.constant dense<[1.125, 1.375, -15.0, 0.24, -0.2]> : tensor<5xf32>
  %y = stablehlo.reduce_precision %x, format = e3m2 : tensor<5xf32>
  check.expect_eq_const(%y, dense<[1.0, 1.5, 0xFF800000, 0.25, -0.0]> : tensor<5xf32>) : tensor<5xf32>
  return
}

// -----

func.func @next_after() {
  %x = stablehlo.constant dense<[1.0, -1.0, 0.0, 0x8001, 0x7F80, 0.0]> : tensor<6xbf16>
  %to = stablehlo.constant dense<[2.0, 2.0, -1.0, 1.0, 0.0, -0.0]> : tensor<6xbf16>
  %y = chlo.next_after %x, %to : tensor<6xbf16>, tensor<6xbf16> -> tensor<6xbf16>
  check.expect_eq_const(%y, dense<[0x3F81, 0xBF7F, 0x8001, -0.0, 0x7F7F, -0.0]> : tensor<6xbf16>) : tensor<6xbf16>
  return
}

// -----

func.func @complex_limits() {
  %a = stablehlo.constant dense<[(1.0, -1.0), (1.0, 2.0)]> : tensor<2xcomplex<f32>>
  %b = stablehlo.constant dense<[(0.0, 0.0), (0x7F800000, 0x7F800000)]> : tensor<2xcomplex<f32>>
  %y = stablehlo.divide %a, %b : tensor<2xcomplex<f32>>
  check.expect_eq_const %y, dense<[(0x7F800000, 0xFF800000), (0.0, 0.0)]> : tensor<2xcomplex<f32>>
  %most = stablehlo.maximum %a, %b : tensor<2xcomplex<f32>>
  check.expect_eq_const %most, dense<[(1.0, -1.0), (0x7F800000, 0x7F800000)]> : tensor<2xcomplex<f32>>
  return
}
