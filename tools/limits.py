#!/usr/bin/env python3
"""Measure what docs/limits.md states: how soon a model past a limit is refused, and how compile
time grows with a graph.

    limits.py refusals [NAME...]
    limits.py growth [--nodes 25000,50000,100000] [NAME...]

`refusals` compiles small files that ask for too much, with 1 GB of address space. It fails if one
has the wrong outcome, or is refused only after a second. `growth` compiles large graphs, checks the
first size's result against the reference interpreter, and fails if the time for each node doubles.
Times are the processor's, and memory is never less than this script's own.
Needs Linux, numpy and onnx.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

EYRIE = os.environ.get("EYRIE", "eyrie")
CAP = 1 << 30
MOST_SECONDS = 600

Model = onnx.ModelProto | str


class Graph:
    """An ONNX graph of one input, `x`, whose nodes name their own outputs."""

    def __init__(self, *shape: int | str) -> None:
        self.inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def model(self, *outputs: str, functions: Sequence[onnx.FunctionProto] = ()) -> Model:
        graph = helper.make_graph(self.nodes, "g", self.inputs, untyped(*outputs), self.constants)
        return helper.make_model(graph, opset_imports=OPSETS, functions=functions)


OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("own", 1)]


def untyped(*names: str) -> list[onnx.ValueInfoProto]:
    return [helper.make_empty_tensor_value_info(name) for name in names]


def one_node(operator: str, *integers: int) -> Model:
    g = Graph(1)
    return g.model(g(operator, "x", g.integers(*integers)))


def functions(count: int, calls: int, *, recursive: bool = False) -> Model:
    """Functions of which each calls the next so many times."""

    def function(n: int) -> onnx.FunctionProto:
        g, y = Graph(), "x"
        for _ in range(calls):
            is_last = n == count - 1 and not recursive
            y = g("Neg", y) if is_last else g(f"F{(n + 1) % count}", y, domain="own")
        return helper.make_function("own", f"F{n}", ["x"], [y], g.nodes, OPSETS)

    g = Graph(1)
    return g.model(g("F0", "x", domain="own"), functions=[function(n) for n in range(count)])


def nested_loops(depth: int) -> Model:
    """Each loop doubles its tensor, which is found out only by lowering its body twice."""
    g = Graph(1)
    trips, one = g.constant(2, np.int64), g.constant([1])
    inner = helper.make_node("Identity", [one], ["y0"])
    for n in range(depth):
        grow = helper.make_node("Concat", [f"v{n}", f"y{n}"], [f"w{n}"], axis=0)
        ports = untyped(f"i{n}", f"go{n}", f"v{n}"), untyped(f"go{n}", f"w{n}")
        body = helper.make_graph([inner, grow], "body", *ports)
        inner = helper.make_node("Loop", [trips, "", "x"], [f"y{n + 1}"], body=body)
    g.nodes.append(inner)
    return g.model(f"y{depth}")


def doubling() -> Model:
    g, y = Graph("n"), "x"
    for _ in range(200):
        y = g("Concat", y, y, axis=0)
    return g.model(y)


def many_sums() -> Model:
    g = Graph(*(f"n{axis}" for axis in range(40)))
    return g.model(g("Pad", "x", g.integers(*[1] * 80)))


def sparse() -> Model:
    g = Graph(1)
    parts = numpy_helper.from_array(np.ones(1, np.float32)), numpy_helper.from_array(np.array([0]))
    return g.model(g("Constant", sparse_value=helper.make_sparse_tensor(*parts, [1 << 30])))


def folded(make: Callable[[Graph], str], copies: int = 1) -> Model:
    """`x` plus the sum of the sines of a tensor that depends on no input."""
    g, y = Graph(1), "x"
    made = make(g)
    for n in range(copies):
        y = g("Add", y, g("Sin", g("Add", made, g.constant(n))))
    return g.model(g("ReduceSum", y))


def ramp(g: Graph, length: int) -> str:
    return g("Range", g.constant(0), g.constant(length), g.constant(1))


def square(g: Graph) -> str:
    column = g("Reshape", g("Sin", ramp(g, 1 << 20)), g.integers(-1, 1))
    return g("ReduceMax", g("Mul", column, g("Transpose", column)), g.integers(0))


def main_of(body: str, ty: str = "tensor<4xf32>", result: str = "%y") -> str:
    return f"func.func @main(%x: {ty}) -> {ty} {{\n{body}\nreturn {result} : {ty}\n}}\n"


def calls(count: int, each: int) -> str:
    call = "call @f{}() : () -> ()\n"
    text = [
        f"func.func private @f{n}() {{ {call.format(n + 1) * each} return }}" for n in range(count)
    ]
    text += [f"func.func private @f{count}() {{ return }}", main_of(call.format(0), result="%x")]
    return "\n".join(text)


def aliases() -> str:
    text = ["!t0 = f32", *(f"!t{n + 1} = tuple<!t{n}, !t{n}>" for n in range(60))]
    return "\n".join(text) + main_of("", "!t60", "%x")


def unrolled() -> str:
    body = "%v0 = arith.addf %a0, %a0 : f32"
    for n in range(4):
        body = f"""%v{n + 1} = scf.for %i{n} = %c0 to %c1000 step %c1 iter_args(%a{n} = %a{n + 1})
            -> f32 {{ {body} scf.yield %v{n} : f32 }}"""
    bounds = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 1000))
    return main_of(f"""%y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>)
        (%a4: f32) {{ {bounds} {body} linalg.yield %v4 : f32 }}""")


def folded_mlir(source: str) -> str:
    ty = f"tensor<{1 << 32}xf32>"
    body = f"%c = {source} : {ty}\n%s = stablehlo.sine %c : {ty}\n%y = stablehlo.add %x, %s : {ty}"
    return main_of(body, ty)


def script(body: str) -> str:
    head = "transform.named_sequence @__transform_main(%h0: !transform.any_op)"
    return f"{head} {{\n{body}\ntransform.yield }}".replace("HANDLE", "!transform.any_op")


def merges(count: int) -> str:
    """Handles that double 19 times, and then stay that large."""
    line = "%h{} = transform.merge_handles %h{n}, %h{n} : HANDLE"
    return "\n".join(line.format(n + 1, n=min(n, 19)) for n in range(count))


def loops_over(handle: str, depth: int) -> str:
    heads = (f"transform.foreach {handle} : HANDLE {{ ^bb0(%e{n}: HANDLE):\n" for n in range(depth))
    return "".join(heads) + "transform.yield }\n" * depth


@dataclass
class Excess:
    model: Callable[[], Model]
    # What the refusal says. Without one, the model compiles.
    words: str = ""
    script: str = ""


def plain() -> Model:
    return one_node("Expand", 4)


EXCESSES = {
    "onnx-rank": Excess(lambda: one_node("Unsqueeze", *range(50_000)), "64 axes"),
    "onnx-elements": Excess(lambda: one_node("Expand", 1 << 40, 1 << 40), "2^48 elements"),
    "onnx-doubling": Excess(doubling, "2^48 elements"),
    "onnx-terms": Excess(many_sums, "terms at most"),
    "onnx-recursion": Excess(lambda: functions(3, 2, recursive=True), "calls itself"),
    "onnx-expansion": Excess(lambda: functions(60, 2), "1048576 operations"),
    "onnx-depth": Excess(lambda: functions(5000, 1), "128 deep"),
    "onnx-loops": Excess(lambda: nested_loops(28), "nested loops"),
    "onnx-sparse": Excess(sparse, "sparse tensors"),
    "onnx-fill": Excess(lambda: folded(lambda g: g("ConstantOfShape", g.integers(1 << 32)))),
    "onnx-range": Excess(lambda: folded(lambda g: ramp(g, 1 << 32))),
    "onnx-tile": Excess(lambda: folded(lambda g: g("Tile", ramp(g, 9), g.integers(1 << 30)))),
    "onnx-copies": Excess(lambda: folded(lambda g: ramp(g, 1 << 22), copies=100)),
    "onnx-work": Excess(lambda: folded(square)),
    "mlir-rank": Excess(lambda: main_of("", f"tensor<{'1x' * 50_000}f32>", "%x"), "64 axes"),
    "mlir-elements": Excess(lambda: main_of("", f"tensor<{f'{1 << 40}x' * 2}f32>", "%x"), "2^48"),
    "mlir-regions": Excess(lambda: "module {" * 100_000, "64 deep"),
    "mlir-types": Excess(lambda: main_of("", "tuple<" * 100_000), "64 deep"),
    "mlir-attributes": Excess(lambda: "#a = " + "[" * 100_000, "64 deep"),
    "mlir-aliases": Excess(aliases, "1048576 parts"),
    "mlir-expansion": Excess(lambda: calls(60, 2), "1048576 operations"),
    "mlir-depth": Excess(lambda: calls(5000, 1), "128 deep"),
    "mlir-unrolling": Excess(unrolled, "scalar region"),
    "mlir-splat": Excess(lambda: folded_mlir("stablehlo.constant dense<1.0>")),
    "mlir-iota": Excess(lambda: folded_mlir("stablehlo.iota dim = 0")),
    "script-handles": Excess(plain, "handles", script(merges(1000))),
    "script-steps": Excess(plain, "steps", script(merges(4) + "\n" + loops_over("%h4", 12))),
}


def elementwise(nodes: int) -> Model:
    g, y = Graph("n", 8), "x"
    while len(g.nodes) < nodes:
        y = g("Tanh", g("Add", y, "x"))
    return g.model(y)


def layers(nodes: int) -> Model:
    g, y, random = Graph("n", 8), "x", np.random.default_rng(0)
    while len(g.nodes) < nodes:
        weights, bias = g.constant(random.normal(0, 0.2, (8, 8))), g.constant(random.random(8))
        y = g("Relu", g("Add", g("MatMul", y, weights), bias))
    return g.model(y)


def branches(g: Graph, count: int) -> list[str]:
    random = np.random.default_rng(0)
    return [g("Abs", g("Sub", "x", g.constant(random.random(8)))) for _ in range(count)]


def fan(nodes: int, operator: str, **attributes: int) -> Model:
    g = Graph("n", 8)
    return g.model(g(operator, *branches(g, nodes // 2), **attributes))


def outputs(nodes: int) -> Model:
    g = Graph("n", 8)
    return g.model(*branches(g, nodes // 2))


def diamonds(nodes: int) -> Model:
    g, y = Graph("n", 8), "x"
    while len(g.nodes) < nodes:
        y = g("Sub", g("Sigmoid", y), g("Mul", y, g.constant(0.5)))
    return g.model(y)


def reshapes(nodes: int) -> Model:
    g, y = Graph("n", 8), "x"
    first, second, two = g.integers(0), g.integers(1), g.integers(2)
    while len(g.nodes) < nodes:
        shape = g("Shape", y)
        rows, columns = g("Gather", shape, first), g("Gather", shape, second)
        halves = g("Concat", g("Mul", rows, two), g("Div", columns, two), axis=0)
        y = g("Reshape", g("Neg", g("Reshape", y, halves)), shape)
    return g.model(y)


def sizes(nodes: int) -> Model:
    """One size, which no step leaves simple."""
    g = Graph("n", 8)
    size, two, seven = g("Shape", "x", end=1), g.integers(2), g.integers(7)
    while len(g.nodes) < nodes:
        size = g("Div", g("Add", g("Add", size, seven), g("Mod", size, seven)), two)
    return g.model(g("Expand", "x", g("Concat", size, g.integers(1, 1), axis=0)))


def conditions(nodes: int) -> Model:
    g, y = Graph("n", 8), "x"
    holds = g("Less", g("ReduceSum", "x", keepdims=0), g.constant(0))
    for n in range(nodes // 3):
        arms = {
            arm: helper.make_graph(
                [helper.make_node(op, [y], [f"a{n}"])], arm, [], untyped(f"a{n}")
            )
            for arm, op in [("then_branch", "Neg"), ("else_branch", "Abs")]
        }
        y = g("If", holds, **arms)
    return g.model(y)


def chain(nodes: int, ty: str, *steps: str) -> str:
    """`steps` again and again. In them, `%N` is new each time, and `%y` is the last one's `%z`."""
    lines, last = [], "%x"
    for n in range(nodes // len(steps)):
        text = "\n".join(steps).replace("%N", f"%n{n}").replace("%z", f"%z{n}")
        lines.append(text.replace("%y", last).replace("TYPE", ty).replace("STEP", str(n)))
        last = f"%z{n}"
    return main_of("\n".join(lines), ty, last)


GRAPHS: dict[str, Callable[[int], Model]] = {
    "onnx-elementwise": elementwise,
    "onnx-layers": layers,
    "onnx-diamonds": diamonds,
    "onnx-sum": lambda nodes: fan(nodes, "Max"),
    "onnx-concat": lambda nodes: fan(nodes, "Concat", axis=1),
    "onnx-outputs": outputs,
    "onnx-reshapes": reshapes,
    "onnx-sizes": sizes,
    "onnx-conditions": conditions,
    "mlir-elementwise": lambda nodes: chain(
        nodes,
        "tensor<?x8xf32>",
        "%N = stablehlo.add %y, %x : TYPE",
        "%z = stablehlo.tanh %N : TYPE",
    ),
    "mlir-layers": lambda nodes: chain(
        nodes,
        "tensor<2x2xf32>",
        "%Nw = stablehlo.constant dense<[[0.5, 0.1], [-0.2, 0.STEP]]> : TYPE",
        "%Np = stablehlo.dot %y, %Nw : (TYPE, TYPE) -> TYPE",
        "%Ns = stablehlo.add %Np, %x : TYPE",
        "%z = stablehlo.tanh %Ns : TYPE",
    ),
    "mlir-diamonds": lambda nodes: chain(
        nodes,
        "tensor<?x8xf32>",
        "%Na = stablehlo.logistic %y : TYPE",
        "%Nb = stablehlo.negate %y : TYPE",
        "%z = stablehlo.maximum %Na, %Nb : TYPE",
    ),
    "mlir-sizes": lambda nodes: chain(
        nodes,
        "tensor<?xf32>",
        "%Nc = arith.constant 0 : index",
        "%Nn = tensor.dim %y, %Nc : TYPE",
        "%Nm = affine.apply affine_map<(n) -> ((n + n mod 2) floordiv 2)>(%Nn)",
        "%z = tensor.extract_slice %y[0] [%Nm] [1] : TYPE to TYPE",
    ),
}


@dataclass
class Outcome:
    status: int
    message: str
    seconds: float
    megabytes: int


def eyrie(*arguments: str | Path, cap: int = resource.RLIM_INFINITY) -> Outcome:
    limited = ["prlimit", f"--as={cap}", f"--cpu={MOST_SECONDS}", EYRIE, *arguments]
    child = subprocess.Popen(limited, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert child.stderr
    message = child.stderr.read().partition("\n")[0]
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    seconds = usage.ru_utime + usage.ru_stime
    return Outcome(child.returncode, message, seconds, usage.ru_maxrss >> 10)


def save(model: Model, folder: Path) -> Path:
    path = folder / ("model.mlir" if isinstance(model, str) else "model.onnx")
    path.write_bytes(model.encode() if isinstance(model, str) else model.SerializeToString())
    return path


def refusal(name: str, folder: Path) -> bool:
    case = EXCESSES[name]
    (folder / "script.mlir").write_text(case.script)
    flags = [f"--transform={folder}/script.mlir"] if case.script else []
    found = eyrie("compile", save(case.model(), folder), "-o", folder / "m.eyr", *flags, cap=CAP)
    is_right = found.status == (2 if case.words else 0) and case.words in found.message
    passes = is_right and (found.seconds < 1 or not case.words)
    said = found.message.replace(f"{folder}/", "")[:140] or f"exit status {found.status}"
    print(f"{name:18}{found.seconds:6.2f} s  {'' if passes else 'FAILED: '}{said}", flush=True)
    return passes


def growth(name: str, counts: list[int], folder: Path) -> bool:
    rates, line, fault = [], f"{name:18}", ""
    for nodes in counts:
        path = save(GRAPHS[name](nodes), folder)
        found = eyrie("compile", path, "-o", folder / "m.eyr")
        rates.append(found.seconds / nodes)
        line += f"{found.seconds:7.2f} s {found.megabytes:5} MB"
        if found.status == 0 and nodes == counts[0]:
            found = eyrie("verify", path)
        if found.status != 0:
            fault = found.message or f"exit status {found.status}"
            break
    fault = fault or ("it is not linear" if rates[-1] > 2 * rates[0] else "")
    print(line + (fault and f"  FAILED: {fault[:140]}"), flush=True)
    return not fault


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=["refusals", "growth"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--nodes", default="25000,50000,100000")
    given = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EYRIE_CACHE_DIR"] = folder
        if given.measure == "refusals":
            passes = [refusal(name, Path(folder)) for name in given.names or EXCESSES]
        else:
            counts = [int(count) for count in given.nodes.split(",")]
            passes = [growth(name, counts, Path(folder)) for name in given.names or GRAPHS]
    sys.exit(not all(passes))


if __name__ == "__main__":
    main()
