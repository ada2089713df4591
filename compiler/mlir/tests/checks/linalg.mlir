// The linalg dialect.

#all = affine_map<(i, j) -> (i, j)>
#rows = affine_map<(i, j) -> (i)>

func.func @a_product_adds_to_its_output() {
  %a = arith.constant dense<[[1, -1], [2, 3]]> : tensor<2x2xi8>
  %c = arith.constant dense<[[10, 20], [30, 40]]> : tensor<2x2xi32>
  %0 = linalg.matmul ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>) outs(%c : tensor<2x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const(%0, dense<[[9, 16], [38, 47]]> : tensor<2x2xi32>) : tensor<2x2xi32>
  %1 = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>) outs(%c : tensor<2x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const(%1, dense<[[65036, 787], [797, 53]]> : tensor<2x2xi32>) : tensor<2x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %2 = linalg.quantized_matmul ins(%a, %a, %one, %two : tensor<2x2xi8>, tensor<2x2xi8>, i32, i32)
      outs(%c : tensor<2x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const(%2, dense<[[10, 18], [29, 39]]> : tensor<2x2xi32>) : tensor<2x2xi32>
  return
}

func.func @narrow_floats_are_summed_wide() {
  %ones = arith.constant dense<1.0> : tensor<300xbf16>
  %zero = arith.constant dense<0.0> : tensor<bf16>
  %0 = linalg.dot ins(%ones, %ones : tensor<300xbf16>, tensor<300xbf16>) outs(%zero : tensor<bf16>) -> tensor<bf16>
  check.expect_eq_const(%0, dense<300.0> : tensor<bf16>) : tensor<bf16>
  return
}

func.func @windows() {
  %x = arith.constant dense<[[[1.0], [2.0], [3.0], [4.0], [5.0], [6.0]]]> : tensor<1x6x1xf32>
  %w = arith.constant dense<[[[1.0, 0.0]], [[10.0, -1.0]]]> : tensor<2x1x2xf32>
  %bias = arith.constant dense<[0.5, 0.0]> : tensor<2xf32>
  %empty = tensor.empty() : tensor<1x2x2xf32>
  %start = linalg.broadcast ins(%bias : tensor<2xf32>) outs(%empty : tensor<1x2x2xf32>) dimensions = [0, 1]
  %0 = linalg.conv_1d_nwc_wcf {strides = dense<2> : vector<1xi64>, dilations = dense<3> : vector<1xi64>}
      ins(%x, %w : tensor<1x6x1xf32>, tensor<2x1x2xf32>) outs(%start : tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  check.expect_eq_const(%0, dense<[[[41.5, -4.0], [63.5, -6.0]]]> : tensor<1x2x2xf32>) : tensor<1x2x2xf32>

  %bytes = arith.constant dense<[[[1], [-1], [3], [2]]]> : tensor<1x4x1xi8>
  %window = tensor.empty() : tensor<2xi8>
  %least = arith.constant dense<[[[0], [5]]]> : tensor<1x2x1xi8>
  %1 = linalg.pooling_nwc_max_unsigned {strides = dense<2> : vector<1xi64>}
      ins(%bytes, %window : tensor<1x4x1xi8>, tensor<2xi8>) outs(%least : tensor<1x2x1xi8>) -> tensor<1x2x1xi8>
  check.expect_eq_const(%1, dense<[[[-1], [5]]]> : tensor<1x2x1xi8>) : tensor<1x2x1xi8>
  return
}

// Horner's rule can be done in no other order, and with no columns the output stays as it is.
func.func private @horner(%x: tensor<2x?xi32>) -> tensor<2xi32> {
  %start = arith.constant dense<[1, 2]> : tensor<2xi32>
  %ten = arith.constant 10 : i32
  %0 = linalg.generic {indexing_maps = [#all, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<2x?xi32>) outs(%start : tensor<2xi32>) {
  ^bb0(%digit: i32, %total: i32):
    %shifted = arith.muli %total, %ten : i32
    %next = arith.addi %shifted, %digit : i32
    linalg.yield %next : i32
  } -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

func.func @a_step_in_order() {
  %x = flow.tensor.dynamic_constant dense<[[3, 4, 5], [6, 7, 8]]> : tensor<2x3xi32> -> tensor<2x?xi32>
  %0 = call @horner(%x) : (tensor<2x?xi32>) -> tensor<2xi32>
  check.expect_eq_const(%0, dense<[1345, 2678]> : tensor<2xi32>) : tensor<2xi32>
  %zero = arith.constant 0 : index
  %none = tensor.empty(%zero) : tensor<2x?xi32>
  %1 = call @horner(%none) : (tensor<2x?xi32>) -> tensor<2xi32>
  check.expect_eq_const(%1, dense<[1, 2]> : tensor<2xi32>) : tensor<2xi32>
  return
}

func.func @outputs_that_keep_different_loops() {
  %x = arith.constant dense<[[1.0, 5.0, 5.0], [0x7FC00000, -2.0, -3.0]]> : tensor<2x3xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
  %first = arith.constant dense<-1> : tensor<2x1xi32>
  %empty = tensor.empty() : tensor<3x2xindex>
  %0:3 = linalg.generic {
    indexing_maps = [#all, #rows, affine_map<(i, j) -> (i, 0)>, affine_map<(i, j) -> (j, i)>],
    iterator_types = ["parallel", "reduction"]
  } ins(%x : tensor<2x3xf32>) outs(%lowest, %first, %empty : tensor<2xf32>, tensor<2x1xi32>, tensor<3x2xindex>) {
  ^bb0(%new: f32, %best: f32, %at: i32, %unused: index):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %most = arith.maxnumf %new, %best : f32
    %wins = arith.cmpf ogt, %new, %best : f32
    %where = arith.select %wins, %here, %at : i32
    linalg.yield %most, %where, %j : f32, i32, index
  } -> (tensor<2xf32>, tensor<2x1xi32>, tensor<3x2xindex>)
  check.expect_eq_const(%0#0, dense<[5.0, -2.0]> : tensor<2xf32>) : tensor<2xf32>
  check.expect_eq_const(%0#1, dense<1> : tensor<2x1xi32>) : tensor<2x1xi32>
  check.expect_eq_const(%0#2, dense<[[0, 0], [1, 1], [2, 2]]> : tensor<3x2xindex>) : tensor<3x2xindex>
  return
}

func.func @maps_that_divide_and_run_backwards() {
  %x = arith.constant dense<[10, 20]> : tensor<2xi32>
  %y = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %0 = linalg.elementwise <add>
      indexing_maps = [affine_map<(i) -> (i floordiv 2)>, affine_map<(i) -> (3 - i)>, affine_map<(i) -> (i)>]
      ins(%x, %y : tensor<2xi32>, tensor<4xi32>) outs(%y : tensor<4xi32>) -> tensor<4xi32>
  check.expect_eq_const(%0, dense<[14, 13, 22, 21]> : tensor<4xi32>) : tensor<4xi32>
  return
}

func.func @short_forms() {
  %x = arith.constant dense<[[1.0, 4.0], [9.0, 16.0]]> : tensor<2x2xf32>
  %roots = linalg.sqrt ins(%x : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  %turned = linalg.transpose ins(%roots : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) permutation = [1, 0]
  %less = linalg.map { arith.subf } ins(%x, %turned : tensor<2x2xf32>, tensor<2x2xf32>) outs(%x : tensor<2x2xf32>)
  %start = arith.constant dense<100.0> : tensor<2xf32>
  %0 = linalg.reduce { arith.subf } ins(%less : tensor<2x2xf32>) outs(%start : tensor<2xf32>) dimensions = [0]
  check.expect_eq_const(%0, dense<[93.0, 87.0]> : tensor<2xf32>) : tensor<2xf32>
  return
}

func.func @a_complex_product() {
  %z = arith.constant dense<[(0.0, 1.0), (2.0, 1.0)]> : tensor<2xcomplex<f32>>
  %start = arith.constant dense<(1.0, 1.0)> : tensor<complex<f32>>
  %0 = linalg.reduce ins(%z : tensor<2xcomplex<f32>>) outs(%start : tensor<complex<f32>>) dimensions = [0]
    (%x: complex<f32>, %total: complex<f32>) {
      %next = complex.mul %x, %total : complex<f32>
      linalg.yield %next : complex<f32>
    }
  check.expect_eq_const(%0, dense<(-3.0, 1.0)> : tensor<complex<f32>>) : tensor<complex<f32>>
  return
}

func.func @softmax() {
  %x = arith.constant dense<[[1000.0, 0.0], [1000.0, 1.0986123]]> : tensor<2x2xf32>
  %0 = linalg.softmax dimension(0) ins(%x : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  check.expect_almost_eq_const(%0, dense<[[0.5, 0.25], [0.5, 0.75]]> : tensor<2x2xf32>) : tensor<2x2xf32>
  return
}

func.func @tiles() {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %padding = arith.constant 9 : i32
  %empty = tensor.empty() : tensor<2x2x2xi32>
  %0 = linalg.pack %x padding_value(%padding : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2]
      into %empty : tensor<2x3xi32> -> tensor<2x2x2xi32>
  check.expect_eq_const(%0, dense<[[[1, 2], [4, 5]], [[3, 9], [6, 9]]]> : tensor<2x2x2xi32>) : tensor<2x2x2xi32>
  %1 = linalg.unpack %0 outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2]
      into %x : tensor<2x2x2xi32> -> tensor<2x3xi32>
  check.expect_eq(%1, %x) : tensor<2x3xi32>
  return
}

// -----

func.func @one_operand_under_two_maps() {
  %x = arith.constant dense<[[1.0, 2.0], [4.0, 8.0]]> : tensor<2x2xf32>
  %0 = linalg.elementwise <sub>
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>]
      ins(%x, %x : tensor<2x2xf32>, tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  check.expect_eq_const(%0, dense<[[0.0, -2.0], [2.0, 0.0]]> : tensor<2x2xf32>) : tensor<2x2xf32>
  return
}
