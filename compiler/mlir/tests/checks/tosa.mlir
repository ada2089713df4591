// TOSA in its newest syntax. The expected values are IREE's.

func.func @conv2d_i8() {
  %1 = util.unfoldable_constant dense<[[[[7, 3], [0, -4], [-4, -9], [-8, -9]], [[-6, 6], [3, 8], [0, 2], [9, 4]], [[3, 1], [1, 8], [-4, 6], [3, -9]], [[-2, 7], [1, -9], [5, 4], [7, -6]]]]> : tensor<1x4x4x2xi8>
  %2 = util.unfoldable_constant dense<[[[[-8, 7], [-9, 1]], [[-8, -4], [0, -1]]], [[[-2, -9], [-9, -7]], [[-9, 3], [0, 3]]]]> : tensor<2x2x2x2xi8>
  %3 = util.unfoldable_constant dense<[-5, 2]> : tensor<2xi32>
  %4 = tosa.const values(dense<[3]> : tensor<1xi8>) : () -> tensor<1xi8>
  %5 = tosa.const values(dense<[-2]> : tensor<1xi8>) : () -> tensor<1xi8>
  %6 = tosa.conv2d %1, %2, %3, %4, %5 pad([1, 0, 0, 1]) stride([2, 1]) dilation([2, 2]) acc_type(i32) : (tensor<1x4x4x2xi8>, tensor<2x2x2x2xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x3x2xi32>
  check.expect_eq_const(%6, dense<[[[[36, 69], [-2, 44], [15, 18]], [[121, 71], [36, -163], [-10, 0]]]]> : tensor<1x2x3x2xi32>) : tensor<1x2x3x2xi32>
  return
}

// -----

func.func @depthwise_i8() {
  %1 = util.unfoldable_constant dense<[[[[5, -2], [-1, 9]], [[6, 9], [-2, 4]], [[9, 3], [6, 4]]]]> : tensor<1x3x2x2xi8>
  %2 = util.unfoldable_constant dense<[[[[4, -2], [7, -7]], [[1, 4], [7, 0]]], [[[-2, -4], [-1, 0]], [[4, 7], [-8, 8]]]]> : tensor<2x2x2x2xi8>
  %3 = util.unfoldable_constant dense<[1, -3, 3, 1]> : tensor<4xi32>
  %4 = tosa.const values(dense<[3]> : tensor<1xi8>) : () -> tensor<1xi8>
  %5 = tosa.const values(dense<[-2]> : tensor<1xi8>) : () -> tensor<1xi8>
  %6 = tosa.depthwise_conv2d %1, %2, %3, %4, %5 pad([0, 0, 1, 0]) stride([1, 1]) dilation([1, 1]) acc_type(i32) : (tensor<1x3x2x2xi8>, tensor<2x2x2x2xi8>, tensor<4xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x4xi32>
  check.expect_eq_const(%6, dense<[[[[25, 36, -78, 51], [-29, -78, 12, 60]], [[46, 69, 57, 13], [22, -18, 60, -17]]]]> : tensor<1x2x2x4xi32>) : tensor<1x2x2x4xi32>
  return
}

// -----

func.func @transposed_i8() {
  %1 = util.unfoldable_constant dense<[[[[-5, -3], [4, 2]], [[0, -3], [5, -2]]]]> : tensor<1x2x2x2xi8>
  %2 = util.unfoldable_constant dense<[[[[-3, 7], [-4, -5]], [[4, 2], [-9, -8]], [[-2, 6], [-2, 5]]]]> : tensor<1x3x2x2xi8>
  %3 = util.unfoldable_constant dense<[-3]> : tensor<1xi32>
  %4 = tosa.const values(dense<[3]> : tensor<1xi8>) : () -> tensor<1xi8>
  %5 = tosa.const values(dense<[-2]> : tensor<1xi8>) : () -> tensor<1xi8>
  %6 = tosa.transpose_conv2d %1, %2, %3, %4, %5 out_pad([-1, 1, 1, 0]) stride([2, 3]) acc_type(i32) : (tensor<1x2x2x2xi8>, tensor<1x3x2x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x5x6x1xi32>
  check.expect_eq_const(%6, dense<[[[[-3], [-75], [89], [-3], [-1], [-4]], [[-3], [-102], [-21], [-3], [-58], [1]], [[-3], [-45], [54], [-3], [-11], [13]], [[-3], [-51], [-45], [-3], [-43], [-38]], [[-3], [-3], [-3], [-3], [-3], [-3]]]]> : tensor<1x5x6x1xi32>) : tensor<1x5x6x1xi32>
  return
}

// -----

func.func @average_i8() {
  %1 = util.unfoldable_constant dense<[[[[-52], [58], [75], [-84]], [[-88], [34], [-33], [15]], [[-70], [72], [-10], [79]]]]> : tensor<1x3x4x1xi8>
  %2 = tosa.const values(dense<[3]> : tensor<1xi8>) : () -> tensor<1xi8>
  %3 = tosa.const values(dense<[-2]> : tensor<1xi8>) : () -> tensor<1xi8>
  %4 = tosa.avg_pool2d %1, %2, %3 kernel([3, 2]) stride([1, 2]) pad([1, 1, 1, 1]) acc_type(i32) : (tensor<1x3x4x1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x3x1xi8>
  check.expect_eq_const(%4, dense<[[[[-75], [29], [-40]], [[-75], [28], [-2]], [[-84], [11], [42]]]]> : tensor<1x3x3x1xi8>) : tensor<1x3x3x1xi8>
  return
}

// -----

func.func @bilinear_i8() {
  %1 = util.unfoldable_constant dense<[[[[6], [4], [-5]], [[5], [-9], [1]]]]> : tensor<1x2x3x1xi8>
  %2 = tosa.const_shape values(dense<[4, 2, 3, 2]> : tensor<4xindex>) : () -> !tosa.shape<4>
  %3 = tosa.const_shape values(dense<[-1, 0]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %4 = tosa.const_shape values(dense<[1, 0]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %5 = tosa.resize %1, %2, %3, %4 mode<BILINEAR> : (tensor<1x2x3x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4x4x1xi32>
  check.expect_eq_const(%5, dense<[[[[72], [56], [12], [-60]], [[69], [29], [-8], [-42]], [[63], [-25], [-48], [-6]], [[60], [-52], [-68], [12]]]]> : tensor<1x4x4x1xi32>) : tensor<1x4x4x1xi32>
  return
}

// -----

func.func @conv2d_f32() {
  %1 = util.unfoldable_constant dense<[[[[-2.0, 9.0], [-6.0, 8.0], [-8.0, 2.0], [2.0, 8.0]], [[-4.0, 8.0], [3.0, 7.0], [-6.0, 5.0], [8.0, -9.0]], [[-3.0, 3.0], [-7.0, 0.0], [2.0, 5.0], [8.0, -2.0]], [[-1.0, 0.0], [9.0, -6.0], [0.0, -9.0], [-1.0, 8.0]]]]> : tensor<1x4x4x2xf32>
  %2 = util.unfoldable_constant dense<[[[[2.0, -3.0], [9.0, 2.0]], [[9.0, -9.0], [-1.0, 6.0]]], [[[5.0, -2.0], [0.0, -2.0]], [[1.0, -5.0], [5.0, -8.0]]]]> : tensor<2x2x2x2xf32>
  %3 = util.unfoldable_constant dense<[-2.0, -4.0]> : tensor<2xf32>
  %4 = tosa.const values(dense<[0.0]> : tensor<1xf32>) : () -> tensor<1xf32>
  %5 = tosa.const values(dense<[0.0]> : tensor<1xf32>) : () -> tensor<1xf32>
  %6 = tosa.conv2d %1, %2, %3, %4, %5 pad([1, 0, 0, 1]) stride([2, 1]) dilation([2, 2]) acc_type(f32) : (tensor<1x4x4x2xf32>, tensor<2x2x2x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x3x2xf32>
  check.expect_almost_eq_const(%6, dense<[[[[-74.0, -118.0], [-100.0, 76.0], [-101.0, -35.0]], [[-141.0, 21.0], [221.0, -15.0], [52.0, 1.0]]]]> : tensor<1x2x3x2xf32>) : tensor<1x2x3x2xf32>
  return
}

// -----

func.func @depthwise_f32() {
  %1 = util.unfoldable_constant dense<[[[[4.0, 5.0], [4.0, 8.0]], [[8.0, -6.0], [-7.0, -7.0]], [[4.0, 9.0], [8.0, 3.0]]]]> : tensor<1x3x2x2xf32>
  %2 = util.unfoldable_constant dense<[[[[9.0, 7.0], [-9.0, -7.0]], [[7.0, -8.0], [9.0, 6.0]]], [[[9.0, -3.0], [-7.0, 0.0]], [[9.0, -3.0], [7.0, -2.0]]]]> : tensor<2x2x2x2xf32>
  %3 = util.unfoldable_constant dense<[6.0, -5.0, 0.0, -3.0]> : tensor<4xf32>
  %4 = tosa.const values(dense<[0.0]> : tensor<1xf32>) : () -> tensor<1xf32>
  %5 = tosa.const values(dense<[0.0]> : tensor<1xf32>) : () -> tensor<1xf32>
  %6 = tosa.depthwise_conv2d %1, %2, %3, %4, %5 pad([0, 0, 1, 0]) stride([1, 1]) dilation([1, 1]) acc_type(f32) : (tensor<1x3x2x2xf32>, tensor<2x2x2x2xf32>, tensor<4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x4xf32>
  check.expect_almost_eq_const(%6, dense<[[[[106.0, -61.0, 3.0, 39.0], [79.0, -12.0, 20.0, 24.0]], [[98.0, -81.0, 9.0, -57.0], [137.0, 71.0, -51.0, -9.0]]]]> : tensor<1x2x2x4xf32>) : tensor<1x2x2x4xf32>
  return
}

// -----

func.func @transposed_f32() {
  %1 = util.unfoldable_constant dense<[[[[-5.0, 7.0], [6.0, -7.0]], [[8.0, 9.0], [-4.0, -1.0]]]]> : tensor<1x2x2x2xf32>
  %2 = util.unfoldable_constant dense<[[[[1.0, 3.0], [-1.0, -7.0]], [[8.0, 4.0], [-9.0, 6.0]], [[4.0, -6.0], [2.0, 0.0]]]]> : tensor<1x3x2x2xf32>
  %3 = util.unfoldable_constant dense<[-9.0]> : tensor<1xf32>
  %4 = tosa.const values(dense<[0.0]> : tensor<1xf32>) : () -> tensor<1xf32>
  %5 = tosa.const values(dense<[0.0]> : tensor<1xf32>) : () -> tensor<1xf32>
  %6 = tosa.transpose_conv2d %1, %2, %3, %4, %5 out_pad([-1, 1, 1, 0]) stride([2, 3]) acc_type(f32) : (tensor<1x2x2x2xf32>, tensor<1x3x2x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x5x6x1xf32>
  check.expect_almost_eq_const(%6, dense<[[[[-9.0], [-21.0], [78.0], [-9.0], [11.0], [-105.0]], [[-9.0], [-36.0], [-90.0], [-9.0], [50.0], [14.0]], [[-9.0], [91.0], [-27.0], [-9.0], [-45.0], [21.0]], [[-9.0], [-31.0], [7.0], [-9.0], [-19.0], [-17.0]], [[-9.0], [-9.0], [-9.0], [-9.0], [-9.0], [-9.0]]]]> : tensor<1x5x6x1xf32>) : tensor<1x5x6x1xf32>
  return
}

// -----

func.func @average_f32() {
  %1 = util.unfoldable_constant dense<[[[[85.0], [44.0], [-38.0], [-96.0]], [[-81.0], [51.0], [-70.0], [3.0]], [[79.0], [85.0], [-46.0], [-86.0]]]]> : tensor<1x3x4x1xf32>
  %2 = tosa.const values(dense<[0.0]> : tensor<1xf32>) : () -> tensor<1xf32>
  %3 = tosa.const values(dense<[0.0]> : tensor<1xf32>) : () -> tensor<1xf32>
  %4 = tosa.avg_pool2d %1, %2, %3 kernel([3, 2]) stride([1, 2]) pad([1, 1, 1, 1]) acc_type(f32) : (tensor<1x3x4x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x1xf32>
  check.expect_almost_eq_const(%4, dense<[[[[2.0], [-3.25], [-46.5]], [[27.666666], [4.3333335], [-59.666668]], [[-1.0], [5.0], [-41.5]]]]> : tensor<1x3x3x1xf32>) : tensor<1x3x3x1xf32>
  return
}

// -----

func.func @bilinear_f32() {
  %1 = util.unfoldable_constant dense<[[[[0.0], [6.0], [2.0]], [[-8.0], [3.0], [-3.0]]]]> : tensor<1x2x3x1xf32>
  %2 = tosa.const_shape values(dense<[4, 2, 3, 2]> : tensor<4xindex>) : () -> !tosa.shape<4>
  %3 = tosa.const_shape values(dense<[-1, 0]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %4 = tosa.const_shape values(dense<[1, 0]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %5 = tosa.resize %1, %2, %3, %4 mode<BILINEAR> : (tensor<1x2x3x1xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4x4x1xf32>
  check.expect_almost_eq_const(%5, dense<[[[[0.0], [4.0], [4.6666665], [2.0]], [[-2.0], [2.8333335], [3.75], [0.75]], [[-6.0], [0.5000001], [1.9166665], [-1.75]], [[-8.0], [-0.6666665], [0.9999999], [-3.0]]]]> : tensor<1x4x4x1xf32>) : tensor<1x4x4x1xf32>
  return
}

// -----

func.func @conv3d() {
  %1 = util.unfoldable_constant dense<[[[[[-5], [-1], [7]], [[9], [-7], [1]]], [[[5], [-5], [-4]], [[-5], [-6], [7]]]]]> : tensor<1x2x2x3x1xi8>
  %2 = util.unfoldable_constant dense<[[[[[-5], [-5]]], [[[-7], [-7]]]]]> : tensor<1x2x1x2x1xi8>
  %3 = util.unfoldable_constant dense<[5]> : tensor<1xi32>
  %4 = tosa.const values(dense<[3]> : tensor<1xi8>) : () -> tensor<1xi8>
  %5 = tosa.const values(dense<[-2]> : tensor<1xi8>) : () -> tensor<1xi8>
  %6 = tosa.conv3d %1, %2, %3, %4, %5 pad([1, 0, 0, 0, 0, 1]) stride([1, 1, 2]) dilation([1, 1, 1]) acc_type(i32) : (tensor<1x2x2x3x1xi8>, tensor<1x2x1x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2x1xi32>
  check.expect_eq_const(%6, dense<[[[[[65], [-15]], [[25], [15]]], [[[71], [28]], [[102], [-9]]]]]> : tensor<1x2x2x2x1xi32>) : tensor<1x2x2x2x1xi32>
  return
}

// -----

func.func @matmul() {
  %1 = util.unfoldable_constant dense<[[[-4, 6, 2], [7, 1, 5]], [[6, -8, 1], [-1, -4, -1]]]> : tensor<2x2x3xi8>
  %2 = util.unfoldable_constant dense<[[[-2, 0], [6, 6], [2, 4]], [[9, 3], [-2, -8], [1, -5]]]> : tensor<2x3x2xi8>
  %3 = tosa.const values(dense<[3]> : tensor<1xi8>) : () -> tensor<1xi8>
  %4 = tosa.const values(dense<[-2]> : tensor<1xi8>) : () -> tensor<1xi8>
  %5 = tosa.matmul %1, %2, %3, %4 : (tensor<2x2x3xi8>, tensor<2x3x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x2x2xi32>
  check.expect_eq_const(%5, dense<[[[20, 4], [-8, 4]], [[27, 87], [-56, 34]]]> : tensor<2x2x2xi32>) : tensor<2x2x2xi32>
  return
}

// -----

func.func @nearest() {
  %1 = util.unfoldable_constant dense<[[[[2], [-9], [7]], [[8], [-7], [6]]]]> : tensor<1x2x3x1xi8>
  %2 = tosa.const_shape values(dense<[4, 2, 3, 2]> : tensor<4xindex>) : () -> !tosa.shape<4>
  %3 = tosa.const_shape values(dense<[-1, 0]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %4 = tosa.const_shape values(dense<[1, 0]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %5 = tosa.resize %1, %2, %3, %4 mode<NEAREST_NEIGHBOR> : (tensor<1x2x3x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4x4x1xi8>
  check.expect_eq_const(%5, dense<[[[[2], [-9], [-9], [7]], [[2], [-9], [-9], [7]], [[8], [-7], [-7], [6]], [[8], [-7], [-7], [6]]]]> : tensor<1x4x4x1xi8>) : tensor<1x4x4x1xi8>
  return
}

// -----

func.func @max_pool() {
  %1 = util.unfoldable_constant dense<[[[[-59], [-95], [-9]], [[-6], [-95], [-41]], [[-18], [-21], [-58]]]]> : tensor<1x3x3x1xi8>
  %2 = tosa.max_pool2d %1 kernel([2, 2]) stride([2, 1]) pad([1, 0, 0, 1]) : (tensor<1x3x3x1xi8>) -> tensor<1x2x3x1xi8>
  check.expect_eq_const(%2, dense<[[[[-59], [-9], [-9]], [[-6], [-21], [-41]]]]> : tensor<1x2x3x1xi8>) : tensor<1x2x3x1xi8>
  return
}

// -----

func.func @rescale_single() {
  %1 = tosa.const values(dense<[[1, -3], [-2, 5], [3, -7], [900, -9000]]> : tensor<4x2xi32>) : () -> tensor<4x2xi32>
  %2 = tosa.const values(dense<[1073741824, 1518500250]> : tensor<2xi32>) : () -> tensor<2xi32>
  %3 = tosa.const values(dense<[32, 33]> : tensor<2xi8>) : () -> tensor<2xi8>
  %4 = tosa.const values(dense<[0]> : tensor<1xi32>) : () -> tensor<1xi32>
  %5 = tosa.const values(dense<[-5]> : tensor<1xi8>) : () -> tensor<1xi8>
  %6 = tosa.rescale %1, %2, %3, %4, %5 scale32(true) rounding_mode<SINGLE_ROUND> per_channel(true) input_unsigned(false) output_unsigned(false) : (tensor<4x2xi32>, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<4x2xi8>
  check.expect_eq_const(%6, dense<[[-5, -6], [-5, -4], [-4, -6], [127, -128]]> : tensor<4x2xi8>) : tensor<4x2xi8>
  return
}

// -----

func.func @rescale_double() {
  %1 = tosa.const values(dense<[[1, -3], [-2, 5], [3, -7], [900, -9000]]> : tensor<4x2xi32>) : () -> tensor<4x2xi32>
  %2 = tosa.const values(dense<[1073741824, 1518500250]> : tensor<2xi32>) : () -> tensor<2xi32>
  %3 = tosa.const values(dense<[32, 33]> : tensor<2xi8>) : () -> tensor<2xi8>
  %4 = tosa.const values(dense<[0]> : tensor<1xi32>) : () -> tensor<1xi32>
  %5 = tosa.const values(dense<[-5]> : tensor<1xi8>) : () -> tensor<1xi8>
  %6 = tosa.rescale %1, %2, %3, %4, %5 scale32(true) rounding_mode<DOUBLE_ROUND> per_channel(true) input_unsigned(false) output_unsigned(false) : (tensor<4x2xi32>, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<4x2xi8>
  check.expect_eq_const(%6, dense<[[-4, -6], [-6, -4], [-4, -6], [127, -128]]> : tensor<4x2xi8>) : tensor<4x2xi8>
  return
}

// -----

func.func @rescale_from_unsigned() {
  %1 = util.unfoldable_constant dense<[92, 84, -99, -126, -102, -35]> : tensor<6xi8>
  %2 = tosa.const values(dense<[16384]> : tensor<1xi16>) : () -> tensor<1xi16>
  %3 = tosa.const values(dense<[14]> : tensor<1xi8>) : () -> tensor<1xi8>
  %4 = tosa.const values(dense<[-128]> : tensor<1xi8>) : () -> tensor<1xi8>
  %5 = tosa.const values(dense<[0]> : tensor<1xi8>) : () -> tensor<1xi8>
  %6 = tosa.rescale %1, %2, %3, %4, %5 scale32(false) rounding_mode<SINGLE_ROUND> per_channel(false) input_unsigned(true) output_unsigned(false) : (tensor<6xi8>, tensor<1xi16>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<6xi8>
  check.expect_eq_const(%6, dense<[-36, -44, 29, 2, 26, 93]> : tensor<6xi8>) : tensor<6xi8>
  return
}

// -----

func.func @rescale_to_unsigned() {
  %1 = util.unfoldable_constant dense<[-100, -108, -62, 39, 6, -58]> : tensor<6xi8>
  %2 = tosa.const values(dense<[25000]> : tensor<1xi16>) : () -> tensor<1xi16>
  %3 = tosa.const values(dense<[14]> : tensor<1xi8>) : () -> tensor<1xi8>
  %4 = tosa.const values(dense<[0]> : tensor<1xi8>) : () -> tensor<1xi8>
  %5 = tosa.const values(dense<[-126]> : tensor<1xi8>) : () -> tensor<1xi8>
  %6 = tosa.rescale %1, %2, %3, %4, %5 scale32(false) rounding_mode<SINGLE_ROUND> per_channel(false) input_unsigned(false) output_unsigned(true) : (tensor<6xi8>, tensor<1xi16>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<6xi8>
  check.expect_eq_const(%6, dense<[0, 0, 35, -66, -117, 41]> : tensor<6xi8>) : tensor<6xi8>
  return
}

// -----

func.func @negate() {
  %1 = tosa.const values(dense<[-128, 0, 127]> : tensor<3xi8>) : () -> tensor<3xi8>
  %2 = tosa.const values(dense<[3]> : tensor<1xi8>) : () -> tensor<1xi8>
  %3 = tosa.const values(dense<[-2]> : tensor<1xi8>) : () -> tensor<1xi8>
  %4 = tosa.negate %1, %2, %3 : (tensor<3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<3xi8>
  check.expect_eq_const(%4, dense<[127, 1, -126]> : tensor<3xi8>) : tensor<3xi8>
  return
}

// -----

func.func @cast() {
  %1 = tosa.const values(dense<[0.5, 1.5, -2.5, -2.6, 300.0, -300.0]> : tensor<6xf32>) : () -> tensor<6xf32>
  %2 = tosa.cast %1 : (tensor<6xf32>) -> tensor<6xi8>
  check.expect_eq_const(%2, dense<[0, 2, -2, -3, 127, -128]> : tensor<6xi8>) : tensor<6xi8>
  return
}

// -----

func.func @rounded_shift() {
  %1 = util.unfoldable_constant dense<[[90, 40, 27], [88, 57, -74]]> : tensor<2x3xi32>
  %2 = tosa.const values(dense<[[0, 1, 3]]> : tensor<1x3xi32>) : () -> tensor<1x3xi32>
  %3 = tosa.arithmetic_right_shift %1, %2 round(true) : (tensor<2x3xi32>, tensor<1x3xi32>) -> tensor<2x3xi32>
  check.expect_eq_const(%3, dense<[[90, 20, 3], [88, 29, -9]]> : tensor<2x3xi32>) : tensor<2x3xi32>
  return
}

// -----

func.func @argmax_propagate() {
  %1 = tosa.const values(dense<[[1.0, 0x7FC00000, 3.0, 3.0], [0x7FC00000, -2.0, -1.0, 0x7FC00000], [2.0, 7.0, 7.0, 0.0]]> : tensor<3x4xf32>) : () -> tensor<3x4xf32>
  %2 = tosa.argmax %1 axis(1) nan_mode<PROPAGATE> : (tensor<3x4xf32>) -> tensor<3xi32>
  check.expect_eq_const(%2, dense<[1, 0, 1]> : tensor<3xi32>) : tensor<3xi32>
  return
}

// -----

func.func @argmax_ignore() {
  %1 = tosa.const values(dense<[[1.0, 0x7FC00000, 3.0, 3.0], [0x7FC00000, -2.0, -1.0, 0x7FC00000], [2.0, 7.0, 7.0, 0.0]]> : tensor<3x4xf32>) : () -> tensor<3x4xf32>
  %2 = tosa.argmax %1 axis(1) nan_mode<IGNORE> : (tensor<3x4xf32>) -> tensor<3xi32>
  check.expect_eq_const(%2, dense<[2, 2, 1]> : tensor<3xi32>) : tensor<3xi32>
  return
}

// -----

func.func @reduce_ignoring() {
  %1 = tosa.const values(dense<[[1.0, 0x7FC00000, 3.0, 3.0], [0x7FC00000, -2.0, -1.0, 0x7FC00000], [2.0, 7.0, 7.0, 0.0]]> : tensor<3x4xf32>) : () -> tensor<3x4xf32>
  %2 = tosa.reduce_min %1 axis(1) nan_mode<IGNORE> : (tensor<3x4xf32>) -> tensor<3x1xf32>
  check.expect_almost_eq_const(%2, dense<[[1.0], [-2.0], [0.0]]> : tensor<3x1xf32>) : tensor<3x1xf32>
  return
}

// -----

func.func @clamp_ignoring() {
  %1 = tosa.const values(dense<[1.0, 0x7FC00000, 3.0, 3.0]> : tensor<4xf32>) : () -> tensor<4xf32>
  %2 = tosa.clamp %1 min_val(1.5 : f32) max_val(2.0 : f32) nan_mode<IGNORE> : (tensor<4xf32>) -> tensor<4xf32>
  check.expect_almost_eq_const(%2, dense<[1.5, 1.5, 2.0, 2.0]> : tensor<4xf32>) : tensor<4xf32>
  return
}

// -----

func.func @layout() {
  %1 = util.unfoldable_constant dense<[[-9, 7], [-2, -8]]> : tensor<2x2xi32>
  %2 = tosa.const_shape values(dense<[2, 3]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %3 = tosa.tile %1, %2 : (tensor<2x2xi32>, !tosa.shape<2>) -> tensor<4x6xi32>
  %4 = tosa.const_shape values(dense<[1, 1]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %5 = tosa.const_shape values(dense<[2, 3]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %6 = tosa.slice %3, %4, %5 : (tensor<4x6xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x3xi32>
  %7 = tosa.reverse %6 axis(0) : (tensor<2x3xi32>) -> tensor<2x3xi32>
  %8 = tosa.concat %6, %7 axis(1) : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x6xi32>
  %9 = tosa.const_shape values(dense<[-1, 4]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %10 = tosa.reshape %8, %9 : (tensor<2x6xi32>, !tosa.shape<2>) -> tensor<3x4xi32>
  check.expect_eq_const(%10, dense<[[-8, -2, -8, 7], [-9, 7, 7, -9], [7, -8, -2, -8]]> : tensor<3x4xi32>) : tensor<3x4xi32>
  return
}

// -----

func.func @scatter() {
  %1 = util.unfoldable_constant dense<[[[0, -2], [-1, -1], [-4, 0]], [[0, 9], [4, 5], [-9, -4]]]> : tensor<2x3x2xi32>
  %2 = tosa.const values(dense<[[2, 0], [1, 2]]> : tensor<2x2xi32>) : () -> tensor<2x2xi32>
  %3 = util.unfoldable_constant dense<[[[9, -4], [0, 7]], [[3, 7], [-6, 0]]]> : tensor<2x2x2xi32>
  %4 = tosa.scatter %1, %2, %3 : (tensor<2x3x2xi32>, tensor<2x2xi32>, tensor<2x2x2xi32>) -> tensor<2x3x2xi32>
  check.expect_eq_const(%4, dense<[[[0, 7], [-1, -1], [9, -4]], [[0, 9], [3, 7], [-6, 0]]]> : tensor<2x3x2xi32>) : tensor<2x3x2xi32>
  return
}
