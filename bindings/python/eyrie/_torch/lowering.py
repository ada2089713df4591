"""From the nodes of a graph of ATen's operators to values of a builder."""

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch._decomp import core_aten_decompositions
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols
from torch.utils._python_dispatch import _disable_current_modes

from . import contraction, elementwise, layout, reduction  # noqa: F401 (they fill the table)
from .builder import TYPES, Builder, Unsupported, Value, require, shape_of, size_of
from .table import LOWERINGS

# The operators that take a tensor without axes just as they take a float.
TAKES_REAL = {getattr(torch.ops.aten, name).Tensor for name in ("add", "sub", "mul", "div")}


@functools.cache
def decompositions() -> dict[Any, Any]:
    """PyTorch's own, of every operator that has no lowering."""
    table = {op: rule for op, rule in core_aten_decompositions().items() if op not in LOWERINGS}
    return table | {torch.ops.aten._assert_tensor_metadata.default: lambda *_, **__: None}


def is_item(node: Node) -> bool:
    return node.target is operator.getitem


def described(name: str, tensor: Any) -> Value:
    """A value with the type that tracing found, if eyrie can hold such a tensor."""
    require(isinstance(tensor, torch.Tensor) and tensor.dtype in TYPES and tensor.is_cpu)
    require(tensor.layout == torch.strided and not tensor.is_nested and not tensor.is_neg())
    require(not has_free_unbacked_symbols(tensor))
    return Value(name, tensor.dtype, shape_of(tensor))


def lower(b: Builder, node: Node, value_of: Callable[[Node], Any]) -> Any:
    """The node's value, or a list if it has several results."""
    if is_item(node):
        return value_of(node.args[0])[node.args[1]]
    require(node.target in LOWERINGS)

    def argument(x: Any) -> Any:
        if isinstance(x, list | tuple):
            return list(map(argument, x))
        require(not isinstance(x, complex))
        if not isinstance(x, Node):
            return x
        traced = x.meta.get("val")
        if isinstance(traced, torch.SymInt | int):
            require(not has_free_unbacked_symbols(traced))
            return size_of(traced)
        if isinstance(traced, torch.SymFloat):
            require(node.target in TAKES_REAL and not has_free_unbacked_symbols(traced))
            with _disable_current_modes():
                return b.real(traced.node.expr)
        return value_of(x)

    schema = node.target._schema.arguments
    named = [node.kwargs.get(a.name, a.default_value) for a in schema[len(node.args) :]]
    arguments, traced = argument([*node.args, *named]), node.meta["val"]
    is_list = isinstance(traced, list | tuple)
    types = [described("", tensor) for tensor in (traced if is_list else [traced])]
    is_empty = 0 in types[0].shape
    require(not (is_empty and is_list))
    b.source, b.result = node.name, types[0]
    # Constants are real tensors, whatever is being traced.
    with _disable_current_modes():
        results = layout.empty(b) if is_empty else LOWERINGS[node.target](b, *arguments)
    results = [
        x and replace(ty, name=b.cast(x, ty.dtype).name)
        for x, ty in zip(results if is_list else [results], types, strict=True)
    ]
    if not is_list:
        return results[0]
    require(all(is_item(user) and (results[user.args[1]] or not user.users) for user in node.users))
    return results


def can_lower(node: Node) -> bool:
    if is_item(node):
        return can_lower(node.args[0])
    try:
        lower(Builder(), node, lambda x: described(x.name, x.meta.get("val")))
    except Unsupported:
        return False
    return True
