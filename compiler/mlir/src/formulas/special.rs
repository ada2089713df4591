//! The error function's relatives, and Bessel's function.

use eyrie_graph::{BodyBuilder, ElementType, Scalar, formula};

use super::coefficients::{
    ERF_INV_CENTRE, ERF_INV_SIDE, ERF_INV_TAIL, ERFC_DOUBLE, ERFC_SINGLE, I1E_FAR, I1E_NEAR,
};
use super::{Polynomial, in_double, widely};

/// Giles's polynomials for erf⁻¹(x) / x ("Approximating the erfinv function", 2010).
const GILES_CENTRE: Polynomial = Polynomial {
    centre: 2.5,
    coefficients: &[
        2.81022636e-8,
        3.43273939e-7,
        -3.5233877e-6,
        -4.39150654e-6,
        2.1858087e-4,
        -1.25372503e-3,
        -4.17768164e-3,
        0.246640727,
        1.50140941,
    ],
};
const GILES_TAIL: Polynomial = Polynomial {
    centre: 3.0,
    coefficients: &[
        -2.00214257e-4,
        1.00950558e-4,
        1.34934322e-3,
        -3.67342844e-3,
        5.73950773e-3,
        -7.6224613e-3,
        9.43887047e-3,
        1.00167406,
        2.83297682,
    ],
};

/// It stays in `f32`, since JAX writes GELU with it.
pub fn erfc(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    widely(e, x, |e, x| {
        let is_double = e.ty(x) == ElementType::F64;
        let (fit, vanishes) = if is_double { (ERFC_DOUBLE, 28.0) } else { (ERFC_SINGLE, 10.5) };
        let a = formula!(e, min(abs(x), vanishes));
        let (inverse, square) = (formula!(e, div(1.0, add(a, 3.0))), e.mul(a, a));
        let t = e.mul(a, inverse);
        let scaled = fit.at(e, t);
        // exp(−a²) would magnify the rounding of the square.
        let scaled = formula!(e, fma(fma(neg(a), a, square), scaled, scaled));
        let y = formula!(e, mul(mul(scaled, inverse), exp(neg(square))));
        formula!(e, select(lt(x, 0.0), sub(2.0, y), y))
    })
}

/// The square is rounded as XLA rounds it, so that a key gives the normal deviates it does in JAX.
pub fn erf_inv(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    widely(e, x, |e, x| {
        let w = formula!(e, neg(log1p(neg(mul(x, x)))));
        let root = e.sqrt(w);
        let ratio = if e.ty(x) == ElementType::F64 {
            let (side, tail) = (ERF_INV_SIDE.at(e, root), ERF_INV_TAIL.at(e, root));
            let centre = ERF_INV_CENTRE.at(e, w);
            formula!(e, select(lt(w, 6.25), centre, select(lt(w, 16.0), side, tail)))
        } else {
            let (centre, tail) = (GILES_CENTRE.at(e, w), GILES_TAIL.at(e, root));
            formula!(e, select(lt(w, 5.0), centre, tail))
        };
        formula!(e, mul(x, select(eq(abs(x), 1.0), { f64::INFINITY }, ratio)))
    })
}

/// I₁(x) · exp(−|x|)
pub fn bessel_i1e(e: &mut BodyBuilder, x: Scalar) -> Scalar {
    in_double(e, [x], |e, [x]| {
        let u = formula!(e, div(4.0, add(abs(x), 4.0)));
        let (near, far) = (I1E_NEAR.at(e, u), I1E_FAR.at(e, u));
        let y = formula!(e, mul(mul(mul(x, u), sqrt(u)), select(lt(u, 0.25), far, near)));
        formula!(e, select(eq(u, 0.0), div(1.0, x), y))
    })
}
