// The arith, math, complex, index and affine dialects, where signs and NaN make the difference.

func.func @quotients() {
  %a = arith.constant dense<[7, -7, 7, -7, 6]> : tensor<5xi8>
  %b = arith.constant dense<[2, 2, -2, -2, -2]> : tensor<5xi8>
  %div = arith.divsi %a, %b : tensor<5xi8>
  check.expect_eq_const(%div, dense<[3, -3, -3, 3, -3]> : tensor<5xi8>) : tensor<5xi8>
  %floor = arith.floordivsi %a, %b : tensor<5xi8>
  check.expect_eq_const(%floor, dense<[3, -4, -4, 3, -3]> : tensor<5xi8>) : tensor<5xi8>
  %ceil = arith.ceildivsi %a, %b : tensor<5xi8>
  check.expect_eq_const(%ceil, dense<[4, -3, -3, 4, -3]> : tensor<5xi8>) : tensor<5xi8>
  %unsigned = arith.ceildivui %a, %b : tensor<5xi8>
  check.expect_eq_const(%unsigned, dense<[4, 125, 1, 1, 1]> : tensor<5xi8>) : tensor<5xi8>
  %rest = arith.remui %a, %b : tensor<5xi8>
  check.expect_eq_const(%rest, dense<[1, 1, 7, 249, 6]> : tensor<5xi8>) : tensor<5xi8>
  return
}

func.func @bits() {
  %a = arith.constant dense<[-128, 100, -1]> : tensor<3xi8>
  %b = arith.constant dense<[1, 2, 7]> : tensor<3xi8>
  %logical = arith.shrui %a, %b : tensor<3xi8>
  check.expect_eq_const(%logical, dense<[64, 25, 1]> : tensor<3xi8>) : tensor<3xi8>
  %less = arith.cmpi ult, %b, %a : tensor<3xi8>
  check.expect_all_true(%less) : tensor<3xi1>
  %sum, %carry = arith.addui_extended %a, %b : tensor<3xi8>, tensor<3xi1>
  check.expect_eq_const(%carry, dense<[false, false, true]> : tensor<3xi1>) : tensor<3xi1>
  %low, %high = arith.mului_extended %a, %b : tensor<3xi8>
  check.expect_eq_const(%high, dense<[0, 0, 6]> : tensor<3xi8>) : tensor<3xi8>
  %wrapped = arith.muli %a, %b overflow<nsw, nuw> : tensor<3xi8>
  check.expect_eq(%low, %wrapped) : tensor<3xi8>
  %zeros = math.cttz %a : tensor<3xi8>
  check.expect_eq_const(%zeros, dense<[7, 2, 0]> : tensor<3xi8>) : tensor<3xi8>
  return
}

func.func @conversions() {
  %a = arith.constant dense<[2, -1]> : tensor<2xi8>
  %odd = arith.trunci %a : tensor<2xi8> to tensor<2xi1>
  %signed = arith.sitofp %odd : tensor<2xi1> to tensor<2xf32>
  check.expect_eq_const(%signed, dense<[0.0, -1.0]> : tensor<2xf32>) : tensor<2xf32>
  %unsigned = arith.uitofp %a : tensor<2xi8> to tensor<2xf32>
  check.expect_eq_const(%unsigned, dense<[2.0, 255.0]> : tensor<2xf32>) : tensor<2xf32>
  %back = arith.fptoui %unsigned : tensor<2xf32> to tensor<2xi8>
  check.expect_eq(%back, %a) : tensor<2xi8>
  %never = arith.constant dense<false> : tensor<2xi1>
  %negative = arith.cmpi slt, %odd, %never : tensor<2xi1>
  check.expect_eq(%negative, %odd) : tensor<2xi1>
  return
}

func.func @not_a_number() {
  %a = arith.constant dense<[1.0, 0x7FC00000, 3.0]> : tensor<3xf32>
  %b = arith.constant dense<[2.0, 2.0, 3.0]> : tensor<3xf32>
  %most = arith.maxnumf %a, %b fastmath<none> : tensor<3xf32>
  check.expect_eq(%most, %b) : tensor<3xf32>
  %uge = arith.cmpf uge, %a, %b : tensor<3xf32>
  check.expect_eq_const(%uge, dense<[false, true, true]> : tensor<3xi1>) : tensor<3xi1>
  %one = "arith.cmpf"(%a, %b) <{predicate = 6 : i64}> : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  check.expect_eq_const(%one, dense<[true, false, false]> : tensor<3xi1>) : tensor<3xi1>
  return
}

func.func @functions() {
  %x = arith.constant dense<[8.0, 1000.0]> : tensor<2xf64>
  %binary = math.log2 %x : tensor<2xf64>
  %decimal = math.log10 %x : tensor<2xf64>
  %first = arith.constant dense<[true, false]> : tensor<2xi1>
  %exact = arith.select %first, %binary, %decimal : tensor<2xi1>, tensor<2xf64>
  check.expect_eq_const(%exact, dense<3.0> : tensor<2xf64>) : tensor<2xf64>
  %base = arith.constant dense<[-1.0, -2.0]> : tensor<2xf32>
  %exponent = arith.constant dense<[16777217, -2]> : tensor<2xi32>
  %power = math.fpowi %base, %exponent : tensor<2xf32>, tensor<2xi32>
  check.expect_eq_const(%power, dense<[-1.0, 0.25]> : tensor<2xf32>) : tensor<2xf32>
  %small = arith.constant dense<[1.0e-5, 1.0e-4]> : tensor<2xf16>
  %normal = math.isnormal %small : tensor<2xf16>
  check.expect_eq_const(%normal, dense<[false, true]> : tensor<2xi1>) : tensor<2xi1>
  return
}

func.func @complex() {
  %z = complex.constant [3.0 : f32, 4.0 : f32] : complex<f32>
  %square = complex.mul %z, %z : complex<f32>
  %bits = complex.bitcast %square : complex<f32> to i64
  %again = complex.bitcast %bits : i64 to complex<f32>
  %re = complex.re %again : complex<f32>
  %size = complex.abs %again : complex<f32>
  %both = tensor.from_elements %re, %size : tensor<2xf32>
  check.expect_eq_const(%both, dense<[-7.0, 25.0]> : tensor<2xf32>) : tensor<2xf32>
  return
}

// The same arithmetic on an index that is known, and on one that is read from a tensor.
func.func private @indices(%i: index) -> tensor<5xindex> {
  %three = index.constant 3
  %floor = affine.apply affine_map<(d)[s] -> (d floordiv s + d mod 4)>(%i)[%three]
  %least = affine.min affine_map<(d) -> (d ceildiv 2, 0)>(%i)
  %quotient = index.divs %i, %three
  %parts:2 = affine.delinearize_index %i into (%three) : index, index
  %whole = affine.linearize_index [%parts#0, %parts#1] by (9, 3) : index
  %unsigned = index.remu %i, %three
  %all = tensor.from_elements %floor, %least, %quotient, %whole, %unsigned : tensor<5xindex>
  return %all : tensor<5xindex>
}

func.func @known_and_read() {
  %known = arith.constant -7 : index
  %stored = arith.constant dense<-7> : tensor<index>
  %read = tensor.extract %stored[] : tensor<index>
  %a = call @indices(%known) : (index) -> tensor<5xindex>
  %b = call @indices(%read) : (index) -> tensor<5xindex>
  check.expect_eq_const(%a, dense<[-2, -3, -2, -7, 0]> : tensor<5xindex>) : tensor<5xindex>
  check.expect_eq(%a, %b) : tensor<5xindex>
  return
}

func.func @an_index_wraps() {
  %0 = tensor.generate {
  ^bb0(%i: index):
    %huge = arith.constant 6148914691236517206 : index
    %seven = arith.constant 7 : index
    %product = arith.muli %i, %huge : index
    %rest = arith.remsi %product, %seven : index
    tensor.yield %rest : index
  } : tensor<4xindex>
  check.expect_eq_const(%0, dense<[0, 6, -4, 2]> : tensor<4xindex>) : tensor<4xindex>
  return
}
