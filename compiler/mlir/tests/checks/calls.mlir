!pair = tensor<2xi32>

module @outer attributes {note = "a module's attributes are ignored"} {
  func.func @calls_are_inlined_each_with_its_own_arguments() {
    %x = util.unfoldable_constant dense<[1, 2]> : !pair
    %a:2 = call @twice_and_more(%x) : (!pair) -> (!pair, !pair)
    %b, %c = func.call @twice_and_more(%a#0) : (!pair) -> (!pair, !pair)
    check.expect_eq_const %a#1, dense<[12, 24]> : !pair
    check.expect_eq_const %b, dense<[4, 8]> : !pair
    check.expect_eq_const(%c, dense<[14, 28]> : !pair) : !pair
    return
  }

  func.func private @twice_and_more(%x: !pair) -> (!pair, !pair) {
    %more = stablehlo.constant dense<[10, 20]> : !pair
    %0 = stablehlo.add %x, %x : !pair
    %1 = stablehlo.add %0, %more : !pair
    return %0, %1 : !pair, !pair
  }
}

// -----

"builtin.module"() ({
  "func.func"() <{function_type = () -> (), sym_name = "calls_are_inlined_each_with_its_own_arguments"}> ({
    %0 = "stablehlo.constant"() <{value = dense<(1.0, -2.0)> : tensor<complex<f32>>}> : () -> tensor<complex<f32>>
    %1 = "func.call"(%0) <{callee = @double}> : (tensor<complex<f32>>) -> tensor<complex<f32>>
    "check.expect_eq_const"(%1) {value = dense<(2.0, -4.0)> : tensor<complex<f32>>} : (tensor<complex<f32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<complex<f32>>) -> tensor<complex<f32>>, sym_name = "double"}> ({
  ^bb0(%z: tensor<complex<f32>>):
    %0 = "stablehlo.add"(%z, %z) : (tensor<complex<f32>>, tensor<complex<f32>>) -> tensor<complex<f32>>
    "func.return"(%0) : (tensor<complex<f32>>) -> ()
  }) : () -> ()
}) : () -> ()

// -----

util.func public @hints_change_nothing() {
  %n = util.unfoldable_constant 7 : index
  %m = util.assume.int %n<umin = 1, umax = 9> : index
  %k = util.call @same(%m) : (index) -> index
  check.expect_true(%k) : index
  util.return
}

util.func private @same(%n: index) -> index {
  %0 = util.optimization_barrier %n : index
  util.return %0 : index
}
