// The scf and cf dialects.

func.func @a_counted_loop() {
  %bounds = arith.constant dense<8> : tensor<i32>
  %end = tensor.extract %bounds[] : tensor<i32>
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %none = tensor.empty() : tensor<0xi32>
  %start = tensor.cast %none : tensor<0xi32> to tensor<?xi32>
  %0 = scf.for %i = %one to %end step %three iter_args(%seen = %start) -> (tensor<?xi32>) : i32 {
    %new = tensor.from_elements %i : tensor<1xi32>
    %more = tensor.concat dim(0) %seen, %new : (tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
    scf.yield %more : tensor<?xi32>
  }
  %1 = tensor.cast %0 : tensor<?xi32> to tensor<3xi32>
  check.expect_eq_const(%1, dense<[1, 4, 7]> : tensor<3xi32>) : tensor<3xi32>
  return
}

func.func @collatz() {
  %from = arith.constant dense<6> : tensor<index>
  %first = tensor.extract %from[] : tensor<index>
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %0:2 = scf.while (%x = %first, %steps = %zero) : (index, index) -> (index, index) {
    %goes_on = arith.cmpi ne, %x, %one : index
    scf.condition(%goes_on) %x, %steps : index, index
  } do {
  ^bb0(%x: index, %steps: index):
    %parity = arith.remui %x, %two : index
    %next = scf.index_switch %parity -> index
    case 0 {
      %half = arith.divui %x, %two : index
      scf.yield %half : index
    }
    default {
      %more = affine.apply affine_map<(x) -> (x * 3 + 1)>(%x)
      scf.yield %more : index
    }
    %count = arith.addi %steps, %one : index
    scf.yield %next, %count : index, index
  }
  %1 = tensor.from_elements %0#1 : tensor<index>
  check.expect_eq_const(%1, dense<8> : tensor<index>) : tensor<index>
  return
}

func.func @tiles_in_parallel() {
  %x = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi32>
  %0 = scf.forall (%i, %j) = (0, 0) to (2, 4) step (1, 2) shared_outs(%out = %x) -> (tensor<2x4xi32>) {
    %tile = tensor.extract_slice %x[%i, %j] [1, 2] [1, 1] : tensor<2x4xi32> to tensor<2xi32>
    %across = affine.apply affine_map<(j) -> (2 - j)>(%j)
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %tile into %out[%i, %across] [1, 2] [1, 1] : tensor<2xi32> into tensor<2x4xi32>
    }
  }
  check.expect_eq_const(%0, dense<[[3, 4, 1, 2], [7, 8, 5, 6]]> : tensor<2x4xi32>) : tensor<2x4xi32>
  return
}

// The assertion is false only where its branch is not taken.
func.func @in_a_scalar_region() {
  %x = arith.constant dense<[2, -3]> : tensor<2xi32>
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %four = arith.constant 4 : i32
  %0 = tensor.generate {
  ^bb0(%k: index):
    %base = tensor.extract %x[%k] : tensor<2xi32>
    %positive = arith.cmpi sgt, %base, %zero : i32
    %result = scf.if %positive -> i32 {
      cf.assert %positive, "the base must be positive"
      %product = scf.for %i = %one to %four step %one iter_args(%p = %base) -> i32 : i32 {
        %next = arith.muli %p, %i : i32
        scf.yield %next : i32
      }
      scf.yield %product : i32
    } else {
      scf.yield %zero : i32
    }
    tensor.yield %result : i32
  } : tensor<2xi32>
  check.expect_eq_const(%0, dense<[12, 0]> : tensor<2xi32>) : tensor<2xi32>
  return
}

// Ten times the row and then the column of `wanted`, or -1. The inner loop leaves both at once.
func.func private @find(%x: tensor<2x2xi32>, %wanted: i32) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %absent = arith.constant -1 : index
  cf.br ^row(%zero : index)
^row(%i: index):
  %has_row = arith.cmpi ult, %i, %two : index
  cf.cond_br %has_row, ^column(%zero : index), ^done(%absent : index)
^column(%j: index):
  %here = tensor.extract %x[%i, %j] : tensor<2x2xi32>
  %place = affine.apply affine_map<(i, j) -> (i * 10 + j)>(%i, %j)
  %is_it = arith.cmpi eq, %here, %wanted : i32
  cf.cond_br %is_it, ^found, ^onward
^onward:
  %j1 = arith.addi %j, %one : index
  %i1 = arith.addi %i, %one : index
  %has_column = arith.cmpi ult, %j1, %two : index
  cf.cond_br %has_column, ^column(%j1 : index), ^row(%i1 : index)
^found:
  cf.br ^done(%place : index)
^done(%result: index):
  return %result : index
}

func.func @nested_loops_of_jumps() {
  %x = arith.constant dense<[[5, 6], [7, 8]]> : tensor<2x2xi32>
  %six = arith.constant 6 : i32
  %eight = arith.constant 8 : i32
  %nine = arith.constant 9 : i32
  %a = call @find(%x, %six) : (tensor<2x2xi32>, i32) -> index
  %b = call @find(%x, %eight) : (tensor<2x2xi32>, i32) -> index
  %c = call @find(%x, %nine) : (tensor<2x2xi32>, i32) -> index
  %0 = tensor.from_elements %a, %b, %c : tensor<3xindex>
  check.expect_eq_const(%0, dense<[1, 11, -1]> : tensor<3xindex>) : tensor<3xindex>
  return
}

func.func @a_switch_and_an_assertion_that_is_never_reached() {
  %x = arith.constant dense<3> : tensor<i32>
  %flag = tensor.extract %x[] : tensor<i32>
  cf.switch %flag : i32, [default: ^never, 2: ^join(%x : tensor<i32>), 3: ^double]
^never:
  %false = arith.constant false
  cf.assert %false, "the flag must be 2 or 3"
  cf.br ^join(%x : tensor<i32>)
^double:
  %twice = arith.addi %x, %x : tensor<i32>
  cf.br ^join(%twice : tensor<i32>)
^join(%0: tensor<i32>):
  check.expect_eq_const(%0, dense<6> : tensor<i32>) : tensor<i32>
  return
}

// -----

func.func @a_case_is_its_bits_however_it_is_written() {
  %byte = arith.constant -1 : i8
  %no = arith.constant false
  %yes = arith.constant true
  cf.switch %byte : i8, [default: ^done(%no : i1), 255: ^done(%yes : i1)]
^done(%matched: i1):
  check.expect_true(%matched) : i1
  return
}

func.func @large_cases_differ() {
  %hash = arith.constant dense<1152921504606846977> : tensor<index>
  %flag = tensor.extract %hash[] : tensor<index>
  %no = arith.constant false
  %yes = arith.constant true
  %matched = scf.index_switch %flag -> i1
  case 1152921504606846976 { scf.yield %no : i1 }
  case 1152921504606846977 { scf.yield %yes : i1 }
  default { scf.yield %no : i1 }
  check.expect_true(%matched) : i1
  return
}
