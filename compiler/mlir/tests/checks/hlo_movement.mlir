// StableHLO's operations that only move elements.

func.func @broadcasts() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>
  %0 = stablehlo.broadcast_in_dim %x, dims = [2, 0] : (tensor<2x3xi8>) -> tensor<3x1x2xi8>
  check.expect_eq_const %0, dense<[[[1, 4]], [[2, 5]], [[3, 6]]]> : tensor<3x1x2xi8>
  %i = stablehlo.iota dim = 0 : tensor<2xcomplex<f32>>
  %1 = stablehlo.broadcast %i, sizes = [1] : (tensor<2xcomplex<f32>>) -> tensor<1x2xcomplex<f32>>
  %2 = stablehlo.reverse %1, dims = [1] : tensor<1x2xcomplex<f32>>
  check.expect_eq_const %2, dense<[[(1.0, 0.0), (0.0, 0.0)]]> : tensor<1x2xcomplex<f32>>
  return
}

// -----

func.func @slices_and_pads() {
  %x = stablehlo.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
  %fill = stablehlo.constant dense<9> : tensor<i32>
  %0 = stablehlo.slice %x [1:6:2] : (tensor<6xi32>) -> tensor<3xi32>
  %1 = stablehlo.pad %0, %fill, low = [-1], high = [2], interior = [1] : (tensor<3xi32>, tensor<i32>) -> tensor<6xi32>
  check.expect_eq_const %1, dense<[9, 4, 9, 6, 9, 9]> : tensor<6xi32>
  %none = stablehlo.slice %x [2:2] : (tensor<6xi32>) -> tensor<0xi32>
  %2 = stablehlo.pad %none, %fill, low = [1], high = [0], interior = [3] : (tensor<0xi32>, tensor<i32>) -> tensor<1xi32>
  %3 = stablehlo.concatenate %2, %none, %0, dim = 0 : (tensor<1xi32>, tensor<0xi32>, tensor<3xi32>) -> tensor<4xi32>
  check.expect_eq_const %3, dense<[9, 2, 4, 6]> : tensor<4xi32>
  return
}

// -----

func.func @a_start_is_moved_until_the_slice_fits() {
  %x = stablehlo.constant dense<[1, 2, 3, 4, 5]> : tensor<5xi32>
  %huge = stablehlo.constant dense<18446744073709551615> : tensor<ui64>
  %negative = stablehlo.constant dense<-7> : tensor<i32>
  %0 = stablehlo.dynamic_slice %x, %huge, sizes = [2] : (tensor<5xi32>, tensor<ui64>) -> tensor<2xi32>
  %1 = stablehlo.dynamic_update_slice %x, %0, %negative : (tensor<5xi32>, tensor<2xi32>, tensor<i32>) -> tensor<5xi32>
  check.expect_eq_const %1, dense<[4, 5, 3, 4, 5]> : tensor<5xi32>
  return
}

// -----

func.func @sizes_that_come_from_data() {
  %x = stablehlo.constant dense<[1, 2, 3, 4, 5, 6, 7]> : tensor<7xi32>
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %two = stablehlo.add %one, %one : tensor<1xi32>
  %seven = stablehlo.constant dense<7> : tensor<1xi32>
  %0 = stablehlo.real_dynamic_slice %x, %two, %seven, %two : (tensor<7xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>
  %size = stablehlo.get_dimension_size %0, dim = 0 : (tensor<?xi32>) -> tensor<i32>
  %1 = stablehlo.dynamic_pad %0, %size, %one, %one, %one : (tensor<?xi32>, tensor<i32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<7xi32>
  check.expect_eq_const %1, dense<[3, 3, 3, 5, 3, 7, 3]> : tensor<7xi32>
  %shape = shape.shape_of %0 : tensor<?xi32> -> tensor<1xindex>
  %witness = shape.cstr_broadcastable %shape, %shape : tensor<1xindex>, tensor<1xindex>
  %2 = shape.assuming %witness -> (tensor<3xi32>) {
    %common = shape.broadcast %shape, %shape : tensor<1xindex>, tensor<1xindex> -> tensor<1xindex>
    %3 = stablehlo.dynamic_broadcast_in_dim %two, %common, dims = [0] : (tensor<1xi32>, tensor<1xindex>) -> tensor<3xi32>
    shape.assuming_yield %3 : tensor<3xi32>
  }
  check.expect_eq_const %2, dense<2> : tensor<3xi32>
  return
}

// -----

func.func @gather_with_a_batch() {
  %x = stablehlo.constant dense<[[10, 20], [11, 21], [12, 22], [13, 23]]> : tensor<4x2xi32>
  %starts = stablehlo.constant dense<[[1, 9], [-1, 2]]> : tensor<2x2xi8>
  %0 = "stablehlo.gather"(%x, %starts) <{
    dimension_numbers = #stablehlo.gather<offset_dims = [1], operand_batching_dims = [1],
      start_indices_batching_dims = [0], start_index_map = [0], index_vector_dim = 2>,
    slice_sizes = array<i64: 2, 1>
  }> : (tensor<4x2xi32>, tensor<2x2xi8>) -> tensor<2x2x2xi32>
  check.expect_eq_const %0, dense<[[[11, 12], [12, 13]], [[20, 22], [21, 23]]]> : tensor<2x2x2xi32>
  %picks = stablehlo.constant dense<[1, 0, 0, 1]> : tensor<4xi32>
  %1 = "stablehlo.torch_index_select"(%x, %picks) {dim = 1, batch_dims = 1} : (tensor<4x2xi32>, tensor<4xi32>) -> tensor<4xi32>
  check.expect_eq_const %1, dense<[20, 11, 12, 23]> : tensor<4xi32>
  return
}

// -----

// The weight comes from outside the region, and half of two of the windows is out of bounds.
func.func @scatter_with_a_batch() {
  %x = stablehlo.constant dense<0> : tensor<2x3xi32>
  %starts = stablehlo.constant dense<[[[0], [1]], [[2], [-1]]]> : tensor<2x2x1xi64>
  %updates = stablehlo.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : tensor<2x2x2xi32>
  %five = stablehlo.constant dense<5> : tensor<i32>
  %ten = stablehlo.add %five, %five : tensor<i32>
  %0 = "stablehlo.scatter"(%x, %starts, %updates) <{
    scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], input_batching_dims = [0],
      scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 2>
  }> ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    %1 = stablehlo.multiply %old, %ten : tensor<i32>
    %2 = stablehlo.add %1, %new : tensor<i32>
    stablehlo.return %2 : tensor<i32>
  }) : (tensor<2x3xi32>, tensor<2x2x1xi64>, tensor<2x2x2xi32>) -> tensor<2x3xi32>
  check.expect_eq_const %0, dense<[[1, 23, 4], [8, 0, 5]]> : tensor<2x3xi32>
  return
}

// -----

func.func @scatter_with_the_batch_last() {
  %x = stablehlo.constant dense<0> : tensor<3x2xi32>
  %starts = stablehlo.constant dense<[2, 0]> : tensor<2xi32>
  %updates = stablehlo.constant dense<[5, 6]> : tensor<2xi32>
  %0 = "stablehlo.scatter"(%x, %starts, %updates) <{
    scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], input_batching_dims = [1],
      scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>
  }> ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    stablehlo.return %new : tensor<i32>
  }) : (tensor<3x2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<3x2xi32>
  check.expect_eq_const %0, dense<[[0, 6], [0, 0], [5, 0]]> : tensor<3x2xi32>
  return
}
