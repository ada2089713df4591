// Random bits, which are JAX's, across a carry of the counter; and the moments of distributions.

func.func @three_fry_ui32() {
  %x0 = stablehlo.constant dense<[11150031900141442680, 18446744073709551615]> : tensor<2xui64>
  %y0, %y1 = stablehlo.rng_bit_generator %x0, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3x1x3xui32>)
  check.expect_eq_const %y0, dense<[11150031900141442680, 5]> : tensor<2xui64>
  check.expect_eq_const %y1, dense<[[[582215204, 3978822521, 420485989]], [[4205532262, 2696639427, 1647470385]], [[1580406350, 1132217343, 1011212531]]]> : tensor<3x1x3xui32>
  return
}

// -----

func.func @three_fry_ui8() {
  %x0 = stablehlo.constant dense<[11150031900141442680, 18446744073709551615]> : tensor<2xui64>
  %y0, %y1 = stablehlo.rng_bit_generator %x0, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3x2xui8>)
  check.expect_eq_const %y0, dense<[11150031900141442680, 2]> : tensor<2xui64>
  check.expect_eq_const %y1, dense<[[36, 102], [121, 195], [101, 49]]> : tensor<3x2xui8>
  return
}

// -----

func.func @three_fry_ui64() {
  %x0 = stablehlo.constant dense<[11150031900141442680, 18446744073709551615]> : tensor<2xui64>
  %y0, %y1 = stablehlo.rng_bit_generator %x0, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<2xui64>)
  check.expect_eq_const %y0, dense<[11150031900141442680, 1]> : tensor<2xui64>
  check.expect_eq_const %y1, dense<[18062623528145118756, 11581978152048001913]> : tensor<2xui64>
  return
}

// -----

func.func @philox_ui32() {
  %x0 = stablehlo.constant dense<[11150031900141442680, 18446744073709551615]> : tensor<2xui64>
  %y0, %y1 = stablehlo.rng_bit_generator %x0, algorithm = PHILOX : (tensor<2xui64>) -> (tensor<2xui64>, tensor<2x3xui32>)
  check.expect_eq_const %y0, dense<[11150031900141442680, 1]> : tensor<2xui64>
  check.expect_eq_const %y1, dense<[[529953504, 751516774, 3962810239], [2353479234, 3938551892, 1342516440]]> : tensor<2x3xui32>
  return
}

// -----

func.func @default_ui64() {
  %x0 = stablehlo.constant dense<[11150031900141442680, 18446744073709551615]> : tensor<2xui64>
  %y0, %y1 = stablehlo.rng_bit_generator %x0, algorithm = DEFAULT : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui64>)
  check.expect_eq_const %y0, dense<[11150031900141442680, 1]> : tensor<2xui64>
  check.expect_eq_const %y1, dense<[3227739967255376608, 10108116345807941503, 5766064208080898132]> : tensor<3xui64>
  return
}

// -----

func.func @uniform_floats() {
  %a = stablehlo.constant dense<-1.0> : tensor<f16>
  %b = stablehlo.constant dense<3.0> : tensor<f16>
  %shape = stablehlo.constant dense<4000> : tensor<1xi64>
  %first = stablehlo.rng %a, %b, %shape, distribution = UNIFORM : (tensor<f16>, tensor<f16>, tensor<1xi64>) -> tensor<4000xf16>
  %second = stablehlo.rng %a, %b, %shape, distribution = UNIFORM : (tensor<f16>, tensor<f16>, tensor<1xi64>) -> tensor<4000xf16>
  %x = stablehlo.convert %first : (tensor<4000xf16>) -> tensor<4000xf32>
  %y = stablehlo.convert %second : (tensor<4000xf16>) -> tensor<4000xf32>
  %xx = stablehlo.dot %x, %x : (tensor<4000xf32>, tensor<4000xf32>) -> tensor<f32>
  %xy = stablehlo.dot %x, %y : (tensor<4000xf32>, tensor<4000xf32>) -> tensor<f32>
  check.expect_almost_eq_const %xx, dense<9333.3> : tensor<f32> {tolerance = 746.7 : f64}
  check.expect_almost_eq_const %xy, dense<4000.0> : tensor<f32> {tolerance = 746.7 : f64}
  return
}

// -----

func.func @uniform_integers() {
  %a = stablehlo.constant dense<-1> : tensor<i8>
  %b = stablehlo.constant dense<4> : tensor<i8>
  %shape = stablehlo.constant dense<4000> : tensor<1xi64>
  %first = stablehlo.rng %a, %b, %shape, distribution = UNIFORM : (tensor<i8>, tensor<i8>, tensor<1xi64>) -> tensor<4000xi8>
  %second = stablehlo.rng %a, %b, %shape, distribution = UNIFORM : (tensor<i8>, tensor<i8>, tensor<1xi64>) -> tensor<4000xi8>
  %x = stablehlo.convert %first : (tensor<4000xi8>) -> tensor<4000xf32>
  %y = stablehlo.convert %second : (tensor<4000xi8>) -> tensor<4000xf32>
  %xx = stablehlo.dot %x, %x : (tensor<4000xf32>, tensor<4000xf32>) -> tensor<f32>
  %xy = stablehlo.dot %x, %y : (tensor<4000xf32>, tensor<4000xf32>) -> tensor<f32>
  check.expect_almost_eq_const %xx, dense<12000.0> : tensor<f32> {tolerance = 960.0 : f64}
  check.expect_almost_eq_const %xy, dense<4000.0> : tensor<f32> {tolerance = 960.0 : f64}
  return
}

// -----

func.func @normal() {
  %a = stablehlo.constant dense<2.0> : tensor<f32>
  %b = stablehlo.constant dense<1.5> : tensor<f32>
  %shape = stablehlo.constant dense<4000> : tensor<1xi64>
  %first = stablehlo.rng %a, %b, %shape, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<4000xf32>
  %second = stablehlo.rng %a, %b, %shape, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<4000xf32>
  %x = stablehlo.convert %first : (tensor<4000xf32>) -> tensor<4000xf32>
  %y = stablehlo.convert %second : (tensor<4000xf32>) -> tensor<4000xf32>
  %xx = stablehlo.dot %x, %x : (tensor<4000xf32>, tensor<4000xf32>) -> tensor<f32>
  %xy = stablehlo.dot %x, %y : (tensor<4000xf32>, tensor<4000xf32>) -> tensor<f32>
  check.expect_almost_eq_const %xx, dense<25000.0> : tensor<f32> {tolerance = 2000.0 : f64}
  check.expect_almost_eq_const %xy, dense<16000.0> : tensor<f32> {tolerance = 2000.0 : f64}
  return
}
