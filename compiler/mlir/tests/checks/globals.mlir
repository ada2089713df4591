util.global private @step = dense<[1, 2]> : tensor<2xi32>
util.global private @doubled : tensor<2xi32>
util.global private mutable @total = dense<10> : tensor<2xi32>
util.global private mutable @z = dense<(1.0, 2.0)> : tensor<complex<f32>>

util.initializer {
  %0 = util.global.load @step : tensor<2xi32>
  %1 = stablehlo.add %0, %0 : tensor<2xi32>
  util.global.store %1, @doubled : tensor<2xi32>
  util.return
}

func.func @first_call() {
  %0 = util.global.load @total : tensor<2xi32>
  %1 = util.global.load immutable @doubled : tensor<2xi32>
  %2 = stablehlo.add %0, %1 : tensor<2xi32>
  util.global.store %2, @total : tensor<2xi32>
  check.expect_eq_const %2, dense<[12, 14]> : tensor<2xi32>
  return
}

func.func @a_store_outlasts_its_call() {
  %address = util.global.address @total : !util.ptr<tensor<2xi32>>
  %0 = util.global.load.indirect %address : !util.ptr<tensor<2xi32>> -> tensor<2xi32>
  check.expect_eq_const %0, dense<[12, 14]> : tensor<2xi32>
  %z = util.global.load @z : tensor<complex<f32>>
  check.expect_eq_const %z, dense<(1.0, 2.0)> : tensor<complex<f32>>
  return
}

// -----

ml_program.global private mutable @total(dense<0> : tensor<i64>) : tensor<i64>

func.func @each_section_has_its_own() {
  %0 = ml_program.global_load @total : tensor<i64>
  check.expect_eq_const %0, dense<0> : tensor<i64>
  %five = stablehlo.constant dense<5> : tensor<i64>
  ml_program.global_store @total = %five : tensor<i64>
  %1 = ml_program.global_load @total : tensor<i64>
  check.expect_eq %1, %five : tensor<i64>
  return
}
