"""Measures MLIR's functions of floats against mpmath, and their special values against SciPy.

    python tools/accuracy.py [--match=REGEX] [--points=N] [FLAG...]

It prints each function's greatest error in units in the last place, for `f32` and `f64`, real and
complex. A complex error is in units of the larger part. Each FLAG goes to eyrie. The binary is
$EYRIE, or else the one on PATH. Needs NumPy, SciPy and mpmath.
"""

import argparse
import itertools
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import mpmath as mp
import numpy as np
from scipy import special

Array = np.ndarray[Any, Any]
TYPES = {
    "f32": "float32",
    "f64": "float64",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}
EDGES = [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, np.inf, -np.inf, np.nan]


class Function(NamedTuple):
    name: str
    exact: Callable[..., Any]
    platform: Callable[..., Any] | None
    takes_complex: bool = True
    arity: int = 1


FUNCTIONS = [
    Function("stablehlo.divide", lambda a, b: a / b, None, arity=2),
    Function("stablehlo.exponential", mp.exp, np.exp),
    Function("stablehlo.exponential_minus_one", mp.expm1, None),
    Function("stablehlo.log", mp.log, np.log),
    Function("stablehlo.log_plus_one", mp.log1p, None),
    Function("stablehlo.logistic", lambda x: 1 / (1 + mp.exp(-x)) if x.real > -87 else None, None),
    Function("stablehlo.sqrt", mp.sqrt, np.sqrt),
    Function("stablehlo.rsqrt", lambda x: 1 / mp.sqrt(x), None),
    Function("stablehlo.cbrt", lambda x: mp.sign(x) * mp.cbrt(abs(x)), np.cbrt, False),
    Function("stablehlo.sine", mp.sin, np.sin),
    Function("stablehlo.cosine", mp.cos, np.cos),
    Function("stablehlo.tan", mp.tan, np.tan),
    Function("stablehlo.tanh", mp.tanh, np.tanh),
    Function("chlo.sinh", mp.sinh, np.sinh),
    Function("chlo.cosh", mp.cosh, np.cosh),
    Function("chlo.asin", mp.asin, np.arcsin),
    Function("chlo.acos", mp.acos, np.arccos),
    Function("chlo.atan", mp.atan, np.arctan),
    Function("chlo.asinh", mp.asinh, np.arcsinh),
    Function("chlo.acosh", lambda x: mp.log(x + mp.sqrt(x + 1) * mp.sqrt(x - 1)), np.arccosh),
    Function("chlo.atanh", mp.atanh, np.arctanh),
    Function("chlo.erfc", lambda x: mp.erfc(min(max(x, -99), 99)), special.erfc, False),
    Function(
        "chlo.erf_inv",
        lambda x: mp.erfinv(x) if abs(x) < 0.9 else None,
        lambda x: np.copysign(special.erfinv(x), x),
        False,
    ),
    Function(
        "chlo.bessel_i1e",
        lambda x: mp.besseli(1, x) / mp.exp(abs(x)),
        lambda x: np.copysign(special.i1e(x), x),
        False,
    ),
    Function("chlo.lgamma", lambda x: mp.re(mp.loggamma(x)) if x > 0 else None, None, False),
    Function("chlo.digamma", lambda x: mp.digamma(x) if x > 2 else None, None, False),
    Function(
        "chlo.zeta",
        lambda s, q: mp.zeta(s, q) if 1 < s < 50 and 0 < q < 50 else None,
        None,
        False,
        2,
    ),
]


def arguments(random: np.random.Generator, dtype: str, count: int) -> Array:
    """Numbers of a usual size, of any size, and near 1, and then the special ones."""

    def part() -> Array:
        digits = np.log10(np.finfo(dtype).max) - 1
        sizes: list[Any] = [3.0, 3.0, 30.0, 10 ** random.uniform(-digits, digits, count)]
        drawn = [size * random.standard_normal(count) for size in sizes]
        near = 1 + 10 ** random.uniform(-7, 0, count) * random.standard_normal(count)
        return random.permutation(np.concatenate([*drawn, near]))

    if "complex" not in dtype:
        return np.concatenate([part(), EDGES]).astype(dtype)
    edges = [complex(*pair) for pair in itertools.product(EDGES[:5], EDGES[:5])]
    return np.concatenate([part() + 1j * part(), edges]).astype(dtype)


def run(name: str, element: str, inputs: list[Array], flags: list[str]) -> Array:
    ty = f"tensor<{len(inputs[0])}x{element}>"
    names = [f"%x{k}" for k in range(len(inputs))]
    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder, "f.mlir"), Path(folder, "y.npy")
        model.write_text(
            f"func.func @main({', '.join(f'{x}: {ty}' for x in names)}) -> {ty} {{\n"
            f"  %y = {name} {', '.join(names)} : {ty}\n  return %y : {ty}\n}}"
        )
        command = [os.environ.get("EYRIE", "eyrie"), "run", str(model), f"--output=@{output}"]
        for k, values in enumerate(inputs):
            np.save(Path(folder, f"x{k}.npy"), values)
            command.append(f"--input=@{folder}/x{k}.npy")
        subprocess.run([*command, *flags], check=True, stdout=subprocess.DEVNULL)
        found: Array = np.load(output)
        return found


def error(function: Function, point: list[Any], found: Any) -> float:
    """How far `found` is from the exact value, where that is a number of its type."""
    limits, is_complex = np.finfo(found.dtype), np.iscomplexobj(found)
    with mp.workprec(80 + 2 * max(abs(int(np.frexp(abs(x))[1])) for x in point)):
        exact = function.exact(*(mp.mpmathify(x.item()) for x in point))
        if exact is None or (mp.im(exact) != 0 and not is_complex):
            return 0.0
        size = max(abs(mp.re(exact)), abs(mp.im(exact)), float(limits.tiny))
        if size > float(limits.max):
            return 0.0
        unit = mp.ldexp(float(limits.eps), mp.frexp(size)[1] - 1)
        distance = float(abs(mp.mpmathify(found.item()) - exact) / unit)
    return np.inf if np.isnan(distance) else distance


def is_like(found: Any, expected: Any) -> bool:
    """Whether they are near, with the same infinities, NaNs and signs of zero."""
    pairs = [(found.real, expected.real), (found.imag, expected.imag)]
    return all(
        np.isclose(a, b, equal_nan=True) and (np.isnan(b) or np.signbit(a) == np.signbit(b))
        for a, b in pairs
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="")
    parser.add_argument("--points", type=int, default=1000)
    args, flags = parser.parse_known_args()
    np.seterr(all="ignore")
    for function, (element, dtype) in itertools.product(FUNCTIONS, TYPES.items()):
        wanted = re.search(args.match, f"{function.name} {element}")
        if not wanted or ("complex" in dtype and not function.takes_complex):
            continue
        random, count = np.random.default_rng(0), args.points // 5
        inputs = [arguments(random, dtype, count) for _ in range(function.arity)]
        found = run(function.name, element, inputs, flags)
        errors = [error(function, [x[k] for x in inputs], found[k]) for k in range(5 * count)]
        worst = ", ".join(str(x[np.argmax(errors)]) for x in inputs)
        print(f"{function.name:32} {element:13} {max(errors):8.2f}  at {worst}")
        for x, y in zip(inputs[0][5 * count :], found[5 * count :], strict=True):
            if function.platform and not is_like(y, function.platform(x)):
                print(f"    at {x!r} it is {y!r}, not {function.platform(x)!r}")


if __name__ == "__main__":
    main()
