"""Operators that make, view, join and index tensors."""

import itertools
from typing import Any

import torch

from .builder import Builder, Size, Value, require, widened
from .table import lowers

END = 2**63 - 1


def axis_of(x: Value, dim: int) -> int:
    require(x.rank > 0)
    return dim % x.rank


@lowers("alias", "detach", "clone", "lift_fresh_copy", "_to_copy", "prims::convert_element_type")
def same(b: Builder, x: Value, *options: Any) -> Value:
    # PyTorch wraps a float that is out of a narrow integer's range, where eyrie would saturate.
    is_narrowed = x.dtype.is_floating_point and b.result.dtype in (
        torch.uint8,
        torch.int8,
        torch.int16,
    )
    return b.cast(x, torch.int64) if is_narrowed else x


@lowers("copy")
def copy(b: Builder, old: Value, x: Value, non_blocking: bool) -> Value:
    require(isinstance(x, Value) and x.rank <= old.rank)
    return b.expand(same(b, x), b.result.shape)


@lowers("full", "full_like", "fill.Scalar")
def full(b: Builder, like: Any, value: Any, *options: Any) -> Value:
    return b.expand(b.cast(value, b.result.dtype), b.result.shape)


@lowers("scalar_tensor")
def scalar(b: Builder, value: Any, *options: Any) -> Value:
    return b.cast(value, b.result.dtype)


@lowers("empty.memory_format", "empty_permuted")
def empty(b: Builder, *options: Any) -> Value:
    return full(b, None, 0)


@lowers("arange.start_step")
def arange(b: Builder, start: Any, end: Any, step: Any, *options: Any) -> Value:
    dtype = torch.float64 if b.result.dtype.is_floating_point else torch.int64
    count = b.op("Range", *(b.cast(n, torch.int64) for n in (0, b.result.shape[0], 1)))
    if (start, step) == (0, 1):
        return count
    return b.op("Add", b.op("Mul", b.cast(count, dtype), b.cast(step, dtype)), b.cast(start, dtype))


@lowers("view", "_unsafe_view", "unsqueeze", "squeeze", "squeeze.dim", "squeeze.dims")
def reshape(b: Builder, x: Value, *options: Any) -> Value:
    return b.reshape(x, b.result.shape)


@lowers("expand")
def expand(b: Builder, x: Value, *options: Any) -> Value:
    return x if x.shape == b.result.shape else b.expand(x, b.result.shape)


@lowers("permute")
def permute(b: Builder, x: Value, dims: list[int]) -> Value:
    return b.transpose(x, [dim % x.rank for dim in dims])


def cut(b: Builder, x: Value, axis: int, start: Size, end: Size, step: Size = 1) -> Value:
    return b.op("Slice", x, *(b.ints([n]) for n in (start, end, axis, step)))


@lowers("slice.Tensor")
def slice_(b: Builder, x: Value, dim: int, start: Any, end: Any, step: Any) -> Value:
    if x.shape == b.result.shape:
        return x
    # The reshape tells eyrie the size that PyTorch's guards have settled.
    return b.reshape(cut(b, x, dim, start or 0, END if end is None else end, step), b.result.shape)


@lowers("select.int")
def select(b: Builder, x: Value, dim: int, index: Size) -> Value:
    return b.op("Gather", x, b.cast(index, torch.int64), axis=dim)


@lowers("split_with_sizes")
def split(b: Builder, x: Value, sizes: list[Size], dim: int) -> list[Value]:
    return b.ops("Split", len(sizes), x, b.ints(sizes), axis=dim)


@lowers("cat")
def concatenate(b: Builder, parts: list[Value], dim: int) -> Value:
    return b.op("Concat", *(b.cast(x, b.result.dtype) for x in parts if 0 not in x.shape), axis=dim)


@lowers("slice_scatter")
def insert(b: Builder, x: Value, part: Value, dim: int, start: Any, end: Any, step: Any) -> Value:
    start, size = start or 0, x.shape[dim]
    require(step == 1 and isinstance(start, int) and 0 not in part.shape)
    if start < 0:
        require(isinstance(size, int))
        start = max(start + size, 0)
    end = start + part.shape[dim]
    before = [cut(b, x, dim, 0, start)] if start != 0 else []
    after = [cut(b, x, dim, end, END)] if end != size else []
    return b.reshape(concatenate(b, [*before, part, *after], dim), x.shape)


@lowers("flip")
def flip(b: Builder, x: Value, dims: list[int]) -> Value:
    for axis in [axis_of(x, dim) for dim in dims]:
        x = cut(b, x, axis, -1, -END, -1)
    return x


@lowers("repeat")
def repeat(b: Builder, x: Value, counts: list[Size]) -> Value:
    return b.op("Tile", b.reshape(x, [1] * (len(counts) - x.rank) + [*x.shape]), b.ints(counts))


@lowers("constant_pad_nd")
def pad(b: Builder, x: Value, pads: list[Size], value: Any) -> Value:
    require(pads and all(n >= 0 if isinstance(n, int) else n.is_nonnegative for n in pads))
    pads = [*pads, *[0] * (2 * x.rank - len(pads))]
    return b.op("Pad", x, b.ints(pads[-2::-2] + pads[::-2]), b.cast(value, x.dtype))


def unsigned(b: Builder, indices: Value) -> Value:
    """For where PyTorch refuses a negative index, which ONNX would count from the end."""
    indices = b.cast(indices, torch.int64)
    is_negative = b.op("Less", indices, b.cast(0, torch.int64), dtype=torch.bool)
    return b.op("Where", is_negative, b.cast(END, torch.int64), indices, dtype=torch.int64)


@lowers("embedding")
def embedding(b: Builder, table: Value, indices: Value, *options: Any) -> Value:
    return b.op("Gather", table, unsigned(b, indices))


@lowers("index_select")
def index_select(b: Builder, x: Value, dim: int, indices: Value) -> Value:
    chosen = b.op("Gather", x, unsigned(b, indices), axis=axis_of(x, dim))
    return chosen if indices.rank else b.reshape(chosen, b.result.shape)


@lowers("gather")
def gather(b: Builder, x: Value, dim: int, indices: Value, sparse_grad: bool) -> Value:
    require(x.rank == indices.rank)
    return b.op("GatherElements", x, unsigned(b, indices), axis=axis_of(x, dim))


@lowers("scatter.src", "scatter.value")
def scatter(b: Builder, x: Value, dim: int, indices: Value, updates: Any) -> Value:
    require(
        x.rank == indices.rank
        and (not isinstance(updates, Value) or updates.shape == indices.shape)
    )
    updates = b.expand(b.cast(updates, x.dtype), indices.shape)
    return b.op("ScatterElements", x, unsigned(b, indices), updates, axis=axis_of(x, dim))


class Indexing:
    """NumPy's indexing by tensors, for ONNX's `GatherND` and `ScatterND`."""

    def __init__(self, b: Builder, x: Value, indices: list[Value | None]) -> None:
        given = {axis: index for axis, index in enumerate(indices) if index}
        require(
            given and all(index.dtype in (torch.int32, torch.int64) for index in given.values())
        )
        axes, rest = list(given), [axis for axis in range(x.rank) if axis not in given]
        aligned = itertools.zip_longest(*(i.shape[::-1] for i in given.values()), fillvalue=1)
        shape = [next((size for size in sizes if size != 1), 1) for sizes in aligned][::-1]
        columns = (b.expand(b.cast(index, torch.int64), shape) for index in given.values())
        self.points = b.op("Concat", *(b.reshape(c, [*shape, 1]) for c in columns), axis=-1)
        # ONNX has the indexed axes first, and likewise those of the points.
        self.order = axes + rest
        self.shape = shape + [x.shape[axis] for axis in rest]
        # NumPy puts those of the points where the indexed axes were, if these are neighbours.
        count, place = len(shape), axes[0] if axes[-1] - axes[0] < len(axes) else 0
        others = list(range(count, len(self.shape)))
        self.result_order = [*others[:place], *range(count), *others[place:]]


def inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


@lowers("index.Tensor", "_unsafe_index.Tensor")
def index(b: Builder, x: Value, indices: list[Value | None]) -> Value:
    indexing = Indexing(b, x, indices)
    chosen = b.op("GatherND", b.transpose(x, indexing.order), indexing.points)
    return b.transpose(chosen, indexing.result_order)


@lowers("index_put", "_unsafe_index_put")
def index_put(b: Builder, x: Value, indices: list[Any], updates: Value, accumulate: bool) -> Value:
    indexing = Indexing(b, x, indices)
    require(updates.rank <= len(indexing.shape))
    require(not accumulate or x.dtype == widened(x.dtype) != torch.bool)
    shape = [indexing.shape[axis] for axis in indexing.result_order]
    updates = b.transpose(b.expand(b.cast(updates, x.dtype), shape), inverse(indexing.result_order))
    x, reduction = b.transpose(x, indexing.order), "add" if accumulate else "none"
    updated = b.op("ScatterND", x, indexing.points, updates, reduction=reduction)
    return b.transpose(updated, inverse(indexing.order))
