// TOSA with attributes where it now has operands, and its shapes, tables, control flow and state.

func.func @quantised_layer() {
  %x = "tosa.const"() {value = dense<[[3, 5]]> : tensor<1x2xi8>} : () -> tensor<1x2xi8>
  %w = "tosa.const"() {value = dense<[[2, 4], [-9, 1]]> : tensor<2x2xi8>} : () -> tensor<2x2xi8>
  %bias = "tosa.const"() {value = dense<[1, -600]> : tensor<2xi32>} : () -> tensor<2xi32>
  %sums = tosa.fully_connected %x, %w, %bias {quantization_info = #tosa.conv_quant<input_zp = -1, weight_zp = 1>} : (tensor<1x2xi8>, tensor<2x2xi8>, tensor<2xi32>) -> tensor<1x2xi32>
  check.expect_eq_const %sums, dense<[[23, -640]]> : tensor<1x2xi32>
  %y = tosa.rescale %sums {input_zp = 0 : i32, output_zp = 3 : i32, multiplier = array<i32: 1073741824>, shift = array<i8: 31>, scale32 = true, double_round = true, per_channel = false} : (tensor<1x2xi32>) -> tensor<1x2x!quant.uniform<i8:f32, 0.5:3>>
  %z = tosa.clamp %y {min_int = -100 : i64, max_int = 1000 : i64, min_fp = 0.0 : f32, max_fp = 0.0 : f32} : (tensor<1x2x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<1x2x!quant.uniform<i8:f32, 0.5:3>>
  %wide = tosa.cast %z : (tensor<1x2x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<1x2xi32>
  %halved = tosa.mul %wide, %wide {shift = 1 : i8} : (tensor<1x2xi32>, tensor<1x2xi32>) -> tensor<1x2xi32>
  check.expect_eq_const %halved, dense<[[113, 5000]]> : tensor<1x2xi32>
  return
}

// -----

func.func @layout() {
  %x = "tosa.const"() {value = dense<[1, 2, 3, 4]> : tensor<4xi32>} : () -> tensor<4xi32>
  %order = "tosa.const"() {value = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %ends = "tosa.const"() {value = dense<[[1, 0], [0, 0]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %0 = tosa.reshape %x {new_shape = array<i64: -1, 2>} : (tensor<4xi32>) -> tensor<2x2xi32>
  %1 = tosa.transpose %0, %order : (tensor<2x2xi32>, tensor<2xi32>) -> tensor<2x2xi32>
  %2 = tosa.pad %1, %ends {quantization_info = #tosa.pad_quant<input_zp = 7>} : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<3x2xi32>
  %3 = tosa.slice %2 {start = array<i64: 0, 1>, size = array<i64: -1, 1>} : (tensor<3x2xi32>) -> tensor<3x1xi32>
  check.expect_eq_const %3, dense<[[7], [3], [4]]> : tensor<3x1xi32>
  return
}

// -----

func.func @shapes() {
  %x = "tosa.const"() {values = dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>} : () -> tensor<6xi32>
  %length = tosa.dim %x {axis = 0 : i32} : (tensor<6xi32>) -> !tosa.shape<1>
  %rows = tosa.log2_floor_shape %length : (!tosa.shape<1>) -> !tosa.shape<1>
  %columns = tosa.div_ceil_shape %length, %rows : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %shape = tosa.concat_shape %rows, %columns : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %y = tosa.reshape %x, %shape : (tensor<6xi32>, !tosa.shape<2>) -> tensor<2x3xi32>
  %products = tosa.reduce_product %y {axis = 1 : i32} : (tensor<2x3xi32>) -> tensor<2x1xi32>
  check.expect_eq_const %products, dense<[[6], [120]]> : tensor<2x1xi32>
  return
}

// -----

func.func @tables() {
  %ramp = stablehlo.iota dim = 0 : tensor<513xi16>
  %x = "tosa.const"() {values = dense<[-32768, -1, 32767]> : tensor<3xi16>} : () -> tensor<3xi16>
  %y = tosa.table %x, %ramp : (tensor<3xi16>, tensor<513xi16>) -> tensor<3xi32>
  check.expect_eq_const %y, dense<[0, 32767, 65535]> : tensor<3xi32>
  %bytes = stablehlo.iota dim = 0 : tensor<256xi8>
  %u = "tosa.const"() {values = dense<[-128, -1, 127]> : tensor<3xi8>} : () -> tensor<3xi8>
  %v = tosa.table %u, %bytes : (tensor<3xi8>, tensor<256xi8>) -> tensor<3xi8>
  check.expect_eq_const %v, dense<[0, 127, -1]> : tensor<3xi8>
  return
}

// -----

func.func @gathered_spectrum() {
  %x = "tosa.const"() {values = dense<[[[1.0, 2.0], [9.0, 9.0], [3.0, 5.0]]]> : tensor<1x3x2xf32>} : () -> tensor<1x3x2xf32>
  %rows = "tosa.const"() {values = dense<[[2, 0]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %y = tosa.gather %x, %rows : (tensor<1x3x2xf32>, tensor<1x2xi32>) -> tensor<1x2x2xf32>
  %re, %im = tosa.rfft2d %y : (tensor<1x2x2xf32>) -> (tensor<1x2x2xf32>, tensor<1x2x2xf32>)
  check.expect_eq_const %re, dense<[[[11.0, -3.0], [5.0, -1.0]]]> : tensor<1x2x2xf32>
  %back:2 = tosa.fft2d %re, %im {inverse = true} : (tensor<1x2x2xf32>, tensor<1x2x2xf32>) -> (tensor<1x2x2xf32>, tensor<1x2x2xf32>)
  check.expect_eq_const %back#0, dense<[[[12.0, 20.0], [4.0, 8.0]]]> : tensor<1x2x2xf32>
  return
}

// -----

tosa.variable @total = dense<1> : tensor<i32>

func.func @control_flow_and_a_variable() {
  %limit = "tosa.const"() {values = dense<20> : tensor<i32>} : () -> tensor<i32>
  %start = tosa.variable_read @total : tensor<i32>
  %last = tosa.while_loop (%x = %start) : (tensor<i32>) -> tensor<i32> {
    %is_below = tosa.greater %limit, %x : (tensor<i32>, tensor<i32>) -> tensor<i1>
    tosa.yield %is_below : tensor<i1>
  } do {
  ^bb0(%x: tensor<i32>):
    %twice = tosa.add %x, %x : (tensor<i32>, tensor<i32>) -> tensor<i32>
    tosa.yield %twice : tensor<i32>
  }
  %is_exact = tosa.equal %last, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %excess = tosa.cond_if %is_exact (%x = %last) : tensor<i1> (tensor<i32>) -> tensor<i32> {
  ^bb0(%x: tensor<i32>):
    tosa.yield %x : tensor<i32>
  } else {
  ^bb0(%x: tensor<i32>):
    %over = tosa.sub %x, %limit : (tensor<i32>, tensor<i32>) -> tensor<i32>
    tosa.yield %over : tensor<i32>
  }
  tosa.variable_write @total, %excess : tensor<i32>
  %kept = tosa.variable_read @total : tensor<i32>
  check.expect_eq_const %kept, dense<12> : tensor<i32>
  return
}

// -----

func.func @zero_points_as_attributes_of_their_own() {
  %x = "tosa.const"() {value = dense<[[[3, 5]]]> : tensor<1x1x2xi8>} : () -> tensor<1x1x2xi8>
  %w = "tosa.const"() {value = dense<[[[4], [6]]]> : tensor<1x2x1xi8>} : () -> tensor<1x2x1xi8>
  %product = tosa.matmul %x, %w {a_zp = 1 : i32, b_zp = 2 : i32} : (tensor<1x1x2xi8>, tensor<1x2x1xi8>) -> tensor<1x1x1xi32>
  check.expect_eq_const %product, dense<20> : tensor<1x1x1xi32>
  %negated = tosa.negate %x {input1_zp = 1 : i32, output_zp = 10 : i32} : (tensor<1x1x2xi8>) -> tensor<1x1x2xi8>
  check.expect_eq_const %negated, dense<[[[8, 6]]]> : tensor<1x1x2xi8>
  %older = tosa.negate %x {quantization_info = #tosa.unary_quant<input_zp = 1, output_zp = 10>} : (tensor<1x1x2xi8>) -> tensor<1x1x2xi8>
  check.expect_eq %older, %negated : tensor<1x1x2xi8>
  %ends = tosa.const_shape {value = dense<[0, 0, 0, 0, 1, 0]> : tensor<6xindex>} : () -> !tosa.shape<6>
  %padded = tosa.pad %x, %ends {input_zp = 7 : i32} : (tensor<1x1x2xi8>, !tosa.shape<6>) -> tensor<1x1x3xi8>
  check.expect_eq_const %padded, dense<[[[7, 3, 5]]]> : tensor<1x1x3xi8>
  %image = tosa.reshape %x {new_shape = array<i64: 1, 1, 2, 1>} : (tensor<1x1x2xi8>) -> tensor<1x1x2x1xi8>
  %mean = tosa.avg_pool2d %image {acc_type = i32, kernel = array<i64: 1, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, input_zp = 1 : i32, output_zp = 10 : i32} : (tensor<1x1x2x1xi8>) -> tensor<1x1x1x1xi8>
  check.expect_eq_const %mean, dense<13> : tensor<1x1x1x1xi8>
  return
}
