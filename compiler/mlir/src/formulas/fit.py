"""Fits the polynomials: `python fit.py > coefficients.rs`, then `cargo fmt`. Needs mpmath."""

from collections.abc import Callable

import mpmath as mp

mp.mp.prec = 200
Real = mp.mpf


def polynomial(
    name: str, doc: str, function: Callable[[Real], Real], low: float, high: float, bits: int
) -> None:
    """Prints the shortest Chebyshev interpolant with a relative error below 2^-bits."""
    centre, half = (low + high) / 2, (high - low) / 2
    cached = mp.memoize(lambda t: function(centre + t))
    points = [half * mp.cospi((n + 0.5) / 101) for n in range(101)]
    for terms in range(4, 40):
        fitted = mp.chebyfit(cached, [-half, half], terms)
        if all(abs(mp.polyval(fitted, t) / cached(t) - 1) < 2.0**-bits for t in points):
            numbers = ", ".join(repr(float(c)) for c in fitted)
            print(f"\n/// {doc}")
            print(f"pub const {name}: Polynomial =")
            print(f"Polynomial {{ centre: {centre!r}, coefficients: &[{numbers}] }};")
            return
    raise ValueError(f"{name} does not converge")


def scaled_erfc(t: Real) -> Real:
    x = 3 * t / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 3)


def inverse_erf(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def scaled_i1e(u: Real) -> Real:
    x = 4 / u - 4 if 0 < u < 1 else mp.mpf(2) ** (-150 if u else 150)
    u = 4 / (x + 4)
    return mp.besseli(1, x) * mp.exp(-x) / (x * u * mp.sqrt(u))


print("//! Polynomials for the special functions, as `fit.py` prints them.\n")
print("use super::Polynomial;")
ERFC = "erfc(x)·exp(x²)·(x + 3), in t = x / (x + 3)."
polynomial("ERFC_SINGLE", ERFC, scaled_erfc, 0.0, 0.78125, 25)
polynomial("ERFC_DOUBLE", ERFC, scaled_erfc, 0.0, 0.90625, 54)
INVERSE = "erf⁻¹(x) / x, in {}w = −log(1 − x²)."
polynomial("ERF_INV_CENTRE", INVERSE.format(""), inverse_erf, 0.0, 6.25, 55)
ROOT = INVERSE.format("the root of ")
polynomial("ERF_INV_SIDE", ROOT, lambda r: inverse_erf(r * r), 2.5, 4.0, 55)
polynomial("ERF_INV_TAIL", ROOT, lambda r: inverse_erf(r * r), 4.0, 6.125, 55)
I1E = "I₁(x)·exp(−x) / (x·u·√u), in u = 4 / (x + 4)."
polynomial("I1E_NEAR", I1E, scaled_i1e, 0.25, 1.0, 53)
polynomial("I1E_FAR", I1E, scaled_i1e, 0.0, 0.25, 53)
LGAMMA = "log Γ(2 + z) / z, in z."
polynomial("LGAMMA", LGAMMA, lambda z: mp.loggamma(2 + z) / z, -0.5, 0.53125, 55)
