"""Matrix products, attention, convolution and pooling."""

from typing import Any

import torch

from .builder import Builder, Value, require
from .elementwise import add, apply, operands
from .table import lowers


@lowers("mm", "bmm")
def matmul(b: Builder, x: Value, y: Value) -> Value:
    return apply("MatMul", b, x, y)


@lowers("addmm")
def linear(b: Builder, bias: Value, x: Value, y: Value, beta: Any, alpha: Any) -> Value:
    product = matmul(b, x, y) if alpha == 1 else apply("Mul", b, matmul(b, x, y), alpha)
    return product if beta == 0 else add(b, product, bias, beta)


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def attention(b: Builder, q: Value, k: Value, v: Value, *options: Any) -> Any:
    dropout, is_causal, mask, scale = options
    # ONNX takes the scale as an f32, and 0 for the default.
    require(dropout == 0 and q.rank == 4 and (scale is None or scale and q.dtype != torch.float64))
    if mask and mask.dtype != torch.bool:
        [mask] = operands(b, mask)
    scaled = {} if scale is None else {"scale": float(scale)}
    return [
        b.op("Attention", *operands(b, q, k, v), mask, is_causal=int(is_causal), **scaled),
        None,
    ]


def per_axis(values: list[Any], rank: int) -> list[int]:
    require(all(isinstance(value, int) for value in values))
    return list(values) * (rank if len(values) == 1 else 1)


@lowers("convolution")
def convolution(b: Builder, x: Value, weights: Value, bias: Value | None, *options: Any) -> Value:
    stride, padding, dilation, is_transposed, extra, groups = options
    require(x.dtype.is_floating_point and isinstance(groups, int))
    rank = x.rank - 2
    window = {"strides": per_axis(stride, rank), "dilations": per_axis(dilation, rank)}
    window["pads"] = per_axis(padding, rank) * 2
    if is_transposed:
        window["output_padding"] = per_axis(extra, rank)
    inputs = operands(b, *filter(None, [x, weights, bias]))
    return b.op("ConvTranspose" if is_transposed else "Conv", *inputs, group=groups, **window)


def pool(kind: str, b: Builder, x: Value, rank: int, window: Any, **options: Any) -> Value:
    size, stride, padding = (per_axis(values, rank) for values in window)
    batched = x if x.rank == rank + 2 else b.reshape(x, [1, *x.shape])
    options |= {"kernel_shape": size, "strides": stride or size, "pads": padding * 2}
    pooled = b.op(kind, *operands(b, batched), **options)
    return pooled if batched is x else b.reshape(pooled, b.result.shape)


@lowers("max_pool2d_with_indices")
def max_pool(b: Builder, x: Value, *options: Any) -> Any:
    *window, dilation, ceil = options
    dilations = per_axis(dilation, 2)
    return [pool("MaxPool", b, x, 2, window, dilations=dilations, ceil_mode=int(ceil)), None]


@lowers("avg_pool2d")
def average_pool(b: Builder, x: Value, *options: Any) -> Value:
    *window, ceil, counts_padding, divisor = options
    # What overhangs the padding counts in ONNX, and not in PyTorch.
    counts_padding = counts_padding and any(window[2])
    require(x.dtype.is_floating_point and divisor is None and not (ceil and counts_padding))
    flags = {"ceil_mode": int(ceil), "count_include_pad": int(counts_padding)}
    return pool("AveragePool", b, x, 2, window, **flags)


@lowers("_adaptive_avg_pool2d")
def adaptive_pool(b: Builder, x: Value, size: list[Any]) -> Value:
    pairs = list(zip(per_axis(list(x.shape[-2:]), 2), per_axis(size, 2)))
    require(all(old % new == 0 for old, new in pairs))
    return pool("AveragePool", b, x, 2, ([old // new for old, new in pairs], [], [0]))
