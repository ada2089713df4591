// The tensor dialect, and IREE's flow.tensor.

func.func @slices() {
  %x = flow.tensor.dynamic_constant dense<[[1, 2, 3, 4, 5], [6, 7, 8, 9, 10]]> : tensor<2x5xi32> -> tensor<?x?xi32>
  %one = arith.constant 1 : index
  %row = tensor.extract_slice %x[%one, 4] [1, 3] [1, -2] : tensor<?x?xi32> to tensor<3xi32>
  check.expect_eq_const(%row, dense<[10, 8, 6]> : tensor<3xi32>) : tensor<3xi32>
  %new = tensor.insert_slice %row into %x[0, 0] [1, 3] [1, 2] : tensor<3xi32> into tensor<?x?xi32>
  %fixed = tensor.cast %new : tensor<?x?xi32> to tensor<2x5xi32>
  check.expect_eq_const(%fixed, dense<[[10, 2, 8, 4, 6], [6, 7, 8, 9, 10]]> : tensor<2x5xi32>) : tensor<2x5xi32>
  return
}

func.func @padding_may_depend_on_the_position() {
  %x = arith.constant dense<[7, 8]> : tensor<2xindex>
  %two = arith.constant 2 : index
  %0 = tensor.pad %x low[%two] high[1] {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<2xindex> to tensor<?xindex>
  %1 = tensor.cast %0 : tensor<?xindex> to tensor<5xindex>
  check.expect_eq_const(%1, dense<[0, 1, 7, 8, 4]> : tensor<5xindex>) : tensor<5xindex>
  return
}

func.func @shapes() {
  %x = flow.tensor.dynamic_constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi8> -> tensor<?xi8>
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  %length = tensor.dim %x, %zero : tensor<?xi8>
  %half = arith.divui %length, %two : index
  %pairs = tensor.expand_shape %x [[0, 1]] output_shape [%half, 2] : tensor<?xi8> into tensor<?x2xi8>
  %joined = tensor.concat dim(1) %pairs, %pairs : (tensor<?x2xi8>, tensor<?x2xi8>) -> tensor<?x4xi8>
  %shape = tensor.from_elements %two, %length : tensor<2xindex>
  %0 = tensor.reshape %joined(%shape) : (tensor<?x4xi8>, tensor<2xindex>) -> tensor<2x6xi8>
  check.expect_eq_const(%0, dense<[[1, 2, 1, 2, 3, 4], [3, 4, 5, 6, 5, 6]]> : tensor<2x6xi8>) : tensor<2x6xi8>
  return
}

func.func @an_element_at_a_position_from_data() {
  %x = arith.constant dense<[2, 0, 5]> : tensor<3xindex>
  %zero = arith.constant 0 : index
  %at = tensor.extract %x[%zero] : tensor<3xindex>
  %five = tensor.extract %x[%at] : tensor<3xindex>
  %0 = tensor.insert %five into %x[%zero] : tensor<3xindex>
  check.expect_eq_const(%0, dense<[5, 0, 5]> : tensor<3xindex>) : tensor<3xindex>
  return
}

func.func @flow() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %x = flow.tensor.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %last = flow.tensor.load %x[%one] : tensor<2xf32>
  %twos = flow.tensor.splat %last : tensor<?xf32>{%three}
  %first = flow.tensor.slice %x[%zero for %one] : tensor<2xf32> -> tensor<?xf32>{%one}
  %mixed = flow.tensor.update %first, %twos[%one] : tensor<?xf32>{%one} -> %twos as tensor<?xf32>{%three}
  %nine = arith.constant 9.0 : f32
  %stored = flow.tensor.store %nine, %mixed[%zero] : tensor<?xf32>{%three}
  %0 = flow.tensor.reshape %stored : tensor<?xf32>{%three} -> tensor<1x3xf32>
  check.expect_eq_const(%0, dense<[[9.0, 1.0, 2.0]]> : tensor<1x3xf32>) : tensor<1x3xf32>
  return
}

func.func @bits_go_lowest_first() {
  %x = arith.constant dense<[0x21, 0xF3]> : tensor<2xi8>
  %nibbles = flow.tensor.bitcast %x : tensor<2xi8> -> tensor<4xi4>
  check.expect_eq_const(%nibbles, dense<[1, 2, 3, -1]> : tensor<4xi4>) : tensor<4xi4>
  %word = flow.tensor.bitcast %nibbles : tensor<4xi4> -> tensor<i16>
  check.expect_eq_const(%word, dense<0xF321> : tensor<i16>) : tensor<i16>
  %parts = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %z = flow.tensor.bitcast %parts : tensor<4xf32> -> tensor<2xcomplex<f32>>
  check.expect_eq_const(%z, dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>) : tensor<2xcomplex<f32>>
  return
}
