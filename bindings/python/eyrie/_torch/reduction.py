"""Operators that reduce, normalise or order along axes."""

import functools
import math
from typing import Any

import torch

from .builder import Builder, Value, require, widened
from .elementwise import operands
from .layout import axis_of
from .table import lowers


def axes_of(x: Value, dims: Any) -> list[int]:
    """None and the empty list stand for all."""
    dims = [dims] if isinstance(dims, int) else dims
    return [axis_of(x, dim) for dim in dims or range(max(x.rank, 1))]


def reduce(kind: str, b: Builder, x: Value, dims: Any = None, keep: Any = False, *_: Any) -> Value:
    axes = b.ints(axes_of(x, dims))
    return b.op(kind, *operands(b, b.cast(x, b.result.dtype)), axes, keepdims=int(keep))


def reduce_all(kind: str, b: Builder, x: Value, dtype: Any = None) -> Value:
    return reduce(kind, b, x)


def position(kind: str, b: Builder, x: Value, dim: int | None, keep: bool) -> Value:
    require(x.dtype != torch.bool)
    along = b.reshape(x, [math.prod(x.shape)]) if dim is None else x
    found = b.op(f"Arg{kind}", along, axis=axis_of(along, dim or 0), dtype=torch.int64)
    return b.reshape(found, b.result.shape)


def extreme(kind: str, b: Builder, x: Value, dim: int, keep: bool) -> list[Value]:
    return [reduce(f"Reduce{kind}", b, x, dim, keep), position(kind, b, x, dim, keep)]


for whole, partial, kind in [
    ("sum", "sum.dim_IntList", "ReduceSum"),
    ("mean", "mean.dim", "ReduceMean"),
    ("prod", "prod.dim_int", "ReduceProd"),
    ("max", "amax", "ReduceMax"),
    ("min", "amin", "ReduceMin"),
]:
    lowers(whole)(functools.partial(reduce_all, kind))
    lowers(partial)(functools.partial(reduce, kind))
for kind in "Max", "Min":
    lowers(f"arg{kind.lower()}")(functools.partial(position, kind))
    lowers(f"{kind.lower()}.dim")(functools.partial(extreme, kind))


@lowers("any", "any.dim", "any.dims")
def any_(b: Builder, x: Value, dims: Any = None, keep: bool = False) -> Value:
    require(dims != [])
    return reduce("ReduceMax", b, b.cast(x, torch.bool), dims, keep)


@lowers("var.correction")
def variance(b: Builder, x: Value, dims: Any, correction: Any, keep: bool) -> Value:
    axes, [wide] = axes_of(x, dims), operands(b, x)
    centred = b.op("Sub", wide, b.op("ReduceMean", wide, b.ints(axes)))
    squares = b.op("ReduceSumSquare", centred, b.ints(axes), keepdims=int(keep))
    count = math.prod(x.shape[axis] for axis in axes)
    freedom = b.op("Sub", *operands(b, count, 1 if correction is None else correction))
    return b.op("Div", squares, b.op("Relu", freedom))


@lowers("cumsum")
def running_sum(b: Builder, x: Value, dim: int, dtype: Any) -> Value:
    axis = b.cast(axis_of(x, dim), torch.int64)
    return b.op("CumSum", *operands(b, b.cast(x, b.result.dtype)), axis)


@lowers("_softmax")
def softmax(b: Builder, x: Value, dim: int, half_to_float: bool) -> Value:
    return b.op("Softmax", *operands(b, x), axis=axis_of(x, dim))


@lowers("_log_softmax")
def log_softmax(b: Builder, x: Value, dim: int, half_to_float: bool) -> Value:
    return b.op("LogSoftmax", *operands(b, x), axis=axis_of(x, dim))


@lowers("topk")
def top(b: Builder, x: Value, k: Any, dim: int, largest: bool, is_sorted: bool) -> list[Value]:
    values, places = b.ops("TopK", 2, x, b.ints([k]), axis=axis_of(x, dim), largest=int(largest))
    return [values, Value(places.name, torch.int64)]


def affine(b: Builder, x: Value, scale: Value | None, bias: Value | None, shape: Any) -> Value:
    for kind, term in ("Mul", scale), ("Add", bias):
        x = b.op(kind, x, b.reshape(b.cast(term, x.dtype), shape)) if term else x
    return x


def standardize(b: Builder, x: Value, rank: int, epsilon: float) -> Value:
    """Over the last `rank` axes. Written out, since ONNX's own takes its epsilon as an f32."""
    x, axes = b.cast(x, widened(x.dtype)), b.ints(range(-rank, 0))
    centred = b.op("Sub", x, b.op("ReduceMean", x, axes))
    spread = b.op("ReduceMean", b.op("Mul", centred, centred), axes)
    deviation = b.op("Sqrt", b.op("Add", spread, b.cast(epsilon, x.dtype)))
    return b.op("Mul", centred, b.op("Reciprocal", deviation))


@lowers("native_layer_norm")
def layer_norm(b: Builder, x: Value, shape: Any, scale: Any, bias: Any, epsilon: float) -> Any:
    return [affine(b, standardize(b, x, len(shape), epsilon), scale, bias, shape), None, None]


@lowers("native_group_norm")
def group_norm(b: Builder, x: Value, scale: Any, bias: Any, *sizes: Any) -> Any:
    batch, channels, _, groups, epsilon = sizes
    grouped = b.reshape(x, [batch, groups, channels // groups, *x.shape[2:]])
    normal = b.reshape(standardize(b, grouped, x.rank - 1, epsilon), x.shape)
    return [affine(b, normal, scale, bias, [channels, *[1] * (x.rank - 2)]), None, None]


@lowers("_native_batch_norm_legit.no_stats")
def instance_norm(b: Builder, x: Value, scale: Any, bias: Any, *options: Any) -> Any:
    """PyTorch's instance norm is a batch norm with one sample, and every sample's channels."""
    is_training, _, epsilon = options
    require(is_training and x.shape[0] == 1 and x.rank > 2)
    shape = [x.shape[1], *[1] * (x.rank - 2)]
    return [affine(b, standardize(b, x, x.rank - 2, epsilon), scale, bias, shape), None, None]


@lowers("_native_batch_norm_legit_no_training")
def batch_norm(b: Builder, x: Value, scale: Any, bias: Any, *statistics: Any) -> Any:
    mean, spread, epsilon = operands(b, *statistics[:2], statistics[3])
    scale, bias = operands(b, scale or 1, bias or 0)
    scale = b.op("Div", scale, b.op("Sqrt", b.op("Add", spread, epsilon)))
    bias = b.op("Sub", bias, b.op("Mul", mean, scale))
    shape = [x.shape[1], *[1] * (x.rank - 2)]
    return [affine(b, b.cast(x, scale.dtype), scale, bias, shape), None, None]
