"""Divides a graph into segments that eyrie compiles, and nodes between them that PyTorch runs.

A view belongs to neither: it is repeated wherever it is needed. So only dense tensors leave a
segment, and PyTorch's operators find every tensor with the strides that they were traced with.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from .builder import Size, size_of
from .lowering import can_lower, is_item


def is_symbolic(node: Node) -> bool:
    """Whether it is arithmetic on sizes."""
    target = getattr(node.target, "_overloadpacket", node.target)
    reads_size = target in (torch.ops.aten.sym_size, torch.ops.aten.sym_numel)
    is_pure = reads_size or not hasattr(node.target, "_schema") and not is_item(node)
    is_number = isinstance(node.meta.get("val"), torch.SymInt | torch.SymFloat | torch.SymBool)
    return node.op == "call_function" and is_pure and is_number


def is_view(node: Node) -> bool:
    return is_view(node.args[0]) if is_item(node) else getattr(node.target, "is_view", False)


def memory_order(tensor: Any) -> list[int] | None:
    """Its axes from the outermost in memory, or None if it has gaps or overlaps."""
    sizes, strides = (
        [n if isinstance(n, int) else n.node.hint for n in numbers]
        for numbers in (tensor.shape, tensor.stride())
    )
    long = sorted((axis for axis, n in enumerate(sizes) if n > 1), key=strides.__getitem__)
    expected = 1
    for axis in long:
        if strides[axis] != expected:
            return None
        expected *= sizes[axis]
    order = [long.pop() if size > 1 else axis for axis, size in enumerate(sizes)]
    return order if size_of(tensor.storage_offset()) == 0 else None


def is_dense(node: Node) -> bool:
    return memory_order(node.meta["val"]) is not None


def partition(graph: Graph) -> "Partition":
    lowered = {node for node in graph.nodes if node.op == "call_function" and can_lower(node)}
    while True:
        parts = Partition(graph, lowered)
        # A few operators give their result an operand's strides, gaps and all.
        sparse = [node for node in parts.escaping & parts.is_compiled if not is_dense(node)]
        if not sparse:
            return parts
        for node in sparse:
            lowered -= {node.args[0], *node.args[0].users} if is_item(node) else {node}


class Partition:
    """Stage by stage, PyTorch runs its nodes in their order, and then eyrie runs a segment."""

    def __init__(self, graph: Graph, lowered: set[Node]) -> None:
        self.graph, self.lowered = graph, lowered
        self.views: set[Node] = set()
        self.compiled: dict[int, list[Node]] = defaultdict(list)
        self.eager: dict[int, list[Node]] = defaultdict(list)
        # The compiled nodes whose results leave their segment.
        self.escaping: set[Node] = set()
        self.stages: dict[Node, int] = {}
        # The nodes that must have run before a node can be repeated.
        self.roots: dict[Node, set[Node]] = {}
        self.is_compiled: set[Node] = set()
        for node in graph.nodes:
            self.place(node)

    def place(self, node: Node) -> None:
        is_lowered = node in self.lowered
        # A lowering computes sizes from their symbols.
        inputs = [x for x in node.all_input_nodes if not (is_lowered and is_symbolic(x))]
        sources = set().union(*(self.roots[x] for x in inputs))
        if is_lowered and is_view(node):
            self.views.add(node)
        if node in self.views or is_symbolic(node):
            self.roots[node] = sources
            return
        self.roots[node] = {node}
        if is_lowered:
            stage = max((self.stages[x] for x in sources), default=0)
            self.escaping |= {x for x in sources if self.stages[x] < stage}
            self.compiled[stage].append(node)
            self.is_compiled.add(node)
        else:
            sources = set().union(*map(self.needed_by_torch, node.all_input_nodes))
            after = (self.stages[x] + (x in self.is_compiled) for x in sources)
            stage = max([0, *after, *self.eager])
            stage = 0 if node.op in ("placeholder", "get_attr") else stage
            self.escaping |= sources
            self.eager[stage].append(node)
        self.stages[node] = stage

    def needed_by_torch(self, node: Node) -> set[Node]:
        if node in self.stages:
            return {node}
        return set().union(*map(self.needed_by_torch, node.all_input_nodes))

    def left_to_torch(self) -> list[str]:
        """The operators that compute something."""
        nodes = (node for stage in self.eager.values() for node in stage if not is_view(node))
        return sorted({str(node.target) for node in nodes if hasattr(node.target, "_schema")})

    def rebuild(self, root: GraphModule, make: Callable[..., Any]) -> GraphModule:
        """`make(nodes, outputs)` gives a segment: a callable with its `inputs` and `symbols`."""
        graph = Graph()
        copies: dict[Node, Node] = {}

        def copy(node: Node) -> Node:
            if node not in copies:
                copies[node] = graph.node_copy(node, copy)
            return copies[node]

        for stage in range(max(self.stages.values()) + 1):
            nodes = self.compiled[stage]
            for node in self.eager[stage]:
                copy(node)
            if outputs := [node for node in nodes if node in self.escaping]:
                segment = make(nodes, outputs)
                sizes = [self.symbol(size, graph, copy) for size in segment.symbols]
                results = graph.call_function(segment.run, (list(map(copy, segment.inputs)), sizes))
                for position, node in enumerate(outputs):
                    copies[node] = torch.fx.Proxy(results)[position].node
        return GraphModule(root, graph)

    def symbol(self, size: Size, graph: Graph, copy: Callable[[Node], Node]) -> Node:
        """A node of the new graph that has the value of a symbol."""
        for node in self.graph.find_nodes(op="placeholder"):
            traced = node.meta.get("val")
            if isinstance(traced, torch.SymInt) and size_of(traced) == size:
                return copy(node)
            for axis, own in enumerate(getattr(traced, "shape", ())):
                if size_of(own) == size:
                    return graph.call_function(torch.ops.aten.sym_size.int, (copy(node), axis))
        raise LookupError(f"no input of the graph gives the size {size}")
