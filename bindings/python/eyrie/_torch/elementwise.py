"""Operators that work element by element."""

import functools
import math
from typing import Any

import torch

from .builder import Builder, Value, require, widened
from .table import lowers

UNARY = {
    name.lower(): name
    for name in "Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Expm1 HardSwish Log Log1p "
    "Mish Neg Reciprocal Relu Sigmoid Sin Sinh Sqrt Tan Tanh".split()
} | {"silu": "Swish"}
COMPARISONS = {
    "eq": "Equal",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
}


def operands(b: Builder, *values: Any) -> list[Value]:
    """In the type that the result is computed in."""
    dtype = torch.int32 if b.result.dtype == torch.bool else widened(b.result.dtype)
    return [b.cast(x, dtype) for x in values]


def apply(kind: str, b: Builder, *values: Any) -> Value:
    return b.op(kind, *operands(b, *values))


def round_by(kind: str, b: Builder, x: Value) -> Value:
    return apply(kind, b, x) if x.dtype.is_floating_point else x


def compare(kind: str, b: Builder, *values: Any) -> Value:
    def alike(x: Any) -> Any:
        if isinstance(x, Value):
            return torch.empty([0] * min(x.rank, 1), dtype=x.dtype, device="meta")
        return x if isinstance(x, bool | float) else 0

    dtype = torch.result_type(*map(alike, values))
    dtype = torch.uint8 if dtype == torch.bool else dtype
    return b.op(kind, *(b.cast(x, dtype) for x in values), dtype=torch.bool)


def logical(kind: str, b: Builder, *values: Any) -> Value:
    return b.op(kind, *(b.cast(x, torch.bool) for x in values))


def bitwise(kind: str, b: Builder, *values: Any) -> Value:
    is_bool = b.result.dtype == torch.bool
    return logical(kind, b, *values) if is_bool else apply(f"Bitwise{kind}", b, *values)


for name, kind in UNARY.items():
    lowers(name)(functools.partial(apply, kind))
for name, kind in COMPARISONS.items():
    lowers(f"{name}.Tensor", f"{name}.Scalar")(functools.partial(compare, kind))
for kind in "Ceil", "Floor", "Round":
    lowers(kind.lower())(functools.partial(round_by, kind))
for kind in "And", "Or", "Xor", "Not":
    lowers(f"logical_{kind.lower()}")(functools.partial(logical, kind))
    for overload in ["default"] if kind == "Not" else ["Tensor", "Scalar"]:
        lowers(f"bitwise_{kind.lower()}.{overload}")(functools.partial(bitwise, kind))
lowers("mul.Tensor", "mul.Scalar")(functools.partial(apply, "Mul"))
lowers("div.Tensor", "div.Scalar")(functools.partial(apply, "Div"))
lowers("maximum")(functools.partial(apply, "Max"))
lowers("minimum")(functools.partial(apply, "Min"))


@lowers("ne.Tensor", "ne.Scalar")
def differs(b: Builder, x: Any, y: Any) -> Value:
    return b.op("Not", compare("Equal", b, x, y))


@lowers("add.Tensor", "add.Scalar")
def add(b: Builder, x: Any, y: Any, alpha: Any) -> Value:
    return apply("Add", b, x, y if alpha == 1 else apply("Mul", b, y, alpha))


@lowers("sub.Tensor", "sub.Scalar")
def subtract(b: Builder, x: Any, y: Any, alpha: Any) -> Value:
    return apply("Sub", b, x, y if alpha == 1 else apply("Mul", b, y, alpha))


def divisor(b: Builder, y: Any) -> Any:
    """An integer that stops the call if it is zero, as in PyTorch. ONNX would give a number."""
    require(y != 0 or b.result.dtype.is_floating_point)
    if b.result.dtype.is_floating_point or isinstance(y, int) or getattr(y, "is_positive", False):
        return y
    y, source = b.cast(y, b.result.dtype), b.source
    is_zero = b.cast(compare("Equal", b, y, 0), torch.int64)
    # Only a bad index can stop an ONNX model, and the message names its node.
    b.source = f"{source}: division by zero"
    one = b.op("Gather", b.constant([1], y.dtype), is_zero)
    b.source = source
    return b.op("Mul", y, one)


@lowers("div.Tensor_mode", "div.Scalar_mode")
def divide(b: Builder, x: Any, y: Any, rounding: str | None) -> Value:
    require(rounding is None or not b.result.dtype.is_floating_point)
    y = divisor(b, y)
    if rounding == "floor":
        quotient, rest = apply("Div", b, x, y), b.op("Mod", *operands(b, x, y), fmod=1)
        # The two remainders differ just where the quotient was rounded up.
        return apply("Sub", b, quotient, differs(b, rest, apply("Mod", b, x, y)))
    return apply("Div", b, x, y)


@lowers("remainder.Tensor", "remainder.Scalar")
def remainder(b: Builder, x: Any, y: Any) -> Value:
    require(not b.result.dtype.is_floating_point)
    return apply("Mod", b, x, divisor(b, y))


@lowers("fmod.Tensor", "fmod.Scalar")
def truncated_remainder(b: Builder, x: Any, y: Any) -> Value:
    return b.op("Mod", *operands(b, x, divisor(b, y)), fmod=1)


@lowers("pow.Tensor_Tensor", "pow.Tensor_Scalar", "pow.Scalar")
def power(b: Builder, x: Any, exponent: Any) -> Value:
    """PyTorch too has these special cases, which differ from `pow` at -0 and -inf."""
    if exponent in (2, 3):
        return functools.reduce(functools.partial(apply, "Mul", b), [x] * int(exponent))
    require(b.result.dtype.is_floating_point)
    if exponent in (0.5, -0.5):
        return apply("Sqrt", b, x) if exponent > 0 else reciprocal_root(b, x)
    return apply("Pow", b, x, exponent)


@lowers("rsqrt")
def reciprocal_root(b: Builder, x: Value) -> Value:
    return apply("Reciprocal", b, apply("Sqrt", b, x))


@lowers("log2")
def log2(b: Builder, x: Value) -> Value:
    return apply("Div", b, apply("Log", b, x), math.log(2))


@lowers("log10")
def log10(b: Builder, x: Value) -> Value:
    return apply("Div", b, apply("Log", b, x), math.log(10))


@lowers("sign")
def sign(b: Builder, x: Value) -> Value:
    """NaN gives 0."""
    return apply("Sub", b, compare("Greater", b, x, 0), compare("Less", b, x, 0))


@lowers("trunc")
def truncate(b: Builder, x: Value) -> Value:
    return where(b, compare("Less", b, x, 0), round_by("Ceil", b, x), round_by("Floor", b, x))


@lowers("isnan")
def is_nan(b: Builder, x: Value) -> Value:
    return differs(b, x, x)


@lowers("isinf")
def is_infinite(b: Builder, x: Value) -> Value:
    require(x.dtype.is_floating_point)
    return b.op("IsInf", x, dtype=torch.bool)


@lowers("gelu")
def gelu(b: Builder, x: Value, approximate: str) -> Value:
    return b.op("Gelu", *operands(b, x), approximate=approximate)


@lowers("leaky_relu")
def leaky_relu(b: Builder, x: Value, slope: Any) -> Value:
    return where(b, compare("Greater", b, x, 0), x, apply("Mul", b, x, slope))


@lowers("elu")
def elu(b: Builder, x: Value, alpha: Any, scale: Any, input_scale: Any) -> Value:
    below = apply("Mul", b, apply("Expm1", b, apply("Mul", b, x, input_scale)), alpha * scale)
    return where(b, compare("Greater", b, x, 0), apply("Mul", b, x, scale), below)


@lowers("clamp", "clamp.Tensor", "hardtanh")
def clamp(b: Builder, x: Value, least: Any, most: Any) -> Value:
    x = x if least is None else apply("Max", b, x, least)
    return x if most is None else apply("Min", b, x, most)


@lowers("where.self")
def where(b: Builder, condition: Value, x: Any, y: Any) -> Value:
    dtype = b.result.dtype
    return b.op(
        "Where", b.cast(condition, torch.bool), b.cast(x, dtype), b.cast(y, dtype), dtype=dtype
    )
