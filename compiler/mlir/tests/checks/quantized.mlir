!halves = tensor<3x!quant.uniform<i8:f32, 0.5:-10>>
!narrow = tensor<3x!quant.uniform<i8<-100:100>:f32, 0.25:2>>
!by_row = tensor<2x2x!quant.uniform<u8:f32:0, {1.0, 0.5:128}>>

// 1, -5 and 55, doubled. The last is clamped.
func.func @arithmetic_is_on_what_is_expressed() {
  %x = "stablehlo.constant"() {value = dense<[-8, -20, 100]> : tensor<3xi8>} : () -> !halves
  %0 = stablehlo.add %x, %x : (!halves, !halves) -> !narrow
  check.expect_eq_const %0, dense<[10, -38, 100]> : tensor<3xi8>
  return
}

func.func @each_row_has_its_own_scale() {
  %x = "stablehlo.constant"() {value = dense<[[1, 200], [130, 120]]> : tensor<2x2xui8>} : () -> !by_row
  %0 = stablehlo.add %x, %x : !by_row
  check.expect_eq_const %0, dense<[[2, 255], [132, 112]]> : tensor<2x2xui8>
  return
}
