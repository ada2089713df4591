// Factorisations, solves and Fourier transforms. The expected values are LAPACK's and NumPy's.

func.func @cholesky_upper() {
  %x0 = stablehlo.constant dense<[[(4.0, 0.0), (1.0, -2.0)], [(0.0, 0.0), (6.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  %y0 = stablehlo.cholesky %x0 : (tensor<2x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>>
  check.expect_almost_eq_const %y0, dense<[[(2.0, 0.0), (0.5, -1.0)], [(0.0, 0.0), (2.17945, 0.0)]]> : tensor<2x2xcomplex<f32>>
  return
}

// -----

func.func @cholesky_of_an_indefinite_matrix() {
  %x0 = stablehlo.constant dense<[[[4.0, 9.0], [2.0, 2.0]], [[1.0, 9.0], [2.0, 1.0]]]> : tensor<2x2x2xf32>
  %y0 = stablehlo.cholesky %x0, lower = true : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  check.expect_almost_eq_const %y0, dense<[[[2.0, 0.0], [1.0, 1.0]], [[0x7FC00000, 0.0], [0x7FC00000, 0x7FC00000]]]> : tensor<2x2x2xf32>
  return
}

// -----

func.func @solve_on_the_right() {
  %x0 = stablehlo.constant dense<[[(4.0, 0.0), (1.0, -2.0)], [(1.0, 2.0), (6.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  %x1 = stablehlo.constant dense<[[(1.0, 1.0), (2.0, 0.0)], [(-3.0, 0.0), (0.0, 1.0)], [(3.0, 2.0), (1.0, 0.0)]]> : tensor<3x2xcomplex<f32>>
  %y0 = "stablehlo.triangular_solve"(%x0, %x1) {left_side = false, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose ADJOINT>} : (tensor<2x2xcomplex<f32>>, tensor<3x2xcomplex<f32>>) -> tensor<3x2xcomplex<f32>>
  check.expect_almost_eq_const %y0, dense<[[(0.25, 0.25), (0.20833, 0.04167)], [(-0.75, 0.0), (0.125, -0.08333)], [(0.75, 0.5), (-0.125, 0.16667)]]> : tensor<3x2xcomplex<f32>>
  return
}

// -----

func.func @trsm() {
  %x0 = stablehlo.constant dense<[[1.0, 2.0, 0.0], [4.0, -1.0, 3.0], [-2.0, 5.0, 1.0]]> : tensor<3x3xf32>
  %x1 = stablehlo.constant dense<[[1.0, 2.0], [4.0, -1.0], [-2.0, 5.0]]> : tensor<3x2xf32>
  %y0 = stablehlo.custom_call @lapack_strsm_ffi(%x0, %x1) {mhlo.backend_config = {diag = 85 : ui8, side = 76 : ui8, trans_x = 78 : ui8, uplo = 85 : ui8}} : (tensor<3x3xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  check.expect_almost_eq_const %y0, dense<[[-19.0, 34.0], [10.0, -16.0], [-2.0, 5.0]]> : tensor<3x2xf32>
  return
}

// -----

func.func @potrf() {
  %x0 = stablehlo.constant dense<[[4.0, 9.0], [2.0, 2.0]]> : tensor<2x2xf32>
  %y0, %y1 = stablehlo.custom_call @lapack_spotrf_ffi(%x0) {mhlo.backend_config = {uplo = 76 : ui8}} : (tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<i32>)
  check.expect_almost_eq_const %y0, dense<[[2.0, 9.0], [1.0, 1.0]]> : tensor<2x2xf32>
  check.expect_eq_const %y1, dense<0> : tensor<i32>
  return
}

// -----

func.func @getrf() {
  %x0 = stablehlo.constant dense<[[1.0, 2.0, 0.0], [4.0, -1.0, 3.0], [-2.0, 5.0, 1.0]]> : tensor<3x3xf32>
  %y0, %y1, %y2 = stablehlo.custom_call @lapack_sgetrf_ffi(%x0) : (tensor<3x3xf32>) -> (tensor<3x3xf32>, tensor<3xi32>, tensor<i32>)
  check.expect_almost_eq_const %y0, dense<[[4.0, -1.0, 3.0], [-0.5, 4.5, 2.5], [0.25, 0.5, -2.0]]> : tensor<3x3xf32>
  check.expect_eq_const %y1, dense<[2, 3, 3]> : tensor<3xi32>
  check.expect_eq_const %y2, dense<0> : tensor<i32>
  return
}

// -----

func.func @getrf_of_a_singular_matrix() {
  %x0 = stablehlo.constant dense<[[1.0, 2.0, 3.0], [2.0, 4.0, 1.0]]> : tensor<2x3xf32>
  %y0, %y1, %y2 = stablehlo.custom_call @lapack_sgetrf_ffi(%x0) : (tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2xi32>, tensor<i32>)
  check.expect_almost_eq_const %y0, dense<[[2.0, 4.0, 1.0], [0.5, 0.0, 2.5]]> : tensor<2x3xf32>
  check.expect_eq_const %y1, dense<[2, 2]> : tensor<2xi32>
  check.expect_eq_const %y2, dense<2> : tensor<i32>
  return
}

// -----

func.func @geqrf() {
  %x0 = stablehlo.constant dense<[[(1.0, 1.0), (2.0, 0.0)], [(-3.0, 0.0), (0.0, 1.0)], [(3.0, 2.0), (1.0, 0.0)]]> : tensor<3x2xcomplex<f32>>
  %y0, %y1 = stablehlo.custom_call @lapack_cgeqrf_ffi(%x0) : (tensor<3x2xcomplex<f32>>) -> (tensor<3x2xcomplex<f32>>, tensor<2xcomplex<f32>>)
  check.expect_almost_eq_const %y0, dense<[[(-4.89898, 0.0), (-1.02062, 1.42887)], [(-0.49436, 0.0838), (-1.70783, 0.0)], [(0.55023, 0.24577), (-0.32857, 0.01854)]]> : tensor<3x2xcomplex<f32>>
  check.expect_almost_eq_const %y1, dense<[(1.20412, 0.20412), (1.80425, 0.02371)]> : tensor<2xcomplex<f32>>
  return
}

// -----

func.func @ungqr() {
  %x0 = stablehlo.constant dense<[[(-4.898979, 0.0), (-1.0206211, 1.4288691)], [(-0.4943561, 0.08380367), (-1.7078255, 0.0)], [(0.5502252, 0.24576707), (-0.3285709, 0.018542137)]]> : tensor<3x2xcomplex<f32>>
  %x1 = stablehlo.constant dense<[(1.2041242, 0.20412415), (1.8042496, 0.023708913)]> : tensor<2xcomplex<f32>>
  %y0 = stablehlo.custom_call @lapack_cungqr_ffi(%x0, %x1) : (tensor<3x2xcomplex<f32>>, tensor<2xcomplex<f32>>) -> tensor<3x2xcomplex<f32>>
  check.expect_almost_eq_const %y0, dense<[[(-0.20412, -0.20412), (-0.87831, -0.04879)], [(0.61237, 0.0), (-0.36596, -0.07319)], [(-0.61237, -0.40825), (0.12199, -0.26837)]]> : tensor<3x2xcomplex<f32>>
  return
}

// -----

func.func @rfft() {
  %x0 = stablehlo.constant dense<[[1.0, 2.0, 0.0], [4.0, -1.0, 3.0], [-2.0, 5.0, 1.0]]> : tensor<3x3xf32>
  %y0 = stablehlo.fft %x0, type = RFFT, length = [3, 3] : (tensor<3x3xf32>) -> tensor<3x2xcomplex<f32>>
  check.expect_almost_eq_const %y0, dense<[[(13.0, 0.0), (-2.0, -1.73205)], [(-2.0, -1.73205), (7.0, -8.66025)], [(-2.0, 1.73205), (-5.0, 5.19615)]]> : tensor<3x2xcomplex<f32>>
  return
}

// -----

func.func @irfft() {
  %x0 = stablehlo.constant dense<[[(1.0, 1.0), (2.0, 0.0)], [(-3.0, 0.0), (0.0, 1.0)], [(3.0, 2.0), (1.0, 0.0)]]> : tensor<3x2xcomplex<f32>>
  %y0 = stablehlo.fft %x0, type = IRFFT, length = [3, 2] : (tensor<3x2xcomplex<f32>>) -> tensor<3x2xf32>
  check.expect_almost_eq_const %y0, dense<[[0.66667, -0.33333], [0.561, 0.34968], [0.27233, -0.51635]]> : tensor<3x2xf32>
  return
}

// -----

func.func @ifft() {
  %x0 = stablehlo.constant dense<[[(1.0, 1.0), (2.0, 0.0)], [(-3.0, 0.0), (0.0, 1.0)], [(3.0, 2.0), (1.0, 0.0)]]> : tensor<3x2xcomplex<f32>>
  %y0 = stablehlo.fft %x0, type = IFFT, length = [2] : (tensor<3x2xcomplex<f32>>) -> tensor<3x2xcomplex<f32>>
  check.expect_almost_eq_const %y0, dense<[[(1.5, 0.5), (-0.5, 0.5)], [(-1.5, 0.5), (-1.5, -0.5)], [(2.0, 1.0), (1.0, 1.0)]]> : tensor<3x2xcomplex<f32>>
  return
}
