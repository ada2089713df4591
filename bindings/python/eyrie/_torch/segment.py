"""A part of a graph that eyrie runs. Its weights stay in PyTorch's memory, as named parameters."""

import weakref
from typing import Any

import numpy as np
import torch
from torch.fx import Node

from .. import _native
from .._compile import compile
from .._errors import InputError
from .._module import module_of
from .builder import Builder
from .layout import inverse
from .lowering import described, lower
from .partition import memory_order


class Segment:
    def __init__(
        self,
        nodes: list[Node],
        outputs: list[Node],
        views: set[Node],
        weights: set[Node],
        options: dict[str, Any],
    ) -> None:
        b, inside = Builder(), views | set(nodes)
        # Inputs come first, so that sizes are taken from them.
        needed = reachable(outputs, inside)
        sources = [node for node in needed if node not in inside]
        values = {node: described(node.name, node.meta["val"]) for node in sources}
        sources = [node for node in sources if 0 not in values[node].shape]
        own = [node for node in sources if node in weights and is_static(values[node].shape)]
        arguments = [node for node in sources if node not in own]
        for node in arguments:
            b.input(node.name, values[node].dtype, values[node].shape)
        for node in own:
            b.weight(node.name, values[node].dtype, values[node].shape, parameter=node.name)
        for node in needed:
            if node in inside:
                values[node] = lower(b, node, values.__getitem__)
        orders = [memory_order(node.meta["val"]) or [] for node in outputs]
        for node, order in zip(outputs, orders):
            b.output(node.name, b.transpose(values[node], order))

        self.inputs, self.symbols = arguments + own, [symbol for symbol, _ in b.unbound]
        self.signs = [sign for _, sign in b.unbound]
        self.count, self.keys = len(arguments), [node.name for node in own]
        self.orders = [None if order == sorted(order) else inverse(order) for order in orders]
        self.module = compile(b.model(), **{"threads": torch.get_num_threads(), **options})
        self.sessions: dict[tuple[int, ...], Session] = {}

    def run(self, tensors: list[Any], sizes: list[int]) -> list[Any]:
        weights = tensors[self.count :]
        key = tuple(map(id, weights))
        session = self.sessions.get(key)
        if session is None or not session.is_current(weights):
            session = self.sessions[key] = Session(self, weights, key)
        inputs = [backed(x).contiguous() for x in tensors[: self.count]]
        inputs += [np.empty((max(n * sign, 0), 0), np.uint8) for n, sign in zip(sizes, self.signs)]
        results = session.module(*inputs)
        results = map(to_torch, results if isinstance(results, tuple) else [results])
        return [x.permute(order) if order else x for x, order in zip(results, self.orders)]


class Session:
    """A segment with one set of weights, which it packs once. Equal layers share a graph."""

    def __init__(self, segment: Segment, weights: list[Any], key: tuple[int, ...]) -> None:
        self.places = places(weights)
        arrays: list[Any] = [_native.view(backed(weight)) for weight in weights]
        self.sampled = [a for a, x in zip(arrays, weights) if isinstance(x, torch.nn.Parameter)]
        self.whole = [a for a, x in zip(arrays, weights) if not isinstance(x, torch.nn.Parameter)]
        self.seen = self.contents()
        own, parameters = segment.module._session, dict(zip(segment.keys, arrays))
        self.module = module_of(own.file, {**own.options, "parameters": parameters})
        sessions = segment.sessions
        self.watchers = [weakref.ref(x, lambda _: sessions.pop(key, None)) for x in weights]

    def is_current(self, weights: list[Any]) -> bool:
        # The places come first: a storage that moves frees the memory under the arrays.
        return self.places == places(weights) and self.seen == self.contents()

    def contents(self) -> list[bytes]:
        """PyTorch keeps no count of changes through `.data`, or under `inference_mode`."""
        return [_native.sample(self.sampled), *(array.tobytes() for array in self.whole)]


def places(weights: list[Any]) -> list[tuple[int, ...]]:
    """Where each weight is, how large its storage is, and how often it has changed."""
    return [
        (x.data_ptr(), x.untyped_storage().nbytes(), x.is_inference() or x._version)
        for x in weights
    ]


def backed(x: Any) -> Any:
    """The tensor, detached. It keeps its shape when its storage shrinks, so that is checked."""
    last = x.storage_offset() + sum((size - 1) * step for size, step in zip(x.shape, x.stride()))
    held = x.untyped_storage().nbytes()
    if x.numel() and held < (last + 1) * x.element_size():
        raise InputError(f"the storage of a tensor of shape {list(x.shape)} has only {held} bytes")
    return x.detach()


def reachable(outputs: list[Node], inside: set[Node]) -> list[Node]:
    """The nodes inside that the outputs need, and the tensors that those take, in order."""
    found, pending = set(outputs), list(outputs)
    while pending:
        for node in pending.pop().all_input_nodes:
            if node not in found and (node in inside or torch.is_tensor(node.meta.get("val"))):
                found.add(node)
                pending += [node] if node in inside else []
    return [node for node in outputs[0].graph.nodes if node in found]


def is_static(shape: tuple[Any, ...]) -> bool:
    return all(isinstance(size, int) for size in shape)


def to_torch(array: Any) -> Any:
    if array.dtype.kind in "biuf":
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
