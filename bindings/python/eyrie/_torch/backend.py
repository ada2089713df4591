"""The backend behind `torch.compile(model, backend="eyrie")`."""

import functools
import warnings
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import GraphModule

from .lowering import decompositions
from .partition import partition
from .segment import Segment


def compile_graph(
    module: GraphModule, examples: list[Any], *, options: dict[str, Any] | None = None
) -> Any:
    """`options` are those of `eyrie.compile`."""
    if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in examples):
        return leave_to_torch(module)
    return aot_autograd(
        inference_compiler=functools.partial(compile_inference, options=options or {}),
        fw_compiler=lambda forward, _: make_boxed_func(leave_to_torch(forward)),
        bw_compiler=lambda backward, _: make_boxed_func(backward.forward),
        decompositions=decompositions(),
    )(module, examples)


def leave_to_torch(module: GraphModule) -> Any:
    message = "PyTorch runs this graph, as it needs gradients: call it under torch.no_grad()"
    warnings.warn(f"eyrie: {message}", stacklevel=1)
    return module.forward


def compile_inference(module: GraphModule, examples: list[Any], options: dict[str, Any]) -> Any:
    # Parameters and buffers, but for those that the graph itself changes.
    traced = torch._guards.TracingContext.get().fw_metadata
    fixed = set(traced.static_input_indices) - set(traced.mutated_inp_runtime_indices)
    inputs = module.graph.find_nodes(op="placeholder")
    weights = {inputs[position] for position in fixed} | {*module.graph.find_nodes(op="get_attr")}

    parts = partition(module.graph)
    if operators := parts.left_to_torch():
        warnings.warn(f"eyrie: PyTorch runs {', '.join(operators)}", stacklevel=1)
    make = functools.partial(Segment, views=parts.views, weights=weights, options=options)
    return make_boxed_func(parts.rebuild(module, make).forward)
