// Real and complex functions, where a plain formula would cancel or overflow. The expected values
// are mpmath's.

func.func @exponential_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09), (710.0, 0.75)]> : tensor<4xcomplex<f64>>
  %y0 = stablehlo.exponential %x0 : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(0.5198786860084936, -1.5646111274988195), (-0.02071873100224288, 0.045271253156092976), (1.000000001, 2.000000002e-09), (1.6345891035228982e+308, 1.522777422305087e+308)]> : tensor<4xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>
  return
}

// -----

func.func @exponential_minus_one_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09)]> : tensor<3xcomplex<f64>>
  %y0 = stablehlo.exponential_minus_one %x0 : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(-0.4801213139915063, -1.5646111274988195), (-1.020718731002243, 0.045271253156092976), (9.999999985e-10, 2.000000002e-09)]> : tensor<3xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @log_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09), (1.0e+200, -3.0e+200)]> : tensor<4xcomplex<f64>>
  %y0 = stablehlo.log %x0 : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(0.2973535538733464, -1.1902899496825317), (1.2824746787307684, 2.5535900500422257), (-19.918546880729362, 1.1071487177940904), (461.6683111453062, -1.2490457723982544)]> : tensor<4xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>
  return
}

// -----

func.func @log_plus_one_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09)]> : tensor<3xcomplex<f64>>
  %y0 = stablehlo.log_plus_one %x0 : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(0.669142570966765, -0.6947382761967031), (1.0397207708399179, 2.356194490192345), (1.0000000015e-09, 1.9999999980000002e-09)]> : tensor<3xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @sqrt_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09), (1.5e+308, 1.0e+308)]> : tensor<4xcomplex<f64>>
  %y0 = stablehlo.sqrt %x0 : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(0.9608046632337985, -0.6504964265019547), (0.5502505227003375, 1.8173540210239707), (4.022479320953552e-05, 2.486028939392892e-05), (1.2850633520826891e+154, 3.8908587595285095e+153)]> : tensor<4xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>
  return
}

// -----

func.func @rsqrt_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09)]> : tensor<3xcomplex<f64>>
  %y0 = stablehlo.rsqrt %x0 : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(0.7136677874451546, 0.483176615608977), (0.15261203645745605, -0.5040433160363529), (17989.07439947867, -11117.859405028423)]> : tensor<3xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @logistic_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09)]> : tensor<3xcomplex<f64>>
  %y0 = stablehlo.logistic %x0 : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(0.6805661698086823, -0.3288352746951482), (-0.01897939142896622, 0.0471064600647722), (0.50000000025, 5.0e-10)]> : tensor<3xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @sine_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09)]> : tensor<3xcomplex<f64>>
  %y0 = stablehlo.sine %x0 : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(0.9053586344209572, -1.4058162504314682), (-0.5309210862485199, -3.59056458998578), (1.0e-09, 2.0e-09)]> : tensor<3xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @cosine_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09)]> : tensor<3xcomplex<f64>>
  %y0 = stablehlo.cosine %x0 : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(1.6572478640539148, 0.7680009178735728), (-3.7245455049153224, 0.5118225699873846), (1.0, -2.0e-18)]> : tensor<3xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @tanh_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09), (-30.0, 1.0)]> : tensor<4xcomplex<f64>>
  %y0 = stablehlo.tanh %x0 : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(1.583963548284424, -0.8066346988510736), (-1.0032386273536098, -0.0037640256415042484), (1.0e-09, 2.0e-09), (-1.0, 1.5924545408982667e-26)]> : tensor<4xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>
  return
}

// -----

func.func @asin_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09), (1.0e+200, -3.0e+200)]> : tensor<4xcomplex<f64>>
  %y0 = chlo.asin %x0 : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(0.3079813715721186, -1.0855765577207785), (-0.9646585044076028, 1.9686379257930964), (1.0e-09, 2.0e-09), (0.3217505543966422, -462.3614583258661)]> : tensor<4xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>
  return
}

// -----

func.func @acosh_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09)]> : tensor<3xcomplex<f64>>
  %y0 = chlo.acosh %x0 : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(1.0855765577207785, -1.262814955222778), (1.9686379257930964, 2.5354548312024994), (2.0e-09, 1.5707963257948967)]> : tensor<3xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @atanh_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09), (1.0e+200, -3.0e+200), (1.0, 1.0e-200)]> : tensor<5xcomplex<f64>>
  %y0 = chlo.atanh %x0 : (tensor<5xcomplex<f64>>) -> tensor<5xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(0.1858945085467093, -0.9425141129396175), (-0.22907268296853878, 1.4099210495965755), (1.0e-09, 2.0e-09), (1.0e-201, -1.5707963267948966), (230.60508288968455, 0.7853981633974483)]> : tensor<5xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<5xcomplex<f64>>, tensor<5xcomplex<f64>>
  return
}

// -----

func.func @divide_complex_f64() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09), (1.0e+200, -3.0e+200)]> : tensor<4xcomplex<f64>>
  %x1 = stablehlo.constant dense<[(1.0e-09, 2.0e-09), (-3.0, 2.0), (0.5, -1.25), (2.0e+200, 1.0e+200)]> : tensor<4xcomplex<f64>>
  %y0 = stablehlo.divide %x0, %x1 : (tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %e0 = stablehlo.constant dense<[(-400000000.0, -450000000.0), (1.0, 0.0), (-1.103448275862069e-09, 1.2413793103448277e-09), (-0.2, -1.4)]> : tensor<4xcomplex<f64>>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>
  return
}

// -----

func.func @power_complex_f32() {
  %x0 = stablehlo.constant dense<[(0.5, -1.25), (-3.0, 2.0), (1.0e-09, 2.0e-09)]> : tensor<3xcomplex<f32>>
  %x1 = stablehlo.constant dense<[(2.0, 1.0), (0.5, -0.25), (0.25, 0.0)]> : tensor<3xcomplex<f32>>
  %y0 = stablehlo.power %x0, %x1 : (tensor<3xcomplex<f32>>, tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>>
  %e0 = stablehlo.constant dense<[(-2.9219532, -5.1940904), (2.0732381, 2.9373555), (0.006614827, 0.0018791337)]> : tensor<3xcomplex<f32>>
  check.expect_close %y0, %e0, max_ulp_difference = 1 : tensor<3xcomplex<f32>>, tensor<3xcomplex<f32>>
  return
}

// -----

func.func @erfc_f32() {
  %x0 = stablehlo.constant dense<[-2.0, 0.0, 0.3, 4.0, 9.0]> : tensor<5xf32>
  %y0 = chlo.erfc %x0 : (tensor<5xf32>) -> tensor<5xf32>
  %e0 = stablehlo.constant dense<[1.9953222, 1.0, 0.67137325, 1.5417259e-08, 4.1370317e-37]> : tensor<5xf32>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<5xf32>, tensor<5xf32>
  return
}

// -----

func.func @erfc_f64() {
  %x0 = stablehlo.constant dense<[-2.0, 0.3, 4.0, 26.0]> : tensor<4xf64>
  %y0 = chlo.erfc %x0 : (tensor<4xf64>) -> tensor<4xf64>
  %e0 = stablehlo.constant dense<[1.9953222650189528, 0.6713732405408726, 1.541725790028002e-08, 5.663192408856143e-296]> : tensor<4xf64>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<4xf64>, tensor<4xf64>
  return
}

// -----

func.func @erf_inv_f32() {
  %x0 = stablehlo.constant dense<[-0.5, 1.0e-20, 0.99902344, 1.0]> : tensor<4xf32>
  %y0 = chlo.erf_inv %x0 : (tensor<4xf32>) -> tensor<4xf32>
  %e0 = stablehlo.constant dense<[-0.47693628, 8.862269e-21, 2.3314679, 0x7F800000]> : tensor<4xf32>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<4xf32>, tensor<4xf32>
  return
}

// -----

func.func @erf_inv_f64() {
  %x0 = stablehlo.constant dense<[-0.5, 0.999755859375, 0.9999999850988388]> : tensor<3xf64>
  %y0 = chlo.erf_inv %x0 : (tensor<3xf64>) -> tensor<3xf64>
  %e0 = stablehlo.constant dense<[-0.4769362762044699, 2.5939005131344874, 4.004131885114475]> : tensor<3xf64>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<3xf64>, tensor<3xf64>
  return
}

// -----

func.func @bessel_i1e_f64() {
  %x0 = stablehlo.constant dense<[-1.0e-09, 0.5, 11.0, 13.0, 1000000.0]> : tensor<5xf64>
  %y0 = chlo.bessel_i1e %x0 : (tensor<5xf64>) -> tensor<5xf64>
  %e0 = stablehlo.constant dense<[-4.999999995000001e-10, 0.1564208031848717, 0.1160577581698902, 0.10737239924698763, 0.0003989421307980308]> : tensor<5xf64>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<5xf64>, tensor<5xf64>
  return
}

// -----

func.func @lgamma_f64() {
  %x0 = stablehlo.constant dense<[-7.25, 1.0e-09, 1.0, 1.0001, 2.0, 6.5, 170.5]> : tensor<7xf64>
  %y0 = chlo.lgamma %x0 : (tensor<7xf64>) -> tensor<7xf64>
  %e0 = stablehlo.constant dense<[-7.54188344347575, 20.723265836369194, 0.0, -5.771334222047127e-05, 0.0, 5.662562059857142, 704.0044277342047]> : tensor<7xf64>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @digamma_f32() {
  %x0 = stablehlo.constant dense<[-7.25, 1.0e-09, 1.4616, 170.5]> : tensor<4xf32>
  %y0 = chlo.digamma %x0 : (tensor<4xf32>) -> tensor<4xf32>
  %e0 = stablehlo.constant dense<[5.189977, -1.0e+09, -3.1158484e-05, 5.1358]> : tensor<4xf32>
  check.expect_close %y0, %e0, max_ulp_difference = 1 : tensor<4xf32>, tensor<4xf32>
  return
}

// -----

func.func @zeta_f32() {
  %x0 = stablehlo.constant dense<[1.5, 4.0, 3.0]> : tensor<3xf32>
  %x1 = stablehlo.constant dense<[0.25, 100.0, -20.25]> : tensor<3xf32>
  %y0 = chlo.zeta %x0, %x1 : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %e0 = stablehlo.constant dense<[10.213056, 3.3836668e-07, -62.011395]> : tensor<3xf32>
  check.expect_close %y0, %e0, max_ulp_difference = 1 : tensor<3xf32>, tensor<3xf32>
  return
}

// -----

func.func @polygamma_f32() {
  %x0 = stablehlo.constant dense<[0.0, 1.0, 4.0]> : tensor<3xf32>
  %x1 = stablehlo.constant dense<[2.5, 0.5, 3.0]> : tensor<3xf32>
  %y0 = chlo.polygamma %x0, %x1 : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %e0 = stablehlo.constant dense<[0.70315665, 4.934802, -0.13626613]> : tensor<3xf32>
  check.expect_close %y0, %e0, max_ulp_difference = 1 : tensor<3xf32>, tensor<3xf32>
  return
}

// -----

func.func @sinh_f64() {
  %x0 = stablehlo.constant dense<[-1.0e-09, 3.0, 710.25]> : tensor<3xf64>
  %y0 = chlo.sinh %x0 : (tensor<3xf64>) -> tensor<3xf64>
  %e0 = stablehlo.constant dense<[-1.0e-09, 10.017874927409903, 1.4342530302495124e+308]> : tensor<3xf64>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<3xf64>, tensor<3xf64>
  return
}

// -----

func.func @cosh_f32() {
  %x0 = stablehlo.constant dense<[0.0, -9.25, 89.25]> : tensor<3xf32>
  %y0 = chlo.cosh %x0 : (tensor<3xf32>) -> tensor<3xf32>
  %e0 = stablehlo.constant dense<[1.0, 5202.2827, 2.8823884e+38]> : tensor<3xf32>
  check.expect_close %y0, %e0, max_ulp_difference = 1 : tensor<3xf32>, tensor<3xf32>
  return
}

// -----

func.func @asinh_f64() {
  %x0 = stablehlo.constant dense<[-1.0e-09, 3.0, 1.0e+300]> : tensor<3xf64>
  %y0 = chlo.asinh %x0 : (tensor<3xf64>) -> tensor<3xf64>
  %e0 = stablehlo.constant dense<[-1.0e-09, 1.8184464592320668, 691.4686750787737]> : tensor<3xf64>
  check.expect_close %y0, %e0, max_ulp_difference = 4 : tensor<3xf64>, tensor<3xf64>
  return
}

// -----

func.func @cbrt_f64() {
  %x0 = stablehlo.constant dense<[-27.0, 0.0, 1.0e+300]> : tensor<3xf64>
  %y0 = stablehlo.cbrt %x0 : (tensor<3xf64>) -> tensor<3xf64>
  %e0 = stablehlo.constant dense<[-3.0, 0.0, 1.0e+100]> : tensor<3xf64>
  check.expect_close %y0, %e0, max_ulp_difference = 1 : tensor<3xf64>, tensor<3xf64>
  return
}
