// What interface.c calls.
func.func @main(%a: tensor<?x2xf32>, %b: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %sum = stablehlo.add %a, %b : tensor<?x2xf32>
  %difference = stablehlo.subtract %a, %b : tensor<?x2xf32>
  return %sum, %difference : tensor<?x2xf32>, tensor<?x2xf32>
}

func.func @scale(%x: tensor<3xi32>) -> tensor<3xi32> {
  %weights = stablehlo.constant dense<[2, 30, 400]> : tensor<3xi32>
  %y = stablehlo.multiply %x, %weights : tensor<3xi32>
  return %y : tensor<3xi32>
}
