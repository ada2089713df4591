"""Writes what `torch.export.export` gave as an ONNX model."""

from pathlib import Path
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind, TensorArgument

from .._errors import CompileError
from .builder import Builder, Unsupported, raw_bytes
from .lowering import can_lower, decompositions, described, is_item, lower
from .partition import is_symbolic

# These state what the program's guards already do.
ASSERTIONS = {
    torch.ops.aten._assert_tensor_metadata.default,
    torch.ops.aten.sym_constrain_range_for_size.default,
}


def write_program(program: Any, folder: Path) -> Path:
    """Its inputs keep their names, and its outputs are `output0` and so on."""
    kept = {op: rule for op, rule in decompositions().items() if op not in ASSERTIONS}
    program = program.run_decompositions({**torch.export.default_decompositions(), **kept})
    signature, graph = program.graph_signature, program.graph
    for output in signature.output_specs:
        if output.kind != OutputKind.USER_OUTPUT:
            raise CompileError(f"the program changes {output.target}; use torch.compile for it")
        if not isinstance(output.arg, TensorArgument):
            raise CompileError(f"the program's results must be tensors, not {output.arg}")
    calls = [node for node in graph.nodes if node.op == "call_function"]
    calls = [node for node in calls if node.target not in ASSERTIONS and not is_symbolic(node)]
    unsupported = {str(node.target) for node in calls if not is_item(node) and not can_lower(node)}
    if unsupported:
        raise CompileError(f"unsupported operators: {', '.join(sorted(unsupported))}")

    b, values = Builder(), {}
    stored = {**program.state_dict, **program.constants}
    with open(folder / "weights", "wb") as file:
        for node, spec in zip(graph.find_nodes(op="placeholder"), signature.input_specs):
            if not isinstance(spec.arg, TensorArgument):
                continue
            try:
                x = values[node] = described(node.name, node.meta["val"])
            except Unsupported:
                raise CompileError(f"{node.name} is no dense, real tensor on the CPU") from None
            if spec.kind == InputKind.USER_INPUT:
                b.input(x.name, x.dtype, x.shape)
            elif node.users and 0 not in x.shape:
                b.weight(x.name, x.dtype, x.shape, location="weights", offset=file.tell())
                file.write(raw_bytes(stored[spec.target]))
    for node in calls:
        values[node] = lower(b, node, values.__getitem__)
    if b.unbound:
        raise CompileError(f"no input has the size {b.unbound[0][0]} itself, so it cannot be found")
    for position, node in enumerate(graph.output_node().args[0]):
        b.output(f"output{position}", values[node])
    (folder / "model.onnx").write_bytes(b.model().SerializeToString())
    return folder / "model.onnx"
