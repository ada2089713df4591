"""The table of lowerings.

A lowering takes a builder and every argument of the operator's schema, in order. It gives a value,
which is then cast to the result's type, or a list with None for each result that it cannot compute.
"""

from collections.abc import Callable
from typing import Any

import torch

LOWERINGS: dict[Any, Callable[..., Any]] = {}


def lowers(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Names are ATen's, as `add.Tensor`, or as `relu` for the default overload.

    Another library's have its prefix, as `prims::`.
    """

    def register(lowering: Callable[..., Any]) -> Callable[..., Any]:
        for name in names:
            prefix, _, own = name.rpartition("::")
            packet, _, overload = own.partition(".")
            library = getattr(torch.ops, prefix or "aten")
            LOWERINGS[getattr(getattr(library, packet), overload or "default")] = lowering
        return lowering

    return register
