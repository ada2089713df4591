// StableHLO's loops, branches, tuples and annotations.

func.func private @powers(%from: tensor<i32>, %to: tensor<i32>) -> (tensor<i32>, tensor<3xi32>) {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %blank = stablehlo.constant dense<0> : tensor<3xi32>
  %0:4 = stablehlo.while(%i = %from, %bound = %to, %power = %one, %rows = %blank) : tensor<i32>, tensor<i32>, tensor<i32>, tensor<3xi32>
  cond {
    %1 = stablehlo.compare LT, %i, %bound : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %power, %power : tensor<i32>
    %row = stablehlo.reshape %1 : (tensor<i32>) -> tensor<1xi32>
    %2 = stablehlo.dynamic_update_slice %rows, %row, %i : (tensor<3xi32>, tensor<1xi32>, tensor<i32>) -> tensor<3xi32>
    %3 = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %3, %bound, %1, %2 : tensor<i32>, tensor<i32>, tensor<i32>, tensor<3xi32>
  }
  return %0#0, %0#3 : tensor<i32>, tensor<3xi32>
}

func.func @counted_loops() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %six = stablehlo.add %three, %three : tensor<i32>
  %0:2 = call @powers(%zero, %three) : (tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<3xi32>)
  check.expect_eq_const %0#1, dense<[2, 4, 8]> : tensor<3xi32>
  %1:2 = call @powers(%zero, %six) : (tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<3xi32>)
  check.expect_eq_const %1#0, dense<6> : tensor<i32>
  check.expect_eq_const %1#1, dense<[2, 4, 64]> : tensor<3xi32>
  %seven = stablehlo.constant dense<7> : tensor<i32>
  %3:2 = call @powers(%zero, %seven) : (tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<3xi32>)
  check.expect_eq_const %3#1, dense<[2, 4, 128]> : tensor<3xi32>
  %2:2 = call @powers(%six, %three) : (tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<3xi32>)
  check.expect_eq_const %2#0, dense<6> : tensor<i32>
  check.expect_eq_const %2#1, dense<0> : tensor<3xi32>
  return
}

// -----

func.func @a_loop_on_data_carries_a_tuple() {
  %x = stablehlo.constant dense<3.0> : tensor<f32>
  %token = stablehlo.after_all : !stablehlo.token
  %start = stablehlo.tuple %x, %token : tuple<tensor<f32>, !stablehlo.token>
  %0 = stablehlo.while(%pair = %start) : tuple<tensor<f32>, !stablehlo.token>
  cond {
    %1 = stablehlo.get_tuple_element %pair[0] : (tuple<tensor<f32>, !stablehlo.token>) -> tensor<f32>
    %limit = stablehlo.constant dense<50.0> : tensor<f32>
    %2 = stablehlo.compare LT, %1, %limit : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  } do {
    %1 = stablehlo.get_tuple_element %pair[0] : (tuple<tensor<f32>, !stablehlo.token>) -> tensor<f32>
    %2 = stablehlo.multiply %1, %1 : tensor<f32>
    %3 = stablehlo.tuple %2, %token : tuple<tensor<f32>, !stablehlo.token>
    stablehlo.return %3 : tuple<tensor<f32>, !stablehlo.token>
  }
  %last = stablehlo.get_tuple_element %0[0] : (tuple<tensor<f32>, !stablehlo.token>) -> tensor<f32>
  check.expect_eq_const %last, dense<81.0> : tensor<f32>
  return
}

// -----

sdy.mesh @mesh = <["x"=1]>

func.func private @choose(%index: tensor<i32>) -> tensor<i32> {
  %0 = "stablehlo.case"(%index) ({
    %1 = stablehlo.constant dense<10> : tensor<i32>
    stablehlo.return %1 : tensor<i32>
  }, {
    %1 = stablehlo.negate %index : tensor<i32>
    stablehlo.return %1 : tensor<i32>
  }, {
    %1 = stablehlo.multiply %index, %index : tensor<i32>
    stablehlo.return %1 : tensor<i32>
  }) : (tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// 0 gives 10, which is too large and gives 100. 1 gives -1, which is too small and gives 1.
func.func @an_index_out_of_range_takes_the_last_branch() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %0 = call @choose(%zero) : (tensor<i32>) -> tensor<i32>
  %1 = stablehlo.composite "my.choose" %0 {decomposition = @choose} : (tensor<i32>) -> tensor<i32>
  check.expect_eq_const %1, dense<100> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %2 = call @choose(%one) : (tensor<i32>) -> tensor<i32>
  %3 = sdy.sharding_constraint %2 <@mesh, []> : tensor<i32>
  %4 = stablehlo.custom_call @Sharding(%3) {mhlo.sharding = "{replicated}"} : (tensor<i32>) -> tensor<i32>
  %5 = call @choose(%4) : (tensor<i32>) -> tensor<i32>
  check.expect_eq_const %5, dense<1> : tensor<i32>
  return
}
