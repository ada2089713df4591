"""The backend behind `torch.compile(model, backend="eyrie")`."""

import functools
import warnings
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import GraphModule, Node

from .lowering import decompositions
from .partition import partition
from .segment import Segment


def compile_graph(
    module: GraphModule, examples: list[Any], *, options: dict[str, Any] | None = None
) -> Any:
    """`options` are `freeze`, and those of `eyrie.compile`."""
    if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in examples):
        return leave_to_torch(module)
    # Tracing turns parameters into plain tensors.
    parameters = {n for n, x in enumerate(examples) if isinstance(x, torch.nn.Parameter)}
    return aot_autograd(
        inference_compiler=lambda graph, _: compile_inference(graph, parameters, options or {}),
        fw_compiler=lambda forward, _: make_boxed_func(leave_to_torch(forward)),
        bw_compiler=lambda backward, _: make_boxed_func(backward.forward),
        decompositions=decompositions(),
    )(module, examples)


def leave_to_torch(module: GraphModule) -> Any:
    message = "PyTorch runs this graph, as it needs gradients: call it under torch.no_grad()"
    warnings.warn(f"eyrie: {message}", stacklevel=1)
    return module.forward


def compile_inference(module: GraphModule, parameters: set[int], options: dict[str, Any]) -> Any:
    options = dict(options)
    weights = frozen(module, parameters) if options.pop("freeze", True) else set()
    parts = partition(module.graph)
    if operators := parts.left_to_torch():
        warnings.warn(f"eyrie: PyTorch runs {', '.join(operators)}", stacklevel=1)
    make = functools.partial(Segment, views=parts.views, weights=weights, options=options)
    return make_boxed_func(parts.rebuild(module, make).forward)


def frozen(module: GraphModule, parameters: set[int]) -> set[Node]:
    """The tensors to pack once: constants, parameters and the statistics of batch norms.

    Any other buffer may be state, such as a cache, that changes in ways which PyTorch does not
    record. Statistics fold into convolutions, and are small enough to compare at each call.
    """
    traced = torch._guards.TracingContext.get().fw_metadata
    fixed = set(traced.static_input_indices) - set(traced.mutated_inp_runtime_indices)
    inputs = module.graph.find_nodes(op="placeholder")
    # Where each input was before tracing merged those that are the same tensor.
    origins = [getattr(node.meta.get("desc"), "idx", n) for n, node in enumerate(inputs)]
    norm = torch.ops.aten._native_batch_norm_legit_no_training.default
    norms = module.graph.find_nodes(op="call_function", target=norm)
    statistics = {x for node in norms for x in node.args[1:5]}
    return set(module.graph.find_nodes(op="get_attr")) | {
        inputs[n] for n in fixed if origins[n] in parameters or inputs[n] in statistics
    }
