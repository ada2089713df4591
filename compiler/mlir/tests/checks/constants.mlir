func.func @hexadecimal() {
  %floats = stablehlo.constant dense<"0x0000803F000000C0"> : tensor<2xf32>
  check.expect_eq_const %floats, dense<[1.0, -2.0]> : tensor<2xf32>
  %splat = stablehlo.constant dense<"0x0201"> : tensor<3xi16>
  check.expect_eq_const %splat, dense<[258, 258, 258]> : tensor<3xi16>
  %bits = stablehlo.constant dense<[0x3C00, 0xC000]> : tensor<2xf16>
  check.expect_eq_const %bits, dense<[1.0, -2.0]> : tensor<2xf16>
  %packed = stablehlo.constant dense<"0x0501"> : tensor<9xi1>
  check.expect_eq_const %packed, dense<[1, 0, 1, 0, 0, 0, 0, 0, 1]> : tensor<9xi1>
  %nibbles = stablehlo.constant dense<"0x0F07"> : tensor<2xi4>
  check.expect_eq_const %nibbles, dense<[-1, 7]> : tensor<2xi4>
  %complex = stablehlo.constant dense<"0x0000803F000000400000404000008040"> : tensor<2xcomplex<f32>>
  check.expect_eq_const %complex, dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>
  return
}

func.func @signless_integers_may_be_written_unsigned() {
  %0 = stablehlo.constant dense<[255, 0x80]> : tensor<2xi8>
  check.expect_eq_const %0, dense<[-1, -128]> : tensor<2xi8>
  return
}

func.func @empty() {
  %0 = stablehlo.constant dense<> : tensor<2x0xf32>
  check.expect_eq_const %0, dense<[[], []]> : tensor<2x0xf32>
  return
}

func.func @resource() {
  %0 = stablehlo.constant dense_resource<weights> : tensor<1x2xi32>
  check.expect_eq_const %0, dense<[[5, -1]]> : tensor<1x2xi32>
  return
}

{-#
  dialect_resources: {
    builtin: {
      weights: "0x0400000005000000FFFFFFFF"
    }
  }
#-}
