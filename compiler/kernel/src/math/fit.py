"""Fits the polynomials: `python fit.py > coefficients.rs`, then `cargo fmt`. Needs mpmath."""

from collections.abc import Callable

import mpmath as mp

mp.mp.prec = 200
POINTS = 240
Real = mp.mpf
Function = Callable[[Real], Real]


def minimax(rows: list[list[Real]], targets: list[Real]) -> list[Real]:
    """The coefficients with the least largest residual, by Lawson's reweighted least squares."""
    emphasis = [mp.mpf(1)] * len(rows)
    columns = list(zip(*rows, strict=True))
    for _ in range(12):
        weighted = [[e * x for e, x in zip(emphasis, column, strict=True)] for column in columns]
        normal = mp.matrix([[mp.fdot(w, column) for column in columns] for w in weighted])
        solution = list(mp.lu_solve(normal, [mp.fdot(w, targets) for w in weighted]))
        errors = [abs(mp.fdot(row, solution) - t) for row, t in zip(rows, targets, strict=True)]
        emphasis = [e * error / max(errors) for e, error in zip(emphasis, errors, strict=True)]
    return solution


def fit(
    function: Function, weight: Function, low: Real, high: Real, terms: int, precision: int
) -> str:
    """Minimises weight * (P - function). The leading coefficients are rounded one at a time, so
    that the later ones make up for them."""
    nodes = (mp.cospi((i + mp.mpf(0.5)) / POINTS) for i in range(POINTS))
    xs = [(low + high) / 2 + (high - low) / 2 * node for node in nodes]
    rows = [[weight(x) * x**k for k in range(terms)] for x in xs]
    targets = [weight(x) * function(x) for x in xs]
    coefficients, solution = [], []
    for k in range(terms):
        solution = minimax([row[k:] for row in rows], targets) if k < 4 else solution[1:]
        with mp.workprec(precision):
            coefficients.append(+solution[0])
        targets = [t - row[k] * coefficients[k] for row, t in zip(rows, targets, strict=True)]
        if k >= 3 and k + 1 < terms and precision == 24:
            solution = [0, *minimax([row[k + 1 :] for row in rows], targets)]
    return ", ".join(repr(float(c)) for c in coefficients)


def polynomial(
    name: str,
    doc: str,
    function: Function,
    weight: Function,
    low: float,
    high: float | tuple[float, float],
    terms: tuple[int, int],
) -> None:
    """Prints a polynomial. A pair holds the value for f32, then for f64."""
    highs = high if isinstance(high, tuple) else (high, high)
    single, double = (
        fit(function, weight, mp.mpf(low), mp.mpf(end), count, precision)
        for end, count, precision in zip(highs, terms, (24, 53), strict=True)
    )
    print(f"\n/// {doc}\npub(super) const {name}: Polynomial =")
    print(f"Polynomial {{ single: &[{single}], double: &[{double}] }};")


def constant(name: str, value: Real) -> None:
    high, low = float(value), float(value - float(value))
    print(f"pub(super) const {name}: Constant = Constant({high!r}, {low!r});")


def of_root(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


print("//! Constants and minimax polynomials. Written by `fit.py`.\n")
print("#![allow(clippy::approx_constant)]\n\nuse super::{Constant, Polynomial};\n")
constant("LN_2", mp.ln2)
constant("HALF_PI", mp.pi / 2)
constant("TWO_THIRDS", mp.mpf(2) / 3)
with mp.workprec(1400):
    words = [f"{int(2 / mp.pi * 2 ** (64 * i)) % 2**64:#018x}" for i in range(1, 21)]
print("\n/// The bits of 2/π after the point.")
print(f"pub(super) const TWO_OVER_PI: [u64; 20] = [{', '.join(words)}];")

polynomial(
    "EXP",
    "(exp(r) - 1) / r, for |r| < 0.6933.",
    lambda r: mp.expm1(r) / r,
    lambda r: abs(r) / mp.exp(r),
    -0.6933,
    0.6933,
    (7, 14),
)
polynomial(
    "EXPM1",
    "(exp(r) - 1 - r) / r², for |r| < 0.3467.",
    lambda r: (mp.expm1(r) - r) / r**2,
    abs,
    -0.3467,
    0.3467,
    (5, 11),
)
polynomial(
    "EXP2_M1",
    "(2^r - 1) / r, for |r| <= 1/2.",
    lambda r: (2**r - 1) / r,
    lambda r: 1,
    -0.5,
    0.5,
    (6, 12),
)
polynomial(
    "ERFC_LOG2",
    "log2(erfc(x)) / x, from 0 to where erf(x) rounds to 1.",
    lambda x: mp.log(mp.erfc(x), 2) / x,
    lambda x: x * mp.erfc(x) / mp.erf(x) + mp.erfc(x) ** 0.9 / 10,
    0,
    (4, 6),
    (8, 25),
)
polynomial(
    "ATANH",
    "(2 atanh(s) - 2s - (2/3) s³) / s⁵ in s², for |s| < 0.1716.",
    of_root(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5),
    lambda z: z * z,
    0,
    0.02945,
    (3, 8),
)
polynomial(
    "SIN",
    "(sin(r) - r) / r³ in r², for |r| <= π/4.",
    of_root(lambda r: (mp.sin(r) - r) / r**3),
    lambda z: z,
    0,
    0.617,
    (3, 6),
)
polynomial(
    "COS",
    "(cos(r) - 1) / r² in r², for |r| <= π/4.",
    of_root(lambda r: (mp.cos(r) - 1) / r**2),
    lambda z: z,
    0,
    0.617,
    (4, 7),
)
polynomial(
    "ATAN",
    "(atan(t) - t) / t³ in t², for |t| <= 1.",
    of_root(lambda t: (mp.atan(t) - t) / t**3),
    lambda z: z,
    0,
    1,
    (8, 20),
)
