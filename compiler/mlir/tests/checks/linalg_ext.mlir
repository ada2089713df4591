// IREE's iree_linalg_ext dialect.

#query = affine_map<(m, d, k, n) -> (m, d)>
#key = affine_map<(m, d, k, n) -> (k, d)>
#value = affine_map<(m, d, k, n) -> (k, n)>
#scale = affine_map<(m, d, k, n) -> ()>
#mask = affine_map<(m, d, k, n) -> (m, k)>
#out = affine_map<(m, d, k, n) -> (m, n)>
#row = affine_map<(m, d, k, n) -> (m)>

// The scores are 0 and log 3, so the weights are as 1 to 3.
func.func @attention() {
  %q = arith.constant dense<2.0> : tensor<2x1xf32>
  %k = arith.constant dense<[[0.0], [1.0986123]]> : tensor<2x1xf32>
  %v = arith.constant dense<[[4.0], [8.0]]> : tensor<2x1xf32>
  %causal = arith.constant dense<[[true, false], [true, true]]> : tensor<2x2xi1>
  %half = arith.constant 0.5 : f32
  %0 = iree_linalg_ext.attention {indexing_maps = [#query, #key, #value, #scale, #mask, #out]}
      ins(%q, %k, %v, %half, %causal : tensor<2x1xf32>, tensor<2x1xf32>, tensor<2x1xf32>, f32, tensor<2x2xi1>)
      outs(%q : tensor<2x1xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x1xf32>
  check.expect_almost_eq_const(%0, dense<[[4.0], [7.0]]> : tensor<2x1xf32>) : tensor<2x1xf32>

  // The region works on exponents of 2, so this makes the weights as 1 to 2.
  %one = arith.constant 1.0 : f32
  %capped = iree_linalg_ext.attention {indexing_maps = [#query, #key, #value, #scale, #out]}
      ins(%q, %k, %v, %half : tensor<2x1xf32>, tensor<2x1xf32>, tensor<2x1xf32>, f32) outs(%q : tensor<2x1xf32>) {
  ^bb0(%score: f32):
    %less = arith.minimumf %score, %one : f32
    iree_linalg_ext.yield %less : f32
  } -> tensor<2x1xf32>
  check.expect_almost_eq_const(%capped, dense<6.666667> : tensor<2x1xf32>) : tensor<2x1xf32>

  // Earlier keys had the greatest weight, 2^2, and twice that in all.
  %two = arith.constant dense<2.0> : tensor<2xf32>
  %1:3 = iree_linalg_ext.online_attention {indexing_maps = [#query, #key, #value, #scale, #out, #row, #row]}
      ins(%q, %k, %v, %half : tensor<2x1xf32>, tensor<2x1xf32>, tensor<2x1xf32>, f32)
      outs(%q, %two, %two : tensor<2x1xf32>, tensor<2xf32>, tensor<2xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x1xf32>, tensor<2xf32>, tensor<2xf32>
  check.expect_almost_eq_const(%1#0, dense<9.0> : tensor<2x1xf32>) : tensor<2x1xf32>
  check.expect_almost_eq(%1#1, %two) : tensor<2xf32>
  check.expect_almost_eq_const(%1#2, dense<3.0> : tensor<2xf32>) : tensor<2xf32>
  return
}

func.func @an_exclusive_scan() {
  %x = arith.constant dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi32>
  %start = arith.constant dense<[10, 20]> : tensor<2xi32>
  %0:2 = iree_linalg_ext.scan dimension(0) inclusive(false) ins(%x : tensor<3x2xi32>)
      outs(%x, %start : tensor<3x2xi32>, tensor<2xi32>) {
  ^bb0(%total: i32, %new: i32):
    %next = arith.subi %total, %new : i32
    iree_linalg_ext.yield %next : i32
  } -> tensor<3x2xi32>, tensor<2xi32>
  check.expect_eq_const(%0#0, dense<[[10, 20], [9, 18], [6, 14]]> : tensor<3x2xi32>) : tensor<3x2xi32>
  check.expect_eq_const(%0#1, dense<[6, 14]> : tensor<2xi32>) : tensor<2xi32>
  return
}

func.func @the_best_come_first() {
  %x = arith.constant dense<[3.0, 9.0, 1.0, 9.0]> : tensor<4xf32>
  %tags = arith.constant dense<[0, 1, 2, 3]> : tensor<4xi32>
  %0:2 = iree_linalg_ext.sort dimension(0) outs(%x, %tags : tensor<4xf32>, tensor<4xi32>) {
  ^bb0(%a: f32, %b: f32, %i: i32, %j: i32):
    %first = arith.cmpf ogt, %a, %b : f32
    iree_linalg_ext.yield %first : i1
  } -> tensor<4xf32>, tensor<4xi32>
  check.expect_eq_const(%0#1, dense<[1, 3, 0, 2]> : tensor<4xi32>) : tensor<4xi32>

  %values = arith.constant dense<[5.0, 0.0, 0.0]> : tensor<3xf32>
  %indices = arith.constant dense<7> : tensor<3xi32>
  %1:2 = iree_linalg_ext.topk dimension(0) ins(%x : tensor<4xf32>) outs(%values, %indices : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%a: f32, %b: f32):
    %first = arith.cmpf ogt, %a, %b : f32
    iree_linalg_ext.yield %first : i1
  } -> tensor<3xf32>, tensor<3xi32>
  check.expect_eq_const(%1#1, dense<[1, 3, 7]> : tensor<3xi32>) : tensor<3xi32>

  %best = arith.constant dense<0.0> : tensor<f32>
  %at = arith.constant dense<0> : tensor<i32>
  %base = arith.constant 100 : index
  %2:2 = iree_linalg_ext.arg_compare dimension(0) ins(%x : tensor<4xf32>)
      outs(%best, %at : tensor<f32>, tensor<i32>) index_base(%base : index) {
  ^bb0(%a: f32, %b: f32):
    %wins = arith.cmpf oge, %a, %b : f32
    iree_linalg_ext.yield %wins : i1
  } -> tensor<f32>, tensor<i32>
  check.expect_eq_const(%2#1, dense<103> : tensor<i32>) : tensor<i32>
  return
}

func.func @slices_by_index() {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %rows = arith.constant dense<[1, 0, 1]> : tensor<3xi64>
  %mask = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %old = arith.constant dense<9> : tensor<3x2xi32>
  %0 = iree_linalg_ext.gather dimension_map = [0]
      ins(%x, %rows, %mask : tensor<2x3xi32>, tensor<3xi64>, tensor<3xi1>) outs(%old : tensor<3x2xi32>) -> tensor<3x2xi32>
  check.expect_eq_const(%0, dense<[[4, 5], [9, 9], [4, 5]]> : tensor<3x2xi32>) : tensor<3x2xi32>
  %1 = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)
      ins(%0, %rows : tensor<3x2xi32>, tensor<3xi64>) outs(%x : tensor<2x3xi32>) {
  ^bb0(%new: i32, %present: i32):
    %next = arith.subi %present, %new : i32
    iree_linalg_ext.yield %next : i32
  } -> tensor<2x3xi32>
  check.expect_eq_const(%1, dense<[[-8, -7, 3], [-4, -5, 6]]> : tensor<2x3xi32>) : tensor<2x3xi32>
  return
}

func.func @mapped_places() {
  %x = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %to = arith.constant dense<[2, 7, 0]> : tensor<3xindex>
  %padding = arith.constant -1 : i32
  %true = arith.constant true
  %0 = iree_linalg_ext.map_load %x into %x {
  ^bb0(%i: index):
    %j = tensor.extract %to[%i] : tensor<3xindex>
    iree_linalg_ext.yield %j, %padding : index, i32
  } : tensor<3xi32> into tensor<3xi32> -> tensor<3xi32>
  check.expect_eq_const(%0, dense<[3, -1, 1]> : tensor<3xi32>) : tensor<3xi32>
  %1 = iree_linalg_ext.map_store %x into %x {
  ^bb0(%i: index):
    %j = tensor.extract %to[%i] : tensor<3xindex>
    iree_linalg_ext.yield %j, %true : index, i1
  } : tensor<3xi32> into tensor<3xi32> -> tensor<3xi32>
  check.expect_eq_const(%1, dense<[3, 2, 1]> : tensor<3xi32>) : tensor<3xi32>
  return
}

// The transform of 1, 2, 3, 4, which are given with the bits of their positions reversed.
func.func @two_stages_of_butterflies() {
  %re = arith.constant dense<[1.0, 3.0, 2.0, 4.0]> : tensor<4xf32>
  %im = arith.constant dense<0.0> : tensor<4xf32>
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %0:2 = iree_linalg_ext.fft ins(%one : index) outs(%re, %im : tensor<4xf32>, tensor<4xf32>) : tensor<4xf32>, tensor<4xf32>
  %1:2 = iree_linalg_ext.fft ins(%two : index) outs(%0#0, %0#1 : tensor<4xf32>, tensor<4xf32>) : tensor<4xf32>, tensor<4xf32>
  check.expect_almost_eq_const(%1#0, dense<[10.0, -2.0, -2.0, -2.0]> : tensor<4xf32>) : tensor<4xf32>
  check.expect_almost_eq_const(%1#1, dense<[0.0, 2.0, 0.0, -2.0]> : tensor<4xf32>) : tensor<4xf32>
  return
}

func.func @winograd_is_a_convolution() {
  %x = tensor.generate {
  ^bb0(%n: index, %c: index, %h: index, %w: index):
    %k = affine.apply affine_map<(h, w) -> ((h * 5 + w * 3) mod 7)>(%h, %w)
    %i = arith.index_cast %k : index to i32
    %f = arith.sitofp %i : i32 to f64
    tensor.yield %f : f64
  } : tensor<1x1x8x8xf64>
  %w = arith.constant dense<[[[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]]]> : tensor<1x1x3x3xf64>
  %zeros = arith.constant dense<0.0> : tensor<1x1x6x6xf64>
  %direct = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x1x8x8xf64>, tensor<1x1x3x3xf64>)
      outs(%zeros : tensor<1x1x6x6xf64>) -> tensor<1x1x6x6xf64>
  %tile = tensor.empty() : tensor<8x8x1x1x1x1xf64>
  %square = tensor.empty() : tensor<8x8x1x1xf64>
  %a = iree_linalg_ext.winograd.input_transform output_tile_size(6) kernel_size(3) image_dimensions([2, 3])
      ins(%x : tensor<1x1x8x8xf64>) outs(%tile : tensor<8x8x1x1x1x1xf64>) -> tensor<8x8x1x1x1x1xf64>
  %b = iree_linalg_ext.winograd.filter_transform output_tile_size(6) kernel_size(3) kernel_dimensions([2, 3])
      ins(%w : tensor<1x1x3x3xf64>) outs(%square : tensor<8x8x1x1xf64>) -> tensor<8x8x1x1xf64>
  %c = flow.tensor.reshape %b : tensor<8x8x1x1xf64> -> tensor<8x8x1x1x1x1xf64>
  %product = arith.mulf %a, %c : tensor<8x8x1x1x1x1xf64>
  %0 = iree_linalg_ext.winograd.output_transform output_tile_size(6) kernel_size(3) image_dimensions([2, 3])
      ins(%product : tensor<8x8x1x1x1x1xf64>) outs(%zeros : tensor<1x1x6x6xf64>) -> tensor<1x1x6x6xf64>
  check.expect_almost_eq(%0, %direct) : tensor<1x1x6x6xf64>
  return
}
